//! A plan, and what follows from it.

use std::collections::BTreeMap;

use pcie::{Bar, BusAddr, CpuAddr, PciAddress, Size, Span};
use serde::{Deserialize, Serialize};

use super::cutoff::{self, Cutoff};
use super::{FPGA, GPU, PlannedLaw, Pool, SwitchControl, Traffic};
use crate::Finding;
use crate::atmu::{Inbound, Outbound, SPARE_INBOUND, Space};
use crate::linux::Windows;
use crate::linux::bridges::{Place, SWITCH};
use crate::registers::{Programmed, SMALLEST_WINDOW};
use crate::soc::{self, Pex};

/// The format of `plan.json` that this release writes.
pub const VERSION: u32 = 1;

/// A whole address map; `plan.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The format: [`VERSION`].
    pub version: u32,
    /// The keys of the configuration that it was made from, in TOML.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, String>,
    /// The RAM that Linux must see.
    pub ram: Size,
    /// The controller's node.
    pub controller: String,
    /// Its number in the manual.
    pub pex: Pex,
    /// Its root port's node.
    pub root_port: Option<String>,
    /// Its `ranges`.
    pub ranges: Vec<Outbound>,
    /// The LAWs that lead to its memory ranges.
    pub laws: Vec<PlannedLaw>,
    /// What Linux will program into it.
    pub linux: Windows,
    /// The pool.
    pub pool: Pool,
    /// RAM that is kept out of use, since its bus address leads to a BAR or is cut off.
    pub shadows: Vec<Span<CpuAddr>>,
    /// Where `apply` ends Linux's first inbound window, if that has RAM behind the VRAM BAR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Cutoff>,
    /// What `apply` changes in the switch for the direct routes.
    #[serde(default, skip_serializing_if = "SwitchControl::is_off")]
    pub switch: SwitchControl,
    /// The GPU.
    pub gpu: PlannedGpu,
    /// The FPGA.
    pub fpga: PlannedFpga,
    /// Where Linux will put bridge windows and memory BARs.
    pub places: Vec<Place>,
    /// Whether the frames fit the link.
    pub traffic: Traffic,
    /// What to add to Linux's command line.
    pub bootargs: String,
    /// What works, but perhaps not as meant.
    pub findings: Vec<Finding>,
}

/// The GPU in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedGpu {
    /// Which function it is, if the request said.
    pub address: Option<PciAddress>,
    /// The size that `apply` gives BAR0. amdgpu finds no room to grow it further.
    pub vram_bar: Size,
}

/// The FPGA in a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedFpga {
    /// Which function it is, if the request said.
    pub address: Option<PciAddress>,
    /// Its BARs.
    pub bars: Vec<Bar>,
    /// Whether it may be absent at boot.
    pub loaded_late: bool,
}

impl Plan {
    /// The inbound windows after `apply`.
    pub fn inbound(&self) -> Vec<Programmed<Inbound>> {
        let of_linux = self.linux.inbound.iter().map(|&window| match self.cutoff {
            Some(cutoff) if window.number == 1 => cutoff.first_window().programmed(1),
            _ => window,
        });
        let spare = self.spare_window().map(|it| it.programmed(SPARE_INBOUND));
        of_linux.chain(spare).collect()
    }

    /// The inbound window that `apply` opens.
    pub fn spare_window(&self) -> Option<Inbound> {
        self.pool
            .own_window()
            .or_else(|| self.cutoff?.spare_window())
    }

    /// Whether a redirected transfer to the VRAM BAR would succeed, in RAM.
    pub fn has_ram_behind_vram(&self) -> bool {
        let behind = |range: &Outbound| {
            range.space == Space::Prefetchable
                && cutoff::has_ram_behind(*range, &self.linux, self.ram)
        };
        self.cutoff.is_none() && self.ranges.iter().any(behind)
    }

    /// Everything that a LAW must send to the controller.
    pub fn law_spans(&self) -> Vec<Span<CpuAddr>> {
        let io = self.ranges.iter().filter(|range| range.space == Space::Io);
        self.laws
            .iter()
            .map(|law| law.span)
            .chain(io.map(|range| range.cpu_span()))
            .collect()
    }

    /// What shows that this was not written by the planner, among the things that reach a register.
    pub fn inconsistency(&self) -> Option<String> {
        let is_law = |span: &Span<CpuAddr>| {
            span.is_naturally_aligned()
                && span.size >= SMALLEST_WINDOW
                && Span::between(self.ram.0, soc::ADDRESS_LIMIT).contains(*span)
        };
        let laws = self.law_spans();
        if let Some(span) = laws.iter().find(|span| !is_law(span)) {
            return Some(format!("no LAW can map {span}"));
        }
        let has_law = |range: &Outbound| laws.iter().any(|law| law.contains(range.cpu_span()));
        if let Some(range) = self.ranges.iter().find(|range| !has_law(range)) {
            return Some(format!("the range of {range} has no LAW"));
        }
        let has_spare_window = self.pool.own_window().is_none();
        if let Some(cutoff) = self.cutoff.filter(|it| !it.is_possible(has_spare_window)) {
            return Some(format!("no inbound window can end at {}", cutoff.0));
        }
        let window = self
            .pool
            .own_window()
            .filter(|window| !window.is_one_window() || window.cpu_span().end() > self.ram.0);
        window.map(|window| format!("no inbound window can map {window}"))
    }

    /// Whether there are cards beside the GPU and the FPGA.
    pub fn has_further_devices(&self) -> bool {
        self.places
            .iter()
            .any(|place| ![GPU, FPGA, SWITCH].contains(&&*place.owner))
    }

    /// The memory range that holds `span`.
    pub fn range_of(&self, span: Span<BusAddr>) -> Option<Outbound> {
        self.ranges
            .iter()
            .copied()
            .find(|range| range.space != Space::Io && range.bus_span().contains(span))
    }
}
