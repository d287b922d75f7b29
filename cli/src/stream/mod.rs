//! `peerlane stream`.

mod parameters;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use nix::sys::signal::{SigSet, Signal};
use pcie::Size;
use peerlane::config::{self, Config, Route};
use peerlane::kernel::Kernel;
use peerlane::stream::{self, Counts, Expected, Options, Report, Stream};
use serde_json::{Value, json};

pub use self::parameters::Parameters;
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

SIGHUP reads --params again.
The exit status is 1 if a frame was lost or corrupt, or the run failed.")]
pub struct Args {
    /// The configuration, whose [source] and [sink] describe the FPGA's design
    #[arg(long, value_name = "FILE", default_value = config::DEFAULT_PATH)]
    config: PathBuf,
    /// auto, bounce, direct-pull or direct-push [default: stream.route]
    #[arg(long)]
    route: Option<Route>,
    /// The bytes in a frame, such as 4097 or 8M [default: stream.frame_size]
    #[arg(long, value_name = "SIZE")]
    frame_size: Option<Size>,
    /// Stop after this many frames [default: run until Ctrl-C]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Run this kernel, from `peerlane compile`, on every frame
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    /// The bytes of its parameters, little-endian [default: those in its source]
    #[arg(long, value_name = "FILE", requires = "kernel")]
    params: Option<PathBuf>,
    /// Compare every byte from the source with a 32-bit little-endian counter, or with the frames
    /// in a file
    #[arg(long, value_name = "REFERENCE_FILE")]
    verify: Option<Option<PathBuf>>,
    /// Save the good frames to this file, end to end
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let mut config = Config::load(&args.config).map_err(Failure::input)?;
    config.stream.route = args.route.unwrap_or(config.stream.route);
    let frame_size = args.frame_size.unwrap_or(config.stream.frame_size);
    config.stream.frame_size = frame_size;
    let kernel = args
        .kernel
        .as_ref()
        .map(Kernel::open)
        .transpose()
        .map_err(Failure::input)?;
    let parameters = Parameters::watch(kernel.as_ref(), args.params.as_deref())?;
    let first = parameters.read()?;
    let options = Options {
        frames: args.frames,
        kernel,
        verify: expected(&args.verify),
        output: args.output.clone(),
    };
    let stream = Stream::prepare(config, options).map_err(blame)?;
    let handle = stream.parameters();
    let set = |bytes: &[u8]| handle.iter().try_for_each(|handle| handle.set(bytes));
    first.as_deref().map_or(Ok(()), set).map_err(blame)?;

    peerlane::health::feed_watchdog();
    let signal = catch_stop_signals()?;
    let bar = progress_bar(args.frames)?;
    let mut shown = None;
    let report = stream.run(|counts| {
        parameters.follow(set);
        if shown.replace(counts) != Some(counts) {
            show(&bar, counts);
        }
        signal
            .get()
            .map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
    });
    bar.finish_and_clear();
    Ok(outcome(
        &report.map_err(blame)?,
        frame_size,
        [args.verify.is_some(), args.kernel.is_some()],
        signal.get().copied(),
    ))
}

/// What `--verify` and its optional file ask for.
pub fn expected(verify: &Option<Option<PathBuf>>) -> Option<Expected> {
    verify
        .clone()
        .map(|file| file.map_or(Expected::Counter, Expected::File))
}

pub fn blame(error: stream::Error) -> Failure {
    if error.is_bad_input() {
        Failure::input(error)
    } else {
        Failure::run(error)
    }
}

/// From now on Ctrl-C and SIGTERM only fill the cell.
pub fn catch_stop_signals() -> Result<Arc<OnceLock<Signal>>, Failure> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block().map_err(Failure::run)?;
    let caught = Arc::new(OnceLock::new());
    let cell = Arc::clone(&caught);
    let wait = move || signals.wait().map(|signal| cell.set(signal));
    thread::Builder::new().spawn(wait).map_err(Failure::run)?;
    Ok(caught)
}

/// Draws on stderr, and only if that is a terminal.
pub fn progress_bar(frames: Option<u64>) -> Result<ProgressBar, Failure> {
    let template = match frames {
        Some(_) => "{wide_bar} {pos}/{len} frames, {msg}",
        None => "{pos} frames, {msg} (Ctrl-C stops)",
    };
    let style = ProgressStyle::with_template(template).map_err(Failure::run)?;
    // A serial console is slow, and the stream waits while we write to it.
    let target = ProgressDrawTarget::stderr_with_hz(5);
    Ok(ProgressBar::with_draw_target(frames, target).with_style(style))
}

pub fn show(bar: &ProgressBar, counts: Counts) {
    if !bar.is_hidden() {
        bar.set_message(format!("{} lost, {} corrupt", counts.lost, counts.corrupt));
        bar.set_position(counts.frames);
    }
}

fn outcome(
    report: &Report,
    frame_size: Size,
    [verified, has_kernel]: [bool; 2],
    signal: Option<Signal>,
) -> Outcome {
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
    json["signal"] = json!(signal.map(Signal::as_str));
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
