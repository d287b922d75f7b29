//! `peerlane fpga`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bring_up::card::{Card, LARGEST_COPY};
use pcie::{CardAddr, Size};
use peerlane::config::design::Register;
use peerlane::config::{Config, read_bytes};
use peerlane::files::Target;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::planned::Planned;
use crate::report::with_findings;

const EXAMPLE: &str =
    "Example:\n  peerlane fpga detach && load-my-bitstream && peerlane fpga attach";

/// Read and write the FPGA's registers and memory, or load a new bitstream without a reboot
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane fpga read 2 0x10
  peerlane fpga dump 0x0 4K --output ram.raw
  peerlane fpga detach && load-my-bitstream && peerlane fpga attach")]
pub struct Args {
    #[command(subcommand)]
    step: Step,
    #[command(flatten)]
    planned: Planned,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Read a 32-bit little-endian register. One that the design lacks may hang the card
    #[command(after_help = "Example:\n  peerlane fpga read 2 0x10")]
    Read {
        #[command(flatten)]
        at: Place,
    },
    /// Write one
    #[command(after_help = "Example:\n  peerlane fpga write 2 0x08 0x22")]
    Write {
        #[command(flatten)]
        at: Place,
        /// From 0 to 0xffff_ffff
        #[arg(value_parser = word)]
        value: u32,
    },
    /// Copy card memory to a file, by DMA
    #[command(after_help = "Example:\n  peerlane fpga dump 0x0 4K --output ram.raw")]
    Dump {
        /// The AXI address
        address: CardAddr,
        /// At most 256 MiB
        size: Size,
        /// The file, or - for standard output
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Copy a file to card memory, by DMA
    #[command(after_help = "Example:\n  peerlane fpga load 0x0 table.raw")]
    Load {
        /// The AXI address
        address: CardAddr,
        /// At most 256 MiB, or - for standard input
        file: PathBuf,
    },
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

#[derive(clap::Args)]
struct Place {
    /// The BAR's number, as lspci gives it
    #[arg(value_parser = clap::value_parser!(u8).range(0..6))]
    bar: u8,
    /// The register's offset in bytes
    #[arg(value_parser = register)]
    offset: Register,
}

fn register(text: &str) -> Result<Register, String> {
    text.parse::<Size>()
        .map_err(|it| it.to_string())?
        .try_into()
}

fn word(text: &str) -> Result<u32, String> {
    let Size(number) = text.parse::<Size>().map_err(|it| it.to_string())?;
    u32::try_from(number).map_err(|_| "a register holds 0 to 0xffff_ffff".into())
}

impl Args {
    /// The file that it writes, if any.
    pub fn output(&self) -> Option<&Path> {
        match &self.step {
            Step::Dump { output, .. } => Some(output),
            _ => None,
        }
    }
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let config = || Config::load(&args.planned.config);
    let done = |text, json| {
        Ok(Outcome {
            text,
            json,
            fine: true,
        })
    };
    match &args.step {
        Step::Read { at } => {
            let value = Card::open(&config()?)?.read(at.bar, at.offset)?;
            done(format!("{value:#010x}"), json!({ "value": value }))
        }
        Step::Write { at, value } => {
            Card::open(&config()?)?.write(at.bar, at.offset, *value)?;
            done(String::new(), json!({ "value": value }))
        }
        Step::Dump {
            address,
            size,
            output,
        } => {
            let used = [("configuration", Some(&*args.planned.config))];
            let target = Target::new(output, "--output", &used)?;
            target.write(&Card::open(&config()?)?.dump(*address, *size)?)?;
            done(
                format!("Dumped {size} from {address}"),
                json!({ "bytes": size }),
            )
        }
        Step::Load { address, file } => {
            let bytes = read_bytes(file, LARGEST_COPY)?;
            Card::open(&config()?)?.load(*address, &bytes)?;
            let size = Size(bytes.len() as u64);
            done(
                format!("Loaded {size} to {address}"),
                json!({ "bytes": size }),
            )
        }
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
            let reset = config()?.fpga.reset;
            let (mut board, stale) = args.planned.open()?;
            let fpga = board.attach_fpga(reset.as_ref(), Duration::from_secs((*timeout).into()))?;
            let findings = [stale, board.state()?.findings_for_a_run(board.plan())].concat();
            let text = format!("the FPGA is at {fpga}\n");
            Ok(with_findings(text, json!({ "fpga": fpga }), &findings))
        }
    }
}
