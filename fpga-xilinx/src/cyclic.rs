//! A queue whose descriptors are written once and then used for ever, in the same order.
//!
//! Running it takes only constants, so a peer that cannot count is able to: for each of its
//! phases, some doorbells to ring and a word to watch. The rings belong in the BAR that holds the
//! frames, where no status can overtake its data.

use num_integer::lcm;
use pcie::{BusAddr, CardAddr, Span};

use crate::bar::Condition;
use crate::error::Error;
use crate::name::{Direction, QueueName};
use crate::region::{Buffers, Permitted, Piece, Pieces};

/// Where a cycle's frames go. Each list is used in turn.
#[derive(Clone, Debug)]
pub enum Transfer {
    /// An MM queue between one frame of the host's and these buffers of the card's.
    Memory(Direction, BusAddr, Vec<CardAddr>),
    /// An ST queue that sends one frame of the host's, in packets of this size.
    Send(BusAddr, u32),
    /// An ST queue that receives packets of this size into these frames of the host's.
    Receive(Vec<BusAddr>, u32),
}

/// What such a queue is to do.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// Its number.
    pub queue: u16,
    /// See [`Transfer`].
    pub transfer: Transfer,
    /// The bytes in a frame.
    pub len: u64,
    /// The only addresses that its descriptors may name.
    pub buffers: Span<BusAddr>,
    /// Its phases are to be a multiple of this.
    pub period: u64,
}

/// How to move one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    /// A word of the rings that must first be set to zero.
    pub clear: Option<u64>,
    /// Offsets in the engine's BAR, with their values. They start the transfer, except that on a
    /// receiving queue they give the frame's room back afterwards. Each is to be rung once.
    pub doorbells: Vec<(usize, u32)>,
    /// What shows that the transfer is over. A word that is to be cleared shows it by not holding this.
    pub done: Condition,
}

/// The completions of a receiving queue, for whoever checks them. The phases go round them twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Completions {
    /// Where in the rings the first one's word is.
    pub offset: u64,
    /// The bytes from one to the next.
    pub stride: u32,
    /// How many each frame takes.
    pub per_frame: u32,
    /// The bits that mean something.
    pub mask: u32,
    /// Those that tell whether it has been written.
    pub arrival: u32,
    /// The one that reports a DMA error, if any does.
    pub error: u32,
    /// What they hold the first time round, and the second.
    pub laps: [Lap; 2],
}

/// The words of the completions, on one lap of their ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lap {
    /// The bits of `arrival` in a frame's last, until it is written.
    pub absent: u32,
    /// The bits of `mask` for a full packet.
    pub full: u32,
    /// Those for a frame's last packet.
    pub last: u32,
}

/// The descriptors of an MM queue from the card. The first of the image fetch each of its buffers once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetching {
    /// The bytes from one frame's to the next's.
    pub stride: u32,
    /// How many of those may be copied from one frame's to another's.
    pub movable: u32,
}

/// The rings of such a queue, and its phases.
#[derive(Debug)]
pub struct CyclicRing {
    /// What the rings' memory must hold at the start.
    pub image: Vec<u8>,
    /// After the last comes the first.
    pub phases: Vec<Phase>,
    /// What holds unless the queue has failed. A receiving queue has none.
    pub sound: Option<Condition>,
    /// Those of a receiving queue.
    pub completions: Option<Completions>,
    /// Those of an MM queue from the card.
    pub fetching: Option<Fetching>,
    pub(crate) cycle: Cycle,
    pub(crate) at: BusAddr,
    pub(crate) shape: Shape,
}

/// How many frames a ring holds, and how many of them the card is given at the start.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub frames: u32,
    pub posted: u32,
    /// The descriptors that each takes.
    pub per_frame: u32,
    pub buffers: Buffers,
}

impl Shape {
    pub fn descriptors(self) -> u32 {
        self.frames * self.per_frame
    }
}

impl Cycle {
    pub(crate) fn name(&self) -> QueueName {
        match self.transfer {
            Transfer::Memory(way, ..) => QueueName::new(self.queue, way, false),
            Transfer::Send(..) => QueueName::new(self.queue, Direction::ToCard, true),
            Transfer::Receive(..) => QueueName::new(self.queue, Direction::FromCard, true),
        }
    }

    pub(crate) fn packet_size(&self) -> Option<u32> {
        match self.transfer {
            Transfer::Memory(..) => None,
            Transfer::Send(_, size) | Transfer::Receive(_, size) => Some(size),
        }
    }

    /// How many packets a frame has, and the bytes in its last.
    pub(crate) fn packets(&self) -> (u32, u32) {
        let size = self.packet_size().unwrap_or(u32::MAX).max(1).into();
        let count = self.len.div_ceil(size).max(1);
        let fit = |it: u64| u32::try_from(it).unwrap_or(u32::MAX);
        (fit(count), fit(self.len - (count - 1) * size))
    }

    /// That of a ring with at least `fewest` frames and a multiple of `multiple`.
    pub(crate) fn shape(
        &self,
        buffers: Buffers,
        [fewest, multiple]: [u64; 2],
    ) -> Result<Shape, Error> {
        let (places, posted) = match &self.transfer {
            Transfer::Memory(.., card) => (card.len() as u64, 0),
            Transfer::Send(..) => (1, 0),
            Transfer::Receive(slots, _) => (slots.len() as u64, slots.len() as u64),
        };
        let period = self.period.clamp(1, u32::MAX.into());
        let round = lcm(lcm(period, multiple), places.max(1));
        // A ring can never be full, so it holds at least two rounds of what may be posted at once.
        let frames = (2 * posted.max(1)).max(fewest).next_multiple_of(round);
        let per_frame = self.len.div_ceil(buffers.size.into()).max(1);
        let (entries, most) = (frames.saturating_mul(per_frame), u16::MAX - 1);
        let fit = |count: u64| {
            let count = u32::try_from(count).ok().filter(|_| entries <= most.into());
            count.ok_or(Error::RingTooLong {
                queue: self.name(),
                entries,
                most,
            })
        };
        Ok(Shape {
            frames: fit(frames)?,
            posted: fit(posted)?,
            per_frame: fit(per_frame)?,
            buffers,
        })
    }

    /// What each descriptor of that ring moves.
    pub(crate) fn pieces(&self, shape: Shape) -> Result<Vec<Piece>, Error> {
        let (name, allowed) = (self.name(), self.buffers.start..BusAddr(self.buffers.end()));
        let len = shape.buffers.room_for(self.len);
        let mut pieces = Vec::new();
        for frame in 0..shape.frames as usize {
            let (host, card) = match &self.transfer {
                Transfer::Memory(_, host, card) => (*host, nth(card, frame)),
                Transfer::Send(host, _) => (*host, CardAddr(0)),
                Transfer::Receive(slots, _) => (nth(slots, frame), CardAddr(0)),
            };
            let within = card..CardAddr(card.0.saturating_add(len));
            pieces.extend(Pieces::between(
                Permitted::new(name, &allowed, host, len)?,
                Permitted::new(name, &within, card, len)?,
                shape.buffers.size,
            ));
        }
        Ok(pieces)
    }
}

fn nth<T: Copy + Default>(list: &[T], phase: usize) -> T {
    list.get(phase % list.len().max(1))
        .copied()
        .unwrap_or_default()
}
