//! `peerlane plan`.

mod map;
mod svg;

use std::path::PathBuf;

use board_t1040::Finding;
use board_t1040::plan::{Limit, Refusal, Request, plan};
use board_t1040::setup::load_tree;
use pcie::Size;
use peerlane::config::ConfigFile;
use peerlane::files;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::report::with_findings;
use map::Map;

/// Derive the address map, and write the device tree that boots with it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  peerlane plan peerlane.toml --dtb t1040rdb.dtb --out plan/")]
pub struct Args {
    /// The configuration
    config: PathBuf,
    /// The board's own compiled device tree
    #[arg(long, value_name = "BASE")]
    dtb: PathBuf,
    /// Where to write board.dtb, peerlane.dtso, bootargs, plan.json and map.svg
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Plan for this much RAM instead of board.ram
    #[arg(long, value_name = "SIZE")]
    ram: Option<Size>,
    /// Hold this many frames a second against the link, instead of stream.frame_rate
    #[arg(long, value_name = "N")]
    frame_rate: Option<f64>,
}

impl Args {
    /// The option that stands in for a key.
    fn option_for(&self, key: &str) -> Option<&str> {
        match key {
            "board.ram" => self.ram.map(|_| "--ram"),
            "stream.frame_rate" => self.frame_rate.map(|_| "--frame-rate"),
            _ => None,
        }
    }
}

fn refuse(args: &Args, file: &ConfigFile, refusal: &Refusal) -> Failure {
    let Refusal { key, message, .. } = refusal;
    if refusal.limit == Limit::Tree {
        return Failure::input(format!("{}: {message}", args.dtb.display()));
    }
    let cause = match args.option_for(key) {
        Some(option) => format!("{option}: {message}"),
        None => file.fault(key, format!("{key}: {message}")).to_string(),
    };
    match refusal.fix() {
        Some(fix) if refusal.is_bad_input() => Failure::input(format!("{cause}; {fix}")),
        None if refusal.is_bad_input() => Failure::input(cause),
        fix => {
            let fix = fix.unwrap_or("no smaller request fits this base tree either".into());
            let details = json!({ "limit": refusal.limit, "key": key, "nearest": refusal.changes });
            Failure::Finding(Finding::error(cause, fix), details)
        }
    }
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let file = ConfigFile::read(&args.config)?;
    let mut config = file.parse()?;
    let as_written = Request::from(&config);
    config.board.ram = args.ram.unwrap_or(config.board.ram);
    config.stream.frame_rate = args.frame_rate.or(config.stream.frame_rate);
    let (base, base_map) = load_tree(&args.dtb)?;

    let mut plan = plan(&base_map, &(&config).into()).map_err(|it| refuse(args, &file, &it))?;
    // `--ram` stands in for its key, and does not make the plan stale for this file.
    plan.record(&as_written);
    config
        .check(config.stream.frame_size)
        .map_err(|error| file.fault(error.table, &error))?;
    if let Err(error) = peerlane::ring_layout(&config) {
        plan.findings.push(Finding::warning(
            format!("`peerlane stream` will refuse: {error}"),
            "change [stream] or [pool]",
        ));
    }
    let map = Map::of(&plan, &base_map);
    let plan_json = serde_json::to_string_pretty(&plan).map_err(Failure::run)? + "\n";
    let outputs = [
        ("board.dtb", plan.tree(&base).to_dtb()),
        ("peerlane.dtso", plan.overlay(&base).into()),
        ("bootargs", format!("{}\n", plan.bootargs).into()),
        ("plan.json", plan_json.into()),
        ("map.svg", svg::draw(&map).into()),
    ];
    // A tree that we wrote may be planned again in its place.
    let base = base_map.pool.is_none().then_some(&*args.dtb);
    let read = [("configuration", Some(&*args.config)), ("base tree", base)];
    files::write_all(&args.out, "--out", &outputs, &read)?;

    let names = outputs.map(|(name, _)| name).join(", ");
    let text = format!(
        "{}\n{}\nLink: {}.\nWrote {names} to {}\n",
        map.title,
        map.tables(),
        plan.traffic,
        args.out.display()
    );
    Ok(with_findings(text, json!(plan), &plan.findings))
}
