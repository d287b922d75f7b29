//! The BAR that holds an engine's registers.

use pcie::{Le32, OutOfRange};
use platform::Mmio;

/// An engine's 32-bit registers. Each access is ordered after all earlier accesses to memory.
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
        let value = Mmio::read::<Le32>(self, offset)?.get();
        log::trace!("DMA register {offset:#x} reads {value:#x}");
        Ok(value)
    }

    fn write(&self, offset: usize, value: u32) -> Result<(), OutOfRange> {
        log::trace!("DMA register {offset:#x} gets {value:#x}");
        Mmio::write(self, offset, Le32::new(value))
    }
}

/// Every engine names itself here.
pub const IDENTIFIER: usize = 0;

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

/// Bits `high` down to `low` of `word`, of which there are at most 16.
pub fn field(word: impl Into<u64>, high: u32, low: u32) -> u16 {
    (word.into() >> low & ((1 << (high - low + 1)) - 1) & 0xffff) as u16
}

/// The low one first.
pub fn halves(value: u64) -> [u32; 2] {
    [(value & 0xffff_ffff) as u32, (value >> 32) as u32]
}
