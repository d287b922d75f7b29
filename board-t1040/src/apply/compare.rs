//! The running board against the plan. Nothing here writes, or touches a BAR.

use std::fmt::Display;

use super::audit::{RUN_APPLY, absent_fpga};
use super::error::Error;
use super::fabric::Fabric;
use super::hardware::Hardware;
use crate::atmu::{Atmu, Inbound, Outbound, SPARE_INBOUND};
use crate::law::{self, Law};
use crate::plan::{Origin, Plan};
use crate::registers::Programmed;
use crate::tree::{AddressMap, Controller};
use crate::{Finding, soc};

const BOOT_THE_PLAN: &str = "boot the board.dtb that was written with this plan.json";
const LINK_STATE: u16 = 0x404;
const LINK_IN_L0: u32 = 0x16;

/// The first way in which the booted tree is not the plan's. Until there is none, it is not known
/// that this is a T104x, and no register may be read.
pub fn compare_tree(plan: &Plan, booted: &AddressMap) -> Result<(), Finding> {
    let name = &plan.controller;
    let is_planned = |it: &&Controller| it.name == *name && it.pex == Some(plan.pex);
    let Some(controller) = booted.enabled_controllers().find(is_planned) else {
        let message = format!("the booted device tree has no enabled T1040 controller {name}");
        return Err(Finding::error(
            message,
            "check board.controller against the board and its RCW",
        ));
    };
    let ram = booted.end_of_ram();
    if ram != plan.ram {
        return Err(Finding::error(
            format!(
                "Linux was given {ram} of RAM, and the plan is for {}",
                plan.ram
            ),
            format!("plan again with board.ram = \"{ram}\", or correct U-Boot's bootm_size"),
        ));
    }
    let laws: Vec<_> = plan.laws.iter().map(|law| law.span).collect();
    let lost = plan.cutoff.and_then(|cutoff| cutoff.lost_ram(ram));
    let differing = if controller.ranges != plan.ranges {
        format!("other ranges for {name}")
    } else if controller.recorded_laws != Some(laws) {
        format!("other LAWs for {name}")
    } else if booted.pool != Some((plan.pool.place.cpu_span(), plan.pool.fixed_bus_address())) {
        "another pool".into()
    } else if lost.is_some_and(|lost| !lost.without(booted.reserved_spans()).is_empty()) {
        "other reserved RAM".into()
    } else {
        return Ok(());
    };
    Err(Finding::error(
        format!("the booted device tree has {differing} than the plan"),
        BOOT_THE_PLAN,
    ))
}

/// The registers and functions of a board at one moment.
#[derive(Clone, Debug)]
pub struct State {
    /// The system version register.
    pub svr: u32,
    /// Every enabled LAW.
    pub laws: Vec<Programmed<Law>>,
    /// Where the controller keeps its windows.
    pub atmu: Atmu,
    /// Its enabled outbound windows.
    pub outbound: Vec<Programmed<Outbound>>,
    /// Its enabled inbound windows.
    pub inbound: Vec<Programmed<Inbound>>,
    /// The state of the link's training.
    pub link_state: u32,
    /// The functions.
    pub fabric: Fabric,
}

/// The windows that are only on one side.
fn differences<W: Copy + PartialEq + Display>(
    kind: &str,
    planned: &[Programmed<W>],
    found: &[Programmed<W>],
) -> Vec<Finding> {
    let describe = |window: Option<&Programmed<W>>| {
        window.map_or("off".into(), |w| {
            format!("{} ({:#010x})", w.window, w.attributes)
        })
    };
    let differing = (1..=4).filter_map(|number| {
        let [planned, found] =
            [planned, found].map(|windows| windows.iter().find(|window| window.number == number));
        let message = format!(
            "{kind} window {number} is {}, and Linux was to make it {}",
            describe(found),
            describe(planned)
        );
        (planned != found).then(|| {
            Finding::error(
                message,
                "boot without mem= or anything else that changes the controller's windows",
            )
        })
    });
    differing.collect()
}

impl State {
    /// Reads the board.
    pub fn read(hardware: &impl Hardware, plan: &Plan) -> Result<Self, Error> {
        let failed = Error::io(
            "read the SoC's registers through /dev/mem (with CONFIG_IO_STRICT_DEVMEM, boot with iomem=relaxed)",
        );
        let svr = hardware.read(soc::SVR).map_err(failed)?;
        if !soc::is_t104x(svr) {
            let message = format!("the SoC (SVR {svr:#010x}) is not a T1040 or T1042");
            return Err(Finding::error(message, "boot this board's own device tree").into());
        }
        // Only a controller that Linux found is sure to be powered.
        let fabric = Fabric::read(hardware, plan)?;
        let atmu = Atmu::probe(hardware, plan.pex.offset()).map_err(failed)?;
        Ok(Self {
            svr,
            laws: law::read_all(hardware).map_err(failed)?,
            atmu,
            outbound: atmu.outbound(hardware).map_err(failed)?,
            inbound: atmu.inbound(hardware).map_err(failed)?,
            link_state: hardware
                .read_config(fabric.root.address, LINK_STATE)
                .map_err(Error::io("read the link's state"))?,
            fabric,
        })
    }

