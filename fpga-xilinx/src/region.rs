//! Which memory a queue may touch.

use std::ops::Range;

use pcie::{Address, BusAddr, Mapping, Size};

use crate::error::Error;
use crate::name::QueueName;

/// The memory that one queue needs for its rings.
pub const RING_MEMORY: Size = Size::kib(128);
const RING_ALIGNMENT: Size = Size::kib(4);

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
    pub(crate) fn claim_for(&self, queue: QueueName) -> Result<Claim, Error> {
        let end = self.rings_at.checked_add(RING_MEMORY.0);
        let end = end.filter(|_| self.rings.len() as u64 >= RING_MEMORY.0);
        let why = "there is too little for its rings";
        Ok(Claim {
            queue,
            rings: self.rings_at..end.ok_or(Error::BadRegion { queue, why })?,
            buffers: self.buffers.clone(),
        })
    }
}

/// A queue's hold on its number and its memory.
#[derive(Clone, Debug)]
pub struct Claim {
    pub queue: QueueName,
    pub rings: Range<BusAddr>,
    pub buffers: Range<BusAddr>,
}

impl Claim {
    /// Accepts the memory if no queue's data could then land on any queue's rings.
    pub fn check(&self, others: &[Self]) -> Result<(), Error> {
        let (queue, rings, buffers) = (self.queue, &self.rings, &self.buffers);
        let bad = |why| Err(Error::BadRegion { queue, why });
        let is_same = |it: &Self| (it.queue.id, it.queue.direction) == (queue.id, queue.direction);
        if others.iter().any(is_same) {
            return Err(Error::QueueInUse(queue));
        }
        if !rings.start.is_aligned_to(RING_ALIGNMENT) {
            return bad("its rings are not aligned to 4 KiB");
        }
        let clashes = |it: &Self| {
            overlap(rings, &it.rings) || overlap(rings, &it.buffers) || overlap(buffers, &it.rings)
        };
        if overlap(rings, buffers) || others.iter().any(clashes) {
            return bad("a descriptor ring would overlap a buffer or another ring");
        }
        Ok(())
    }
}

fn overlap(a: &Range<BusAddr>, b: &Range<BusAddr>) -> bool {
    a.start < b.end && b.start < a.end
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
        let end = start.raw().checked_add(len);
        if len > 0 && start >= allowed.start && end.is_some_and(|end| end <= allowed.end.raw()) {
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
        self.start = A::from_raw(start.raw().checked_add(len.into())?);
        self.len -= u64::from(len);
        (len > 0).then_some((start, len))
    }
}
