//! `peerlane apply`.

use board_t1040::apply::Applied;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::planned::Planned;
use crate::report::with_findings;

/// Set the LAWs, the windows and the switch as planned; run at boot, before amdgpu loads
#[derive(clap::Args)]
#[command(after_help = "Example:\n  peerlane apply && modprobe amdgpu && modprobe peerlane")]
pub struct Args {
    /// Print each write and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    planned: Planned,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let (mut board, stale) = args.planned.open()?;
    let Applied { writes, warnings } = if args.dry_run {
        board.dry_run()
    } else {
        board.apply()
    }?;
    let writes: Vec<_> = writes.iter().map(ToString::to_string).collect();
    let controller = &board.plan().controller;
    let text = match writes.len() {
        0 => format!("{controller} is set up already; nothing to write\n"),
        _ if args.dry_run => writes.join("\n") + "\n",
        count => format!("{controller} is set up, with {count} writes\n"),
    };
    let json = json!({ "dry_run": args.dry_run, "writes": writes });
    Ok(with_findings(text, json, &[stale, warnings].concat()))
}
