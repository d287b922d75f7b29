//! What the PCI core says of single functions and their links.

use std::collections::{BTreeMap, BTreeSet};

use board_t1040::{Finding, Severity};
use pcie::PciAddress;
use regex::regex;

use super::text::{Log, after, value_after};
use crate::doctor::advice::{MAKE_ROOM, MATCH_PAYLOADS, REVIVE};

/// AMD, NVIDIA, Xilinx, Altera and Lattice. Another's card may be beside the point.
const CARD_VENDORS: [&str; 5] = ["1002", "10de", "10ee", "1172", "1204"];

fn slow_link(function: PciAddress, message: &str) -> Option<Finding> {
    let (rate, rest) = message.split_once(" available PCIe bandwidth, limited by ")?;
    let (limit, rest) = rest.split_once(" (capable of ")?;
    let (best, _) = rest.split_once(" with ")?;
    Some(Finding::warning(
        format!("{function} gets {rate} of its {best} to the host, limited by the {limit}"),
        "only a faster slot raises it; a direct route inside a switch avoids the links above it",
    ))
}

fn payload(function: PciAddress, message: &str) -> Option<Finding> {
    let tree = value_after(message, "can't set Max Payload Size to ").or_else(|| {
        let upstream = after(message.strip_prefix("Max Payload Size ")?, "but upstream ")?;
        value_after(upstream, "set to ")
    })?;
    let text = format!("{function} is not set to the payload size of its bridge, {tree} bytes");
    Some(Finding::error(text, MATCH_PAYLOADS))
}

fn bus_error(function: PciAddress, message: &str) -> Option<Finding> {
    let severity = value_after(message, "PCIe Bus Error: severity=")?;
    Some(if severity.starts_with("Correct") {
        Finding::warning(
            format!("{function} reported correctable PCIe errors"),
            "if they keep coming, check the link's connectors, riser and clock",
        )
    } else {
        Finding::error(
            format!("{function} reported an uncorrectable PCIe error"),
            "the lines after it name the error; run `peerlane doctor` for payload sizes, windows and ACS",
        )
    })
}

/// Linux can also say this of a slot that is empty, or of a card that is being taken out.
fn link_down(function: PciAddress, message: &str) -> Option<Finding> {
    let said =
        regex!(r"Slot\([^)]*\): (Link Down( |$)|No link)|Link Active not set").find(message)?;
    Some(Finding::warning(
        format!(
            "the link below {function} went down or did not come up: `{}`",
            said.as_str().trim_end()
        ),
        "harmless if that slot is empty, or if its card was unplugged or reloaded on purpose",
    ))
}

fn silence(function: PciAddress, message: &str) -> Option<Finding> {
    let said = regex!(
        r"(?x) Unable\ to\ change\ power\ state\ from\ \w+\ to\ \w+,\ device\ inaccessible
            | config\ space\ inaccessible | not\ ready\ (\d+ms\ after\ [\w\ -]+|after\ \d+ms);\ giving\ up
            | Cannot\ train\ link | containment\ event | recovery\ failed
            | error\ updating\ \((high\ )?0x\w+\ !=\ 0x\w+\)"
    );
    let message = format!(
        "{function} or its link has failed: `{}`",
        said.find(message)?.as_str()
    );
    Some(Finding::error(message, REVIVE))
}

fn not_enabled(function: PciAddress, message: &str) -> Option<Finding> {
    let said = regex!(r"not (assigned|claimed); can't enable device|can't enable device: BAR");
    let message = said
        .is_match(message)
        .then(|| format!("{function} could not be enabled, since a BAR has no address"));
    Some(Finding::error(message?, MAKE_ROOM))
}

/// "D: probe of A failed" until 6.8, and "A: probe with driver D failed" since. amdgpu's is told elsewhere.
pub(super) fn failed_probes(log: &Log) -> Vec<Finding> {
    let probe = regex!(
        r"(?:([\w-]+): probe of (\S+)|(\S+): probe with driver ([\w-]+)) failed with error (-\d+)"
    );
    let ids = regex!(r"(\S+): \[([0-9a-f]{4}):[0-9a-f]{4}\] type 00");
    let is_other = |vendor: &str| !CARD_VENDORS.contains(&vendor);
    let others = ids.captures_iter(&log.0).map(|it| it.extract::<2>().1);
    let others = BTreeSet::from_iter(others.filter(|it| is_other(it[1])).map(|it| it[0]));
    let mut found = BTreeMap::new();
    for (_, [first, second, error]) in probe.captures_iter(&log.0).map(|it| it.extract()) {
        let (name, driver) = if first.contains(':') {
            (first, second)
        } else {
            (second, first)
        };
        if let Ok(function) = name.parse::<PciAddress>()
            && driver != "amdgpu"
        {
            let mut finding = Finding::error(
                format!("the driver {driver} gave up on {function} with error {error}"),
                "read its lines before that one for the step that failed",
            );
            if others.contains(name) {
                finding.severity = Severity::Warning;
            }
            found.insert(function, finding);
        }
    }
    found.into_values().collect()
}

pub(super) fn faults(messages: &[(PciAddress, &str)]) -> Vec<Finding> {
    let mut found = BTreeMap::new();
    for &(function, message) in messages {
        if message.starts_with("Max Payload Size set to") {
            found.remove(&(function, "payload"));
        }
        let error = bus_error(function, message);
        let is_grave = error.as_ref().is_some_and(Finding::is_error);
        let kinds = [
            ("link", slow_link(function, message)),
            ("down", link_down(function, message)),
            ("silence", silence(function, message)),
            ("enable", not_enabled(function, message)),
            ("payload", payload(function, message)),
            (if is_grave { "error" } else { "noise" }, error),
        ];
        for (kind, finding) in kinds {
            found.extend(finding.map(|finding| ((function, kind), finding)));
        }
    }
    found.into_values().collect()
}
