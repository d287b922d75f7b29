//! BARs and windows that Linux found no room for, in the words of releases from 3.x to 6.12.
//!
//! Linux tries more than once, so only its last word on each counts.

use std::collections::{BTreeMap, BTreeSet};

use board_t1040::Finding;
use itertools::Itertools;
use pcie::{CpuAddr, PciAddress, Size, Span};

use super::text::{Log, head, value_after};
use crate::doctor::advice::MAKE_ROOM;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resource {
    Bar(u8),
    Window { is_prefetchable: bool },
}

enum Outcome {
    Assigned,
    Failed(Option<Size>),
}

fn number(text: &str) -> Option<u64> {
    text.parse::<CpuAddr>().ok().map(|number| number.0)
}

/// Reads a message about a memory BAR or window. Option ROMs and I/O do not matter here.
fn attempt(message: &str) -> Option<(Resource, Outcome)> {
    let rest = ["BAR ", "bridge window "]
        .iter()
        .find_map(|start| message.strip_prefix(start))?;
    // Old releases put the outcome before the resource, and new ones after it.
    let end = rest.find([']', ')'])?;
    let (what, tail) = rest.split_at(end);
    let says = |verb: &str| what.contains(verb) || tail[1..].starts_with(&format!(": {verb}"));
    let is_prefetchable = what.contains(" pref");
    let resource = match value_after(head(message, 8), "BAR ").map(str::parse) {
        _ if !what.contains("mem ") => return None,
        Some(Ok(number @ 0..6)) => Resource::Bar(number),
        Some(Ok(6) | Err(_)) => return None,
        Some(Ok(_)) | None => Resource::Window { is_prefetchable },
    };
    if says("assigned") {
        return Some((resource, Outcome::Assigned));
    }
    let size = value_after(what, "size ").and_then(number).map(Size);
    let has_failed = ["failed to assign", "no space for", "can't assign"];
    (has_failed.into_iter().any(says)).then_some((resource, Outcome::Failed(size)))
}

/// Each memory window of the host, with the first function of its root bus.
fn host_windows(log: &Log) -> BTreeSet<(PciAddress, Span<CpuAddr>)> {
    let read = |message: &str| {
        let (bus, rest) = head(message, 80).split_once(": root bus resource [mem ")?;
        let (first, last) = rest.split([' ', ']']).next()?.split_once('-')?;
        let window = Span::between(number(first)?, number(last)?.saturating_add(1));
        Some((format!("{bus}:00.0").parse().ok()?, window))
    };
    log.0.split("pci_bus ").filter_map(read).collect()
}

fn describe(resource: Resource, size: Option<Size>) -> String {
    let name = match resource {
        Resource::Bar(number) => format!("BAR {number}"),
        Resource::Window { is_prefetchable } if is_prefetchable => "prefetchable window".into(),
        Resource::Window { .. } => "window".into(),
    };
    size.map_or(name.clone(), |size| format!("{name} ({size})"))
}

pub(super) fn faults(log: &Log, messages: &[(PciAddress, &str)]) -> Vec<Finding> {
    let mut failed = BTreeMap::<PciAddress, BTreeMap<Resource, Option<Size>>>::new();
    for &(function, message) in messages {
        if let Some((resource, outcome)) = attempt(message) {
            let resources = failed.entry(function).or_default();
            match outcome {
                Outcome::Failed(size) => resources.insert(resource, size),
                Outcome::Assigned => resources.remove(&resource),
            };
        }
    }
    let (mut roots, mut room) = (BTreeSet::new(), BTreeMap::<u32, Size>::new());
    for (root, window) in host_windows(log) {
        roots.insert(root);
        let total = room.entry(root.domain).or_insert(Size(0));
        total.0 = total.0.saturating_add(window.size.0);
    }
    let is_qoriq = log.is_of_qoriq();
    let (mut findings, mut root_ports) = (Vec::new(), Vec::new());
    for (function, mut resources) in failed {
        let is_root = function.bus == 0 || roots.contains(&function);
        if is_qoriq && is_root && resources.remove(&Resource::Bar(0)).is_some() {
            root_ports.push(function.to_string());
        }
        let mut names = resources.iter().map(|(&it, &size)| describe(it, size));
        let mut message = format!("Linux found no space for {function}: {}", names.join(", "));
        match resources.keys().next() {
            Some(Resource::Bar(_)) => {
                if let Some(size) = room.get(&function.domain) {
                    message += &format!("; the host's windows hold {size} in all");
                }
                findings.push(Finding::error(message, MAKE_ROOM));
            }
            Some(Resource::Window { .. }) => findings.push(Finding::warning(
                message,
                format!("harmless if every BAR below it was assigned; otherwise, {MAKE_ROOM}"),
            )),
            None => {}
        }
    }
    if !root_ports.is_empty() {
        findings.push(Finding::warning(
            format!("BAR 0 of the root port is unassigned: {}", root_ports.join(", ")),
            "none is needed: on QorIQ it is the window to the SoC's registers, and Linux always says this",
        ));
    }
    findings
}
