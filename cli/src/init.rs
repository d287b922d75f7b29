//! `peerlane init`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use board_t1040::plan::{Refusal, Request, validate};
use board_t1040::setup::{BOOTED_TREE, SetupError, load_tree};
use bring_up::doctor::damage;
use bring_up::init::{Draft, live_functions};
use pcie::lspci::{self, Listing};
use pcie::{Function, Size};
use peerlane::config::{Config, FileError, printable, read_text};
use peerlane::files::Target;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::report::with_findings;

const LARGEST_LISTING: Size = Size::mib(16);

/// Write a starting configuration from the live board or an lspci listing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  peerlane init --out /etc/peerlane.toml\n  peerlane init --lspci board.txt --ram 8G > peerlane.toml"
)]
pub struct Args {
    /// The output of `lspci -Dvvnn`, instead of the live board
    #[arg(long, value_name = "FILE")]
    lspci: Option<PathBuf>,
    /// The RAM that Linux sees, which a listing does not show
    #[arg(long, value_name = "SIZE")]
    ram: Option<Size>,
    /// A new file to write, instead of stdout
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

fn read_listing(path: &Path) -> Result<Listing, FileError> {
    let listing = lspci::parse(&read_text(path, LARGEST_LISTING)?)
        .map_err(|error| FileError::new(path, error))?;
    let has_size = |function: &Function| function.bars.iter().any(|bar| bar.size.is_some());
    if !listing.topology.functions().any(has_size) {
        let cause = "it shows the size of no BAR, which neither hex nor a short listing does; save the output of `lspci -Dvvnn`, run as root";
        return Err(FileError::new(path, cause));
    }
    Ok(listing)
}

fn read_board() -> Result<(Listing, Option<Size>), Failure> {
    let advise = |error: String| Failure::run(format!("{error}; elsewhere, give --lspci FILE"));
    let (_, map) = load_tree(Path::new(BOOTED_TREE))
        .map_err(|error| advise(SetupError::BootedTree(error).to_string()))?;
    if map.controllers.is_empty() {
        return Err(advise("this is not a QorIQ board".into()));
    }
    let functions = live_functions()
        .map_err(|error| advise(format!("cannot read the PCI functions: {error}")))?;
    Ok((functions.into(), Some(map.end_of_ram())))
}

/// `plan` must not refuse what `init` has written.
fn refuse_unplannable(text: &str, args: &Args) -> Result<(), Failure> {
    let config: Config = toml::from_str(text).map_err(Failure::run)?;
    validate(&Request::from(&config)).map_err(|Refusal { key, message, .. }| {
        match args.ram.is_some() && key == "board.ram" {
            true => Failure::input(format!("--ram: {message}")),
            false => Failure::run(format!("no plan can be made for this: {key}: {message}")),
        }
    })
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let (listing, ram) = match &args.lspci {
        Some(path) => (read_listing(path)?, None),
        None => read_board()?,
    };
    let Draft { text, mut findings } = Draft::of(&listing.topology, args.ram.or(ram))?;
    findings.extend(damage(&listing));
    refuse_unplannable(&text, args)?;
    let json = json!({ "config": text });
    let Some(path) = &args.out else {
        // Only the configuration goes to stdout, which may be its file.
        let outcome = with_findings(String::new(), json, &findings);
        io::stderr()
            .write_all(printable(&outcome.text).as_bytes())
            .map_err(Failure::run)?;
        return Ok(Outcome { text, ..outcome });
    };
    Target::new(path, "--out", &[])?.write_new(text.as_bytes())?;
    let text = format!("Wrote {}\n", path.display());
    Ok(with_findings(text, json, &findings))
}
