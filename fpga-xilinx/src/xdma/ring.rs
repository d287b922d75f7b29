//! An XDMA channel's descriptors, write-back and results in memory.
//!
//! Its list is linked into a circle and never stops. Credits take the place of a doorbell.

use pcie::{BusAddr, Le32, Le64, Mapping, OutOfRange, barrier};

use super::registers::{MOST_CREDITS, Register};
use crate::bar::field;
use crate::engine::{Report, Ring};
use crate::name::{Direction, QueueName};
use crate::region::{DmaRegion, Piece};

pub const DESCRIPTOR_BYTES: u32 = 32;
/// The channel fetches descriptors in blocks, which may not cross a page.
const BLOCK: u32 = 64;
const MAGIC: u64 = 0xad4b << 16;
const COMPLETED: u64 = 1 << 1;
const END_OF_PACKET: u64 = 1 << 4;

pub const WRITE_BACK_ERROR: u32 = 1 << 31;
/// A received buffer's result: a word with this on top, and the length. Each has its own cache line.
const RESULT_MAGIC: u16 = 0x52b4;
pub const RESULT_BYTES: u32 = 64;
pub const RESULT_LENGTH: u64 = 4;

/// Where the descriptors, and then a receiving channel's results, lie in a region.
const ENTRIES: u16 = MOST_CREDITS + 1;
const RESULTS_AT: u32 = DESCRIPTOR_BYTES * ENTRIES as u32;
/// It shares the line of the first result, which the card writes too.
const WRITE_BACK_AT: u32 = RESULTS_AT + 32;

/// A circle of descriptors on the bus, with their results behind them.
#[derive(Clone, Copy)]
pub struct Circle {
    pub channel: QueueName,
    pub at: BusAddr,
    pub entries: u32,
    /// Whether the channel may fetch several at once. Otherwise each has the same control word.
    pub is_in_blocks: bool,
}

impl Circle {
    pub fn in_region(channel: QueueName, region: &DmaRegion) -> Self {
        Self {
            channel,
            at: region.rings_at,
            entries: ENTRIES.into(),
            is_in_blocks: true,
        }
    }

    /// The offset of a descriptor's result. That for `entries` is past them all.
    pub fn result(self, index: u32) -> u64 {
        let descriptors = (DESCRIPTOR_BYTES * self.entries).next_multiple_of(RESULT_BYTES);
        u64::from(descriptors) + u64::from(RESULT_BYTES * index)
    }

    /// How many descriptors follow this one in its block.
    pub fn adjacent(self, index: u32) -> u32 {
        let end = (index + 1).next_multiple_of(BLOCK).min(self.entries);
        u32::from(self.is_in_blocks) * (end - index - 1)
    }

    /// A descriptor, whose end is written back if it `is_reported`.
    #[inline]
    pub fn descriptor(self, index: u32, piece: Piece, is_reported: bool) -> [u64; 4] {
        let next = Some(index + 1).filter(|&it| it < self.entries).unwrap_or(0);
        let (flags, from, to) = match (self.channel.streaming, self.channel.direction) {
            (false, Direction::ToCard) => (0, piece.host.0, piece.card.0),
            (false, Direction::FromCard) => (0, piece.card.0, piece.host.0),
            (true, Direction::ToCard) => (END_OF_PACKET, piece.host.0, 0),
            (true, Direction::FromCard) => (0, self.at.0 + self.result(index), piece.host.0),
        };
        let reported = if is_reported { COMPLETED } else { 0 };
        let control = MAGIC | u64::from(self.adjacent(next)) << 8 | reported | flags;
        let next = self.at.0 + u64::from(DESCRIPTOR_BYTES * next);
        [u64::from(piece.len) << 32 | control, from, to, next]
    }
}

pub struct ChannelRing {
    circle: Circle,
    memory: Mapping,
    write_back: Mapping,
    pub write_back_at: BusAddr,
    /// For a receiving channel: the next result, and the write-back's count when it was last read.
    next: u16,
    known: u16,
}

impl ChannelRing {
    pub fn new(channel: QueueName, region: &DmaRegion) -> Result<Self, OutOfRange> {
        let (write_back, write_back_at) = match &region.write_back {
            Some(elsewhere) => elsewhere.clone(),
            None => (
                region.rings.part(WRITE_BACK_AT as usize, 4)?,
                BusAddr(region.rings_at.0 + u64::from(WRITE_BACK_AT)),
            ),
        };
        write_back.store(0, Le32::new(0))?;
        barrier();
        // The card's first write-back must not overtake that store.
        write_back.load::<Le32>(0)?;
        Ok(Self {
            circle: Circle::in_region(channel, region),
            memory: region.rings.clone(),
            write_back,
            write_back_at,
            next: 0,
            known: 0,
        })
    }
}

impl Ring for ChannelRing {
    fn entries(&self) -> u16 {
        ENTRIES
    }

    fn store(&self, index: u16, piece: Piece) -> Result<(), OutOfRange> {
        let first = DESCRIPTOR_BYTES as usize * usize::from(index);
        let words = self.circle.descriptor(index.into(), piece, true);
        (first..)
            .step_by(8)
            .zip(words)
            .try_for_each(|(at, word)| self.memory.store(at, Le64::new(word)))
    }

    fn doorbell(&self, _: u16, added: u16) -> (usize, u32) {
        (Register::Credits.of(self.circle.channel), added.into())
    }

    fn consumer(&self) -> Result<u16, Report> {
        match self.write_back.load::<Le32>(0)?.get() {
            word if word & WRITE_BACK_ERROR != 0 => Err(Report("a DMA error")),
            count => Ok(field(count, ENTRIES.ilog2() - 1, 0)),
        }
    }

    /// A result may overtake its data if they go to different places. The write-back cannot.
    fn next_completion(&mut self) -> Result<Option<u32>, Report> {
        let at = (RESULTS_AT + RESULT_BYTES * u32::from(self.next)) as usize;
        let result = self.memory.load::<Le64>(at)?.get();
        if field(result, 31, 16) != RESULT_MAGIC {
            return Ok(None);
        }
        if self.known == self.next {
            self.known = self.consumer()?;
            // PowerPC may otherwise load the data ahead of the count.
            barrier();
        }
        if self.known == self.next {
            return Ok(None);
        }
        self.memory.store(at, Le64::new(0))?;
        self.next = (self.next + 1) % ENTRIES;
        Ok(Some((result >> 32) as u32))
    }
}
