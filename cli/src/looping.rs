//! `peerlane loop`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use pcie::Size;
use peerlane::config::{self, Config, Route};
use peerlane::design::Overrun;
use peerlane::kernel::Kernel;
use peerlane::looping::{Latency, Loop, Options, Report};
use serde_json::{Value, json};

use crate::outcome::{Failure, Outcome};
use crate::stream::{Parameters, blame, catch_stop_signals, expected, progress_bar, show, summary};

/// How soon a signal is heeded.
const TICK: Duration = Duration::from_millis(20);

/// Run a kernel on every frame, in a loop that the GPU keeps going by itself
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane loop --kernel /usr/share/peerlane/kernels/filter.hsaco --frames 1000 --verify
  peerlane loop --kernel controller.hsaco --frame-size 256 --overrun skip --params gains.bin

Ctrl-C and SIGTERM end it after the frame in hand. SIGHUP reads --params again.
The exit status is 1 if a frame was lost or corrupt, or the run failed.")]
pub struct Args {
    /// The kernel, from `peerlane compile`
    #[arg(long, value_name = "FILE")]
    kernel: PathBuf,
    /// The bytes of its parameters, little-endian [default: those in its source]
    #[arg(long, value_name = "FILE")]
    params: Option<PathBuf>,
    /// The configuration, which describes the FPGA's design and any other cards
    #[arg(long, value_name = "FILE", default_value = config::DEFAULT_PATH)]
    config: PathBuf,
    /// auto, direct-pull or direct-push [default: stream.route]
    #[arg(long)]
    route: Option<Route>,
    /// The bytes in an input frame, such as 256 or 8M [default: stream.frame_size]
    #[arg(long, value_name = "SIZE")]
    frame_size: Option<Size>,
    /// Stop after this many frames [default: run until Ctrl-C]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// When frames come too fast: wait, skip to the newest, or stop [default: loop.overrun]
    #[arg(long, value_name = "WHAT")]
    overrun: Option<Overrun>,
    /// Compare every input with a 32-bit little-endian counter, or with the frames in a file, and
    /// every output with the sink's checksum
    #[arg(long, value_name = "REFERENCE_FILE")]
    verify: Option<Option<PathBuf>>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let mut config = Config::load(&args.config).map_err(Failure::input)?;
    config.stream.route = args.route.unwrap_or(config.stream.route);
    config.looping.overrun = args.overrun.unwrap_or(config.looping.overrun);
    let frame_size = args.frame_size.unwrap_or(config.stream.frame_size);
    config.stream.frame_size = frame_size;
    let kernel = Kernel::open(&args.kernel).map_err(Failure::input)?;
    let parameters = Parameters::watch(Some(&kernel), args.params.as_deref())?;
    let options = Options {
        frames: args.frames,
        verify: expected(&args.verify),
        parameters: parameters.read()?,
    };
    let prepared = Loop::prepare(config, kernel, options).map_err(blame)?;

    peerlane::health::feed_watchdog();
    let signal = catch_stop_signals()?;
    let bar = progress_bar(args.frames)?;
    let mut running = prepared.start().map_err(blame)?;
    while !running.wait(TICK) && signal.get().is_none() {
        parameters.follow(|bytes| running.set_parameters(bytes));
        show(&bar, running.counts());
    }
    let report = running.stop().map_err(blame);
    bar.finish_and_clear();
    let mut outcome = outcome(&report?, frame_size, args.verify.is_some());
    outcome.json["signal"] = json!(signal.get().map(|signal| signal.as_str()));
    Ok(outcome)
}

fn outcome(report: &Report, frame_size: Size, verified: bool) -> Outcome {
    let checked = if verified { "verified" } else { "not verified" };
    let ran = (report.route, report.counts, report.elapsed);
    let (mut text, mut json) = summary(ran, report.failure.as_ref(), frame_size, checked);
    json["verified"] = verified.into();
    json["latency"] = describe(&report.latency, &mut text);
    Outcome {
        text,
        json,
        fine: report.is_clean(),
    }
}

/// Adds a line to `text`, and gives the whole histogram.
fn describe(latency: &Latency, text: &mut String) -> Value {
    let [median, rare] = [0.5, 0.999].map(|share| latency.quantile(share));
    let [Some(least), Some(median), Some(rare), Some(most)] =
        [latency.least(), median, rare, latency.most()]
    else {
        return Value::Null;
    };
    let _ = write!(
        text,
        "\nlatency: least {least:.1?}, median {median:.1?}, 99.9% {rare:.1?}, most {most:.1?}"
    );
    let buckets = latency
        .buckets()
        .map(|(time, count)| json!([time.as_nanos(), count]));
    json!({
        "least_ns": least.as_nanos(),
        "median_ns": median.as_nanos(),
        "p999_ns": rare.as_nanos(),
        "most_ns": most.as_nanos(),
        "histogram": Vec::from_iter(buckets),
    })
}
