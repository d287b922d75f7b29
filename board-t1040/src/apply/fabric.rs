//! The functions behind the controller, and which is which.

use itertools::Itertools;
use pcie::{Bar, BarKind, Function, PciAddress};

use super::error::Error;
use super::hardware::{HELD, Hardware};
use crate::Finding;
use crate::plan::Plan;

/// Everything behind one controller, at one moment.
#[derive(Clone, Debug)]
pub struct Fabric {
    /// The root port.
    pub root: Function,
    /// All below it, in order of address.
    pub below: Vec<Function>,
}

fn names(functions: &[&Function]) -> String {
    functions.iter().map(|function| function.address).join(", ")
}

/// The BARs that Linux found room for.
pub(super) fn bars_of(function: &Function) -> Vec<Bar> {
    function
        .bars
        .iter()
        .filter_map(|bar| bar.request())
        .collect()
}

/// Whether a function has the planned BARs. Whether an ordinary BAR is 64-bit changes nothing.
pub(super) fn has_bars(function: &Function, planned: &[Bar]) -> bool {
    let plain = |bar: &Bar| match bar.kind {
        BarKind::Memory64 => (bar.size, BarKind::Memory32),
        kind => (bar.size, kind),
    };
    itertools::equal(
        bars_of(function).iter().map(plain),
        planned.iter().map(plain),
    )
}

fn is_gpu(function: &&Function) -> bool {
    function.vendor == pcie::lspci::AMD && function.is_display()
}

impl Fabric {
    /// Looks at the plan's controller.
    pub fn read(hardware: &impl Hardware, plan: &Plan) -> Result<Self, Error> {
        let mut functions = hardware
            .functions(plan.pex)
            .map_err(Error::io("list the PCI functions"))?
            .into_iter();
        let root = functions.next().ok_or_else(|| {
            Finding::error(
                format!("Linux has no root port for {}", plan.controller),
                "check that the RCW gives that controller a lane",
            )
        })?;
        Ok(Self {
            root,
            below: functions.collect(),
        })
    }

    /// The function with this address.
    pub fn get(&self, address: PciAddress) -> Option<&Function> {
        self.below
            .iter()
            .chain([&self.root])
            .find(|function| function.address == address)
    }

    /// The functions directly below a bridge.
    pub fn children(&self, bridge: &Function) -> impl Iterator<Item = &Function> {
        let parent = Some(bridge.address);
        self.below
            .iter()
            .filter(move |function| function.parent == parent)
    }

    /// The bridges above a function, the nearest first.
    pub fn bridges_above(&self, function: &Function) -> impl Iterator<Item = &Function> {
        let above = |function: &Function| self.get(function.parent?);
        std::iter::successors(above(function), move |&bridge| above(bridge))
    }

    /// The functions that are not bridges.
    pub fn endpoints(&self) -> impl Iterator<Item = &Function> {
        self.below
            .iter()
            .filter(|function| function.bridge.is_none())
    }

    /// Whether Linux still keeps drivers off any function.
    pub fn is_held(&self) -> bool {
        self.below
            .iter()
            .any(|function| function.driver_override.as_deref() == Some(HELD))
    }

    /// The GPU.
    pub fn gpu(&self, plan: &Plan) -> Result<&Function, Finding> {
        let is_meant = |gpu: &&Function| plan.gpu.address.is_none_or(|it| it == gpu.address);
        let gpus = self
            .endpoints()
            .filter(is_gpu)
            .filter(is_meant)
            .collect_vec();
        match (&gpus[..], plan.gpu.address) {
            ([gpu], _) => Ok(gpu),
            ([], Some(address)) => Err(Finding::error(
                format!("{address} is no AMD GPU behind {}", plan.controller),
                "correct gpu.address and plan again",
            )),
            ([], None) => Err(Finding::error(
                format!("there is no AMD GPU behind {}", plan.controller),
                "check the card's seat and power, and board.controller",
            )),
            _ => Err(Finding::error(
                format!("there are several GPUs: {}", names(&gpus)),
                "set gpu.address and plan again",
            )),
        }
    }

    /// The endpoints that could be the FPGA: on another card than the GPU, and not in the switch.
    pub(super) fn fpga_candidates(&self, plan: &Plan) -> Vec<&Function> {
        let gpu_ports: Vec<_> = self
            .endpoints()
            .filter(is_gpu)
            .map(|gpu| gpu.parent)
            .collect();
        let is_candidate = |function: &&Function| match plan.fpga.address {
            Some(address) => function.address == address,
            None => {
                !gpu_ports.contains(&function.parent) && function.parent != Some(self.root.address)
            }
        };
        self.endpoints().filter(is_candidate).collect()
    }

    /// The FPGA, unless it is absent. Its BARs tell it from other cards once they are assigned.
    pub fn fpga(&self, plan: &Plan) -> Result<Option<&Function>, Finding> {
        let candidates = self.fpga_candidates(plan);
        let mut matching = candidates.clone();
        matching.retain(|function| has_bars(function, &plan.fpga.bars));
        // A card with other BARs is taken for the FPGA only where no other card is expected.
        let is_sure = plan.fpga.address.is_some() || !plan.has_further_devices();
        match (&candidates[..], &matching[..]) {
            (_, [fpga]) => Ok(Some(fpga)),
            ([fpga], _) if is_sure => Ok(Some(fpga)),
            ([], _) => Ok(None),
            (_, []) if !is_sure => Ok(None),
            _ => Err(Finding::error(
                format!("the FPGA could be any of {}", names(&candidates)),
                "set fpga.address and plan again",
            )),
        }
    }

    /// The empty downstream port where an absent FPGA will appear.
    pub fn fpga_port(&self, plan: &Plan) -> Result<&Function, Finding> {
        let leads_there = |port: &&Function| {
            let is_meant = |secondary| plan.fpga.address.is_none_or(|it| it.bus == secondary);
            port.bridge.is_some_and(|bridge| is_meant(bridge.secondary))
                && self.children(port).next().is_none()
        };
        let ports: Vec<_> = self.below.iter().filter(leads_there).collect();
        let fix = "set fpga.address to where `lspci -D` shows it when loaded, and plan again";
        match ports[..] {
            [port] => Ok(port),
            [] => Err(Finding::error(
                "no card has the BARs of fpga.bars, and the switch has no empty port for the FPGA",
                fix,
            )),
            _ => Err(Finding::error(
                format!("the FPGA could appear below any of {}", names(&ports)),
                fix,
            )),
        }
    }
}
