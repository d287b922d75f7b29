//! Seeing a run through, and summing it up.

use std::path::Path;

use pcie::Size;
use peerlane::{Options, Pipeline, Report};

use super::options::Shared;
use super::parameters::{ParameterFile, hold_hang_up, serve};
use super::summary;
use super::watch::Watch;
use crate::outcome::{Failure, Outcome};

/// Gives the line and the keys that `stream` and `loop` share.
pub fn run(
    args: &Shared,
    kernel: Option<&Path>,
    options: Options,
) -> Result<(Outcome, Report, Size), Failure> {
    let mut config = args.machine.config()?;
    let frame_size = args.frame_size.unwrap_or(config.stream.frame_size);
    config.stream.frame_size = frame_size;
    let frames = options.frames;
    args.params.iter().try_for_each(|_| hold_hang_up())?;
    // Before any other thread starts, so that none takes a signal.
    let mut watch = Watch::start(frames)?;
    let pipeline = Pipeline::prepare(config, options)?;
    let file = (args
        .params
        .as_deref()
        .zip(kernel)
        .zip(pipeline.parameters()))
    .map(|((path, kernel), parameters)| ParameterFile::open(path, kernel, parameters, &args.set));
    let file = file.transpose()?;
    file.iter().try_for_each(ParameterFile::follow)?;
    let (mut to_serve, mut served) = (pipeline.parameters().map(|it| (it, file)), None);

    peerlane::health::feed_watchdog();
    let gpu = pipeline.gpu_name().map(str::to_owned);
    watch.arm();
    let report = pipeline.run(|counts| {
        if let Some((parameters, file)) = to_serve.take() {
            served = serve(gpu.is_some(), parameters, file);
        }
        watch.look(counts)
    });
    drop(served);
    let (signal, report) = (watch.end(), report?);

    let mut outcome = summary::of(&report, frame_size);
    outcome.json["signal"] = signal.into();
    if let Some(gpu) = gpu {
        outcome.text.insert_str(0, &format!("{gpu}, "));
        outcome.json["gpu"] = gpu.into();
    }
    if let Some(error) = &report.failure {
        outcome.fail(error);
    }
    Ok((outcome, report, frame_size))
}
