//! A ring of descriptors in host memory, and its indices.

use pcie::{Le64, Mapping, OutOfRange};

use crate::registers::{RING_SIZES, RegisterAccess};

/// An entry of the card's table of ring sizes.
#[derive(Clone, Copy)]
pub struct RingSize {
    pub index: u8,
    /// The table holds one more than this, as it counts the status that follows the ring.
    pub entries: u16,
}

impl RingSize {
    // The table is shared by all functions, so these keep the places that Xilinx's driver uses.
    pub const DESCRIPTORS: Self = Self {
        index: 0,
        entries: 2048,
    };
    pub const COMPLETIONS: Self = Self {
        index: 11,
        entries: 4096,
    };

    pub fn enter(self, bar: &dyn RegisterAccess) -> Result<(), OutOfRange> {
        let entry = RING_SIZES + 4 * usize::from(self.index);
        bar.write(entry, u32::from(self.entries) + 1)
    }
}

const ENTRIES: u16 = RingSize::DESCRIPTORS.entries;

/// Descriptors of `WORDS` double words each. We never read one back.
pub struct Descriptors<const WORDS: usize> {
    memory: Mapping,
    consumer: u16,
    pending: u16,
}

impl<const WORDS: usize> Descriptors<WORDS> {
    const STATUS: usize = 8 * WORDS * ENTRIES as usize;

    pub fn new(memory: Mapping) -> Self {
        Self {
            memory,
            consumer: 0,
            pending: 0,
        }
    }

    /// The index of the next descriptor to be filled.
    pub fn producer(&self) -> u16 {
        (self.consumer + self.pending) % ENTRIES
    }

    /// How many the card has not finished.
    pub fn pending(&self) -> u16 {
        self.pending
    }

    /// One entry stays unused, as equal indices mean empty.
    pub fn has_room(&self) -> bool {
        self.pending < ENTRIES - 1
    }

    /// Fills the next descriptor, for which there must be room.
    pub fn push(&mut self, words: [u64; WORDS]) -> Result<(), OutOfRange> {
        let first = 8 * WORDS * usize::from(self.producer());
        let descriptor = self.memory.view(first, 8 * WORDS)?;
        for (at, word) in words.into_iter().enumerate() {
            descriptor.store(8 * at, Le64::new(word))?;
        }
        self.pending += 1;
        Ok(())
    }

    /// The status that the card writes behind the ring, in one access.
    pub fn status(&self) -> Result<u64, OutOfRange> {
        self.memory.load(Self::STATUS).map(Le64::get)
    }

    /// Retires the oldest `count`, unless fewer are pending.
    pub fn retire(&mut self, count: u16) -> Option<u16> {
        self.pending = self.pending.checked_sub(count)?;
        self.consumer = (self.consumer + count) % ENTRIES;
        Some(count)
    }

    /// Retires all before the card's index `consumer` and counts them, unless it is impossible.
    pub fn retire_until(&mut self, consumer: u16) -> Option<u16> {
        let consumer = Some(consumer).filter(|&index| index < ENTRIES)?;
        self.retire((consumer + ENTRIES - self.consumer) % ENTRIES)
    }
}
