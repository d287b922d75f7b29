//! Which step of a chain has reached outside which buffer.

use itertools::Itertools;
use pcie::{GpuAddr, Size};

use crate::kernel::{GUARD, Kernel, Step};

/// A buffer of a running kernel, with nothing mapped around it.
#[derive(Clone, Debug)]
pub struct Guarded {
    /// As a chain calls it.
    pub name: String,
    /// Its start.
    pub address: GpuAddr,
    /// Its length.
    pub size: Size,
}

impl Kernel {
    /// Says that the step with this index, if that is a chain's, has made an access that faulted.
    pub fn blame_step(&self, index: usize) -> Option<String> {
        let step = self.steps().nth(index).filter(|_| self.is_chain())?;
        let names = step
            .description
            .buffers
            .iter()
            .map(|it| format!("{:?}", it.0));
        Some(format!(
            "{step} reached outside {}; make that larger, or the step's global smaller",
            names.unique().join(" or ")
        ))
    }

    /// Says who made the access that faulted at `address`, if that is near one of the `buffers`.
    pub fn blame(&self, buffers: &[Guarded], address: GpuAddr, is_write: bool) -> Option<String> {
        let distance = |it: &&Guarded| {
            let before = it.address.0.saturating_sub(address.0);
            before.max(address.0.saturating_sub(it.address.0 + it.size.0 - 1))
        };
        let nearest = buffers.iter().min_by_key(distance);
        let Guarded { name, size, .. } =
            nearest.filter(|it| (1..GUARD.0).contains(&distance(it)))?;
        let can_have = |step: &Step| {
            let mut given = step.description.buffers.iter();
            given.any(|(it, is_written)| it == name && (*is_written || !is_write))
        };
        let steps = self.steps().filter(can_have).join(" or ");
        let verb = if is_write { "wrote" } else { "read" };
        (!steps.is_empty()).then(|| {
            format!(
                "{steps} {verb} outside \"{name}\", which has {size}; make that larger, or the \
                 step's global smaller"
            )
        })
    }
}
