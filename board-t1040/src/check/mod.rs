//! Finds faults in the address map of any QorIQ device tree, before it is booted.

mod dma;
mod ranges;
mod reserved;

use pcie::{CpuAddr, Size, Span};

pub(crate) use dma::{dma_offsets, hidden_ram};
pub(crate) use reserved::homeless;

use crate::Finding;
use crate::atmu::Outbound;
use crate::tree::{AddressMap, Controller};
use ranges::REPLAN;

/// Every fault of a tree for a board with `ram`, the errors first.
pub fn check(map: &AddressMap, ram: Size) -> Vec<Finding> {
    let mut findings = Vec::new();
    if map.controllers.is_empty() {
        findings.push(Finding::warning(
            "the tree has no Freescale PCI controller",
            "give the board's whole tree, not an overlay",
        ));
    }
    for controller in map.enabled_controllers() {
        ranges::check(controller, &mut findings);
        if controller.is_express {
            dma::check_hidden_ram(map, controller, ram, &mut findings);
        }
    }
    check_overlaps(map, ram, &mut findings);
    dma::check_offsets(map, ram, &mut findings);
    reserved::check(map, ram, &mut findings);
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// The CPU addresses that a controller claims, each with its description.
fn claims(controller: &Controller) -> Vec<(String, Span<CpuAddr>)> {
    let Controller { name, ranges, .. } = controller;
    let of_range = |range: &Outbound| (format!("{name}'s {} range", range.space), range.cpu_span());
    // A LAW that is just a range would repeat that range's findings.
    let is_wider = |law: &&Span<CpuAddr>| ranges.iter().all(|range| range.cpu_span() != **law);
    let laws = controller.recorded_laws.iter().flatten().filter(is_wider);
    let laws = laws.map(|&law| (format!("{name}'s recorded LAW"), law));
    ranges.iter().map(of_range).chain(laws).collect()
}

fn check_overlaps(map: &AddressMap, ram: Size, findings: &mut Vec<Finding>) {
    let mut taken = vec![("RAM".to_owned(), Span::at(0, ram))];
    taken.extend(map.devices.iter().map(|it| (it.name.clone(), it.span)));
    for controller in map.enabled_controllers() {
        let own = claims(controller);
        for (name, span) in &own {
            for (other, other_span) in taken.iter().filter(|(_, other)| other.overlaps(*span)) {
                findings.push(Finding::error(
                    format!("{name} ({span}) overlaps {other} ({other_span})"),
                    format!("move one of them to free CPU addresses, {REPLAN}"),
                ));
            }
        }
        taken.extend(own);
    }
}
