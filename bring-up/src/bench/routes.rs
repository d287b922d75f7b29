//! The board's routes, each at each size.

use config::{Config, Route};
use pcie::Size;
use peerlane::{Error, Obstacle, Pipeline};

use super::figures::Measurement;
use super::laps::Counts;
use super::options::{BASELINES, Options, ROUTES, Report, Skipped};
use super::{baseline, setting};
use crate::examples::Example;
use crate::runs::{is_hang, leave_sink_out};

/// Measures all that `options` names, and tells `progress` of each as it begins.
///
/// An `Err` means that no route could be measured at any size.
pub fn run(
    config: &Config,
    options: &Options,
    mut progress: impl FnMut(&'static str, Size),
) -> Result<Report, Error> {
    let mut config = config.clone();
    Example::adopt(&mut config, options.sink)?;
    let (config, routes) = (&config, ROUTES.into_iter());
    let routes = routes.filter(|&it| options.route == Route::Auto || options.route == it);
    let (mut report, mut refusal, mut has_route) = (Report::default(), None, false);
    report.sink_left_out = config.sink.is_some() && !options.sink;
    let baselines = BASELINES.map(|(name, buffers)| (name, Route::Bounce, Some(buffers)));
    for way @ (name, _, buffers) in baselines
        .into_iter()
        .chain(routes.map(|it| (it.name(), it, None)))
    {
        for &frame_size in &options.frame_sizes {
            progress(name, frame_size);
            match measure(config, options, way, frame_size) {
                Ok(result) => {
                    has_route |= buffers.is_none();
                    report.results.push(result);
                }
                Err(error) if is_not_allowed(&error) => {
                    report.skipped.push(Skipped {
                        route: name,
                        frame_size,
                        why: error.to_string(),
                    });
                    refusal = refusal.or(buffers.is_none().then_some(error));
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
        Some(error) if !has_route => Err(error),
        _ => Ok(report),
    }
}

/// Whether the board or the design rules a measurement out, and nothing has broken.
fn is_not_allowed(error: &Error) -> bool {
    match error {
        Error::Obstructed { obstacle, .. } => {
            !matches!(obstacle, Obstacle::Failed(cause) if is_hang(cause))
        }
        _ => error.is_bad_input(),
    }
}

/// With a number of `buffers`, a baseline.
fn measure(
    config: &Config,
    options: &Options,
    (name, route, buffers): (&'static str, Route, Option<u32>),
    frame_size: Size,
) -> Result<Measurement, Error> {
    let mut config = config.clone();
    if !options.sink || buffers.is_some() {
        leave_sink_out(&mut config)?;
    }
    // What a stopped source's buffers hold is no frame for a sink.
    let live = options.live || options.sink;
    let mut config = setting::of(config, route, frame_size, live);
    config.stream.slots = buffers.or(config.stream.slots);
    let wants_none_yet = peerlane::Options {
        frames: Some(0),
        ..Default::default()
    };
    let mut running = Pipeline::prepare(config, wants_none_yet)?.start()?;
    let (ceiling, counts) = (
        running.ceiling().ok_or(Error::UnknownLink)?,
        Counts::of(options.amount, frame_size),
    );
    let figures = match buffers {
        // One stream takes frames alone and then as fast as it can, so its settings are the same for both.
        None => counts.time(|frames| running.take(frames)),
        Some(buffers) => baseline::run(
            (&mut running, buffers),
            frame_size,
            ceiling.frame_time(frame_size),
            counts,
        ),
    };
    let ended = running.stop()?;
    let (lap, latency) = ended.failure.map_or(figures, Err)?;
    if ended.counts.corrupt > 0 {
        return Err(Error::Ended(format!(
            "the sink found {} frames of {frame_size} corrupt on {}; try `peerlane selftest --sink`",
            ended.counts.corrupt, ended.route
        )));
    }
    let mut result = lap.measurement(name, frame_size, latency);
    result.share_of_ceiling = result.megabytes_per_second * 1e6 / ceiling.0 as f64;
    Ok(result)
}
