//! Seeing a run through, and summing it up.

use std::path::Path;

use pcie::Size;
use peerlane::{Counts, Options, Pipeline, Report};
use serde_json::json;

use super::options::Shared;
use super::parameters::{ParameterFile, hold_hang_up};
use super::watch::Watch;
use crate::outcome::{Failure, Outcome};

/// Gives the line and the keys that `stream` and `loop` share. `checked` is what `--verify` did.
pub fn run(
    args: &Shared,
    kernel: Option<&Path>,
    options: Options,
    checked: &str,
) -> Result<(Outcome, Report, Size), Failure> {
    let mut config = args.machine.config()?;
    let frame_size = args.frame_size.unwrap_or(config.stream.frame_size);
    config.stream.frame_size = frame_size;
    let (verified, frames) = (options.verify.is_some(), options.frames);
    args.params.iter().try_for_each(|_| hold_hang_up())?;
    // Before any other thread starts, so that none takes a signal.
    let mut watch = Watch::start(frames)?;
    let pipeline = Pipeline::prepare(config, options)?;
    let file = (args
        .params
        .as_deref()
        .zip(kernel)
        .zip(pipeline.parameters()))
    .map(|((path, kernel), parameters)| ParameterFile::open(path, kernel, parameters));
    let mut file = file.transpose()?;
    file.iter().try_for_each(ParameterFile::follow)?;
    // A workstation may have many runs at once, and no /run/peerlane.
    file.take_if(|_| args.machine.gpu.is_cuda());

    peerlane::health::feed_watchdog();
    let gpu = pipeline.gpu_name().map(str::to_owned);
    watch.arm();
    let report = pipeline.run(|counts| {
        file.take().into_iter().for_each(ParameterFile::serve);
        watch.look(counts)
    });
    let (signal, report) = (watch.end(), report?);

    let (
        Counts {
            frames,
            lost,
            corrupt,
        },
        route,
        seconds,
    ) = (report.counts, report.route, report.elapsed.as_secs_f64());
    let checked = if verified { checked } else { "not verified" };
    let mut outcome = Outcome {
        text: format!(
            "{route}: {frames} frames of {frame_size}, {lost} lost, {corrupt} corrupt ({checked}); {seconds:.3} s"
        ),
        json: json!({
            "route": route, "frames": frames, "lost": lost, "corrupt": corrupt, "verified": verified,
            "frame_size": frame_size, "seconds": seconds, "signal": signal,
        }),
        fine: report.is_clean(),
    };
    if let Some(gpu) = gpu {
        outcome.text.insert_str(0, &format!("{gpu}, "));
        outcome.json["gpu"] = gpu.into();
    }
    if let Some(error) = &report.failure {
        outcome.fail(error);
    }
    Ok((outcome, report, frame_size))
}
