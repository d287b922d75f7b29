//! The card memory that a design lets us use.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::Range;

use pcie::{CardAddr, Size, Span};

const ALIGNMENT: Size = Size::kib(4);

/// Equal buffers, end to end, that are used in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CardMemory {
    start: CardAddr,
    buffers: NonZeroU32,
    buffer_size: Size,
    /// Whether `buffer_size` is still all of it, to be divided among at most `buffers`.
    undivided: bool,
}

impl CardMemory {
    /// `None` if the buffers would pass the end of the address space.
    pub fn new(start: CardAddr, buffers: NonZeroU32, buffer_size: Size) -> Option<Self> {
        start.checked_add(buffer_size.0.checked_mul(buffers.get().into())?)?;
        Some(Self {
            start,
            buffers,
            buffer_size,
            undivided: false,
        })
    }

    /// `size` bytes, for [`for_frames`](Self::for_frames) to divide into at most `buffers`.
    pub fn undivided(start: CardAddr, buffers: NonZeroU32, size: Size) -> Option<Self> {
        start.checked_add(size.0)?;
        Some(Self {
            start,
            buffers,
            buffer_size: size,
            undivided: true,
        })
    }

    /// The buffers that frames of this size use.
    pub fn for_frames(self, frame_size: Size) -> Self {
        if !self.undivided {
            return self;
        }
        let whole = self.buffer_size.0;
        let stride = frame_size.0.checked_next_multiple_of(ALIGNMENT.0);
        let stride = stride.unwrap_or(whole).min(whole);
        let fit = whole.checked_div(stride).unwrap_or(1);
        let fit = NonZeroU32::new(u32::try_from(fit).unwrap_or(u32::MAX));
        Self {
            start: self.start,
            buffers: self.buffers.min(fit.unwrap_or(NonZeroU32::MIN)),
            buffer_size: Size(stride),
            undivided: false,
        }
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
    pub fn span(self) -> Span<CardAddr> {
        let count = if self.undivided { 1 } else { self.buffers() };
        Span::at(self.start.0, Size(count * self.buffer_size.0))
    }

    /// The same, as a range.
    pub fn range(self) -> Range<CardAddr> {
        self.start..CardAddr(self.span().end())
    }
}

impl fmt::Display for CardMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} up to {}", self.start, self.range().end)
    }
}