    /// Whether the link to the switch is trained.
    pub fn is_link_up(&self) -> bool {
        self.link_state >= LINK_IN_L0 && self.link_state != u32::MAX
    }

    /// What differs from the plan and is not for `apply` to change.
    pub(super) fn premises(&self, plan: &Plan) -> Vec<Finding> {
        let mut findings = differences("outbound", &plan.linux.outbound, &self.outbound);
        let cut = plan.cutoff.map(|it| it.first_window().programmed(1));
        let is_ours = |window: &Programmed<Inbound>| {
            window.number == SPARE_INBOUND
                || (window.number == 1 && cut.is_some_and(|cut| self.inbound.contains(&cut)))
        };
        let [planned, found] = [&plan.linux.inbound, &self.inbound]
            .map(|windows| Vec::from_iter(windows.iter().copied().filter(|it| !is_ours(it))));
        findings.extend(differences("inbound", &planned, &found));
        if plan.has_ram_behind_vram() {
            findings.push(Finding::warning(
                "the plan has RAM behind the VRAM BAR's bus address, so only the bounce route is allowed",
                "plan again, and boot the new board.dtb",
            ));
        }
        let planned = plan.traffic.link;
        match self.fabric.root.express.and_then(|express| express.link) {
            _ if !self.is_link_up() => findings.push(Finding::error(
                format!("the link of {} is down (state {:#x})", plan.controller, self.link_state),
                "check the switch's seat and power, and board.controller",
            )),
            Some(link) if link.raw_rate() < planned.raw_rate() => findings.push(Finding::warning(
                format!("the link trained to {link}, and the plan reckons with {planned}"),
                "a Gen1 link points to an RCW without the workaround for erratum A-007662; otherwise correct board.link",
            )),
            _ => {}
        }
        findings
    }

    /// The LAWs and windows that `apply` has yet to set.
    fn missing_windows(&self, plan: &Plan) -> Vec<Finding> {
        let kept = |span| {
            plan.laws
                .iter()
                .any(|law| law.span == span && law.origin == Origin::Stock)
        };
        let laws = plan.law_spans().into_iter().filter(|&span| !law::covers(&self.laws, plan.pex, span)).map(|span| {
            let whose = if kept(span) { "U-Boot's LAW" } else { "the LAW" };
            format!("{whose} for {span} is missing, so an access to {} there would be a machine check", plan.pex)
        });
        let is_missing = |it: &Programmed<Inbound>| {
            !self.inbound.contains(it) && !plan.linux.inbound.contains(it)
        };
        let windows = plan.inbound().into_iter().filter(is_missing).map(|it| {
            match Some(it.window) == plan.pool.own_window() {
                true => format!("the pool's inbound window ({}) is missing", it.window),
                false => format!("inbound window {} is not yet {}", it.number, it.window),
            }
        });
        laws.chain(windows)
            .map(|message| Finding::error(message, RUN_APPLY))
            .collect()
    }

    fn is_switch_set_up(&self) -> bool {
        !self.fabric.is_held() && !self.fabric.below.is_empty()
    }

    /// What is wrong on the way from the CPU to the switch.
    pub(crate) fn window_faults(&self, plan: &Plan) -> Vec<Finding> {
        let mut findings = self.premises(plan);
        findings.extend(self.missing_windows(plan));
        if self.is_link_up() && !self.is_switch_set_up() {
            findings.push(Finding::error("the switch has not been set up", RUN_APPLY));
        }
        findings
    }

    /// Every way in which the board is not as planned, the errors first.
    pub fn findings(&self, plan: &Plan) -> Vec<Finding> {
        let mut findings = self.window_faults(plan);
        if self.is_switch_set_up() {
            findings.extend(self.fabric.faults(plan));
            findings.extend(self.fabric.fpga_findings(plan));
            findings.extend(self.fabric.peer_findings(plan));
        }
        findings.sort_by_key(|finding| finding.severity);
        findings
    }

    /// The same, with an error for each thing that `apply` lets by and a run does not.
    pub fn findings_for_a_run(&self, plan: &Plan) -> Vec<Finding> {
        let fatal = [Some(absent_fpga(plan)), self.fabric.payload_finding(plan)];
        let judged = |it: Finding| match fatal.iter().flatten().any(|fatal| *fatal == it) {
            true => it.into_error(),
            false => it,
        };
        self.findings(plan).into_iter().map(judged).collect()
    }
}
