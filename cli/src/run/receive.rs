//! `peerlane receive`.

use std::path::PathBuf;

use serde_json::json;

use super::watch::Watch;
use crate::outcome::{Failure, Outcome};

/// Save the frames that a stream or a loop sends by UDP, on any Linux machine
#[derive(clap::Args)]
#[command(after_help = "\
It ends when the sender does. The exit status is 1 if a frame was lost.

Example:
  peerlane receive udp://0.0.0.0:5000 --output frames.raw")]
pub struct Args {
    /// Where to listen
    #[arg(value_name = "udp://HOST:PORT")]
    from: PathBuf,
    /// Save the whole frames to this file, end to end; - is standard output
    #[arg(long, value_name = "FILE")]
    pub output: PathBuf,
    /// Stop after this many frames
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let mut watch = Watch::start(args.frames)?;
    let received = peerlane::receive(&args.from, &args.output, args.frames, |counts| {
        watch.arm();
        watch.look(counts)
    });
    let (signal, received) = (watch.end(), received?);
    let (frames, lost, rejected) = (
        received.counts.frames,
        received.counts.lost,
        received.rejected,
    );
    let size = received
        .frame_size
        .map(|it| format!(" of {it}"))
        .unwrap_or_default();
    let mut outcome = Outcome {
        text: format!("{frames} frames{size}, {lost} lost, {rejected} packets rejected"),
        json: json!({
            "frames": frames, "lost": lost, "rejected": rejected,
            "frame_size": received.frame_size, "signal": signal,
        }),
        fine: lost == 0,
    };
    received.failure.iter().for_each(|it| outcome.fail(it));
    Ok(outcome)
}
