//! Measuring each route, one way from the FPGA into VRAM, beside what people do without Peerlane.

mod baseline;
mod cpu;
mod figures;
mod setting;

use std::ops::ControlFlow;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::Size;
use serde::Serialize;

pub use figures::{Latencies, Measurement};

use crate::config::{Config, Route};
use crate::stream::ceiling::Ceiling;
use crate::stream::running::Running;
use crate::stream::{self, Error, Stream, choice};
pub(crate) use figures::Lap;

/// What the baseline is called in place of a route.
pub const BASELINE: &str = "baseline";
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
const MOST_FRAMES: u64 = 1 << 16;
/// The fewest that give a 99.9th percentile other than the worst.
const MOST_LONE_FRAMES: u64 = 1000;
const LEAST_FRAMES: u64 = 4;
/// Before a lone frame, for amdgpu to clear up after the last.
const GAP: Duration = Duration::from_micros(100);

/// What to measure.
#[derive(Clone, Debug)]
pub struct Options {
    /// The baseline is measured as well. `auto` stands for all that work.
    pub route: Route,
    /// Each is measured on each route.
    pub frame_sizes: Vec<Size>,
    /// About how many bytes one measurement moves.
    pub amount: Size,
    /// Runs an MM source, whose own pace and handshake then count. Otherwise it stays stopped, and
    /// its buffers are read over and over. An ST source always runs.
    pub live: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            route: Route::Auto,
            frame_sizes: SIZES.to_vec(),
            amount: USUAL_AMOUNT,
            live: false,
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
    /// The baseline's, and then each route's.
    pub results: Vec<Measurement>,
    /// What was left out.
    pub skipped: Vec<Skipped>,
    /// What cut it short, if anything did.
    pub failure: Option<Error>,
}

/// How many frames one measurement takes.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub together: u64,
    pub alone: u64,
}

impl Counts {
    pub fn of(amount: Size, frame_size: Size) -> Self {
        let frames = amount.0 / frame_size.0.max(1);
        Self {
            together: frames.clamp(LEAST_FRAMES, MOST_FRAMES),
            alone: (frames / 16).clamp(LEAST_FRAMES, MOST_LONE_FRAMES),
        }
    }

    /// `take` returns when so many more frames are known to be in VRAM.
    fn time(
        self,
        mut take: impl FnMut(u64) -> Result<(), Error>,
    ) -> Result<(Lap, Latencies), Error> {
        let alone = (0..self.alone).map(|_| {
            sleep(GAP);
            let began = Instant::now();
            take(1).map(|()| began.elapsed())
        });
        let latency = Latencies::of(alone.collect::<Result<_, _>>()?);
        let lap = Lap::of(self.together, cpu::busy, || take(self.together))?;
        Ok((lap, latency))
    }
}

/// Measures all that `options` names, and tells `progress` of each as it begins.
///
/// An `Err` means that no route could be measured at any size.
pub fn run(
    config: &Config,
    options: &Options,
    mut progress: impl FnMut(&'static str, Size),
) -> Result<Report, Error> {
    let routes = ROUTES.into_iter();
    let routes = routes.filter(|&it| options.route == Route::Auto || options.route == it);
    let (mut report, mut refusal) = (Report::default(), None);
    for route in [None].into_iter().chain(routes.map(Some)) {
        for &frame_size in &options.frame_sizes {
            let name = route.map_or(BASELINE, Route::name);
            progress(name, frame_size);
            match measure(config, options, route, frame_size) {
                Ok(result) => report.results.push(result),
                Err(error) if error.is_bad_input() || matches!(error, Error::Obstructed { .. }) => {
                    report.skipped.push(Skipped {
                        route: name,
                        frame_size,
                        why: error.to_string(),
                    });
                    refusal = refusal.or(route.map(|_| error));
                }
                Err(error) if report.results.is_empty() => return Err(error),
                Err(error) => {
                    report.failure = Some(error);
                    return Ok(report);
                }
            }
        }
    }
    match refusal {
        Some(error) if report.results.iter().all(|it| it.route == BASELINE) => Err(error),
        _ => Ok(report),
    }
}

/// Without a route, the baseline.
fn measure(
    config: &Config,
    options: &Options,
    route: Option<Route>,
    frame_size: Size,
) -> Result<Measurement, Error> {
    let taken = route.unwrap_or(Route::Bounce);
    let config = setting::one_way(config, taken, frame_size, options.live);
    let wants_none_yet = stream::Options {
        frames: Some(0),
        ..Default::default()
    };
    let stream = Stream::check(config.clone(), wants_none_yet)?;
    let (board, topology) = choice::survey()?;
    let ceiling = Ceiling::of(&topology, board, taken).ok_or(Error::UnknownLink)?;
    let counts = Counts::of(options.amount, frame_size);
    let (name, (lap, latency)) = match route {
        Some(route) => (route.name(), of_stream(stream, counts)?),
        None => (BASELINE, baseline::run(&config, board, ceiling, counts)?),
    };
    let mut result = lap.measurement(name, frame_size, latency);
    result.share_of_ceiling = result.megabytes_per_second * 1e6 / ceiling.0 as f64;
    Ok(result)
}

/// One stream takes frames alone and then as fast as it can, so its settings are the same for both.
fn of_stream(stream: Stream, counts: Counts) -> Result<(Lap, Latencies), Error> {
    let mut running = Running::open(stream)?;
    let mut figures = (Lap::default(), Latencies::default());
    let result = running.pump.start().and_then(|()| {
        figures = counts.time(|frames| {
            running.pump.want(frames);
            running.see_through(|_| ControlFlow::Continue(()))
        })?;
        Ok(())
    });
    running.close(result).failure.map_or(Ok(figures), Err)
}
