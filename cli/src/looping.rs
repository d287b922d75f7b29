//! `peerlane loop`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use pcie::Size;
use peerlane::design::Overrun;
use peerlane::kernel::Kernel;
use peerlane::looping::{Latency, Loop, Options, Report};
use serde_json::{Value, json};

use crate::cuda;
use crate::outcome::{Failure, Outcome};
use crate::stream::{Parameters, Shared, Watch, blame, summary};

/// How soon a signal is heeded.
const TICK: Duration = Duration::from_millis(20);

/// Run a kernel on every frame, in a loop that the GPU keeps going by itself
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane loop --kernel /usr/share/peerlane/kernels/filter.hsaco --frames 1000 --verify
  peerlane loop --kernel controller.hsaco --frame-size 256 --overrun skip --params gains.bin
  peerlane loop --gpu cuda --kernel controller.cl --frame-size 256 --frame-rate 10000

Ctrl-C and SIGTERM end it after the frame in hand. SIGHUP reads --params again.
The exit status is 1 if a frame was lost or corrupt, or the run failed.")]
pub struct Args {
    /// The kernel: from `peerlane compile`, or with --gpu cuda its source
    #[arg(long, value_name = "FILE")]
    pub kernel: PathBuf,
    /// When frames come too fast: wait, skip to the newest, or stop [default: loop.overrun]
    #[arg(long, value_name = "WHAT")]
    pub overrun: Option<Overrun>,
    #[command(flatten)]
    pub shared: Shared,
    /// With --gpu cuda: save the good output frames to this file, end to end
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let shared = &args.shared;
    if shared.gpu.is_cuda() {
        return cuda::keep_loop(args);
    }
    cuda::only_with_cuda("--output", args.output.is_some())?;
    let mut config = shared.board()?;
    config.looping.overrun = args.overrun.unwrap_or(config.looping.overrun);
    let frame_size = config.stream.frame_size;
    let kernel = Kernel::open(&args.kernel).map_err(Failure::input)?;
    let parameters = Parameters::of_kernel(shared.params.as_deref(), Some(kernel.clone()))?;
    let options = Options {
        frames: shared.frames,
        verify: shared.expected(),
        parameters: parameters.read()?,
    };
    let prepared = Loop::prepare(config, kernel, options).map_err(blame)?;

    peerlane::health::feed_watchdog();
    let mut watch = Watch::start(shared.frames)?;
    let mut running = prepared.start().map_err(blame)?;
    while !running.wait(TICK) && watch.look(running.counts()).is_continue() {
        parameters.follow(|bytes| running.set_parameters(bytes));
    }
    let report = running.stop().map_err(blame);
    let signal = watch.end();
    let mut outcome = outcome(args, &report?, frame_size);
    outcome.json["signal"] = json!(signal);
    Ok(outcome)
}

pub fn outcome(args: &Args, report: &Report, frame_size: Size) -> Outcome {
    let verified = args.shared.verify.is_some();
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
