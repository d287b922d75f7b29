//! The switch and its cards against the plan.

use pcie::{Bar, BarKind, FoundBar, Function, Span};
use platform::DRIVER;

use super::fabric::{Fabric, bars_of, has_bars};
use crate::Finding;
use crate::atmu::Space;
use crate::linux::bridges::room_for;
use crate::plan::Plan;

pub(super) const RUN_APPLY: &str = "run `peerlane apply`";

/// A link that goes down resets the card, and Linux is not told.
fn has_lost_its_bars(function: &Function) -> bool {
    let is_forgotten = |bar: &FoundBar| bar.assigned.is_some() && bar.bus.0 == 0;
    function.is_silent || function.memory_bars().any(is_forgotten)
}

impl Fabric {
    fn unreachable_bars(&self, plan: &Plan, function: &Function) -> Vec<Finding> {
        let address = function.address;
        if has_lost_its_bars(function) {
            return vec![Finding::error(
                format!("the link to {address} went down, or the card was reloaded"),
                "for the FPGA, run `peerlane fpga detach` and `peerlane fpga attach`; for another card, reboot",
            )];
        }
        let unreachable = function.memory_bars().filter(|bar| {
            let is_routed = |span| {
                self.bridges_above(function)
                    .all(|above| above.bridge.is_some_and(|b| b.forwards(span)))
            };
            let cpu = bar
                .bus_span()
                .filter(|&span| is_routed(span))
                .and_then(|span| plan.range_of(span)?.to_cpu(span.start));
            cpu.is_none() || cpu != bar.assigned.map(|span| span.start)
        });
        let finding = |bar: &FoundBar| {
            Finding::error(
                format!(
                    "BAR{} of {address} has no place inside the planned windows",
                    bar.number
                ),
                "list every card's BARs in the configuration (`peerlane init` reads them), plan again and reboot",
            )
        };
        unreachable.map(finding).collect()
    }

    /// What a fresh scan of the switch might put right.
    pub(super) fn faults(&self, plan: &Plan) -> Vec<Finding> {
        let mut faults: Vec<_> = self
            .below
            .iter()
            .flat_map(|function| self.unreachable_bars(plan, function))
            .collect();
        match self.gpu(plan) {
            Err(fault) => faults.push(fault),
            Ok(gpu) => {
                let size = |number| gpu.bars.iter().find(|bar| bar.number == number)?.size;
                if size(0) != Some(plan.gpu.vram_bar) || size(2).is_none() || size(5).is_none() {
                    let message = format!(
                        "the GPU {} lacks its {} VRAM BAR, its doorbells or its registers",
                        gpu.address, plan.gpu.vram_bar
                    );
                    faults.push(Finding::error(
                        message,
                        "unload amdgpu and run `peerlane apply`",
                    ));
                }
            }
        }
        faults
    }

    /// Whether a port's windows have the room that is kept for an absent FPGA.
    pub(super) fn has_room_for_fpga(port: &Function, plan: &Plan) -> bool {
        let has_room = |space, window: Option<Span<_>>| {
            window.map(|span| span.size) >= room_for(&plan.fpga.bars, space)
        };
        port.bridge.is_none_or(|bridge| {
            has_room(Space::Memory, bridge.memory)
                && has_room(Space::Prefetchable, bridge.prefetchable)
        })
    }

    pub(super) fn fpga_findings(&self, plan: &Plan) -> Vec<Finding> {
        let fpga = match self.fpga(plan) {
            Ok(Some(fpga)) => fpga,
            Ok(None) => return vec![absent_fpga(plan)],
            Err(ambiguous) => return vec![ambiguous],
        };
        let mut findings = Vec::new();
        if fpga.driver_override.as_deref() != Some(DRIVER) {
            findings.push(Finding::error(
                format!("the FPGA {} is not reserved for our module", fpga.address),
                RUN_APPLY,
            ));
        }
        if !has_bars(fpga, &plan.fpga.bars) {
            let found = bars_of(fpga);
            let count = |bars: &[Bar]| bars.iter().filter(|bar| bar.kind != BarKind::Io).count();
            let note = if count(&found) < count(&plan.fpga.bars) {
                " (one that found no room would not show)"
            } else {
                ""
            };
            findings.push(Finding::warning(
                format!(
                    "the FPGA {} has other BARs than planned: {:?}{note}",
                    fpga.address,
                    Vec::from_iter(found.iter().map(ToString::to_string))
                ),
                "correct fpga.bars and plan again",
            ));
        }
        findings
    }
}

/// What to say when no FPGA is there.
pub fn absent_fpga(plan: &Plan) -> Finding {
    let message = format!("no FPGA answers behind {}", plan.controller);
    if plan.fpga.loaded_late {
        Finding::warning(message, "load its bitstream and run `peerlane fpga attach`")
    } else {
        Finding::error(
            message,
            "after `peerlane fpga detach`, run `peerlane fpga attach`; if it has no bitstream at boot, plan with fpga.loaded_late = true",
        )
    }
}
