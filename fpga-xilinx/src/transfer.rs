//! The queues whose transfers the host starts: MM in both directions, and ST to the card.

use std::ops::Range;
use std::time::Duration;

use pcie::{BusAddr, CardAddr};

use crate::engine::Qdma;
use crate::error::Error;
use crate::name::{Direction, QueueName};
use crate::region::{DmaRegion, Permitted};
use crate::submission::{Request, SubmissionQueue};
use crate::variant::Variant;

/// The most that Xilinx's driver puts in one descriptor on EQDMA 5.0.
pub const LONGEST_DESCRIPTOR: u16 = 32 << 10;
/// A busy queue writes its status after so many descriptors, which is the fewest that it can.
const STATUS_INTERVAL: u64 = 4;
/// Of a packet on the T1040's link.
const LONGEST_PAYLOAD: u64 = 256;

/// An MM queue: copies between host memory and card memory, in order.
///
/// The card's writes are posted. One to an address that nobody claims still finishes.
pub struct MemoryQueue {
    submissions: SubmissionQueue<MemoryTransfer, 4>,
    buffers: Range<BusAddr>,
    card: Range<CardAddr>,
    /// For the last copy that found the queue idle: the counts before it, and its descriptors' length.
    leading: ([u64; 2], u16),
}

/// An ST queue to the card: sends host memory as packets, in order.
pub struct SendQueue {
    submissions: SubmissionQueue<PacketTransfer, 2>,
    buffers: Range<BusAddr>,
    packet_size: u16,
}

impl Qdma {
    /// Starts an MM queue that may touch `card`, and fails after `timeout` without progress.
    pub fn memory_queue(
        &self,
        id: u16,
        direction: Direction,
        region: DmaRegion,
        card: Range<CardAddr>,
        timeout: Duration,
    ) -> Result<MemoryQueue, Error> {
        let name = QueueName::new(id, direction, false);
        let submissions = SubmissionQueue::start(self, name, &region, timeout)?;
        Ok(MemoryQueue {
            submissions,
            buffers: region.buffers,
            card,
            leading: ([0; 2], 0),
        })
    }

    /// Starts an ST queue to the card, which fails after `timeout` without progress.
    pub fn send_queue(
        &self,
        id: u16,
        region: DmaRegion,
        packet_size: u16,
        timeout: Duration,
    ) -> Result<SendQueue, Error> {
        let queue = QueueName::new(id, Direction::ToCard, true);
        self.check_packet_size(queue, packet_size)?;
        let submissions = SubmissionQueue::start(self, queue, &region, timeout)?;
        Ok(SendQueue {
            submissions,
            buffers: region.buffers,
            packet_size,
        })
    }

    pub(crate) fn check_packet_size(&self, queue: QueueName, size: u16) -> Result<(), Error> {
        if size == 0 || self.variant() == Variant::Eqdma5 && size > LONGEST_DESCRIPTOR {
            let rule = "a packet holds at least one byte, and on EQDMA 5.0 at most 32 KiB";
            return Err(Error::PacketSize { queue, size, rule });
        }
        Ok(())
    }
}

impl MemoryQueue {
    /// Queues a copy of any length. It is refused whole if any byte lies outside the DMA region.
    pub fn submit(&mut self, host: BusAddr, card: CardAddr, len: u64) -> Result<(), Error> {
        self.stage(host, card, len)?;
        self.flush()
    }

    /// Starts what is staged, with one doorbell. So does [`poll`](Self::poll).
    #[inline]
    pub fn flush(&mut self) -> Result<(), Error> {
        self.submissions.post()
    }

    /// Like [`submit`](Self::submit), but the card is not told yet.
    pub fn stage(&mut self, host: BusAddr, card: CardAddr, len: u64) -> Result<(), Error> {
        self.stage_in_parts(host, card, len, 0)
    }

