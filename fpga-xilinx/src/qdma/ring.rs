//! A QDMA queue's descriptors, status and completions in memory.

use pcie::{Le32, Le64, Mapping, OutOfRange, barrier};

use super::context::DOORBELL_MODE;
use super::registers::{Doorbell, RingSize};
use crate::bar::field;
use crate::engine::{Report, Ring};
use crate::name::{Direction, QueueName};
use crate::region::Piece;

/// Where the completion ring lies in a DMA region, behind the descriptors.
pub const COMPLETIONS_AT: u16 = 32 << 10;

pub const STATUS_DMA_ERROR: u32 = 1 << 0;
pub const STATUS_FETCH_ERROR: u32 = 1 << 1;

const ENTRY_USER_FORMAT: u32 = 1 << 0;
pub const ENTRY_COLOUR: u32 = 1 << 1;
pub const ENTRY_ERROR: u32 = 1 << 2;
pub const ENTRY_USED_BUFFERS: u32 = 1 << 3;

/// The double words in one of a queue's descriptors.
pub fn descriptor_words(queue: QueueName) -> usize {
    match (queue.streaming, queue.direction) {
        (false, _) => 4,
        (true, Direction::ToCard) => 2,
        (true, Direction::FromCard) => 1,
    }
}

/// It is as long as [`descriptor_words`] says.
#[inline]
pub fn descriptor(queue: QueueName, Piece { host, card, len }: Piece) -> [u64; 4] {
    /// Valid, and the start and the end of a packet, as Xilinx's driver marks each.
    const WHOLE: u64 = 0b111 << 28;
    let len = u64::from(len);
    match (queue.streaming, queue.direction) {
        (false, Direction::ToCard) => [host.0, WHOLE | len, card.0, 0],
        (false, Direction::FromCard) => [card.0, WHOLE | len, host.0, 0],
        // The loopback of Xilinx's example design takes the length from the metadata.
        (true, Direction::ToCard) => [len << 32 | len << 16, host.0, 0, 0],
        (true, Direction::FromCard) => [host.0, 0, 0, 0],
    }
}

pub struct QueueRing {
    name: QueueName,
    memory: Mapping,
    /// Of a descriptor.
    bytes: usize,
    /// How many completions we have read, and how many of those the card knows of.
    consumed: u64,
    freed: u64,
}

impl QueueRing {
    pub fn new(name: QueueName, memory: Mapping) -> Self {
        Self {
            name,
            memory,
            bytes: 8 * descriptor_words(name),
            consumed: 0,
            freed: 0,
        }
    }

    fn completion_index(&self) -> u16 {
        field(self.consumed, RingSize::COMPLETIONS.entries.ilog2() - 1, 0)
    }
}

impl Ring for QueueRing {
    fn entries(&self) -> u16 {
        RingSize::DESCRIPTORS.entries
    }

    fn store(&self, index: u16, piece: Piece) -> Result<(), OutOfRange> {
        let first = self.bytes * usize::from(index);
        let [a, b, c, _] = descriptor(self.name, piece);
        // The fourth is zero from the start.
        let store = |at, word| match at < self.bytes {
            true => self.memory.store(first + at, Le64::new(word)),
            false => Ok(()),
        };
        store(0, a)?;
        store(8, b)?;
        store(16, c)
    }

    fn doorbell(&self, producer: u16, _: u16) -> (usize, u32) {
        let doorbell = Doorbell::producer(self.name.direction);
        (doorbell.of_queue(self.name.id), producer.into())
    }

    /// The card writes its status behind the ring.
    fn consumer(&self) -> Result<u16, Report> {
        let behind = self.bytes * usize::from(self.entries());
        match self.memory.load::<Le32>(behind)?.get() {
            status if status & STATUS_DMA_ERROR != 0 => Err(Report("a DMA error")),
            status if status & STATUS_FETCH_ERROR != 0 => {
                Err(Report("an error in fetching a descriptor"))
            }
            status => Ok(field(status, 31, 16)),
        }
    }

    fn next_completion(&mut self) -> Result<Option<u32>, Report> {
        loop {
            let at = usize::from(COMPLETIONS_AT) + 8 * usize::from(self.completion_index());
            let entry = self.memory.load::<Le32>(at)?.get();
            // The card writes colour 1 on its first lap of the ring, and 0 on its second.
            let odd_lap = self.consumed & u64::from(RingSize::COMPLETIONS.entries) != 0;
            if (entry & ENTRY_COLOUR != 0) == odd_lap {
                return Ok(None);
            }
            // PowerPC may otherwise load the data ahead of the entry.
            barrier();
            self.consumed += 1;
            if entry & ENTRY_ERROR != 0 {
                return Err(Report("an error in a packet"));
            } else if entry & ENTRY_USER_FORMAT != 0 {
                return Err(Report("a completion that is not in the standard format"));
            } else if entry & ENTRY_USED_BUFFERS != 0 {
                return Ok(Some(field(entry, 19, 4).into()));
            }
        }
    }

    fn free_completions(&mut self) -> Option<(usize, u32)> {
        let before = std::mem::replace(&mut self.freed, self.consumed);
        (before != self.consumed).then(|| {
            let doorbell = Doorbell::CompletionConsumer.of_queue(self.name.id);
            (doorbell, DOORBELL_MODE | u32::from(self.completion_index()))
        })
    }
}
