//! The MSI-X table, which either core keeps in its own BAR.

use std::cell::{Cell, RefCell};

use super::Fpga;
use crate::rule::{Checked, require};
use crate::{bit, bytes, join};

pub const VECTORS: usize = 32;
/// The pending bits follow the table.
pub const PENDING: u64 = 0xfe0;
/// Address, data and mask.
const MASKED: [u32; 4] = [0, 0, 0, 1];

#[derive(Default)]
pub struct MsiX {
    table: RefCell<[[u32; 4]; VECTORS]>,
    pending: Cell<u32>,
}

impl MsiX {
    pub fn reset(&self) {
        self.table.replace([MASKED; VECTORS]);
        self.pending.take();
    }

    pub fn read(&self, offset: u64) -> u32 {
        if offset == PENDING {
            return self.pending.get();
        }
        let table = self.table.borrow();
        *table.as_flattened().get(offset as usize / 4).unwrap_or(&0)
    }
}

impl Fpga {
    pub(super) fn write_msi_x(&self, offset: u64, value: u32) -> Checked {
        let mut table = self.msi_x.table.borrow_mut();
        if let Some(word) = table.as_flattened_mut().get_mut(offset as usize / 4) {
            *word = value;
        }
        drop(table);
        self.send_pending_interrupts()
    }

    pub(super) fn interrupt(&self, vector: u32) -> Checked {
        let is_enabled = self.dma.fabric.config(self.dma.node).msi_x().is_some();
        require!(
            is_enabled && (vector as usize) < VECTORS,
            "not modelled",
            "the FPGA's interrupt {vector}, which is no enabled MSI-X vector"
        );
        self.msi_x.pending.update(|pending| pending | 1 << vector);
        self.send_pending_interrupts()
    }

    pub(super) fn send_pending_interrupts(&self) -> Checked {
        let is_unmasked = self.dma.fabric.config(self.dma.node).msi_x() == Some(true);
        let pending = &self.msi_x.pending;
        for (vector, &[low, high, data, control]) in (0..).zip(&*self.msi_x.table.borrow()) {
            if is_unmasked && bit(pending.get(), vector) && !bit(control, 0) {
                pending.update(|pending| pending & !(1 << vector));
                self.dma.post(join(low, high), &bytes(&[data]))?;
            }
        }
        Ok(())
    }
}
