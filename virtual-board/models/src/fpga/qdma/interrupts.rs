//! A queue's interrupts, which go straight to a vector or through a ring that gathers them.

use super::context::INTERRUPT_RING;
use super::queue::Queue;
use crate::fpga::{Fpga, Way};
use crate::rule::{Checked, require};
use crate::{bit, bits, bytes, join};

/// Bits of the first word of a ring's context.
const IN_SERVICE: u32 = 1 << 13;
const COLOUR: u32 = 1 << 14;

impl Fpga {
    /// A queue interrupts once for each time that a doorbell arms it.
    pub(super) fn interrupt_if_owed(&self, queue: &Queue) -> Checked {
        if !(queue.is_armed.get() && queue.owes_interrupt.get()) {
            return Ok(());
        }
        queue.is_armed.set(false);
        queue.owes_interrupt.set(false);
        let indices = queue.done.get() << 16 | queue.posted.get();
        let status = [indices, queue.errors.get() << 3];
        self.announce(queue.number, queue.way, queue.interrupt, status)
    }

    /// `target` is a vector, or with bit 11 a ring.
    pub(super) fn announce(&self, number: u32, way: Way, target: u32, status: [u32; 2]) -> Checked {
        let index = bits(target, 10, 0);
        if !bit(target, 11) {
            return self.interrupt(index);
        }

        let mut ring = self.context(INTERRUPT_RING, index);
        require!(
            bit(ring[0], 0),
            "QDMA context",
            "queue {number} interrupts through ring {index}, which is not valid"
        );
        let base = join(ring[0], ring[1]) >> 15 << 12 | u64::from(bits(ring[2], 2, 0)) << 61;
        let (entries, produced) = (512 * (bits(ring[2], 5, 3) + 1), bits(ring[2], 17, 6));
        let origin = number << 7 | u32::from(way == Way::ToHost) << 6;
        let entry = [status[0], status[1] | origin | bits(ring[0], 14, 14) << 31];
        self.dma
            .post(base + 8 * u64::from(produced), &bytes(&entry))?;
        let next = (produced + 1) % entries;
        ring[2] = ring[2] & !(0xfff << 6) | next << 6;
        if next == 0 {
            ring[0] ^= COLOUR;
        }
        if ring[0] & IN_SERVICE == 0 {
            self.interrupt(bits(ring[0], 11, 1))?;
        }
        ring[0] |= IN_SERVICE;
        self.set_context(INTERRUPT_RING, index, ring);
        Ok(())
    }

    /// A ring that has more than software has seen interrupts again.
    pub(super) fn interrupt_ring_doorbell(&self, value: u32) -> Checked {
        let index = bits(value, 23, 16);
        let mut ring = self.context(INTERRUPT_RING, index);
        if bits(value, 15, 0) != bits(ring[2], 17, 6) {
            return self.interrupt(bits(ring[0], 11, 1));
        }
        ring[0] &= !IN_SERVICE;
        self.set_context(INTERRUPT_RING, index, ring);
        Ok(())
    }
}
