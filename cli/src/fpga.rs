//! `peerlane fpga`.

use std::time::Duration;

use peerlane::config::Config;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::planned::Planned;
use crate::report::with_findings;

const EXAMPLE: &str =
    "Example:\n  peerlane fpga detach && load-my-bitstream && peerlane fpga attach";

/// Load a new bitstream without a reboot
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
    #[command(flatten)]
    planned: Planned,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Stop the FPGA's DMA and take it off the bus
    #[command(after_help = EXAMPLE)]
    Detach {
        /// Take it even from a program that is using it
        #[arg(long)]
        force: bool,
    },
    /// Pulse fpga.reset if it is set, find the FPGA again, and check its BARs and ACS
    #[command(after_help = EXAMPLE)]
    Attach {
        /// How long to wait for the card to answer
        #[arg(long, value_name = "SECONDS", default_value_t = 5)]
        timeout: u16,
    },
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    match &args.step {
        Step::Detach { force } => {
            let (mut board, stale) = args.planned.open()?;
            let fpga = board.detach_fpga(*force)?;
            let state = fpga.map_or("the FPGA is off the bus already".into(), |address| {
                format!("{address} is off the bus")
            });
            let text = format!("{state}; load the bitstream, then run `peerlane fpga attach`");
            Ok(with_findings(text, json!({ "fpga": fpga }), &stale))
        }
        Step::Attach { timeout } => {
            let reset = Config::load(&args.planned.config)?.fpga.reset;
            let (mut board, stale) = args.planned.open()?;
            let fpga = board.attach_fpga(reset.as_ref(), Duration::from_secs((*timeout).into()))?;
            let findings = [stale, board.state()?.findings_for_a_run(board.plan())].concat();
            let text = format!("the FPGA is at {fpga}\n");
            Ok(with_findings(text, json!({ "fpga": fpga }), &findings))
        }
    }
}