    /// The same, in enough descriptors for the end of each of so many `parts` to be reported at once.
    /// With 0, a few short copies are reported together, when the queue has run dry.
    pub fn stage_in_parts(
        &mut self,
        host: BusAddr,
        card: CardAddr,
        len: u64,
        parts: u64,
    ) -> Result<(), Error> {
        let name = self.submissions.name();
        let host = Permitted::new(name, &self.buffers, host, len)?;
        let card = Permitted::new(name, &self.card, card, len)?;
        let share = (parts > 0).then(|| len.div_ceil(STATUS_INTERVAL.saturating_mul(parts)));
        let piece = share.and_then(|it| it.next_multiple_of(LONGEST_PAYLOAD).try_into().ok());
        let piece = piece.unwrap_or(u16::MAX).min(LONGEST_DESCRIPTOR);
        if self.is_idle() {
            self.leading = (self.submissions.counts(), piece);
        }
        self.submissions.stage(MemoryTransfer {
            direction: name.direction,
            piece,
            host,
            card,
        })
    }

    /// How many bytes of the oldest unfinished copy had been moved at the last poll. It is 0 unless
    /// that copy found the queue idle.
    pub fn progress(&self) -> u64 {
        let (([copies, descriptors], piece), now) = (self.leading, self.submissions.counts());
        u64::from(now[0] == copies) * (now[1] - descriptors) * u64::from(piece)
    }

    /// Has a queue to the card read these `buffers` from now on. One from the card keeps its own.
    pub fn read_from(&mut self, buffers: Range<BusAddr>) {
        if self.submissions.name().direction == Direction::ToCard {
            self.buffers = buffers;
        }
    }

    /// Whether all that it was given had finished when it was last polled.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.submissions.is_idle()
    }

    /// How many transfers have finished so far. It reads no register while all is well.
    #[inline]
    pub fn poll(&mut self) -> Result<u64, Error> {
        self.submissions.poll()
    }

    /// Fails if the QDMA may have spoilt any of those. It reads one register.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        self.submissions.check()
    }
}

impl SendQueue {
    /// Queues `len` bytes as full packets and a last, shorter one.
    pub fn submit(&mut self, host: BusAddr, len: u64) -> Result<(), Error> {
        self.stage(host, len)?;
        self.flush()
    }

    /// Starts what is staged, with one doorbell. So does [`poll`](Self::poll).
    #[inline]
    pub fn flush(&mut self) -> Result<(), Error> {
        self.submissions.post()
    }

    /// Like [`submit`](Self::submit), but the card is not told yet.
    pub fn stage(&mut self, host: BusAddr, len: u64) -> Result<(), Error> {
        let host = Permitted::new(self.submissions.name(), &self.buffers, host, len)?;
        self.submissions.stage(PacketTransfer {
            host,
            packet_size: self.packet_size,
        })
    }

    /// Has it read these `buffers` from now on.
    pub fn read_from(&mut self, buffers: Range<BusAddr>) {
        self.buffers = buffers;
    }

    /// Whether all that it was given had finished when it was last polled.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.submissions.is_idle()
    }

    /// How many transfers have finished so far. It reads no register while all is well.
    #[inline]
    pub fn poll(&mut self) -> Result<u64, Error> {
        self.submissions.poll()
    }
}

#[derive(Clone, Copy)]
pub struct MemoryTransfer {
    pub direction: Direction,
    /// The most bytes in a descriptor.
    pub piece: u16,
    pub host: Permitted<BusAddr>,
    pub card: Permitted<CardAddr>,
}

impl Request<4> for MemoryTransfer {
    fn is_spent(&self) -> bool {
        self.host.is_empty()
    }

    #[inline]
    fn next_descriptor(&mut self) -> Option<[u64; 4]> {
        let (host, len) = self.host.take(self.piece)?;
        let (card, _) = self.card.take(len)?;
        Some(match self.direction {
            Direction::ToCard => [host.0, len.into(), card.0, 0],
            Direction::FromCard => [card.0, len.into(), host.0, 0],
        })
    }
}

#[derive(Clone, Copy)]
pub struct PacketTransfer {
    pub host: Permitted<BusAddr>,
    pub packet_size: u16,
}

impl Request<2> for PacketTransfer {
    fn is_spent(&self) -> bool {
        self.host.is_empty()
    }

    fn next_descriptor(&mut self) -> Option<[u64; 2]> {
        let (host, len) = self.host.take(self.packet_size)?;
        Some([u64::from(len) << 32, host.0])
    }
}
