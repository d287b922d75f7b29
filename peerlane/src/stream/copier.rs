//! Copying between a slot and card memory, which the QDMA or the GPU can do.

use std::ops::Range;

use fpga_qdma::MemoryQueue;
use pcie::{BusAddr, CardAddr, Span};
use ring::Slot;

use super::Error;

/// Copies in one direction, in order. It fails when a copy takes too long.
pub trait CardCopier {
    /// Queues a copy.
    fn stage(&mut self, slot: &Slot, card: CardAddr, len: u64) -> Result<(), Error>;

    /// Starts all that are queued.
    fn flush(&mut self) -> Result<(), Error>;

    /// How many copies have finished so far.
    fn poll(&mut self) -> Result<u64, Error>;
}

/// A ring's frames as the FPGA finds them: in the pool, or in the GPU's BAR.
#[derive(Clone, Copy)]
pub struct BusFrames(pub Span<BusAddr>);

impl BusFrames {
    pub fn of(self, slot: &Slot) -> BusAddr {
        BusAddr(self.0.start.0 + slot.offset_among_frames())
    }

    pub fn range(self) -> Range<BusAddr> {
        self.0.start..BusAddr(self.0.end())
    }
}

pub struct QueueCopier {
    pub queue: MemoryQueue,
    pub frames: BusFrames,
}

impl CardCopier for QueueCopier {
    fn stage(&mut self, slot: &Slot, card: CardAddr, len: u64) -> Result<(), Error> {
        Ok(self.queue.stage(self.frames.of(slot), card, len)?)
    }

    fn flush(&mut self) -> Result<(), Error> {
        Ok(self.queue.flush()?)
    }

    fn poll(&mut self) -> Result<u64, Error> {
        Ok(self.queue.poll()?)
    }
}
