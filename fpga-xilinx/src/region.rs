//! Which memory a queue may touch.

use std::ops::Range;

use pcie::{Address, BusAddr, CardAddr, Mapping, Size};

use crate::error::Error;
use crate::name::QueueName;

/// The memory that one queue needs for its rings.
pub const RING_MEMORY: Size = Size::kib(128);
/// The most that Xilinx's driver puts in one descriptor on EQDMA 5.0.
pub const LONGEST_PIECE: u32 = 32 << 10;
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
    /// A word beside those buffers, as the CPU and the card find it, if they lie in another device
    /// than the rings. An XDMA reports its progress there, where the report cannot overtake the data.
    pub write_back: Option<(Mapping, BusAddr)>,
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
}

/// How an ST queue's memory is cut into descriptors.
#[derive(Clone, Copy, Debug)]
pub struct Buffers {
    /// The most bytes in one.
    pub size: u32,
    /// The last of a frame is rounded up to a multiple of this.
    pub granule: u32,
}

impl Buffers {
    pub fn exact(size: u32) -> Self {
        Self { size, granule: 1 }
    }

    /// The bytes that the card may touch for a frame of `len`.
    pub fn room_for(self, len: u64) -> u64 {
        let room = len.checked_next_multiple_of(self.granule.into());
        room.unwrap_or(u64::MAX)
    }
}

/// What one descriptor moves. An ST queue does not use `card`.
#[derive(Clone, Copy)]
pub struct Piece {
    pub host: BusAddr,
    pub card: CardAddr,
    pub len: u32,
}

/// Permitted bytes, a descriptor's worth at a time.
#[derive(Clone, Copy)]
pub struct Pieces {
    host: Permitted<BusAddr>,
    card: CardAddr,
    most: u32,
}

impl Pieces {
    /// Of an ST queue.
    pub fn of(host: Permitted<BusAddr>, most: u32) -> Self {
        let card = CardAddr(0);
        Self { host, card, most }
    }

    /// Of an MM queue.
    pub fn between(host: Permitted<BusAddr>, card: Permitted<CardAddr>, most: u32) -> Self {
        let (len, card) = (host.len.min(card.len), card.start);
        let host = Permitted { len, ..host };
        Self { host, card, most }
    }

    pub fn is_spent(&self) -> bool {
        self.host.len == 0
    }
}

impl Iterator for Pieces {
    type Item = Piece;

    #[inline]
    fn next(&mut self) -> Option<Piece> {
        let len = u32::try_from(self.host.len).map_or(self.most, |left| left.min(self.most));
        let (host, card) = (self.host.start, self.card);
        self.host.start.0 += u64::from(len);
        self.host.len -= u64::from(len);
        self.card.0 += u64::from(len);
        (len > 0).then_some(Piece { host, card, len })
    }
}
