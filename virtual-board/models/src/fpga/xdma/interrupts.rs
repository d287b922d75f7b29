//! The channels' interrupts. One is sent when a channel's request rises.

use crate::bits;
use crate::fpga::Fpga;
use crate::rule::Checked;

/// In each word, a bit or a byte for each channel.
#[derive(Default)]
pub struct Interrupts {
    pub enabled: u32,
    pub requested: u32,
    pub vectors: [u32; 2],
}

impl Fpga {
    pub(super) fn update_interrupts(&self) -> Checked {
        let mut interrupts = self.xdma.interrupts.borrow_mut();
        let before = std::mem::take(&mut interrupts.requested);
        for (index, channel) in self.xdma.channels.iter().enumerate() {
            let state = channel.state.borrow();
            let is_pending = state.status & state.settings.interrupt_mask != 0;
            let request = u32::from(is_pending) << index & interrupts.enabled;
            interrupts.requested |= request;
            if request & !before != 0 {
                let vectors = interrupts.vectors[index / 4] >> (index % 4 * 8);
                self.interrupt(bits(vectors, 4, 0))?;
            }
        }
        Ok(())
    }
}
