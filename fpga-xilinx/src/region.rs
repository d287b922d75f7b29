//! What a queue is, and which memory it may touch.

use std::fmt;
use std::ops::Range;

use pcie::{BusAddr, CardAddr, Mapping, Size};

use crate::error::Error;

/// The memory that one queue needs for its rings.
pub const RING_MEMORY: Size = Size::kib(128);
const RING_ALIGNMENT: Size = Size::kib(4);

/// The way that data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Host to card, H2C.
    ToCard,
    /// Card to host, C2H.
    FromCard,
}

/// One direction of one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueName {
    /// Its number.
    pub id: u16,
    /// Its direction.
    pub direction: Direction,
    /// ST rather than MM.
    pub streaming: bool,
}

impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.streaming { "ST" } else { "MM" };
        let direction = if self.direction == Direction::ToCard {
            "H2C"
        } else {
            "C2H"
        };
        write!(f, "{mode} {direction} queue {}", self.id)
    }
}

/// The host memory that a queue is given.
#[derive(Clone, Debug)]
pub struct DmaRegion {
    /// At least [`RING_MEMORY`] bytes that the queue keeps to itself.
    pub rings: Mapping,
    /// Where the card finds them; a multiple of 4 KiB.
    pub rings_at: BusAddr,
    /// The only addresses that its descriptors may name.
    pub buffers: Range<BusAddr>,
}

impl DmaRegion {
    /// The part of its memory that the rings take.
    pub(crate) fn ring_range(&self, queue: QueueName) -> Result<Range<BusAddr>, Error> {
        let end = self.rings_at.checked_add(RING_MEMORY.0);
        let end = end.filter(|_| self.rings.len() as u64 >= RING_MEMORY.0);
        let why = "there is too little for its rings";
        Ok(self.rings_at..end.ok_or(Error::BadRegion { queue, why })?)
    }
}

/// A queue's hold on its number and its memory.
#[derive(Clone, Debug)]
pub struct Claim {
    pub queue: QueueName,
    rings: Range<BusAddr>,
    buffers: Range<BusAddr>,
}

impl Claim {
    /// Accepts the memory if no queue's data could then land on any queue's rings.
    pub fn new(
        queue: QueueName,
        rings: Range<BusAddr>,
        buffers: Range<BusAddr>,
        others: &[Self],
    ) -> Result<Self, Error> {
        let bad = |why| Error::BadRegion { queue, why };
        if others
            .iter()
            .any(|it| (it.queue.id, it.queue.direction) == (queue.id, queue.direction))
        {
            return Err(Error::QueueInUse(queue));
        }
        if !rings.start.is_aligned_to(RING_ALIGNMENT) {
            return Err(bad("its rings are not aligned to 4 KiB"));
        }
        let claim = Self {
            queue,
            rings,
            buffers,
        };
        let clashes = |other: &Self| {
            overlap(&claim.rings, &other.rings)
                || overlap(&claim.rings, &other.buffers)
                || overlap(&claim.buffers, &other.rings)
        };
        if overlap(&claim.rings, &claim.buffers) || others.iter().any(clashes) {
            return Err(bad(
                "a descriptor ring would overlap a buffer or another ring",
            ));
        }
        Ok(claim)
    }
}

fn overlap(a: &Range<BusAddr>, b: &Range<BusAddr>) -> bool {
    a.start < b.end && b.start < a.end
}

/// An address that a descriptor can hold.
pub trait Address: Copy + Ord + fmt::Display {
    fn after(self, bytes: u64) -> Option<Self>;
}

impl Address for BusAddr {
    fn after(self, bytes: u64) -> Option<Self> {
        self.checked_add(bytes)
    }
}

impl Address for CardAddr {
    fn after(self, bytes: u64) -> Option<Self> {
        self.checked_add(bytes)
    }
}

/// Bytes that a queue may touch. Descriptors are made from these alone.
#[derive(Clone, Copy, Debug)]
pub struct Permitted<A> {
    start: A,
    len: u64,
}

impl<A: Address> Permitted<A> {
    /// Refuses all but one or more bytes inside `allowed`.
    #[inline]
    pub fn new(queue: QueueName, allowed: &Range<A>, start: A, len: u64) -> Result<Self, Error> {
        if len > 0
            && start >= allowed.start
            && start.after(len).is_some_and(|end| end <= allowed.end)
        {
            return Ok(Self { start, len });
        }
        Err(Self::refusal(queue, allowed, start, len))
    }

    #[cold]
    fn refusal(queue: QueueName, allowed: &Range<A>, start: A, len: u64) -> Error {
        Error::Forbidden {
            queue,
            start: start.to_string(),
            len,
            allowed: format!("{} up to {}", allowed.start, allowed.end),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Takes up to `most` bytes off the front, until none are left.
    pub fn take(&mut self, most: u16) -> Option<(A, u16)> {
        let len = u16::try_from(self.len).map_or(most, |left| left.min(most));
        let start = self.start;
        self.start = start.after(len.into())?;
        self.len -= u64::from(len);
        (len > 0).then_some((start, len))
    }
}
