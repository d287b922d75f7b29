//! The writes that make Linux lay out the switch afresh.
//!
//! Linux keeps every BAR that U-Boot set if it can, and cannot grow the VRAM BAR beside another
//! card's prefetchable BAR. So the size is set by hand, and the switch is removed and found again.

use pcie::config_space::{self, Acs, Express, encode_window};
use pcie::{Function, PciAddress, Size, Span};
use platform::DRIVER;

use super::audit::absent_fpga;
use super::fabric::Fabric;
use super::hardware::ConfigValue::{Half, Word};
use super::hardware::{HELD, Hardware, Write, config};
use crate::Finding;
use crate::atmu::Space;
use crate::linux::bridges::room_for;
use crate::plan::Plan;

/// A rescan never makes a bridge's window smaller than it finds it. So each is closed, or opened
/// to the size to be kept for an absent FPGA.
fn preset_windows(bridge: PciAddress, plan: &Plan, keeps_room: bool) -> [Write; 4] {
    let window = |space| {
        let range = plan.ranges.iter().find(|range| range.space == space)?;
        let size = room_for(&plan.fpga.bars, space).filter(|_| keeps_room)?;
        Some(Span::at(range.bus.0, size))
    };
    let [memory, ..] = encode_window(window(Space::Memory));
    let [both, upper_base, upper_limit] = encode_window(window(Space::Prefetchable));
    let write = |name, offset, value| config(bridge, name, offset, Word(value));
    let at = config_space::PREFETCHABLE_WINDOW;
    [
        write("memory window", config_space::MEMORY_WINDOW, memory),
        write("prefetchable upper limit", at + 8, upper_limit),
        write("prefetchable upper base", at + 4, upper_base),
        write("prefetchable window", at, both),
    ]
}

/// Stops a function decoding addresses and mastering the bus.
pub(super) fn quieten(function: &Function) -> Option<Write> {
    let quiet = function.command & !(config_space::DECODE | config_space::BUS_MASTER);
    let at = config_space::COMMAND;
    (quiet != function.command).then(|| config(function.address, "command", at, Half(quiet)))
}

pub(super) fn set_acs(port: &Function, acs: Acs, control: u16) -> Write {
    config(
        port.address,
        "ACS control",
        acs.control_offset,
        Half(control),
    )
}

pub(super) fn set_payload(function: PciAddress, express: Express, bytes: u16) -> Write {
    let control = Half(express.control_with_payload(bytes));
    config(function, "device control", express.control_offset, control)
}

fn resize(gpu: &Function, plan: &Plan) -> Result<Option<Write>, Finding> {
    let wanted = plan.gpu.vram_bar;
    let size = gpu.resizable.map_or(Size::mib(256), |it| it.size());
    if size == wanted {
        return Ok(None);
    }
    let offered = gpu
        .resizable
        .and_then(|resizable| Some((resizable.control_offset, resizable.control_for(wanted)?)));
    let (offset, control) = offered.ok_or_else(|| {
        Finding::error(
            format!("the GPU {} offers no VRAM BAR of {wanted}", gpu.address),
            format!("plan again with gpu.vram_bar = \"{size}\""),
        )
    })?;
    Ok(Some(config(
        gpu.address,
        "BAR0 size",
        offset,
        Word(control),
    )))
}

impl Fabric {
    /// The port that is to keep room, where the FPGA is absent and may be.
    fn port_to_keep(&self, plan: &Plan) -> Result<Option<&Function>, Finding> {
        match self.fpga_candidates(plan)[..] {
            [] if plan.fpga.loaded_late => self.fpga_port(plan).map(Some),
            [] => Err(absent_fpga(plan)),
            _ => Ok(None),
        }
    }

    /// Whether Linux's layout is the plan's in all that matters.
    pub(super) fn is_laid_out(&self, plan: &Plan) -> bool {
        let lacks_room = || {
            matches!(self.fpga(plan), Ok(None))
                && self
                    .fpga_port(plan)
                    .is_ok_and(|port| !Self::has_room_for_fpga(port, plan))
        };
        // Once a driver runs, room that is missing is no reason to pull the switch from under it.
        let is_idle = self.endpoints().all(|function| function.driver.is_none());
        let needs_room = plan.fpga.loaded_late && is_idle && lacks_room();
        !self.below.is_empty() && !self.is_held() && self.faults(plan).is_empty() && !needs_room
    }

    /// The writes that lay the switch out afresh.
    pub(super) fn lay_out(&self, plan: &Plan) -> Result<Vec<Write>, Finding> {
        if let Some((function, driver)) = self
            .endpoints()
            .find_map(|f| Some((f.address, f.driver.as_ref()?)))
        {
            return Err(Finding::error(
                format!("the driver {driver} has {function}, and the switch is yet to be set up"),
                "unload it; to keep drivers off at boot, build Linux with our patch for peerlane,hold-drivers",
            ));
        }
        let resize = resize(self.gpu(plan)?, plan)?;
        let kept = self.port_to_keep(plan)?.map(|port| port.address);
        let top = || self.children(&self.root);

        // The mark comes first: if we are killed, it tells the next run that this is unfinished.
        let unmarked = top().filter(|function| function.driver_override.as_deref() != Some(HELD));
        let mut writes: Vec<_> = unmarked
            .map(|function| Write::Override(function.address, Some(HELD.into())))
            .collect();
        writes.extend(self.below.iter().rev().filter_map(quieten));
        writes.extend(resize);
        let bridges = self.below.iter().filter(|it| it.bridge.is_some());
        writes.extend(
            bridges.flat_map(|it| preset_windows(it.address, plan, kept == Some(it.address))),
        );
        writes.extend(top().map(|function| Write::Remove(function.address)));
        writes.push(Write::Rescan(self.root.address));
        Ok(writes)
    }

    /// With an IOMMU driver in Linux, a rescan turns ACS redirection on where the boot scan
    /// did not. These writes take that back.
    pub(super) fn restore_acs(&self, before: &Self) -> Vec<Write> {
        let restore = |function: &Function| {
            let (now, old) = (function.acs?, before.get(function.address)?.acs?);
            (now.redirects() && !old.redirects()).then(|| set_acs(function, now, old.control))
        };
        self.below.iter().filter_map(restore).collect()
    }

    /// The writes that give the FPGA to our module and to no other driver.
    pub(super) fn reserve_fpga(hardware: &impl Hardware, fpga: &Function) -> Vec<Write> {
        let is_reserved = fpga.driver_override.as_deref() == Some(DRIVER);
        let has_other_driver = fpga.driver.as_ref().is_some_and(|driver| driver != DRIVER);
        let mut writes = Vec::new();
        writes.extend((!is_reserved).then(|| Write::Override(fpga.address, Some(DRIVER.into()))));
        writes.extend(has_other_driver.then_some(Write::Unbind(fpga.address)));
        let was_unbound = fpga.driver.is_none() && hardware.has_our_driver();
        if !writes.is_empty() || was_unbound {
            writes.push(Write::Probe(fpga.address));
        }
        writes
    }
}
