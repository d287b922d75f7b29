//! A QDMA's configuration BAR.

use pcie::OutOfRange;

use crate::bar::RegisterAccess;
use crate::name::Direction;

pub const ENGINES: usize = 0x118;
pub const QUEUE_COUNT: usize = 0x120;
pub const FUNCTION: usize = 0x12c;
pub const BRIDGE_READ_THROTTLE: usize = 0x158;
pub const PCIE_READ_THROTTLE: usize = 0x15c;
pub const AXI_READ_THROTTLE: usize = 0x160;
const RING_SIZES: usize = 0x204;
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
pub const PREFETCH_CONFIG: usize = 0xb08;
pub const TIMER_TICK: usize = 0xb0c;
pub const PACKETS_DROPPED: usize = 0xb10;
pub const COALESCE_CONFIG: usize = 0xb50;
pub const PREFETCH_DEPTH: usize = 0xbe0;
pub const COALESCE_DEPTH: usize = 0xbe4;
pub const SEND_THROTTLE: usize = 0xe24;
pub const AXI_SEND_THROTTLE: usize = 0xe2c;
pub const MM_FROM_CARD_CONTROL: usize = 0x1004;
pub const MM_TO_CARD_CONTROL: usize = 0x1204;
pub const MM_TO_CARD_THROTTLE: usize = 0x12ec;
pub const CREDIT_COALESCE_1: usize = 0x1400;
pub const CREDIT_COALESCE_2: usize = 0x1404;
pub const PREFETCH_CONFIG_3: usize = 0x147c;
pub const PREFETCH_CONFIG_4: usize = 0x1484;

/// An entry of the card's table of ring sizes.
#[derive(Clone, Copy)]
pub struct RingSize {
    pub index: u8,
    /// The table holds one more than this, as it counts the status that follows the ring.
    pub entries: u16,
}

impl RingSize {
    // The table is shared by all functions, so these keep the places that Xilinx's driver uses.
    pub const DESCRIPTORS: Self = Self::at(0, 2048);
    pub const COMPLETIONS: Self = Self::at(11, 4096);

    const fn at(index: u8, entries: u32) -> Self {
        let entries = (entries & 0xffff) as u16;
        Self { index, entries }
    }

    pub fn cyclic_descriptors(direction: Direction, entries: u32) -> Self {
        Self::at(13 + u8::from(direction == Direction::ToCard), entries)
    }

    pub fn cyclic_completions(entries: u32) -> Self {
        Self::at(15, entries)
    }

    pub fn enter(self, bar: &dyn RegisterAccess) -> Result<(), OutOfRange> {
        let entry = RING_SIZES + 4 * usize::from(self.index);
        bar.write(entry, u32::from(self.entries) + 1)
    }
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
