//! What a run says of itself.

use std::time::Duration;

use config::Route;
use ring::Latency;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Who moves the frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The CPU.
    #[default]
    Stream,
    /// The GPU.
    Loop,
}

/// What has become of the source's frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Those that passed through VRAM, corrupt ones included.
    pub frames: u64,
    /// Those that were dropped or overwritten before we had all of them.
    pub lost: u64,
    /// Those that failed verification, or that the sink found bad.
    pub corrupt: u64,
}

/// How a run ended.
#[derive(Debug, Default)]
pub struct Report {
    /// The route that was taken.
    pub route: Route,
    /// The slots in each ring.
    pub slots: usize,
    /// The final counts.
    pub counts: Counts,
    /// From the start of the source to the end of the last frame.
    pub elapsed: Duration,
    /// In a loop: from seeing a frame to having published its output, by the GPU's clock.
    pub latency: Latency,
    /// What cut the run short, if anything did.
    pub failure: Option<Error>,
}

impl Report {
    /// Whether nothing failed, and no frame was lost or corrupt.
    pub fn is_clean(&self) -> bool {
        self.failure.is_none() && self.counts.lost == 0 && self.counts.corrupt == 0
    }
}
