//! Faults in one controller's `ranges`.

use pcie::Size;

use crate::atmu::{OUTBOUND_WINDOWS, Outbound, Space};
use crate::linux::{MEMORY_RANGES, pieces};
use crate::registers::SMALLEST_WINDOW;
use crate::tree::{Controller, RootPort};
use crate::{Finding, soc};

pub(super) const REPLAN: &str = "or let `peerlane plan` derive the ranges";

pub(super) fn check(controller: &Controller, findings: &mut Vec<Finding>) {
    let Controller { name, ranges, .. } = controller;
    let (io, memory): (Vec<Outbound>, Vec<_>) = ranges.iter().partition(|it| it.space == Space::Io);
    let mut found: Vec<_> = ranges.iter().copied().filter_map(alignment).collect();
    found.extend(overlaps(ranges));
    found.extend(count(&memory, &io));
    if controller.is_express {
        found.extend(order(&memory));
    }
    found.extend(laws(controller));
    found.extend(root_port(controller));
    findings.extend(found.into_iter().map(|finding| Finding {
        message: format!("{name}: {}", finding.message),
        ..finding
    }));
}

fn alignment(range: Outbound) -> Option<Finding> {
    if range.cpu_span().end() > soc::ADDRESS_LIMIT {
        let message = format!("the range of {range} ends beyond the 36-bit physical address space");
        return Some(Finding::error(message, "move it below 0x10_0000_0000"));
    }
    if range.is_one_window() {
        return None;
    }
    let largest = Size(1 << range.size.0.checked_ilog2()?).max(SMALLEST_WINDOW);
    if !range.cpu.is_aligned_to(largest) || !range.bus.is_aligned_to(largest) {
        return Some(Finding::error(
            format!("the range of {range} is unaligned, so no one window or LAW can map it"),
            format!("align both addresses to {largest}"),
        ));
    }
    let fix = format!("make its size a power of two, such as {largest}");
    let unaligned = format!("the range of {range} has an unaligned size");
    if range.space == Space::Io || !range.size.0.is_multiple_of(SMALLEST_WINDOW.0) {
        let message = format!("{unaligned}, and its end is not mapped");
        return Some(Finding::error(message, fix));
    }
    let message = format!("{unaligned}, and takes {} windows", pieces(range).count());
    Some(Finding::warning(message, fix))
}

fn overlaps(ranges: &[Outbound]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, range) in ranges.iter().enumerate() {
        for earlier in &ranges[..index] {
            let same_bus = (range.space == Space::Io) == (earlier.space == Space::Io);
            if range.cpu_span().overlaps(earlier.cpu_span())
                || same_bus && range.bus_span().overlaps(earlier.bus_span())
            {
                findings.push(Finding::error(
                    format!("the range of {range} overlaps the range of {earlier}"),
                    "give each its own CPU and bus addresses",
                ));
            }
        }
    }
    findings
}

fn count(memory: &[Outbound], io: &[Outbound]) -> Option<Finding> {
    // A range whose two addresses are an odd distance apart falls into single bytes.
    let mut windows = memory
        .iter()
        .flat_map(|&range| pieces(range))
        .chain(io.iter().copied());
    let message = if memory.len() > MEMORY_RANGES || io.len() > 1 {
        format!(
            "there are more ranges than windows: {} memory and {} I/O, of which Linux uses {MEMORY_RANGES} and 1",
            memory.len(),
            io.len()
        )
    } else if windows.nth(OUTBOUND_WINDOWS.into()).is_some() {
        format!(
            "cut into aligned pieces, the ranges need more than the {OUTBOUND_WINDOWS} outbound windows"
        )
    } else {
        return None;
    };
    Some(Finding::error(
        message,
        "use fewer ranges, each a power of two in size and aligned to it",
    ))
}

/// Linux copies the first two memory ranges, as they come, into the root port's two windows.
fn order(memory: &[Outbound]) -> Option<Finding> {
    let misplaced = |which, range, window| {
        Finding::error(
            format!(
                "the ranges are in the wrong order: the {which} ({range}) becomes the root port's {window} window"
            ),
            "list the 32-bit memory range first, and one prefetchable range second",
        )
    };
    match memory {
        [first, ..] if first.space != Space::Memory || first.bus_span().end() > 1 << 32 => {
            Some(misplaced("first", first, "ordinary 32-bit"))
        }
        [_, second, ..] if second.space != Space::Prefetchable => {
            Some(misplaced("second", second, "prefetchable"))
        }
        [_, _, third, ..] => Some(Finding::warning(
            format!("the root port has no window for the third memory range ({third})"),
            "enlarge one of the first two instead",
        )),
        _ => None,
    }
}

fn laws(controller: &Controller) -> Vec<Finding> {
    let Some(pex) = controller.pex else {
        return Vec::new();
    };
    let mut laws = controller
        .recorded_laws
        .clone()
        .unwrap_or_else(|| vec![pex.stock_memory()]);
    laws.push(pex.stock_io());
    let unaligned = laws
        .iter()
        .filter(|law| !law.is_naturally_aligned() || law.size < SMALLEST_WINDOW);
    let unaligned = unaligned.map(|law| {
        Finding::error(
            format!("the recorded LAW of {law} is unaligned"),
            "run `peerlane plan` again",
        )
    });
    let uncovered = controller.ranges.iter().filter_map(|range| {
        let gap = *range.cpu_span().without(laws.iter().copied()).first()?;
        Some(Finding::error(
            format!("no LAW covers {gap} of the range of {range}, so the first access there is a machine check"),
            format!("keep to the stock LAW of {}, {REPLAN} and `peerlane apply` set their LAWs", if range.space == Space::Io { pex.stock_io() } else { pex.stock_memory() }),
        ))
    });
    unaligned.chain(uncovered).collect()
}

fn root_port(controller: &Controller) -> Vec<Finding> {
    let Some(RootPort { name: port, claims }) = &controller.root_port else {
        return Vec::new();
    };
    let exceeding = claims.iter().filter(|(space, claim)| {
        let alike = controller
            .ranges
            .iter()
            .filter(|range| (range.space == Space::Io) == (*space == Space::Io));
        !claim
            .without(alike.map(|range| range.bus_span()))
            .is_empty()
    });
    let warn = |(space, claim): &(Space, _)| {
        Finding::warning(
            format!(
                "the {space} range of its child {port} (bus {claim}) is larger than the controller's, or outside it"
            ),
            "make the child's ranges match; Linux goes by the controller's",
        )
    };
    exceeding.map(warn).collect()
}
