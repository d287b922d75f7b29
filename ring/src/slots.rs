//! The host's side of a ring.

use std::sync::Arc;

use pcie::{Mapping, OutOfRange, View};

use crate::layout::{EMPTY, FULL, HEADER_AT, Layout};
use crate::record::{Header, Record};

/// A ring that does not hold what it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("slot {slot} of the frame ring has the flag {found:#x}, where {wanted:#x} was due")]
    Flag {
        slot: usize,
        found: u32,
        wanted: u32,
    },
    #[error("slot {slot} of the frame ring cannot hold a frame of {length} bytes")]
    Length { slot: usize, length: u32 },
    #[error("frame ring: {0}")]
    Access(#[from] OutOfRange),
}

/// The sole right to use one slot. Offsets count from the start of the ring's memory.
///
/// Only the CPU reads its flag, so that needs no barrier. Whatever starts a device on the frame, or
/// finds it done, has one.
///
/// A view of its frame cannot be kept once the slot has gone to a device:
///
/// ```compile_fail,E0505
/// fn give(slot: ring::Slot, source: &mut impl ring::FrameSource) {
///     let room = slot.room().unwrap().part(0, 4).unwrap();
///     let _ = source.offer(slot);
///     let _ = room.write_bytes(0, b"late");
/// }
/// ```
/// ```
/// fn give(slot: ring::Slot, source: &mut impl ring::FrameSource) {
///     let room = slot.room().unwrap().part(0, 4).unwrap();
///     let _ = room.write_bytes(0, b"soon");
///     let _ = source.offer(slot);
/// }
/// ```
#[derive(Debug)]
pub struct Slot {
    // It changes hands a dozen times for each frame, so it is kept to two words.
    index: usize,
    ring: Arc<Memory>,
}

#[derive(Debug)]
struct Memory {
    layout: Layout,
    mapping: Mapping,
    has_frames: bool,
}

impl Slot {
    /// Its place in the ring.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The offset of its flag.
    pub fn flag_offset(&self) -> u64 {
        self.ring.layout.record_offset(self.index)
    }

    /// The offset of its header.
    pub fn header_offset(&self) -> u64 {
        self.flag_offset() + HEADER_AT
    }

    /// The offset of its frame.
    #[inline]
    pub fn frame_offset(&self) -> u64 {
        self.ring.layout.frame(self.index).0 as u64
    }

    /// The offset of its frame from the ring's first, wherever the frames lie.
    #[inline]
    pub fn offset_among_frames(&self) -> u64 {
        self.index as u64 * self.ring.layout.stride().0
    }

    /// Whether its frame lies in the ring's own memory, where [`room`](Self::room) shows it.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.ring.has_frames
    }

    /// Its room for a frame.
    pub fn room(&self) -> Result<View<'_>, Error> {
        let (offset, len) = self.ring.layout.frame(self.index);
        Ok(self.ring.mapping.view(offset, len)?)
    }

    /// Marks an empty slot as full, once its frame is there.
    #[inline]
    pub fn publish(&mut self, header: Header) -> Result<(), Error> {
        self.expect(EMPTY)?;
        self.holds(header.length)?;
        self.record().set_header(header)?;
        self.set(FULL)
    }

    /// The header of a full slot.
    #[inline]
    pub fn header(&self) -> Result<Header, Error> {
        self.expect(FULL)?;
        let header = self.record().header()?;
        self.holds(header.length).map(|()| header)
    }

    /// Marks a full slot as empty, once its frame has been read.
    #[inline]
    pub fn consume(&mut self) -> Result<(), Error> {
        self.expect(FULL)?;
        self.set(EMPTY)
    }

    #[inline]
    fn record(&self) -> Record<'_> {
        Record(&self.ring.mapping, self.index)
    }

    #[inline]
    fn holds(&self, length: u32) -> Result<(), Error> {
        let fits = u64::from(length) <= self.ring.layout.stride().0;
        if fits {
            Ok(())
        } else {
            Err(Error::Length {
                slot: self.index,
                length,
            })
        }
    }

    #[inline]
    fn expect(&self, wanted: u32) -> Result<(), Error> {
        let found = self.record().word(0)?;
        if found == wanted {
            Ok(())
        } else {
            Err(Error::Flag {
                slot: self.index,
                found,
                wanted,
            })
        }
    }

    #[inline]
    fn set(&mut self, flag: u32) -> Result<(), Error> {
        Ok(self.record().set_flag(flag)?)
    }
}

/// Hands out empty slots in turn, in whatever order they come back.
#[derive(Debug)]
pub struct Ring {
    idle: Vec<Option<Slot>>,
    next: usize,
}

impl Ring {
    /// A ring of empty slots at the start of `memory`.
    pub fn new(memory: &Mapping, layout: Layout) -> Result<Self, Error> {
        Self::of(&leading(memory, layout.size().0)?, layout)
    }

    /// A ring that keeps only its flags and headers in `memory`, and its frames on a device.
    pub fn with_frames_elsewhere(memory: &Mapping, layout: Layout) -> Result<Self, Error> {
        Self::of(&leading(memory, layout.first_frame())?, layout)
    }

    fn of(memory: &Mapping, layout: Layout) -> Result<Self, Error> {
        let memory = Arc::new(Memory {
            layout,
            has_frames: memory.len() as u64 >= layout.size().0,
            mapping: memory.clone(),
        });
        let slot = |index| {
            let ring = Arc::clone(&memory);
            let mut slot = Slot { index, ring };
            slot.set(EMPTY)?;
            Ok(Some(slot))
        };
        Ok(Self {
            idle: (0..layout.slots())
                .map(slot)
                .collect::<Result<_, Error>>()?,
            next: 0,
        })
    }

    /// The slot whose turn it is, unless it is still out.
    #[inline]
    pub fn take(&mut self) -> Option<Slot> {
        let slot = self.idle.get_mut(self.next)?.take()?;
        self.next = (self.next + 1) % self.idle.len();
        Some(slot)
    }

    /// Takes back one of its slots, which its consumer must have marked as empty.
    #[inline]
    pub fn recycle(&mut self, slot: Slot) -> Result<(), Error> {
        slot.expect(EMPTY)?;
        if let Some(place) = self.idle.get_mut(slot.index) {
            *place = Some(slot);
        }
        Ok(())
    }
}

fn leading(memory: &Mapping, len: u64) -> Result<Mapping, OutOfRange> {
    memory.part(0, usize::try_from(len).unwrap_or(usize::MAX))
}
