//! Faults in the way from devices to RAM.

use pcie::{BusAddr, CpuAddr, Size, Span};

use super::ranges::REPLAN;
use crate::Finding;
use crate::atmu::{Outbound, Space};
use crate::linux::Windows;
use crate::tree::{AddressMap, Controller};

/// The RAM whose plain bus address leads to a BAR or to the SoC's registers instead.
pub(crate) fn hidden_ram(ranges: &[Outbound], windows: &Windows, ram: Size) -> Vec<Span<CpuAddr>> {
    let memory = ranges.iter().filter(|range| range.space != Space::Io);
    let taken = memory
        .map(|range| range.bus_span())
        .chain([windows.csr_bar]);
    let plain = Span::at(0, windows.plain_size().min(ram));
    let hidden = taken.filter_map(|span| span.intersection(plain));
    hidden
        .map(|span| Span::at(span.start.0, span.size))
        .collect()
}

/// The DMA offset that each enabled controller would ask for.
pub(crate) fn dma_offsets(
    map: &AddressMap,
    ram: Size,
) -> impl Iterator<Item = (&Controller, Option<BusAddr>)> {
    let express = map.enabled_controllers().filter(|it| it.is_express);
    express.filter_map(move |it| Some((it, Windows::predict(&it.ranges, ram)?.dma_offset)))
}

pub(super) fn check_hidden_ram(
    map: &AddressMap,
    controller: &Controller,
    ram: Size,
    findings: &mut Vec<Finding>,
) {
    let Controller { name, ranges, .. } = controller;
    let Some(windows) = Windows::predict(ranges, ram) else {
        return findings.push(Finding::error(
            format!("{name}: Linux opens no inbound window with these ranges, so no DMA works"),
            "give it a memory range that does not start at bus address 0",
        ));
    };
    // Linux bounces what lies past its 32-bit DMA window, and never hands out reserved RAM.
    let unbounced = Span::at(0, windows.dma_window_size);
    let exposed = (hidden_ram(ranges, &windows, ram).into_iter())
        .filter_map(|hidden| hidden.intersection(unbounced))
        .flat_map(|hidden| hidden.without(map.reserved_spans()));
    findings.extend(exposed.map(|span| {
        Finding::error(
            format!("{name}: Linux hands out the RAM of {span} at bus addresses that lie in a bridge window, so DMA to it goes astray"),
            format!("reserve that RAM, {REPLAN}"),
        )
    }));
    let Some(offset) = windows.dma_offset else {
        return;
    };
    let high_ram = Span::at(offset.0, ram);
    findings.extend(ranges.iter().filter(|range| range.bus_span().overlaps(high_ram)).map(|range| {
        Finding::error(
            format!("{name}: the range of {range} overlaps the 64-bit DMA window (bus {high_ram})"),
            format!("move its bus address clear of that, {REPLAN}"),
        )
    }));
}

pub(super) fn check_offsets(map: &AddressMap, ram: Size, findings: &mut Vec<Finding>) {
    let Some((first, Some(offset))) = dma_offsets(map, ram).find(|(_, offset)| offset.is_some())
    else {
        return;
    };
    for (other, _) in dma_offsets(map, ram).filter(|(_, offset)| offset.is_none()) {
        findings.push(Finding::error(
            format!("{} makes Linux add {offset} to the DMA addresses of all controllers, but {} gets no inbound window there", first.name, other.name),
            format!("start the 32-bit ranges of both at the same bus address, {REPLAN}"),
        ));
    }
}
