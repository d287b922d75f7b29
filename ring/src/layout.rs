//! Where the parts of a ring lie.
//!
//! One 64-byte record for each slot comes first, so that no two share a cache line. The frames
//! follow, each at a multiple of 4 KiB. All words are little-endian.
//!
//! | Offset | Bytes | Field |
//! |---|---|---|
//! | 0 | 4 | flag: [`EMPTY`] or [`FULL`], written last |
//! | 4 | 4 | the frame's length |
//! | 8 | 8 | its sequence number |

use pcie::Size;

/// The flag of a slot that its producer may fill.
pub const EMPTY: u32 = 0;
/// The flag of a slot that its consumer may read.
pub const FULL: u32 = 1;
/// Where in a record its header starts.
pub const HEADER_AT: u64 = LENGTH as u64;
/// The length and the sequence number together.
pub const HEADER_BYTES: u64 = 12;

/// Where in a record the frame's length lies.
pub const LENGTH: usize = 4;
/// Where its sequence number does.
pub const SEQUENCE: usize = 8;
/// Where a GPU may leave the [`digest`](crate::digest) of its frame.
pub const DIGEST: usize = 16;
/// The length of a record.
pub const RECORD: usize = 64;

const PAGE: usize = 4096;

/// The shape of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    slots: usize,
    first_frame: usize,
    stride: usize,
    len: usize,
}

impl Layout {
    /// `slots` slots of at least `room` bytes. `None` if that is nothing, or beyond all memory.
    pub fn new(slots: u32, room: Size) -> Option<Self> {
        let slots = usize::try_from(slots).ok()?;
        let first_frame = slots.checked_mul(RECORD)?.checked_next_multiple_of(PAGE)?;
        let stride = usize::try_from(room.0)
            .ok()?
            .checked_next_multiple_of(PAGE)?;
        let frames = stride.checked_mul(slots).filter(|&bytes| bytes > 0)?;
        Some(Self {
            slots,
            first_frame,
            stride,
            len: frames.checked_add(first_frame)?,
        })
    }

    /// The number of slots.
    pub fn slots(self) -> usize {
        self.slots
    }

    /// The room in each slot.
    pub fn stride(self) -> Size {
        Size(self.stride as u64)
    }

    /// The memory that the ring takes, a multiple of 4 KiB.
    pub fn size(self) -> Size {
        Size(self.len as u64)
    }

    /// The memory that its frames alone take.
    pub fn frames_size(self) -> Size {
        Size((self.len - self.first_frame) as u64)
    }

    /// The offset at which the records end and the frames begin.
    pub fn first_frame(self) -> u64 {
        self.first_frame as u64
    }

    /// The offset of a slot's record, which starts with its flag.
    pub fn record_offset(self, slot: usize) -> u64 {
        (slot % self.slots * RECORD) as u64
    }

    #[inline]
    pub(crate) fn frame(self, index: usize) -> (usize, usize) {
        (self.first_frame + index * self.stride, self.stride)
    }
}
