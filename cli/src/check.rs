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
    let (_, map) = load_tree(&args.dtb)?;
    let findings = check(&map, args.ram);
    let text = if findings.is_empty() {
        format!("{}: no faults with {} of RAM", args.dtb.display(), args.ram)
    } else {
        String::new()
    };
    let express = map.enabled_controllers().filter(|it| it.is_express);
    let predictions = express
        .map(|it| json!({ "name": it.name, "linux": Windows::predict(&it.ranges, args.ram) }));
    let json = json!({ "controllers": Vec::from_iter(predictions) });
    Ok(with_findings(text, json, &findings))
}
