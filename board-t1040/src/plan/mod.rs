//! Derives the whole address map from one request. No I/O, and the same plan for the same input.

mod configured;
mod cutoff;
mod layout;
mod overlay;
mod pool;
mod refusal;
mod request;
mod site;
mod traffic;
mod validate;

use pcie::{Bar, BusAddr, CpuAddr, PciAddress, Size, Span};
use serde::{Deserialize, Serialize};

pub use cutoff::Cutoff;
pub use layout::{Origin, PlannedLaw};
pub use pool::{Pool, PoolPath};
pub use refusal::{Change, Limit, Refusal};
pub use request::{Device, FPGA, GPU, MOST_DEVICES, Request, SwitchControl, VRAM};
pub use traffic::Traffic;

use crate::Finding;
use crate::atmu::{Inbound, Outbound, SPARE_INBOUND, Space};
use crate::linux::Windows;
use crate::linux::bridges::{Place, Role, SWITCH};
use crate::registers::{Programmed, SMALLEST_WINDOW};
use crate::soc::{self, Pex};
use crate::tree::AddressMap;
use layout::Layout;
use site::Site;

/// The format of `plan.json` that this release writes.
pub const VERSION: u32 = 1;

/// amdgpu waits for `apply`. One payload size serves peers too. A port that slept would come back
/// with ACS redirection on.
const BOOT_ARGUMENTS: &str = "modprobe.blacklist=amdgpu pci=pcie_bus_safe pcie_port_pm=off";
/// Enough to halve every BAR of the largest request down to size.
const MOST_REPAIRS: usize = 10_000;

/// A whole address map; `plan.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The format: [`VERSION`].
    pub version: u32,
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

/// Plans for `request` on the board that `map` describes, or says which limit stops it.
pub fn plan(map: &AddressMap, request: &Request) -> Result<Plan, Refusal> {
    attempt(map, request).map_err(|refusal| {
        let mut next = refusal.nearest.clone();
        for _ in 0..MOST_REPAIRS {
            let Some(nearer) = next else { break };
            match attempt(map, &nearer) {
                Ok(_) => return refusal.settled(request, Some(nearer)),
                Err(further) => next = further.nearest,
            }
        }
        refusal.settled(request, None)
    })
}

fn attempt(map: &AddressMap, request: &Request) -> Result<Plan, Refusal> {
    validate::validate(request)?;
    let site = Site::survey(map, request)?;
    let (best, mut others) = layout::find(&site, request)?;
    let with_pool = |layout| {
        let pool = pool::place(&site, &layout, request)?;
        Ok(assemble(&site, request, pool, layout))
    };
    // A lesser layout may leave the pool its bus address. If none does, the best one explains.
    let plan = with_pool(best).or_else(|fault: Refusal| match fault.limit {
        Limit::InboundWindow if fault.key == "pool.bus_address" => others
            .find_map(|layout| with_pool(layout).ok())
            .ok_or(fault),
        _ => Err(fault),
    })?;
    if request.vram_bar == VRAM || !amdgpu_finds_room(&plan) {
        return Ok(plan);
    }
    let mut larger = request.clone();
    larger.vram_bar = VRAM;
    let mut grown = attempt(map, &larger)?;
    grown.findings.push(Finding::warning(
        format!("the VRAM BAR is planned at {VRAM}, since amdgpu would find the room to grow it from {}", request.vram_bar),
        format!("set gpu.vram_bar = \"{VRAM}\""),
    ));
    Ok(grown)
}

/// As it loads, amdgpu gives up its port's window and asks for one that holds all of VRAM and the
/// doorbells. The windows of other cards stay, and so does the upstream port's around them.
fn amdgpu_finds_room(plan: &Plan) -> bool {
    let is_prefetchable = |place: &&Place| {
        plan.range_of(place.bus)
            .is_some_and(|range| range.space == Space::Prefetchable)
    };
    let windows = plan.places.iter().filter(|it| it.role == Role::Window);
    let (upstream, ports): (Vec<&Place>, Vec<_>) = windows
        .filter(is_prefetchable)
        .partition(|it| it.owner == SWITCH);
    let others = || ports.iter().filter(|it| it.owner != GPU).map(|it| it.bus);
    let mut gaps = upstream.iter().flat_map(|it| it.bus.without(others()));
    let wanted = Size(VRAM.0 + Size::mib(2).0);
    gaps.any(|gap| gap.place_near(0, wanted, VRAM).is_some())
}

fn assemble(site: &Site, request: &Request, pool: Pool, layout: Layout) -> Plan {
    let switch = request.switch(request.fpga_loaded_late);
    let memory_ranges = [layout.memory, layout.prefetchable];
    let places = memory_ranges
        .iter()
        .filter_map(|range| switch.assign(range.space, range.bus_span()));
    let traffic = Traffic::of(request);
    let too_fast = (traffic.fits == Some(false)).then(|| {
        Finding::warning(
            traffic.to_string(),
            "lower the rate or the frame size, or take a direct route",
        )
    });
    Plan {
        version: VERSION,
        ram: request.ram,
        pex: site.pex,
        ranges: vec![layout.memory, layout.prefetchable, site.io_range()],
        controller: site.controller.name.clone(),
        root_port: site
            .controller
            .root_port
            .as_ref()
            .map(|port| port.name.clone()),
        laws: layout.laws,
        linux: layout.windows,
        pool,
        shadows: layout.shadows,
        cutoff: layout.cutoff,
        switch: request.switch_control,
        gpu: PlannedGpu {
            address: request.gpu_address,
            vram_bar: request.vram_bar,
        },
        fpga: PlannedFpga {
            address: request.fpga_address,
            bars: request.fpga.bars.clone(),
            loaded_late: request.fpga_loaded_late,
        },
        places: places.flatten().collect(),
        traffic,
        bootargs: BOOT_ARGUMENTS.into(),
        findings: too_fast.into_iter().collect(),
    }
}
