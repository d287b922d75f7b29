//! Seeing a run through, and summing it up.

use pcie::Size;
use peerlane::{Options, Pipeline, Report};

use super::options::Shared;
use super::parameters::Reload;
use super::summary;
use super::watch::Watch;
use crate::outcome::{Failure, Outcome};

/// Gives the line and the keys that `stream` and `loop` share.
pub fn run(args: &Shared, options: Options) -> Result<(Outcome, Report, Size), Failure> {
    let mut config = args.machine.config()?;
    let frame_size = args.frame_size.unwrap_or(config.stream.frame_size);
    config.stream.frame_size = frame_size;
    let frames = options.frames;
    let reload = args.params.as_deref().map(Reload::on_hang_up).transpose()?;
    // CUDA's threads must not take the signals. Otherwise Ctrl-C still ends a wait for a named pipe.
    let watch = args.machine.gpu.is_cuda().then(|| Watch::start(frames));
    let pipeline = Pipeline::prepare(config, options)?;
    let reload = reload.zip(pipeline.parameters());
    if let Some((file, parameters)) = &reload {
        parameters.load(&file.path)?;
    }

    peerlane::health::feed_watchdog();
    let mut watch = watch.unwrap_or_else(|| Watch::start(frames))?;
    let gpu = pipeline.gpu_name().map(str::to_owned);
    let report = pipeline.run(|counts| {
        reload
            .iter()
            .for_each(|(file, parameters)| file.follow(parameters));
        watch.look(counts)
    });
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
