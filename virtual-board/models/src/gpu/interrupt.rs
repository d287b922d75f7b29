//! The interrupt ring. Its addresses are bus addresses, not GPU addresses.

use super::{Gpu, reg};
use crate::rule::{Checked, broken};
use crate::{bit, bits, bytes, join};

pub const PAGE_FAULT: u32 = 146;
pub const END_OF_PIPE: u32 = 181;
pub const SDMA_TRAP: u32 = 224;

impl Gpu {
    pub(super) fn interrupt(&self, source: u32, data: u32, ring: u32, vmid: u32) -> Checked {
        let (control, offset) = (self.get(reg::IH_RB_CNTL), self.get(reg::IH_RB_WPTR));
        if !bit(control, 0) {
            return Ok(());
        }
        let pasid = self.get(reg::IH_VMID_0_LUT + vmid);
        let entry = bytes(&[source, data, ring | vmid << 8 | pasid << 16, 0]);
        self.dma.post(
            (u64::from(self.get(reg::IH_RB_BASE)) << 8) + u64::from(offset),
            &entry,
        )?;
        let next = ((u64::from(offset) + 16) % (4 << bits(control, 5, 1))) as u32;
        self.set(reg::IH_RB_WPTR, next);
        self.dma.post(
            join(
                self.get(reg::IH_RB_WPTR_ADDR_LO),
                self.get(reg::IH_RB_WPTR_ADDR_HI),
            ),
            &bytes(&[next]),
        )?;
        self.signal_interrupt()
    }

    /// Sends one MSI, and no more until the driver has written the read pointer.
    pub(super) fn signal_interrupt(&self) -> Checked {
        let pending = bit(self.get(reg::IH_RB_CNTL), 17)
            && self.get(reg::IH_RB_RPTR) != self.get(reg::IH_RB_WPTR);
        if !pending || !self.msi_armed.replace(false) {
            return Ok(());
        }
        let msi = self.dma.fabric.config(self.dma.node).msi();
        let (address, data) =
            msi.ok_or_else(|| broken!("not modelled", "the GPU's INTx; leave MSI on"))?;
        let (dma, due) = (self.dma.clone(), self.msi_held_until.get());
        if due <= self.sim().now() {
            return dma.post(address, &bytes(&[data]));
        }
        self.sim().launch(async move {
            dma.fabric.sim.sleep_until(due).await;
            dma.post(address, &bytes(&[data]))
        });
        Ok(())
    }
}
