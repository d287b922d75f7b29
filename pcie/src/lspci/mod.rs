//! What lspci prints, as people paste it: hex, text or both; wrapped, quoted or partial.

mod entry;
mod text;
mod title;

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;

use crate::decode::Registers;
use crate::{FoundBar, Function, PciAddress, Topology, pasted};
use entry::{Entry, MOST_FUNCTIONS};
pub use title::{AMD, FREESCALE, XILINX};

/// Why a text cannot be used as a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum DumpError {
    #[error("it lists no PCI function; save the output of `lspci -Dvvnn`, run as root")]
    Empty,
    #[error(
        "it is still in quoted-printable mail encoding; save the decoded message or attachment"
    )]
    QuotedPrintable,
    #[error("it lists {0} twice, with different settings; keep only one run of lspci in the file")]
    Twice(PciAddress),
    #[error("it lists more than the limit of {MOST_FUNCTIONS} functions; keep one run of lspci")]
    TooMany,
}

/// A dump that has been read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// Its functions.
    pub topology: Topology,
    /// The lines that belong to no function, or are garbled.
    pub unread: Vec<String>,
}

/// That of a live system, of which nothing is unread.
impl From<Topology> for Listing {
    fn from(topology: Topology) -> Self {
        Self {
            topology,
            unread: Vec::new(),
        }
    }
}

impl Listing {
    /// Those of the unread lines that are lspci's, and so not just the prose around them.
    pub fn damaged_lines(&self) -> impl Iterator<Item = &str> {
        let field = regex!(
            r"Control: I/O|Memory at |Capabilities: |Bus: primary|Flags: .*devsel|\[[0-9a-f]{4}:[0-9a-f]{4}\]|\(rev [0-9a-f]{2}\)|^[0-9a-f]{1,2}0: \w\w "
        );
        let lines = self.unread.iter().map(String::as_str);
        lines.filter(|it| field.is_match(it))
    }
}

/// Gives registers' BARs the sizes and CPU addresses that only text has.
fn add_places(exact: &mut Function, text: &Function) {
    if !text.shown.bar_numbers {
        exact.bars.retain(FoundBar::exists);
    }
    let is_in_step = exact.bars.len() == text.bars.len();
    let mut in_order = text.bars.iter().filter(|_| is_in_step);
    exact.bars.retain_mut(|bar| {
        let same = if text.shown.bar_numbers {
            text.bars.iter().find(|other| other.number == bar.number)
        } else {
            in_order.next()
        };
        let Some(same) = same else {
            return bar.exists();
        };
        (bar.assigned, bar.size) = (same.assigned, same.size);
        // Bus address 0 is a place only where the CPU sees it elsewhere.
        let is_moved = same.assigned.is_some_and(|at| at.start.0 > 0xffff_ffff);
        bar.is_placed = same.is_placed && (bar.is_placed || is_moved || bar.needs_register());
        true
    });
}

/// Registers are exact, but may stop short of what the text shows.
fn merge(mut exact: Function, text: Function) -> Function {
    if exact.shown.bars {
        add_places(&mut exact, &text);
        exact.note_blank_bars();
    } else {
        exact.bars = text.bars;
    }
    if !exact.shown.acs {
        (exact.acs, exact.shown.acs) = (text.acs, text.shown.acs);
    }
    Function {
        role: exact.role.or(text.role),
        express: exact.express.or(text.express),
        power: exact.power.or(text.power),
        uncorrectable: exact.uncorrectable | text.uncorrectable,
        correctable: exact.correctable | text.correctable,
        title: text.title,
        node: text.node,
        driver: text.driver,
        ..exact
    }
}

fn decode<'a>(
    address: PciAddress,
    entry: &Entry<'a>,
    has_extended: bool,
    unread: &mut Vec<&'a str>,
) -> Function {
    let text = text::function(address, entry, has_extended, unread);
    match Registers(&|offset| entry.word(offset)).function(address) {
        Some(exact) => merge(exact, text),
        None => text,
    }
}

