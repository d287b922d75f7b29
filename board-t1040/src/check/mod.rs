//! Finds faults in the address map of any QorIQ device tree, before it is booted.

mod dma;
mod ranges;
mod reserved;

use pcie::{CpuAddr, Size, Span};

pub(crate) use dma::{dma_offsets, hidden_ram};
pub(crate) use reserved::homeless;

use crate::Finding;
use crate::atmu::{Outbound, Space};
use crate::tree::{AddressMap, Controller};
use ranges::REPLAN;

/// The least that the GPU asks for. A bridge's windows take its smaller BARs in whole MiB.
pub(crate) const SMALLEST_VRAM_BAR: Size = Size::mib(256);
const OTHER_BARS: Size = Size::mib(3);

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
    findings.extend(room_for_gpu(map));
    check_overlaps(map, ram, &mut findings);
    dma::check_offsets(map, ram, &mut findings);
    reserved::check(map, ram, &mut findings);
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// A tree can be sound, and yet of no use to Peerlane.
fn room_for_gpu(map: &AddressMap) -> Option<Finding> {
    let has_room = |controller: &Controller| {
        let memory = controller.ranges.iter().filter(|it| it.space != Space::Io);
        let sizes = || memory.clone().map(|it| it.size.0);
        sizes().any(|it| it >= SMALLEST_VRAM_BAR.0)
            && sizes().fold(0, u64::saturating_add) >= SMALLEST_VRAM_BAR.0 + OTHER_BARS.0
    };
    let mut express = map
        .enabled_controllers()
        .filter(|it| it.is_express)
        .peekable();
    (express.peek().is_some() && !express.any(has_room)).then(|| {
        Finding::warning(
            format!("no PCIe controller has a window that can hold a GPU's {SMALLEST_VRAM_BAR} BAR beside its others"),
            "`peerlane plan` writes a tree that has one",
        )
    })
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
