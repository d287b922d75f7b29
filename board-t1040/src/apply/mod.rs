//! Sets a running board up as planned.
//!
//! Each run works out its writes from what the board holds now, and orders them so that every
//! prefix is safe. That is why a second run writes nothing, and a killed one needs only a rerun.

mod audit;
mod compare;
mod error;
mod fabric;
pub mod fpga;
mod hardware;
mod journal;
mod peers;
mod stale;
mod switch;

pub use audit::absent_fpga;
pub use compare::{State, compare_tree};
pub use error::Error;
pub use fabric::Fabric;
pub use hardware::{ConfigValue, ConfigWrite, HELD, Hardware, Live, Write};

use crate::atmu::{Atmu, Inbound};
use crate::plan::Plan;
use crate::registers::{Programmed, RegisterWrite};
use crate::{Finding, law};
use journal::Journal;

/// What a run did, or would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    /// The writes, in order.
    pub writes: Vec<Write>,
    /// What works, but perhaps not as meant.
    pub warnings: Vec<Finding>,
}

/// The writes that turn the `present` inbound windows into the plan's.
pub fn inbound_writes(
    atmu: Atmu,
    present: &[Programmed<Inbound>],
    plan: &Plan,
) -> Result<Vec<RegisterWrite>, Finding> {
    let (mut present, mut writes) = (present.to_vec(), Vec::new());
    if let Some(cutoff) = plan.cutoff {
        writes.extend(atmu.shrink_first_inbound(&present, cutoff.first_window()));
        for first in present.iter_mut().filter(|it| it.number == 1) {
            *first = cutoff.first_window().programmed(1);
        }
    }
    if let Some(window) = plan.spare_window() {
        writes.extend(atmu.open_spare_inbound(&present, window)?);
    }
    Ok(writes)
}

/// The LAWs and the inbound windows come before anything that lets a driver bind.
fn first_writes(state: &State, plan: &Plan) -> Result<Vec<Write>, Finding> {
    Finding::only_warnings(state.premises(plan))?;
    let mut registers = law::changes(&state.laws, plan.pex, &plan.law_spans())?;
    registers.extend(inbound_writes(state.atmu, &state.inbound, plan)?);
    let mut writes: Vec<_> = registers.into_iter().map(Write::Register).collect();
    let fabric = &state.fabric;
    // Before the rescan, which lets drivers bind and start DMA.
    writes.extend(fabric.match_payloads(plan)?);
    if fabric.below.is_empty() {
        writes.push(Write::Rescan(fabric.root.address));
    } else if !fabric.is_laid_out(plan) {
        writes.extend(fabric.lay_out(plan)?);
    }
    Ok(writes)
}

/// The writes that [`apply`] would make, as far as they can be known before the rescan.
pub fn dry_run(hardware: &impl Hardware, plan: &Plan) -> Result<Applied, Error> {
    let state = State::read(hardware, plan)?;
    let mut writes = first_writes(&state, plan)?;
    writes.extend(state.fabric.clear_redirection(plan));
    if let Ok(Some(fpga)) = state.fabric.fpga(plan) {
        writes.extend(Fabric::reserve_fpga(hardware, fpga));
    }
    Ok(Applied {
        writes,
        warnings: Finding::only_warnings(state.premises(plan))?,
    })
}

/// Sets the board up, or leaves it as it was. The booted tree has passed [`compare_tree`].
pub fn apply(hardware: &mut impl Hardware, plan: &Plan) -> Result<Applied, Error> {
    let before = State::read(hardware, plan)?;
    let writes = first_writes(&before, plan)?;
    let mut journal = Journal::new(hardware);
    match carry_out(&mut journal, plan, &before.fabric, writes) {
        Ok(warnings) => Ok(Applied {
            writes: journal.done,
            warnings,
        }),
        Err(cause) => Err(match journal.undo(plan, &before.fabric) {
            Ok(()) => cause,
            Err(undoing) => Error::NotUndone {
                cause: Box::new(cause),
                undoing: Box::new(undoing),
            },
        }),
    }
}

fn carry_out(
    journal: &mut Journal<impl Hardware>,
    plan: &Plan,
    before: &Fabric,
    writes: Vec<Write>,
) -> Result<Vec<Finding>, Error> {
    journal.perform(writes)?;
    let mut fabric = Fabric::read(journal.hardware, plan)?;
    // A run was killed between removing the switch and finding it again.
    if before.below.is_empty() && !fabric.is_laid_out(plan) {
        journal.perform(fabric.lay_out(plan)?)?;
        fabric = Fabric::read(journal.hardware, plan)?;
    }
    Finding::only_warnings(fabric.faults(plan))?;
    journal.perform(fabric.restore_acs(before))?;
    fabric = Fabric::read(journal.hardware, plan)?;
    journal.perform(fabric.match_payloads(plan)?)?;
    journal.perform(fabric.clear_redirection(plan))?;
    if let Some(fpga) = fabric.fpga(plan)? {
        journal.perform(Fabric::reserve_fpga(journal.hardware, fpga))?;
    }
    let after = State::read(journal.hardware, plan)?;
    Ok(Finding::only_warnings(after.findings(plan))?)
}
