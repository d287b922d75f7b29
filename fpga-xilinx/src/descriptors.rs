//! A queue's ring of descriptors, and its indices.

use pcie::OutOfRange;

use crate::engine::Ring;
use crate::error::Error;
use crate::queue::Queue;
use crate::region::Piece;

/// We never read a descriptor back.
pub struct Descriptors {
    pub queue: Queue,
    pub ring: Box<dyn Ring>,
    last: u16,
    consumer: u16,
    /// How many the card has not finished, and how many of those it has not been told of.
    pub pending: u16,
    pub unannounced: u16,
}

impl Descriptors {
    pub fn new(queue: Queue, ring: Box<dyn Ring>) -> Self {
        Self {
            last: ring.entries() - 1,
            queue,
            ring,
            consumer: 0,
            pending: 0,
            unannounced: 0,
        }
    }

    fn producer(&self) -> u16 {
        self.consumer.wrapping_add(self.pending) & self.last
    }

    /// One entry stays unused, as equal indices mean empty.
    pub fn has_room(&self) -> bool {
        self.pending < self.last
    }

    /// Fills the next descriptor, for which there must be room.
    #[inline]
    pub fn push(&mut self, piece: Piece) -> Result<(), OutOfRange> {
        self.ring.store(self.producer(), piece)?;
        self.pending += 1;
        self.unannounced += 1;
        Ok(())
    }

    #[inline]
    pub fn announce(&mut self) -> Result<(), Error> {
        match std::mem::take(&mut self.unannounced) {
            0 => Ok(()),
            added => self.queue.ring(self.ring.doorbell(self.producer(), added)),
        }
    }

    /// Those that the card knows of and has not finished.
    pub fn announced(&self) -> u16 {
        self.pending - self.unannounced
    }

    /// Retires the oldest `count`, unless the card knows of fewer.
    pub fn retire(&mut self, count: u16) -> Option<u16> {
        self.announced().checked_sub(count)?;
        self.pending -= count;
        self.consumer = self.consumer.wrapping_add(count) & self.last;
        Some(count)
    }

    /// Retires all before the card's index `consumer` and counts them, unless it is impossible.
    pub fn retire_until(&mut self, consumer: u16) -> Option<u16> {
        let consumer = Some(consumer).filter(|&index| index <= self.last)?;
        self.retire(consumer.wrapping_sub(self.consumer) & self.last)
    }
}
