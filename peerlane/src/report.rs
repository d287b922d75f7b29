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
    /// Those that were dropped, overwritten or skipped, as far as [that can be known](Checks).
    pub lost: u64,
    /// Those that failed verification, or that the sink found bad.
    pub corrupt: u64,
}

/// What a run could tell of its frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    /// Whether every lost frame is counted. With a free-running end there may be more.
    pub counts_lost: bool,
    /// Whether a torn or repeated frame would have been noticed.
    pub counts_corrupt: bool,
    /// Whether every byte from the source was compared.
    pub verifies_input: bool,
    /// Whether a kernel made the results, so that they are other bytes.
    pub has_kernel: bool,
    /// Whether those were followed to the sink too.
    pub verifies_output: bool,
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
    /// Those of the lost frames that `overrun = "skip"` passed over for a newer one.
    pub skipped: u64,
    /// The frames that a network output left out, or that the network refused, over all such outputs.
    pub unsent: u64,
    /// What the counts rest on.
    pub checks: Checks,
    /// Whether the run failed, and the sink took its safe frame before it was stopped.
    pub sent_safe_frame: bool,
    /// From the start of the source to the end of the last frame.
    pub elapsed: Duration,
    /// In a loop: from a frame's being ready to its output's being published, by the GPU's clock.
    pub latency: Latency,
    /// What cut the run short, if anything did.
    pub failure: Option<Error>,
}

impl Report {
    /// Whether nothing failed, and no frame was corrupt, unsent, or lost other than by being skipped.
    pub fn is_clean(&self) -> bool {
        self.failure.is_none()
            && self.counts.lost == self.skipped
            && self.counts.corrupt == 0
            && self.unsent == 0
    }
}
