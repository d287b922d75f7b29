//! `peerlane stream`.

mod parameters;
mod shared;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use pcie::Size;
use peerlane::config::Route;
use peerlane::kernel::Kernel;
use peerlane::stream::{self, Counts, Options, Report, Stream};
use serde_json::{Value, json};

pub use self::parameters::Parameters;
pub use self::shared::Shared;
pub use self::watch::{Watch, catch_stop_signals};
use crate::cuda;
use crate::outcome::{Failure, Outcome};

/// Move frames from the FPGA through VRAM and back
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane stream --frames 1000 --frame-size 1M --verify
  peerlane stream --route direct-push --frames 1000
  peerlane stream --frames 60 --output capture.raw
  peerlane stream --verify=capture.raw
  peerlane stream --kernel /usr/share/peerlane/kernels/filter.hsaco --output blurred.raw
  peerlane stream --gpu cuda --kernel filter.cl --input capture.raw --output blurred.raw

SIGHUP reads --params again.
The exit status is 1 if a frame was lost or corrupt, or the run failed.")]
pub struct Args {
    /// Run this kernel on every frame: from `peerlane compile`, or with --gpu cuda its source
    #[arg(long, value_name = "FILE")]
    pub kernel: Option<PathBuf>,
    /// Save the good frames to this file, end to end
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub shared: Shared,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let shared = &args.shared;
    if shared.gpu.is_cuda() {
        return cuda::stream(args);
    }
    let config = shared.board()?;
    let frame_size = config.stream.frame_size;
    let kernel = args.kernel.as_ref().map(Kernel::open);
    let kernel = kernel.transpose().map_err(Failure::input)?;
    let parameters = Parameters::of_kernel(shared.params.as_deref(), kernel.clone())?;
    let first = parameters.read()?;
    let options = Options {
        frames: shared.frames,
        kernel,
        verify: shared.expected(),
        output: args.output.clone(),
    };
    let stream = Stream::prepare(config, options).map_err(blame)?;
    let handle = stream.parameters();
    let set = |bytes: &[u8]| handle.iter().try_for_each(|handle| handle.set(bytes));
    first.as_deref().map_or(Ok(()), set).map_err(blame)?;

    peerlane::health::feed_watchdog();
    let mut watch = Watch::start(shared.frames)?;
    let report = stream.run(|counts| {
        parameters.follow(set);
        watch.look(counts)
    });
    let signal = watch.end();
    let mut outcome = outcome(args, &report.map_err(blame)?, frame_size);
    outcome.json["signal"] = json!(signal);
    Ok(outcome)
}

pub fn blame(error: stream::Error) -> Failure {
    if error.is_bad_input() {
        Failure::input(error)
    } else {
        Failure::run(error)
    }
}

pub fn outcome(args: &Args, report: &Report, frame_size: Size) -> Outcome {
    let (verified, has_kernel) = (args.shared.verify.is_some(), args.kernel.is_some());
    let checked = match (verified, has_kernel) {
        (true, false) => "every byte checked",
        (true, true) => "verified",
        (false, _) => "not verified",
    };
    let ran = (report.route, report.counts, report.elapsed);
    let (mut text, mut json) = summary(ran, report.failure.as_ref(), frame_size, checked);
    let seconds = report.elapsed.as_secs_f64();
    let rate = report.counts.frames as f64 * frame_size.0 as f64 / seconds / 1e6;
    text += &format!(", {rate:.1} MB/s");
    json["verified"] = verified.into();
    json["slots"] = report.slots.into();
    json["megabytes_per_second"] = rate.into();
    Outcome {
        text,
        json,
        fine: report.is_clean(),
    }
}

/// The line and the keys that `stream` and `loop` share. A failure also goes to stderr.
pub fn summary(
    (route, counts, elapsed): (Route, Counts, Duration),
    failure: Option<&stream::Error>,
    frame_size: Size,
    checked: &str,
) -> (String, Value) {
    let Counts {
        frames,
        lost,
        corrupt,
    } = counts;
    let seconds = elapsed.as_secs_f64();
    let text = format!(
        "{route}: {frames} frames of {frame_size}, {lost} lost, {corrupt} corrupt ({checked}); {seconds:.3} s"
    );
    let mut json = json!({
        "route": route,
        "frames": frames,
        "lost": lost,
        "corrupt": corrupt,
        "frame_size": frame_size,
        "seconds": seconds,
    });
    if let Some(error) = failure {
        eprintln!("peerlane: {error}");
        json["error"] = error.to_string().into();
    }
    (text, json)
}
