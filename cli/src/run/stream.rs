//! `peerlane stream`.

use std::path::PathBuf;

use peerlane::Kind;

use super::command;
use super::options::Shared;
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
  peerlane stream --kernel filter.hsaco --input capture.raw --output blurred.raw
  peerlane stream --gpu cuda --kernel filter.cl --input capture.raw --output blurred.raw

SIGHUP or `peerlane reload` reads --params again. Without --params, SIGHUP ends it.
The exit status is 1 if a frame was lost or corrupt, or the run failed.")]
pub struct Args {
    /// Run this kernel on every frame: from `peerlane compile`, or with --gpu cuda also a source or a chain
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    #[command(flatten)]
    pub shared: Shared,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let (options, _pool) = args.shared.options(Kind::Stream, args.kernel.as_deref())?;
    let (mut outcome, report, frame_size) =
        command::run(&args.shared, args.kernel.as_deref(), options)?;
    let rate =
        report.counts.frames as f64 * frame_size.0 as f64 / report.elapsed.as_secs_f64() / 1e6;
    outcome.text += &format!(", {rate:.1} MB/s");
    outcome.json["slots"] = report.slots.into();
    outcome.json["megabytes_per_second"] = rate.into();
    Ok(outcome)
}
