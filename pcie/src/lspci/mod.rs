//! What lspci prints, as people paste it: hex, text or both; wrapped, quoted or partial.

mod entry;
mod text;
mod title;

use std::collections::BTreeMap;

use crate::decode::Registers;
use crate::{FoundBar, Function, PciAddress, Topology};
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
        bar.is_placed = same.is_placed && (bar.is_placed || is_moved);
        true
    });
}

/// Registers are exact, but may stop short of what the text shows.
fn merge(mut exact: Function, text: Function) -> Function {
    if exact.shown.bars {
        add_places(&mut exact, &text);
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

fn decode(address: PciAddress, entry: &Entry, has_extended: bool) -> Function {
    let text = text::function(address, entry, has_extended);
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

/// Reads a dump. Lines that belong to no function are passed over.
pub fn parse(dump: &str) -> Result<Topology, DumpError> {
    if ["primary=3D", "DEVSEL=3D", "[size=3D"]
        .iter()
        .any(|mark| dump.contains(mark))
    {
        return Err(DumpError::QuotedPrintable);
    }
    let entries = entry::split(dump).ok_or(DumpError::TooMany)?;
    let has_extended = entries
        .iter()
        .any(|e| e.text.contains("Capabilities: [100"));
    let mut listed = BTreeMap::<PciAddress, (Entry, Function)>::new();
    let mut parents = BTreeMap::new();
    for mut entry in entries {
        let bus_below = |bridge| Some(listed.get(&bridge)?.1.bridge?.secondary);
        let Some(path) = entry.path(bus_below) else {
            continue;
        };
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
        let mut function = decode(address, &entry, has_extended);
        // People paste a short listing and then a long one, or text and then hex.
        if let Some((earlier_entry, earlier)) = listed.remove(&address) {
            if disagree(&earlier, &function) {
                return Err(DumpError::Twice(address));
            }
            entry = entry.fuller(earlier_entry);
            function = decode(address, &entry, has_extended);
        }
        listed.insert(address, (entry, function));
    }
    let mut functions: BTreeMap<_, _> = listed.into_iter().map(|(at, (_, f))| (at, f)).collect();
    // A path names its bridges even where the dump leaves them out.
    for (address, parent) in parents {
        let function = functions.entry(address).or_insert(Function::named(address));
        (function.parent, function.shown.parent) = (parent, true);
    }
    if functions.is_empty() {
        return Err(DumpError::Empty);
    }
    Ok(Topology::new(functions.into_values().collect()))
}
