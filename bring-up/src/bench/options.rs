//! What is measured, and what comes of it.

use config::Route;
use pcie::Size;
use peerlane::Error;
use serde::Serialize;

use super::figures::Measurement;

/// What the baselines are called in place of a route, and how many buffers each has.
pub const BASELINES: [(&str, u32); 2] = [("baseline", 1), ("two-buffers", 2)];
/// The routes that can be measured.
pub const ROUTES: [Route; 3] = [Route::Bounce, Route::DirectPull, Route::DirectPush];
/// The frame sizes that are measured unless others are named.
pub const SIZES: [Size; 7] = [
    Size(64),
    Size(512),
    Size::kib(4),
    Size::kib(16),
    Size::kib(64),
    Size::mib(1),
    Size::mib(8),
];

/// Enough that filling and draining the ring take about a hundredth of the time.
pub const USUAL_AMOUNT: Size = Size::mib(1024);
/// What to measure.
#[derive(Clone, Debug)]
pub struct Options {
    /// The baselines are measured as well. `auto` stands for all that work.
    pub route: Route,
    /// Each is measured on each route.
    pub frame_sizes: Vec<Size>,
    /// About how many bytes one measurement moves.
    pub amount: Size,
    /// Runs an MM source, whose own pace and handshake then count. Otherwise it stays stopped, and
    /// its buffers are read over and over. An ST source always runs.
    pub live: bool,
    /// Has the routes pass their frames on to the design's sink. That makes it `live` too.
    pub sink: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            route: Route::Auto,
            frame_sizes: SIZES.to_vec(),
            amount: USUAL_AMOUNT,
            live: true,
            sink: false,
        }
    }
}

/// A measurement that the board or the design does not allow.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// As in a [`Measurement`].
    pub route: &'static str,
    /// In bytes.
    pub frame_size: Size,
    /// The cause, with its fix.
    pub why: String,
}

/// How a benchmark ended.
#[derive(Debug, Default)]
pub struct Report {
    /// The baselines', and then each route's.
    pub results: Vec<Measurement>,
    /// What was left out.
    pub skipped: Vec<Skipped>,
    /// Whether the design has a sink that was neither started nor fed.
    pub sink_left_out: bool,
    /// What cut it short, if anything did.
    pub failure: Option<Error>,
}
