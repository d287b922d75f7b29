//! The fields that `lspci -v` and `-vv` print. One that is cut or garbled counts as not shown.

use super::entry::{Entry, LAST_FIELDS};
use super::title::{self, before};
use crate::config_space::{Acs, BUS_MASTER, Express, MEMORY};
use crate::errors::{CORRECTABLE, ErrorBit, UNCORRECTABLE};
use crate::{BarKind, Bridge, BusAddr, FoundBar, Function, Link, PciAddress, Role, Size, Span};

/// The names of the ACS controls, from bit 0.
const ACS_CONTROLS: [&str; 7] = [
    "SrcValid",
    "TransBlk",
    "ReqRedir",
    "CmpltRedir",
    "UpstreamFwd",
    "EgressCtrl",
    "DirectTrans",
];
const ROLES: [(&str, Role); 8] = [
    ("Endpoint", Role::Endpoint),
    ("Legacy Endpoint", Role::Endpoint),
    ("Root Port", Role::RootPort),
    ("Upstream Port", Role::UpstreamPort),
    ("Downstream Port", Role::DownstreamPort),
    ("PCI-Express to", Role::BridgeToPci),
    ("PCI/PCI-X to", Role::BridgeFromPci),
    ("Root Complex", Role::Integrated),
];
/// How lspci, or whoever pasted it, says that something is missing.
const GAPS: [&str; 6] = ["<access denied", "<chain", "...", "…", "snip", "SNIP"];

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1)
}

/// The word after `start`, if it is not cut off.
fn word_after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    Some(after(text, start)?.split_once([' ', ','])?.0)
}

