//! The queues whose transfers the host starts: MM in both directions, and ST to the card.

use std::ops::Range;

use pcie::{BusAddr, CardAddr};

use crate::error::Error;
use crate::name::Direction;
use crate::region::{LONGEST_PIECE, Permitted, Pieces};
use crate::submission::SubmissionQueue;

/// A busy QDMA queue writes its status after so many descriptors, which is the fewest that it can.
const STATUS_INTERVAL: u64 = 4;
/// Of a packet on the T1040's link.
const LONGEST_PAYLOAD: u64 = 256;

/// An MM queue: copies between host memory and card memory, in order.
///
/// The card's writes are posted. One to an address that nobody claims still finishes.
pub struct MemoryQueue {
    submissions: SubmissionQueue,
    buffers: Range<BusAddr>,
    card: Range<CardAddr>,
    /// For the last copy that found the queue idle: the counts before it, and its descriptors' length.
    leading: ([u64; 2], u32),
}

/// An ST queue to the card: sends host memory as packets, in order.
pub struct SendQueue {
    submissions: SubmissionQueue,
    buffers: Range<BusAddr>,
    packet_size: u32,
}

impl MemoryQueue {
    pub(crate) fn new(
        submissions: SubmissionQueue,
        buffers: Range<BusAddr>,
        card: Range<CardAddr>,
    ) -> Self {
        Self {
            submissions,
            buffers,
            card,
            leading: ([0; 2], 0),
        }
    }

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
        let piece = piece.unwrap_or(u32::MAX).min(LONGEST_PIECE);
        if self.is_idle() {
            self.leading = (self.submissions.counts(), piece);
        }
        self.submissions.stage(Pieces::between(host, card, piece))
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

    /// Fails if the engine may have spoilt any of those. It reads one register.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        self.submissions.check()
    }
}

impl SendQueue {
    pub(crate) fn new(
        submissions: SubmissionQueue,
        buffers: Range<BusAddr>,
        packet_size: u32,
    ) -> Self {
        Self {
            submissions,
            buffers,
            packet_size,
        }
    }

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
        self.submissions.stage(Pieces::of(host, self.packet_size))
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
