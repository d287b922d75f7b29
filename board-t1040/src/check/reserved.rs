//! Faults in the reserved regions.

use pcie::{CpuAddr, Size, Span};

use crate::Finding;
use crate::tree::{AddressMap, Floating};

/// The first floating region that finds no place. Linux puts each as high as it can.
pub(crate) fn homeless(
    floating: &[Floating],
    ram: Size,
    mut taken: Vec<Span<CpuAddr>>,
) -> Option<&Floating> {
    let all_ram = [Span::at(0, ram)];
    floating.iter().find(|region| {
        let allowed = if region.within.is_empty() {
            &all_ram[..]
        } else {
            &region.within
        };
        let place = (allowed
            .iter()
            .filter_map(|span| span.intersection(all_ram[0])))
        .flat_map(|span| span.without(taken.iter().copied()).into_iter().rev())
        .find_map(|gap| gap.place_near(u64::MAX, region.size, region.alignment));
        taken.extend(place);
        place.is_none()
    })
}

pub(super) fn check(map: &AddressMap, ram: Size, findings: &mut Vec<Finding>) {
    for (index, region) in map.reserved.iter().enumerate() {
        let (name, span) = (&region.name, region.span);
        if span.end() > ram.0 {
            findings.push(Finding::error(
                format!("the reserved region {name} ({span}) lies outside the {ram} of RAM"),
                format!("move it so that it ends below {}", CpuAddr(ram.0)),
            ));
        }
        // A /memreserve/ entry often repeats a node for the boot loader's sake.
        let clashing = map.reserved[..index]
            .iter()
            .filter(|other| other.span.overlaps(span));
        for other in clashing.filter(|other| !(other.name.starts_with('/') && other.span == span)) {
            findings.push(Finding::error(
                format!(
                    "the reserved region {} ({}) overlaps {name} ({span})",
                    other.name, other.span
                ),
                "move or shrink one of them",
            ));
        }
    }
    if let Some(region) = homeless(&map.floating, ram, map.reserved_spans().collect()) {
        findings.push(Finding::error(
            format!(
                "the reserved region {} ({}) finds no room in the {ram} of RAM",
                region.name, region.size
            ),
            "shrink it or the other regions, or widen its alloc-ranges",
        ));
    }
    findings.extend(map.reusable.iter().map(|name| {
        Finding::error(
            format!("the reserved region {name} is `reusable`, and Linux on powerpc, having no DMA CMA, frees it at boot"),
            "drop `reusable` and give it a compatible of its own, as `peerlane plan` does for the pool",
        )
    }));
}
