//! `peerlane loop`.

use std::fmt::Write;
use std::path::PathBuf;

use peerlane::config::design::Overrun;
use peerlane::{Kind, Latency};
use serde_json::{Value, json};

use super::command;
use super::options::Shared;
use crate::outcome::{Failure, Outcome};

/// Run a kernel on every frame, in a loop that the GPU keeps going by itself
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane loop --kernel /usr/share/peerlane/kernels/filter.hsaco --frames 1000 --verify
  peerlane loop --kernel controller.hsaco --frame-size 256 --overrun skip --params gains.bin
  peerlane loop --gpu cuda --kernel controller.cl --frame-size 256 --frame-rate 10000

Ctrl-C and SIGTERM end it after the frame in hand.
SIGHUP or `peerlane reload` reads --params again. Without --params, SIGHUP ends it.
The exit status is 1 if a frame was corrupt, or lost but not skipped, or if the run failed.")]
pub struct Args {
    /// The kernel: from `peerlane compile`, or with --gpu cuda also a source or a chain
    #[arg(long, value_name = "FILE")]
    kernel: PathBuf,
    /// When frames come too fast: wait, skip to the newest, or stop [default: loop.overrun]
    #[arg(long, value_name = "WHAT")]
    overrun: Option<Overrun>,
    #[command(flatten)]
    pub shared: Shared,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let (mut options, _pool) = args.shared.options(Kind::Loop, Some(&args.kernel))?;
    options.overrun = args.overrun;
    let (mut outcome, report, _) = command::run(&args.shared, Some(&args.kernel), options)?;
    outcome.json["latency"] = describe(&report.latency, &mut outcome.text);
    Ok(outcome)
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
