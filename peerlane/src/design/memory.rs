//! The card memory that a design lets us use.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::Range;

use pcie::{CardAddr, Size};

/// Equal buffers, end to end, that are used in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CardMemory {
    start: CardAddr,
    buffers: NonZeroU32,
    buffer_size: Size,
}

impl CardMemory {
    /// `None` if the buffers would pass the end of the address space.
    pub fn new(start: CardAddr, buffers: NonZeroU32, buffer_size: Size) -> Option<Self> {
        start.checked_add(buffer_size.0.checked_mul(buffers.get().into())?)?;
        Some(Self {
            start,
            buffers,
            buffer_size,
        })
    }

    /// How many buffers there are.
    pub fn buffers(self) -> u64 {
        self.buffers.get().into()
    }

    /// The distance from one buffer to the next.
    pub fn buffer_size(self) -> Size {
        self.buffer_size
    }

    /// The buffer of the frame that the design counts as `frame`.
    pub fn buffer_of(self, frame: u64) -> CardAddr {
        CardAddr(self.start.0 + frame % self.buffers() * self.buffer_size.0)
    }

    /// All of it.
    pub fn range(self) -> Range<CardAddr> {
        self.start..CardAddr(self.start.0 + self.buffers() * self.buffer_size.0)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.start < other.range().end && other.start < self.range().end
    }
}

impl fmt::Display for CardMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} up to {}", self.start, self.range().end)
    }
}
