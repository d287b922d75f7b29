//! The board's routes, each at each size.

use config::{Config, Route};
use pcie::Size;
use peerlane::{Error, Obstacle, Pipeline};

use super::figures::Measurement;
use super::laps::Counts;
use super::options::{BASELINE, Options, ROUTES, Report, Skipped};
use super::{baseline, setting};
use crate::runs::{is_hang, leave_sink_out};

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
    report.sink_left_out = config.sink.is_some() && !options.sink;
    for route in [None].into_iter().chain(routes.map(Some)) {
        for &frame_size in &options.frame_sizes {
            let name = route.map_or(BASELINE, Route::name);
            progress(name, frame_size);
            match measure(config, options, route, frame_size) {
                Ok(result) => report.results.push(result),
                Err(error) if is_not_allowed(&error) => {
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

/// Whether the board or the design rules a measurement out, and nothing has broken.
fn is_not_allowed(error: &Error) -> bool {
    match error {
        Error::Obstructed { obstacle, .. } => {
            !matches!(obstacle, Obstacle::Failed(cause) if is_hang(cause))
        }
        _ => error.is_bad_input(),
    }
}

/// Without a route, the baseline.
fn measure(
    config: &Config,
    options: &Options,
    route: Option<Route>,
    frame_size: Size,
) -> Result<Measurement, Error> {
    let mut config = config.clone();
    if !options.sink || route.is_none() {
        leave_sink_out(&mut config)?;
    }
    // What a stopped source's buffers hold is no frame for a sink.
    let live = options.live || options.sink;
    let mut config = setting::of(config, route.unwrap_or(Route::Bounce), frame_size, live);
    config.stream.slots = route.map_or(Some(1), |_| config.stream.slots);
    let wants_none_yet = peerlane::Options {
        frames: Some(0),
        ..Default::default()
    };
    let mut running = Pipeline::prepare(config, wants_none_yet)?.start()?;
    let (ceiling, counts) = (
        running.ceiling().ok_or(Error::UnknownLink)?,
        Counts::of(options.amount, frame_size),
    );
    let figures = match route {
        // One stream takes frames alone and then as fast as it can, so its settings are the same for both.
        Some(_) => counts.time(|frames| running.take(frames)),
        None => baseline::run(
            &mut running,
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
    let mut result = lap.measurement(route.map_or(BASELINE, Route::name), frame_size, latency);
    result.share_of_ceiling = result.megabytes_per_second * 1e6 / ceiling.0 as f64;
    Ok(result)
}
