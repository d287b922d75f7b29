//! `peerlane doctor`.

#[cfg(feature = "cuda")]
mod cuda;
mod routes;
mod tree;

use std::io;
use std::path::{Path, PathBuf};

use board_t1040::Finding;
use bring_up::doctor::{Pair, Source, candidates, damage, diagnose, explain_log};
use pcie::lspci::{self, Listing};
use pcie::{Size, Topology, Verdict};
use peerlane::config::{FileError, read_text};
use serde_json::{Value, json};

use crate::machine::Gpu;
use crate::outcome::{Failure, Outcome};
use crate::report::with_findings;

const LARGEST_INPUT: Size = Size::mib(16);

/// Say whether one device can write straight to another, and what else is wrong
#[derive(clap::Args)]
#[command(
    after_help = "It only reads. Exit status 0 is a direct route, or none asked for, and no error.

Examples:
  sudo peerlane doctor
  peerlane doctor --lspci report.txt --from 04:00.0 --to 03:00.0
  dmesg | peerlane doctor --dmesg -
  peerlane doctor --gpu cuda"
)]
pub struct Args {
    /// The output of lspci, best of `lspci -Dvvnn -xxxx`, instead of this machine; - is stdin
    #[arg(long, value_name = "FILE")]
    lspci: Option<PathBuf>,
    /// A Linux log to explain; - is stdin
    #[arg(long, value_name = "FILE")]
    dmesg: Option<PathBuf>,
    /// The function that writes [default: the obvious FPGA or grabber]
    #[arg(long, value_name = "A", requires = "to")]
    from: Option<String>,
    /// The function that is written to [default: the obvious GPU]
    #[arg(long, value_name = "B", requires = "from")]
    to: Option<String>,
    /// The BAR of B [default: its largest prefetchable one]
    #[arg(long, value_name = "N", requires = "to")]
    bar: Option<u8>,
    #[command(flatten)]
    gpu: Gpu,
}

fn read<T, E: ToString>(path: &Path, parse: fn(&str) -> Result<T, E>) -> Result<T, FileError> {
    let text = read_text(path, LARGEST_INPUT)?;
    parse(&text).map_err(|error| FileError::new(path, error))
}

fn this_machine() -> Result<Topology, Failure> {
    Topology::live().map_err(|error| {
        Failure::run(match error.kind() {
            io::ErrorKind::NotFound => {
                "this machine shows no PCI bus in /sys; give --lspci FILE or --dmesg FILE".into()
            }
            _ => format!("cannot read the PCI functions: {error}; give --lspci FILE"),
        })
    })
}

/// The text, the JSON and the findings so far.
struct Report {
    text: String,
    json: Value,
    findings: Vec<Finding>,
    is_route_fine: bool,
}

impl Report {
    fn add_candidates(&mut self, topology: &Topology) {
        let cards = candidates(topology);
        self.text += match cards.len() {
            0 => {
                "No route traced: no card was found. Name any two functions with --from and --to.\n"
            }
            1 => "No route traced: there is only one card.\n",
            _ => "No route traced: no pair is obvious. Name two of these with --from and --to:\n",
        };
        let mut listed = Vec::new();
        for card in cards {
            self.text += &format!("  {}  {}\n", card.address, card.description());
            listed.push(json!({ "address": card.address, "description": card.description() }));
        }
        self.json["candidates"] = listed.into();
    }

    fn add_topology(&mut self, args: &Args) -> Result<(), Failure> {
        let (listing, source) = match &args.lspci {
            Some(path) => (read(path, lspci::parse)?, Source::Dump),
            None => (this_machine()?.into(), Source::Live),
        };
        let damaged = damage(&listing);
        let Listing { topology, unread } = listing;
        if let Some(first) = unread.first() {
            let count = unread.len();
            self.text +=
                &format!("Lines that were not understood: {count}, such as `{first:.100}`\n\n");
        }
        let pair = match args.from.as_ref().zip(args.to.as_ref()) {
            Some((from, to)) => {
                Some(Pair::named(&topology, from, to, args.bar).map_err(Failure::input)?)
            }
            None => Pair::obvious(&topology),
        };
        let diagnosis = diagnose(&topology, source, pair).map_err(Failure::input)?;
        let asked = diagnosis.routes.as_ref().map(|routes| &routes.write.route);
        self.text += &tree::draw(&topology, asked);
        self.is_route_fine = asked.is_none_or(|route| route.verdict() == Verdict::Direct);
        match &diagnosis.routes {
            Some(found) => {
                self.text += &routes::text(&topology, found);
                self.json = routes::json(found);
            }
            None => self.add_candidates(&topology),
        }
        self.json["functions"] = topology.functions().map(tree::json).collect();
        self.json["unread"] = unread.into();
        self.text.push('\n');
        self.findings.extend(diagnosis.findings);
        self.findings.extend(damaged);
        Ok(())
    }
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let stdin = Some(Path::new("-"));
    if args.lspci.as_deref() == stdin && args.dmesg.as_deref() == stdin {
        return Err(Failure::input(
            "--lspci and --dmesg cannot both read stdin; save one to a file",
        ));
    }
    let mut report = Report {
        text: String::new(),
        json: json!({ "route": Verdict::Unknown, "at": null }),
        findings: Vec::new(),
        is_route_fine: true,
    };
    // A log alone is most likely another machine's, and CUDA needs no view of the bus.
    let is_of_this_machine = args.dmesg.is_none() && args.lspci.is_none();
    let is_cuda = args.gpu.is_cuda();
    if (is_of_this_machine && !is_cuda) || args.lspci.is_some() || args.from.is_some() {
        report.add_topology(args)?;
    }
    #[cfg(not(feature = "cuda"))]
    if is_cuda {
        return Err(peerlane::Error::NoCuda.into());
    }
    #[cfg(feature = "cuda")]
    if is_of_this_machine || is_cuda {
        cuda::add_gpus(&mut report.text, &mut report.json, is_cuda)?;
    }
    if let Some(path) = &args.dmesg {
        let findings = read(path, explain_log)?;
        if findings.is_empty() {
            report.text += "The log shows no failure that the doctor knows.\n";
        }
        report.findings.extend(findings);
    }
    let mut outcome = with_findings(report.text, report.json, &report.findings);
    outcome.fine &= report.is_route_fine;
    Ok(outcome)
}
