//! The configuration BAR.

use pcie::{Le32, OutOfRange};
use platform::Mmio;

use crate::name::Direction;

/// The QDMA's 32-bit registers. Each access is ordered after all earlier accesses to memory.
pub trait RegisterAccess: Send + Sync {
    /// The size of the BAR in bytes.
    fn size(&self) -> usize;
    /// Reads one register.
    fn read(&self, offset: usize) -> Result<u32, OutOfRange>;
    /// Writes one register.
    fn write(&self, offset: usize, value: u32) -> Result<(), OutOfRange>;
}

impl RegisterAccess for Mmio {
    fn size(&self) -> usize {
        self.len()
    }

    fn read(&self, offset: usize) -> Result<u32, OutOfRange> {
        Mmio::read(self, offset).map(Le32::get)
    }

    fn write(&self, offset: usize, value: u32) -> Result<(), OutOfRange> {
        Mmio::write(self, offset, Le32::new(value))
    }
}

pub const IDENTIFIER: usize = 0x000;
pub const ENGINES: usize = 0x118;
pub const QUEUE_COUNT: usize = 0x120;
pub const FUNCTION: usize = 0x12c;
pub const VERSION: usize = 0x134;
pub const RING_SIZES: usize = 0x204;
pub const ERROR_SUMMARY: usize = 0x248;
pub const ERROR_SUMMARY_MASK: usize = 0x24c;
pub const DESCRIPTOR_CONFIG: usize = 0x250;
pub const CONTEXT_DATA: usize = 0x804;
pub const CONTEXT_MASK: usize = 0x824;
pub const CONTEXT_COMMAND: usize = 0x844;
pub const PREFETCH_CONFIG_1: usize = 0xa80;
pub const PREFETCH_CONFIG_2: usize = 0xa84;
pub const PACKETS_ACCEPTED: usize = 0xa88;
pub const PACKETS_COMPLETED: usize = 0xa94;
pub const BUFFER_SIZES: usize = 0xab0;
pub const TIMER_TICK: usize = 0xb0c;
pub const PACKETS_DROPPED: usize = 0xb10;
pub const COALESCE_CONFIG: usize = 0xb50;
pub const PREFETCH_DEPTH: usize = 0xbe0;
pub const COALESCE_DEPTH: usize = 0xbe4;
pub const SEND_THROTTLE: usize = 0xe24;
pub const MM_FROM_CARD_CONTROL: usize = 0x1004;
pub const MM_TO_CARD_CONTROL: usize = 0x1204;

/// Some bits of a little-endian word, in a queue's rings or among the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(
    missing_docs,
    reason = "the word at `offset`, cut to `mask`, is `value`"
)]
pub struct Condition {
    pub offset: u64,
    pub mask: u32,
    pub value: u32,
}

const DOORBELLS: usize = 0x1_8000;
const DOORBELL_STRIDE: usize = 16;

/// The indices that the host publishes for each queue.
#[derive(Clone, Copy)]
pub enum Doorbell {
    ToCardProducer = 0x4,
    FromCardProducer = 0x8,
    CompletionConsumer = 0xc,
}

impl Doorbell {
    pub fn producer(direction: Direction) -> Self {
        match direction {
            Direction::ToCard => Self::ToCardProducer,
            Direction::FromCard => Self::FromCardProducer,
        }
    }

    pub fn of_queue(self, queue: u16) -> usize {
        DOORBELLS + DOORBELL_STRIDE * usize::from(queue) + self as usize
    }
}

/// Bits `high` down to `low` of `word`, of which there are at most 16.
pub fn field(word: impl Into<u64>, high: u32, low: u32) -> u16 {
    (word.into() >> low & ((1 << (high - low + 1)) - 1) & 0xffff) as u16
}