/// A `Name+` or `Name-` among the flags that follow `label`.
fn flag(text: &str, label: &str, name: &str) -> Option<bool> {
    let words = after(text, label)?.split(' ');
    let mut flags = words.take_while(|word| !word.ends_with(':'));
    flags.find_map(|word| match word.strip_prefix(name)? {
        "+" => Some(true),
        "-" => Some(false),
        _ => None,
    })
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// `text` starts after "Memory at " or "I/O ports at ".
fn bar(number: u8, text: &str, is_io: bool) -> Option<FoundBar> {
    let (address, rest) = text.split_once(' ')?;
    let kind = if is_io {
        BarKind::Io
    } else {
        let (words, _) = rest.strip_prefix('(')?.split_once(')')?;
        BarKind::memory(!words.contains("non-"), words.contains("64-"))
    };
    let size = after(rest, "[size=").and_then(|size| size.split_once(']')?.0.parse().ok());
    let start = match address {
        "<ignored>" | "<unassigned>" | "<broken-64-bit-slot>" => None,
        digits => Some(hex(digits)?),
    };
    let start = start.filter(|&start| start != 0 || is_io);
    Some(FoundBar {
        number,
        kind,
        bus: BusAddr(0),
        assigned: start.map(|start| Span::at(start, size.unwrap_or(Size(0)))),
        size,
        is_placed: start.is_some(),
    })
}

/// Says whether it understood them all.
fn read_bars(function: &mut Function, header: &str) -> bool {
    let own = before(header, &[" Bus:", "[virtual] Expansion", "Expansion ROM"]);
    let marked = own.replace("I/O ports at ", "Memory at I/O ");
    let pieces: Vec<_> = marked.split("Memory at ").take(13).collect();
    let (mut next, mut is_understood) = (0, true);
    for pair in pieces.windows(2) {
        let region = pair[0].rsplit_once("Region ");
        let printed = region.and_then(|(_, rest)| rest.get(..1)?.parse::<u8>().ok());
        let io = pair[1].strip_prefix("I/O ");
        let number = printed.unwrap_or(next);
        // From hex, some versions print the upper half of a 64-bit BAR as a BAR.
        if number < next {
            continue;
        }
        let Some(bar) = bar(number, io.unwrap_or(pair[1]), io.is_some()) else {
            is_understood = false;
            continue;
        };
        next = number + 1 + u8::from(bar.kind.is_wide());
        function.shown.bar_numbers = printed.is_some();
        // Without -vv, only its BARs tell whether a function decodes memory.
        if io.is_none() && bar.size.is_some() && !function.shown.memory {
            function.shown.memory = true;
            function.command |= MEMORY * u16::from(!pair[1].contains("[disabled]"));
        }
        // Older versions put the mark first.
        let is_virtual = pair[0].ends_with("[virtual] ")
            || before(pair[1], &["[size=", "Region "]).contains(") [virtual]");
        function.has_lost_bars |= is_virtual && bar.needs_register();
        function.bars.push(bar);
    }
    function.shown.bars &= is_understood;
    // Linux has an address that the register lacks, as with a virtual function.
    function.shown.memory &= !own.contains("[virtual]");
    is_understood
}

/// A window, which is `None` when closed.
fn window(header: &str, label: &str) -> Option<Option<Span<BusAddr>>> {
    let mut words = after(header, label)?.split(' ');
    let range = words.next()?;
    if ["None", "[disabled]"].contains(&range) || words.next() == Some("[disabled]") {
        return Some(None);
    }
    let is_whole = |(_, limit): &(&str, &str)| limit.len() >= 8 && limit.ends_with("fffff");
    let (base, limit) = range.split_once('-').filter(is_whole)?;
    let (base, limit) = (hex(base)?, hex(limit)?);
    Some((base <= limit).then(|| Span::between(base, limit.saturating_add(1))))
}

fn read_bridge(function: &mut Function, header: &str) {
    let bus = |label| {
        let digits = word_after(header, label).filter(|digits| digits.len() == 2)?;
        u8::from_str_radix(digits, 16).ok()
    };
    let Some(secondary) = bus("secondary=") else {
        return;
    };
    let memory = window(header, "Memory behind bridge: ");
    let prefetchable = window(header, "Prefetchable memory behind bridge: ");
    function.shown.windows = memory.is_some() && prefetchable.is_some();
    function.bridge = Some(Bridge {
        secondary,
        subordinate: bus("subordinate=").unwrap_or(secondary),
        memory: memory.flatten(),
        prefetchable: prefetchable.flatten(),
        is_subtractive: header.contains("Subtractive decode"),
    });
}

fn link(text: &str, label: &str) -> Option<Link> {
    let field = before(after(text, label)?, &[": "]);
    let speed = word_after(field, "Speed ")?.strip_suffix("GT/s")?;
    let mut speeds = ["2.5", "5", "8", "16", "32"].into_iter().zip(1..);
    let (_, generation) = speeds.find(|(name, _)| *name == speed)?;
    Link::new(generation, word_after(field, "Width x")?.parse().ok()?)
}

fn express(text: &str) -> Option<Express> {
    let payload = |label, next| {
        let field = before(after(text, label)?, &[next]);
        let bytes: u16 = word_after(field, "MaxPayload ")?.parse().ok()?;
        (bytes.is_power_of_two() && (128..=4096).contains(&bytes)).then_some(bytes)
    };
    let mut express = Express {
        control_offset: 0,
        control: 0,
        largest_payload: payload("DevCap: ", "DevCtl")?,
        link: link(text, "LnkSta: "),
        best_link: link(text, "LnkCap: "),
        port_number: word_after(text, "Port #").and_then(|number| number.parse().ok()),
    };
    express.control = express.control_with_payload(payload("DevCtl: ", "DevSta")?);
    Some(express)
}

fn acs(text: &str) -> Option<Acs> {
    let mut control = 0;
    for (bit, name) in ACS_CONTROLS.into_iter().enumerate() {
        control |= u16::from(flag(text, "ACSCtl: ", name)?) << bit;
    }
    Some(Acs {
        control_offset: 0,
        control,
        egress: None,
    })
}

fn errors(text: &str, label: &str, bits: &[ErrorBit]) -> u32 {
    let set = bits
        .iter()
        .filter(|bit| flag(text, label, bit.name) == Some(true));
    set.fold(0, |all, bit| all | 1 << bit.number)
}

/// `is_whole` is whether the text runs to the function's end without a gap.
fn read_capabilities(function: &mut Function, text: &str, is_whole: bool, has_extended: bool) {
    let kind = after(text, "] Express ").map(|rest| {
        let version = rest.strip_prefix("(v").and_then(|rest| after(rest, ") "));
        version.unwrap_or(rest)
    });
    let role = |kind: &str| ROLES.into_iter().find(|(name, _)| kind.starts_with(name));
    function.role = kind.and_then(role).map(|(_, role)| role);
    function.express = express(text);
    function.acs = acs(text);
    function.uncorrectable = errors(text, "UESta: ", &UNCORRECTABLE);
    function.correctable = errors(text, "CESta: ", &CORRECTABLE);

    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let is_listed = is_whole && mentions(&["Capabilities: [", "Status: Cap-"]);
    let state = (0..4).find(|state| text.contains(&format!("Status: D{state} ")));
    function.power = state.or((is_listed && !mentions(&["Power Man", "PMEClk"])).then_some(0));
    if is_listed && !mentions(&["] Express", "DevCap", "LnkSta", "ACSC", "Access Control"]) {
        function.role = Some(Role::Conventional);
    }
    // Some hosts cannot read extended space, and lspci then ends the list without a word.
    let lacks_acs = is_listed && has_extended && !mentions(&["ACSC", "Access Control"]);
    function.shown.acs =
        function.acs.is_some() || lacks_acs || function.role == Some(Role::Conventional);
}

/// `has_extended` is whether the dump shows any function's extended capabilities.
/// A BAR that is garbled goes to `unread`.
pub(super) fn function<'a>(
    address: PciAddress,
    entry: &Entry<'a>,
    has_extended: bool,
    unread: &mut Vec<&'a str>,
) -> Function {
    let mut function = Function::named(address);
    let mut text = before(&entry.text, &LAST_FIELDS);
    // A second command register is that of a function whose first line is lost.
    if let Some((at, _)) = text.match_indices("Control: I/O").nth(1) {
        text = &text[..at];
    }
    let has_end = entry.is_followed || text.len() < entry.text.len();
    let header = before(text, &["Capabilities:"]);
    title::read(&mut function, header);
    if header.contains("Unknown header type 7f") || header.contains("(rev ff) (prog-if ff)") {
        function.is_silent = true;
        return function;
    }
    function.node = word_after(header, "Device tree node: ").map(str::to_owned);
    function.driver = word_after(&entry.text, "Kernel driver in use: ").map(str::to_owned);

    let flags = after(header, "Flags: ").filter(|flags| flags.contains("devsel"));
    let masters = flag(header, "Control: ", "BusMaster").or(flags.map(|f| f.starts_with("bus ")));
    let decodes = flag(header, "Control: ", "Mem");
    function.command =
        BUS_MASTER * u16::from(masters == Some(true)) + MEMORY * u16::from(decodes == Some(true));
    function.shown.bus_master = masters.is_some();
    function.shown.memory = decodes.is_some();

    // grep keeps some of a function's lines, but hardly ever this one.
    let is_unfiltered = flags.is_some() || header.contains("Status: Cap");
    let has_gap = |text: &str| GAPS.iter().any(|gap| text.contains(gap));
    function.shown.bars =
        is_unfiltered && !has_gap(header) && (has_end || header.len() < text.len());
    if !read_bars(&mut function, header) {
        let is_garbled = |line: &&str| {
            after(line, "Memory at ").is_some_and(|rest| bar(0, rest, false).is_none())
        };
        unread.extend(entry.lines.iter().copied().filter(is_garbled));
    }
    read_bridge(&mut function, header);
    let is_whole = is_unfiltered && has_end && !has_gap(text);
    // A listing that has neither extended capabilities nor its last line may have been trimmed.
    let is_untrimmed = text.contains("Capabilities: [100") || text.len() < entry.text.len();
    read_capabilities(&mut function, text, is_whole, has_extended && is_untrimmed);
    function.has_lost_bars &= !text.contains("Enhanced Allocation");
    function
}
