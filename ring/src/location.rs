//! Places that a GPU can reach, whichever GPU it is.

use crate::layout::Layout;

/// A byte in one of the buffers that a [`Gpu`](crate::Gpu) has allocated or imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The GPU's own number for the buffer.
    pub buffer: usize,
    /// From its start.
    pub offset: u64,
}

impl Location {
    /// So many bytes on. One beyond its buffer is refused when it is used.
    #[inline]
    pub fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset.saturating_add(bytes),
            ..self
        }
    }
}

/// A whole ring: its records, and then its frames.
#[derive(Clone, Copy, Debug)]
pub struct RingAt {
    /// Its start.
    pub at: Location,
    /// Its shape.
    pub layout: Layout,
    /// The bytes in each of its frames.
    pub frame_bytes: u32,
}

impl RingAt {
    /// A slot's flag. Slots are counted round and round.
    pub fn flag(self, slot: usize) -> Location {
        self.at.plus(self.layout.record_offset(slot))
    }

    /// A slot's frame, likewise.
    pub fn frame(self, slot: usize) -> Location {
        let (offset, _) = self.layout.frame(slot % self.layout.slots());
        self.at.plus(offset as u64)
    }
}
