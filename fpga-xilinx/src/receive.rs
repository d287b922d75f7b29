//! The ST queue from the card: the design sends packets into buffers that wait for them.

use std::collections::VecDeque;
use std::ops::Range;

use pcie::BusAddr;

use crate::descriptors::Descriptors;
use crate::drain;
use crate::engine::Report;
use crate::error::Error;
use crate::fault::Faults;
use crate::region::{Buffers, DmaRegion, Permitted, Pieces};

/// Behind the rings in a DMA region lies a buffer for packets that nobody wants.
const BIT_BUCKET: u64 = 96 << 10;
pub const BIT_BUCKET_SIZE: u32 = 16 << 10;
/// How often it is posted: for many more packets than an engine can hold.
const BIT_BUCKET_POSTS: usize = 1024;

/// A packet that has arrived. An XDMA gives a longer one as several full ones and the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// Its first buffer. The rest of it is in those posted next.
    pub start: BusAddr,
    /// Its length in bytes.
    pub len: u32,
}

/// An ST queue from the card. Stop the source before dropping it.
///
/// It never waits, and silence is not its fault: the deadline for a packet is the caller's.
pub struct ReceiveQueue {
    descriptors: Descriptors,
    allowed: Range<BusAddr>,
    buffers: Buffers,
    bit_bucket: Pieces,
    /// Memory that the ring has had no room for yet.
    waiting: VecDeque<Pieces>,
    /// The buffers in the ring, oldest first.
    posted: VecDeque<BusAddr>,
    failure: Option<Error>,
}

impl ReceiveQueue {
    pub(crate) fn new(
        descriptors: Descriptors,
        region: &DmaRegion,
        buffers: Buffers,
    ) -> Result<Self, Error> {
        let (name, entries) = (descriptors.queue.name, descriptors.ring.entries().into());
        let spare = BusAddr(region.rings_at.0 + BIT_BUCKET);
        let spare = spare..BusAddr(spare.0 + u64::from(BIT_BUCKET_SIZE));
        let len = buffers.size.min(BIT_BUCKET_SIZE);
        Ok(Self {
            descriptors,
            allowed: region.buffers.clone(),
            buffers,
            bit_bucket: Pieces::of(Permitted::new(name, &spare, spare.start, len.into())?, len),
            waiting: VecDeque::with_capacity(entries),
            posted: VecDeque::with_capacity(entries),
            failure: None,
        })
    }

    /// Posts buffers, end to end from `start`, for `len` bytes.
    ///
    /// The card may fill the last one completely, so all of it must lie inside the DMA region.
    pub fn post(&mut self, start: BusAddr, len: u64) -> Result<(), Error> {
        self.stage(start, len)?;
        self.flush()
    }

    /// Like [`post`](Self::post), but the card is not told yet.
    pub fn stage(&mut self, start: BusAddr, len: u64) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let (name, room) = (self.descriptors.queue.name, self.buffers.room_for(len));
        let memory = Permitted::new(name, &self.allowed, start, room)?;
        self.waiting
            .push_back(Pieces::of(memory, self.buffers.size));
        Ok(())
    }

    /// The next packet, if it has arrived. A queue that has failed stays so.
    pub fn poll(&mut self) -> Result<Option<Packet>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let packet = self
            .next_packet()
            .inspect_err(|error| self.failure = Some(error.clone()))?;
        if packet.is_none() {
            self.flush()?;
        }
        Ok(packet)
    }

    /// Fails unless the packets so far are intact, with none dropped between them. A completion
    /// shows neither, so call this before using them. It reads up to two registers.
    pub fn check(&self) -> Result<(), Error> {
        self.descriptors.queue.check()
    }

    /// How many packets have found no buffer.
    pub fn dropped_packets(&self) -> u32 {
        self.descriptors.queue.dropped_packets()
    }

    /// The error registers and the queue's state, which may explain a silence.
    pub fn faults(&self) -> Faults {
        self.descriptors.queue.explain()
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Error> {
        let descriptors = &mut self.descriptors;
        let len = descriptors.ring.next_completion();
        let Some(len) = len.map_err(|Report(what)| descriptors.queue.failure(what))? else {
            return Ok(None);
        };
        let used = u16::try_from(len.div_ceil(self.buffers.size).max(1)).ok();
        let used = used.and_then(|it| descriptors.retire(it));
        match used.and_then(|used| self.posted.drain(..usize::from(used)).next()) {
            Some(start) => Ok(Some(Packet { start, len })),
            None => Err(descriptors
                .queue
                .failure("a packet longer than its buffers")),
        }
    }

    /// Posts what is staged. So does a [`poll`](Self::poll) that finds nothing.
    pub fn flush(&mut self) -> Result<(), Error> {
        let descriptors = &mut self.descriptors;
        // Completions are freed first, so that every buffer has room for its entry.
        if let Some(doorbell) = descriptors.ring.free_completions() {
            descriptors.queue.ring(doorbell)?;
        }
        while let Some(memory) = self.waiting.front_mut().filter(|_| descriptors.has_room()) {
            if let Some(buffer) = memory.next() {
                descriptors.push(buffer)?;
                self.posted.push_back(buffer.host);
            } else {
                self.waiting.pop_front();
            }
        }
        descriptors.announce()
    }

    pub(crate) fn post_bit_bucket(&mut self) {
        self.waiting = vec![self.bit_bucket; BIT_BUCKET_POSTS].into();
    }

    /// Waits for the packets under way. Those that lack a buffer get the bit bucket.
    pub fn drain(&mut self) -> Result<(), Error> {
        let name = self.descriptors.queue.name;
        if !self.descriptors.queue.engine().is_running(name) {
            return Ok(());
        }
        self.post_bit_bucket();
        drain::wait(name, || {
            let backlog = self.descriptors.queue.engine().backlog(name)?;
            while backlog.is_any != Some(false) && self.poll()?.is_some() {}
            Ok(backlog)
        })
    }
}

impl Drop for ReceiveQueue {
    fn drop(&mut self) {
        if let Err(error) = self.drain() {
            log::debug!("draining {}: {error}", self.descriptors.queue.name);
        }
    }
}
