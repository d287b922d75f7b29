//! Derives the whole address map from one request. No I/O, and the same plan for the same input.

mod configured;
mod cutoff;
mod keys;
mod layout;
mod overlay;
mod planned;
mod pool;
mod record;
mod refusal;
mod request;
mod site;
mod traffic;
mod validate;

use std::collections::BTreeMap;

use pcie::Size;

pub use cutoff::Cutoff;
pub use keys::Change;
pub use layout::{Origin, PlannedLaw};
pub use planned::{Plan, PlannedFpga, PlannedGpu, VERSION};
pub use pool::{Pool, PoolPath};
pub use refusal::{Limit, Refusal};
pub use request::{Device, FPGA, GPU, MOST_DEVICES, Request, SwitchControl, VRAM};
pub use traffic::Traffic;
pub use validate::validate;

use crate::Finding;
use crate::atmu::Space;
use crate::linux::bridges::{Place, Role, SWITCH};
use crate::tree::AddressMap;
use layout::Layout;
use site::Site;

/// amdgpu waits for `apply`. One payload size serves peers too. A port that slept would come back
/// with ACS redirection on.
const BOOT_ARGUMENTS: &str = "modprobe.blacklist=amdgpu pci=pcie_bus_safe pcie_port_pm=off";
/// Enough to halve every BAR of the largest request down to size.
const MOST_REPAIRS: usize = 10_000;

/// Plans for `request` on the board that `map` describes, or says which limit stops it.
pub fn plan(map: &AddressMap, request: &Request) -> Result<Plan, Refusal> {
    let mut plan = attempt(map, request).map_err(|refusal| {
        let mut next = refusal.nearest.clone();
        for _ in 0..MOST_REPAIRS {
            let Some(nearer) = next else { break };
            match attempt(map, &nearer) {
                Ok(_) => return refusal.settled(request, Some(nearer)),
                Err(further) => next = further.nearest,
            }
        }
        refusal.settled(request, None)
    })?;
    plan.record(request);
    Ok(plan)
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
        keys: BTreeMap::new(),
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