/// Whether two listings of one function are of different moments.
fn disagree(a: &Function, b: &Function) -> bool {
    fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.zip(b).is_some_and(|(a, b)| a != b)
    }
    let acs = |f: &Function| f.acs.map(|acs| acs.control & 0x7f);
    let payload = |f: &Function| f.express.map(|express| express.payload());
    let placed = |f: &Function| f.main_bar().map(|bar| bar.is_placed);
    let same_form = a.shown.bus_addresses == b.shown.bus_addresses;
    differ(a.masters_bus(), b.masters_bus())
        || differ(a.decodes_memory(), b.decodes_memory())
        || differ(a.power, b.power)
        || differ(acs(a), acs(b))
        || differ(payload(a), payload(b))
        || (same_form && (differ(a.bridge, b.bridge) || differ(placed(a), placed(b))))
}

/// A virtual function's registers are blank too, since its BARs are in its physical function.
fn excuse_virtual_functions(listed: &mut BTreeMap<PciAddress, (Entry, Function)>) {
    let has_sriov = |entry: &Entry| entry.text.contains("(SR-IOV)");
    let physical = listed.iter().filter(|(_, (entry, _))| has_sriov(entry));
    let domains = BTreeSet::from_iter(physical.map(|(at, _)| at.domain));
    let is_first = |at: &PciAddress| (at.device, at.function) == (0, 0);
    let known = listed
        .iter()
        .filter(|(at, it)| is_first(at) && it.1.role.is_some());
    let buses = BTreeSet::from_iter(known.map(|(at, _)| (at.domain, at.bus)));
    for (at, (entry, function)) in listed {
        let is_physical = function.shown.bus_addresses
            || has_sriov(entry)
            || entry.text.contains("Interrupt: pin");
        let may_be_virtual = function.title.contains("Virtual Function")
            || !is_first(at)
                && (domains.contains(&at.domain) || !buses.contains(&(at.domain, at.bus)));
        function.has_lost_bars &= is_physical || !may_be_virtual;
    }
}

/// Reads a dump.
pub fn parse(dump: &str) -> Result<Listing, DumpError> {
    if ["primary=3D", "DEVSEL=3D", "[size=3D"]
        .iter()
        .any(|mark| dump.contains(mark))
    {
        return Err(DumpError::QuotedPrintable);
    }
    let (lines, mut unread) = (pasted::lines(dump), Vec::new());
    let entries = entry::split(&lines, &mut unread).ok_or(DumpError::TooMany)?;
    let has_extended = entries
        .iter()
        .any(|e| e.text.contains("Capabilities: [100"));
    let mut listed = BTreeMap::<PciAddress, (Entry, Function)>::new();
    let mut parents = BTreeMap::new();
    for mut entry in entries {
        let bus_below = |bridge| Some(listed.get(&bridge)?.1.bridge?.secondary);
        let Some(path) = entry.path(bus_below) else {
            unread.extend(entry.lines);
            continue;
        };
        unread.extend(entry.unread());
        if path.len() > 1 {
            let above = [None].into_iter().chain(path.iter().copied().map(Some));
            parents.extend(path.iter().copied().zip(above));
        }
        if parents.len() > MOST_FUNCTIONS {
            return Err(DumpError::TooMany);
        }
        let Some(&address) = path.last() else {
            continue;
        };
        let mut function = decode(address, &entry, has_extended, &mut unread);
        // People paste a short listing and then a long one, or text and then hex.
        if let Some((earlier_entry, earlier)) = listed.remove(&address) {
            if disagree(&earlier, &function) {
                return Err(DumpError::Twice(address));
            }
            entry = entry.fuller(earlier_entry);
            function = decode(address, &entry, has_extended, &mut Vec::new());
        }
        listed.insert(address, (entry, function));
    }
    excuse_virtual_functions(&mut listed);
    let mut functions: BTreeMap<_, _> = listed.into_iter().map(|(at, (_, f))| (at, f)).collect();
    // A path names its bridges even where the dump leaves them out.
    for (address, parent) in parents {
        let function = functions.entry(address).or_insert(Function::named(address));
        (function.parent, function.shown.parent) = (parent, true);
    }
    if functions.is_empty() {
        return Err(DumpError::Empty);
    }
    Ok(Listing {
        topology: Topology::new(functions.into_values().collect()),
        unread: unread.into_iter().map(str::to_owned).collect(),
    })
}
