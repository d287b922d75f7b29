//! Contexts: each queue's state inside the card, reached through one shared window.

use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::BusAddr;

use super::registers::{self, RingSize};
use crate::bar::{RegisterAccess, halves};
use crate::error::Error;
use crate::name::{Direction, QueueName};
use crate::variant::Variant;

const BUSY: u32 = 1;
const COMMAND_LIMIT: Duration = Duration::from_millis(500);
const COMMAND_POLL: Duration = Duration::from_micros(10);

/// Completion trigger mode: write back after every entry.
const TRIGGER_EVERY_ENTRY: u32 = 1;
/// Each write of the completion doorbell sets that mode again.
pub const DOORBELL_MODE: u32 = TRIGGER_EVERY_ENTRY << 24;

/// In the second word of a software context, and of a hardware context.
pub const SOFTWARE_FLAGS: &[(u32, &str)] =
    &[(0, "enabled"), (26, "fetch error"), (27, "DMA error")];
pub const HARDWARE_FLAGS: &[(u32, &str)] = &[(8, "descriptors pending"), (9, "not idle")];
pub const DESCRIPTORS_PENDING: u32 = 1 << 8;

pub type Words = [u32; 8];

#[derive(Clone, Copy)]
pub enum Context {
    SoftwareFromCard = 0,
    SoftwareToCard = 1,
    HardwareFromCard = 2,
    HardwareToCard = 3,
    CreditFromCard = 4,
    CreditToCard = 5,
    Completion = 6,
    Prefetch = 7,
    HostProfile = 10,
    FunctionMap = 12,
}

#[derive(Clone, Copy)]
enum Operation {
    Clear = 0,
    Write = 1,
    Read = 2,
    Invalidate = 3,
}

impl Context {
    pub fn software(direction: Direction) -> Self {
        match direction {
            Direction::ToCard => Self::SoftwareToCard,
            Direction::FromCard => Self::SoftwareFromCard,
        }
    }

    pub fn hardware(direction: Direction) -> Self {
        match direction {
            Direction::ToCard => Self::HardwareToCard,
            Direction::FromCard => Self::HardwareFromCard,
        }
    }

    /// All that one queue has, in the order of taking it down.
    pub fn all_of(queue: QueueName) -> &'static [Self] {
        use Context::*;
        match (queue.direction, queue.streaming) {
            (Direction::ToCard, _) => &[SoftwareToCard, HardwareToCard, CreditToCard],
            (Direction::FromCard, false) => &[SoftwareFromCard, HardwareFromCard, CreditFromCard],
            (Direction::FromCard, true) => &[
                SoftwareFromCard,
                HardwareFromCard,
                CreditFromCard,
                Prefetch,
                Completion,
            ],
        }
    }

    pub fn write(self, bar: &dyn RegisterAccess, index: u16, words: Words) -> Result<(), Error> {
        for (at, word) in words.into_iter().enumerate() {
            bar.write(registers::CONTEXT_DATA + 4 * at, word)?;
        }
        for at in 0..words.len() {
            bar.write(registers::CONTEXT_MASK + 4 * at, u32::MAX)?;
        }
        self.run(bar, Operation::Write, index)
    }

    /// Its first two words.
    pub fn read(self, bar: &dyn RegisterAccess, index: u16) -> Result<[u32; 2], Error> {
        self.run(bar, Operation::Read, index)?;
        let word = |at: usize| bar.read(registers::CONTEXT_DATA + 4 * at);
        Ok([word(0)?, word(1)?])
    }

    pub fn clear(self, bar: &dyn RegisterAccess, index: u16) -> Result<(), Error> {
        self.run(bar, Operation::Clear, index)
    }

    pub fn invalidate(self, bar: &dyn RegisterAccess, index: u16) -> Result<(), Error> {
        self.run(bar, Operation::Invalidate, index)
    }

    fn run(self, bar: &dyn RegisterAccess, operation: Operation, index: u16) -> Result<(), Error> {
        let command = u32::from(index) << 7 | (operation as u32) << 5 | (self as u32) << 1;
        bar.write(registers::CONTEXT_COMMAND, command)?;
        let began = Instant::now();
        loop {
            // Judged before the read, so that being descheduled is not taken for a hang.
            let late = began.elapsed() > COMMAND_LIMIT;
            match bar.read(registers::CONTEXT_COMMAND)? {
                u32::MAX => return Err(Error::NoAnswer),
                state if state & BUSY == 0 => return Ok(()),
                _ if late => return Err(Error::ContextBusy { command }),
                _ => sleep(COMMAND_POLL),
            }
        }
    }
}

/// Gives a function the queues from 0 up to `count`.
pub fn function_map(count: u16) -> Words {
    [0, count.into(), 0, 0, 0, 0, 0, 0]
}

/// An enabled queue, polled and without bypass, with an empty ring at `ring`.
pub fn software(queue: QueueName, function: u16, ring: BusAddr, size: RingSize) -> Words {
    const ENABLE: u32 = 1 << 0;
    const FETCH_AGAINST_CREDIT: u32 = 1 << 1;
    const WRITE_BACK_WHEN_IDLE: u32 = 1 << 2;
    const WRITE_BACK_AT_INTERVAL: u32 = 1 << 3;
    const FETCH_MOST: u32 = 7 << 5;
    const DESCRIPTOR_16_BYTES: u32 = 1 << 16;
    const DESCRIPTOR_32_BYTES: u32 = 2 << 16;
    const WRITE_BACK: u32 = 1 << 20;
    const NO_MARKER: u32 = 1 << 30;
    const MEMORY_MAPPED: u32 = 1 << 31;
    const STATUS_ONLY: u32 = WRITE_BACK | WRITE_BACK_WHEN_IDLE | WRITE_BACK_AT_INTERVAL | NO_MARKER;

    let kind = match (queue.streaming, queue.direction) {
        (false, _) => MEMORY_MAPPED | DESCRIPTOR_32_BYTES | STATUS_ONLY,
        (true, Direction::ToCard) => DESCRIPTOR_16_BYTES | STATUS_ONLY,
        (true, Direction::FromCard) => FETCH_AGAINST_CREDIT,
    };
    let settings = ENABLE | FETCH_MOST | u32::from(size.index) << 12 | kind;
    let [low, high] = halves(ring.0);
    [u32::from(function) << 17, settings, low, high, 0, 0, 0, 0]
}

/// Receive buffers of the size in entry `size_index` of the table.
pub fn prefetch(size_index: u8) -> Words {
    const VALID: u32 = 1 << 13;
    [u32::from(size_index) << 1, VALID, 0, 0, 0, 0, 0, 0]
}

/// An empty ring of 8-byte completions at `ring`, which is a multiple of 4 KiB.
///
/// No status is written behind it: an entry's colour says the same, for half the writes.
pub fn completion(variant: Variant, function: u16, ring: BusAddr, size: RingSize) -> Words {
    const FIRST_COLOUR: u32 = 1 << 27;
    const VALID: u32 = 1 << 28;
    const FROM_CARD: u32 = 1 << 18;

    let settings = TRIGGER_EVERY_ENTRY << 2
        | u32::from(function) << 5
        | FIRST_COLOUR
        | u32::from(size.index) << 28;
    let [low, high] = halves(ring.0 >> 6);
    let direction = FROM_CARD * u32::from(variant != Variant::Qdma3);
    [settings, low, high, VALID, direction, 0, 0, 0]
}
