//! What a run says of itself.

use std::time::Duration;

use config::Route;
use pcie::Size;
use serde::{Deserialize, Serialize};

use crate::report::Kind;

/// How long a state outlasts its cause.
pub const GRACE: Duration = Duration::from_secs(1);

/// What a run is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    /// A good frame came through within the last second.
    Flowing,
    /// None did, because the source has offered none.
    Waiting,
    /// For a second it has held frames, or lost or spoiled them, and no good one came through.
    Stalled,
    /// Its process has not looked after it for a second: it is stopped, blocked or busy elsewhere.
    Unresponsive,
}

impl State {
    /// Whether the watchdog is fed.
    pub fn is_healthy(self) -> bool {
        matches!(self, Self::Flowing | Self::Waiting)
    }
}

/// A run that is under way, as it last described itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// Its process.
    pub pid: u32,
    /// A stream or a loop.
    pub kind: Kind,
    /// The route that it took.
    pub route: Route,
    /// The bytes in an input frame.
    pub frame_size: Size,
    /// What it is doing.
    pub state: State,
    /// As in [`Counts`](crate::Counts).
    pub frames: u64,
    /// As in [`Counts`](crate::Counts).
    pub lost: u64,
    /// As in [`Counts`](crate::Counts).
    pub corrupt: u64,
    /// As in [`Checks`](crate::Checks).
    pub counts_lost: bool,
    /// As in [`Checks`](crate::Checks).
    pub counts_corrupt: bool,
    /// For how long it had run when it counted these.
    pub milliseconds: u64,
    /// How long ago that was.
    pub age_milliseconds: u64,
}

pub fn milliseconds(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
