//! `peerlane check`.

use std::path::PathBuf;

use board_t1040::check::check;
use board_t1040::linux::Windows;
use board_t1040::setup::load_tree;
use board_t1040::soc::ADDRESS_LIMIT;
use pcie::Size;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::report::with_findings;

/// Find faults in the address map of any QorIQ device tree
#[derive(clap::Args)]
#[command(after_help = "Example:\n  peerlane check t1040rdb.dtb --ram 8G")]
pub struct Args {
    /// The compiled tree; on a board, /sys/firmware/fdt
    dtb: PathBuf,
    /// The RAM that Linux will see
    #[arg(long, value_name = "SIZE")]
    ram: Size,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let (least, most) = (Size::mib(64), Size(ADDRESS_LIMIT));
    if !(least..=most).contains(&args.ram) {
        return Err(Failure::input(format!(
            "--ram is {}; give from {least} to {most}, with a unit, like 2G",
            args.ram
        )));
    }
    let (_, map) = load_tree(&args.dtb).map_err(Failure::input)?;
    let findings = check(&map, args.ram);
    let text = if findings.is_empty() {
        format!("{}: no faults with {} of RAM", args.dtb.display(), args.ram)
    } else {
        String::new()
    };
    let express = map
        .controllers
        .iter()
        .filter(|controller| controller.is_express && controller.is_enabled);
    let predictions: Vec<_> = express.map(|controller| json!({ "name": controller.name, "linux": Windows::predict(&controller.ranges, args.ram) })).collect();
    Ok(with_findings(
        text,
        json!({ "controllers": predictions }),
        &findings,
    ))
}
