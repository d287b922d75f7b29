//! An XDMA's configuration BAR.

use crate::name::{Direction, QueueName};

pub const CHANNELS: u16 = 4;
/// Writing a channel's bit here has it fetch only the descriptors that it has credits for.
pub const CREDIT_MODE_SET: usize = 0x6024;
/// The same, to undo that for the next driver.
pub const CREDIT_MODE_CLEAR: usize = 0x6028;
/// A channel holds no more credits.
pub const MOST_CREDITS: u16 = 1023;

/// A channel's own.
#[derive(Clone, Copy)]
pub enum Register {
    Identifier = 0x00,
    Control = 0x04,
    Status = 0x40,
    /// The status, cleared by reading it.
    TakeStatus = 0x44,
    Completed = 0x48,
    /// These two are addresses, with their high halves in the next word.
    WriteBack = 0x88,
    FirstDescriptor = 0x4080,
    InterruptMask = 0x90,
    FirstAdjacent = 0x4088,
    Credits = 0x408c,
}

impl Register {
    pub fn of(self, channel: QueueName) -> usize {
        let block = 0x1000 * usize::from(channel.direction == Direction::FromCard);
        block + 0x100 * usize::from(channel.id) + self as usize
    }
}

pub fn credit_mode_bit(channel: QueueName) -> u32 {
    1 << (channel.id + 16 * u16::from(channel.direction == Direction::FromCard))
}

pub const RUN: u32 = 1 << 0;
pub const BUSY: u32 = 1 << 0;
/// Has the status note a finished descriptor, without which none is written back.
pub const NOTE_COMPLETED: u32 = 1 << 2;
pub const WRITE_BACK: u32 = 1 << 26;
/// In the status. The same bits of the control register have it note them, and stop the channel.
/// Bit 5 is not among them: it is set for any packet that does not fill the bus's last beat.
pub const ERRORS: u32 = 0b11 << 3 | 0x7fff << 9;

const COMMON_ERRORS: [(u32, &str); 7] = [
    (3, "a misaligned descriptor"),
    (4, "a descriptor without its magic number"),
    (19, "the host refused the ring's address"),
    (20, "the host aborted a descriptor fetch"),
    (21, "a parity error in a descriptor"),
    (22, "a poisoned descriptor"),
    (23, "an unexpected completion of a descriptor fetch"),
];

const TO_CARD_ERRORS: [(u32, &str); 7] = [
    (9, "the host refused a buffer's address"),
    (10, "the host aborted a read"),
    (11, "a parity error"),
    (12, "poisoned data"),
    (13, "an unexpected completion"),
    (14, "nothing is at that card address"),
    (15, "the card's memory refused the write"),
];

const FROM_CARD_ERRORS: [(u32, &str); 2] = [
    (9, "nothing is at that card address"),
    (10, "the card's memory refused the read"),
];

pub fn error_names(direction: Direction) -> Vec<(u32, &'static str)> {
    match direction {
        Direction::ToCard => [&COMMON_ERRORS[..], &TO_CARD_ERRORS].concat(),
        Direction::FromCard => [&COMMON_ERRORS[..], &FROM_CARD_ERRORS].concat(),
    }
}
