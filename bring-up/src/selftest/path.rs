//! The way from the CPU to a BAR, judged by registers and configuration space alone.

use board_t1040::apply::{State, absent_fpga};
use board_t1040::plan::Plan;
use board_t1040::{Finding, law};
use pcie::{Function, PayloadMismatch};

use super::record::{Checked, Halt};

/// The two cards, whose BARs were reachable a moment ago. Whatever reads a BAR asks for this.
pub struct Reachable {
    fpga: Function,
    gpu: Function,
}

impl Reachable {
    pub fn fpga(&self) -> &Function {
        &self.fpga
    }

    pub fn gpu(&self) -> &Function {
        &self.gpu
    }
}

/// Makes every check of this file.
pub fn prove(state: &State, plan: &Plan) -> Checked<Reachable> {
    for check in [link, laws, windows, switch] {
        check(state, plan)?;
    }
    let (fpga, gpu) = (fpga(state, plan)?, state.fabric.gpu(plan).map_err(Halt)?);
    // A driver turns its card's decoding on, so one without is left to the step that opens it.
    for card in [fpga, gpu].into_iter().filter(|it| it.driver.is_some()) {
        passes_memory(card)?;
    }
    Ok(Reachable {
        fpga: fpga.clone(),
        gpu: gpu.clone(),
    })
}

pub fn link(state: &State, plan: &Plan) -> Checked {
    if !state.is_link_up() {
        let (controller, training) = (&plan.controller, state.link_state);
        return Err(Halt::failed(
            format!("the link of {controller} is down (state {training:#x})"),
            "check the switch's seat, and that it has power before the board leaves reset; \
             then board.controller, which is pcie@ffe250000 for the T1040RDB's slot",
        ));
    }
    let trained = state.fabric.root.express.and_then(|express| express.link);
    Ok(trained.map_or("up".into(), |link| link.to_string()))
}

pub fn laws(state: &State, plan: &Plan) -> Checked {
    let wanted = plan.law_spans();
    // This fails if another target's LAW is in the way, or if none is free.
    law::changes(&state.laws, plan.pex, &wanted).map_err(Halt)?;
    let is_missing = |&&span: &&_| !law::covers(&state.laws, plan.pex, span);
    match wanted.iter().find(is_missing) {
        Some(span) => Err(Halt::failed(
            format!(
                "no LAW sends {span} to {}, so an access there would be a machine check",
                plan.pex
            ),
            "run `peerlane apply`",
        )),
        None => Ok(format!("{} lead to {}", wanted.len(), plan.pex)),
    }
}

/// The first error that `status` would show, but for an absent FPGA.
fn first_fault(state: &State, plan: &Plan) -> Checked<()> {
    let counts = |finding: &Finding| finding.is_error() && *finding != absent_fpga(plan);
    let fault = state.findings(plan).into_iter().find(counts);
    fault.map_or(Ok(()), |fault| Err(Halt(fault)))
}

pub fn windows(state: &State, plan: &Plan) -> Checked {
    let has_inbound = plan.inbound().iter().all(|it| state.inbound.contains(it));
    if state.outbound != plan.linux.outbound || !has_inbound {
        first_fault(state, plan)?;
    }
    let (outbound, inbound) = (state.outbound.len(), state.inbound.len());
    Ok(format!("{outbound} outbound, {inbound} inbound"))
}

pub fn switch(state: &State, plan: &Plan) -> Checked {
    let fabric = &state.fabric;
    if let Some(silent) = fabric.below.iter().find(|function| function.is_silent) {
        return Err(Halt::failed(
            format!(
                "{} no longer answers: its link or its power has gone",
                silent.address
            ),
            "check its seat and power, and reboot; after a new bitstream, \
             run `peerlane fpga detach` and `attach`",
        ));
    }
    first_fault(state, plan)?;
    let fpga = fabric.fpga(plan).map_err(Halt)?;
    for card in fpga.into_iter().chain([fabric.gpu(plan).map_err(Halt)?]) {
        let mut chain = Vec::from_iter(fabric.bridges_above(card));
        if card.driver.is_some() {
            chain.iter().try_for_each(|bridge| passes_memory(bridge))?;
        }
        chain.push(card);
        if let Some(mismatch) = PayloadMismatch::among(&chain) {
            return Err(Halt::failed(
                mismatch.to_string(),
                "boot with the plan's bootargs, or plan with switch.match_payload = true",
            ));
        }
    }
    Ok(format!("{} functions", fabric.below.len()))
}

pub fn fpga<'a>(state: &'a State, plan: &Plan) -> Checked<&'a Function> {
    state.fabric.fpga(plan).map_err(Halt)?.ok_or_else(|| {
        let Finding { message, fix, .. } = absent_fpga(plan);
        Halt::failed(message, fix)
    })
}

fn passes_memory(function: &Function) -> Checked<()> {
    let fault = match (function.decodes_memory(), function.power) {
        (_, Some(state @ 1..)) => format!("is asleep, in D{state}"),
        (Some(true), _) => return Ok(()),
        _ => "has memory decoding off".into(),
    };
    Err(Halt::failed(
        format!(
            "{} {fault}, so reading a BAR could be a machine check",
            function.address
        ),
        "after a new bitstream, run `peerlane fpga detach` and `attach`; \
         otherwise reboot, with the plan's bootargs and amdgpu.conf",
    ))
}
