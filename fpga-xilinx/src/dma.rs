//! An FPGA's DMA engine, whichever it is.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use pcie::{BusAddr, CardAddr, Size, Span};

use crate::bar::{Condition, RegisterAccess};
use crate::cyclic::{Cycle, CyclicRing};
use crate::descriptors::Descriptors;
use crate::drain;
use crate::error::Error;
use crate::name::{Direction, QueueName};
use crate::qdma::Qdma;
use crate::queue::{Queue, Shared};
use crate::receive::{BIT_BUCKET_SIZE, ReceiveQueue};
use crate::region::{Buffers, Claim, DmaRegion, RING_MEMORY};
use crate::submission::SubmissionQueue;
use crate::transfer::{MemoryQueue, SendQueue};
use crate::variant::Variant;
use crate::xdma::Xdma;

/// The DMA engine of one FPGA, of which this takes every queue. An XDMA's queues are its channels.
#[derive(Clone)]
pub struct Dma {
    shared: Arc<Shared>,
    variant: Variant,
    /// The dropped packets that a check reports.
    drops_noted: Arc<AtomicU32>,
}

impl Dma {
    /// Identifies the engine and starts it with no queues. Bus mastering must be off.
    ///
    /// Nothing is written to a variant that is not supported.
    pub fn open(bar: impl RegisterAccess + 'static) -> Result<Self, Error> {
        let variant = Variant::identify(&bar)?.supported()?;
        Ok(Self {
            shared: Shared::new(match variant {
                Variant::Xdma => Box::new(Xdma::open(Box::new(bar))?),
                _ => Box::new(Qdma::open(Box::new(bar), variant)?),
            }),
            variant,
            drops_noted: Arc::default(),
        })
    }

    /// Which engine it is.
    pub fn variant(&self) -> Variant {
        self.variant
    }

    /// Whether the design was built with this queue.
    pub fn has_queue(&self, id: u16, direction: Direction, streaming: bool) -> bool {
        let name = QueueName::new(id, direction, streaming);
        self.shared.engine.check_name(name).is_ok()
    }

    /// Fails if the error registers hold anything, or dropped packets have been noted.
    pub fn check(&self) -> Result<(), Error> {
        let faults = self.shared.engine.faults()?;
        match faults.with_dropped(self.drops_noted.load(Relaxed)) {
            faults if faults.is_empty() => Ok(()),
            faults => Err(Error::Faulted(faults)),
        }
    }

    /// What a register shows unless data may have been spoilt on its way through the oldest queue,
    /// or through any of a QDMA. No read that fails shows it.
    pub fn intact(&self) -> Condition {
        let oldest = self.shared.claims().first().map(|it| it.queue);
        self.shared.engine.intact(oldest)
    }

    /// What one shows until a packet is dropped, once a receiving queue has started on an engine that drops any.
    pub fn gapless(&self) -> Option<Condition> {
        self.shared.engine.gapless()
    }

    /// Registers and values that stop the queues in use, for whoever outlives this process. They
    /// must be written before bus mastering ends.
    pub fn stop_writes(&self) -> Vec<(usize, u32)> {
        let claims = self.shared.claims();
        let writes = claims
            .iter()
            .map(|it| self.shared.engine.stop_write(it.queue));
        writes.flatten().collect()
    }

    /// Counts the packets that have found no buffer since then, for [`check`](Self::check) to report.
    /// Only the caller knows whether they were wanted.
    pub fn note_dropped_packets(&self) -> u32 {
        let dropped = self.shared.dropped_packets();
        self.drops_noted.store(dropped, Relaxed);
        dropped
    }

    fn start(
        &self,
        name: QueueName,
        region: &DmaRegion,
        buffers: Option<Buffers>,
    ) -> Result<Descriptors, Error> {
        let queue = Queue::claim(&self.shared, region.claim_for(name)?)?;
        let len = usize::try_from(RING_MEMORY.0).unwrap_or(usize::MAX);
        region.rings.write_bytes(0, &vec![0; len])?;
        let ring = queue.engine().start(name, region, buffers)?;
        Ok(Descriptors::new(queue, ring))
    }

    /// Starts an MM queue that may touch `card`, and fails after `timeout` without progress.
    pub fn memory_queue(
        &self,
        id: u16,
        direction: Direction,
        region: DmaRegion,
        card: Range<CardAddr>,
        timeout: Duration,
    ) -> Result<MemoryQueue, Error> {
        let ring = self.start(QueueName::new(id, direction, false), &region, None)?;
        let submissions = SubmissionQueue::new(ring, timeout);
        Ok(MemoryQueue::new(submissions, region.buffers, card))
    }

    /// Starts an ST queue to the card, which fails after `timeout` without progress.
    pub fn send_queue(
        &self,
        id: u16,
        region: DmaRegion,
        packet_size: u32,
        timeout: Duration,
    ) -> Result<SendQueue, Error> {
        let name = QueueName::new(id, Direction::ToCard, true);
        let packet = self.shared.engine.buffers_for(name, packet_size)?.size;
        let submissions = SubmissionQueue::new(self.start(name, &region, None)?, timeout);
        Ok(SendQueue::new(submissions, region.buffers, packet))
    }

    /// Starts an ST queue from the card, whose full packets hold `packet_size` bytes.
    pub fn receive_queue(
        &self,
        id: u16,
        region: DmaRegion,
        packet_size: u32,
    ) -> Result<ReceiveQueue, Error> {
        let name = QueueName::new(id, Direction::FromCard, true);
        let buffers = self.shared.engine.buffers_for(name, packet_size)?;
        ReceiveQueue::new(self.start(name, &region, Some(buffers))?, &region, buffers)
    }

    /// Whether an earlier owner has left packets in a receiving queue, which would pass for the
    /// start of the first frame. An XDMA cannot tell.
    pub fn holds_packets(&self, id: u16) -> Result<Option<bool>, Error> {
        let name = QueueName::new(id, Direction::FromCard, true);
        match self.shared.engine.check_name(name) {
            Ok(()) => Ok(self.shared.engine.backlog(name)?.is_any),
            Err(_) => Ok(Some(false)),
        }
    }

    /// Starts an ST queue from the card that throws all away, until it is dropped and nothing more comes.
    pub fn discard_packets(&self, id: u16, rings: DmaRegion) -> Result<ReceiveQueue, Error> {
        let mut queue = self.receive_queue(id, rings, BIT_BUCKET_SIZE)?;
        queue.post_bit_bucket();
        queue.flush().map(|()| queue)
    }

    /// The rings of a cycle, for the card to find `at` an address. Their size does not depend on that.
    pub fn lay_out(&self, cycle: &Cycle, at: BusAddr) -> Result<CyclicRing, Error> {
        self.shared.engine.check_name(cycle.name())?;
        self.shared.engine.lay_out(cycle, at)
    }

    /// Starts those rings, once their image is in place. One cycle can run in each direction.
    pub fn start_cyclic(&self, ring: &CyclicRing) -> Result<CyclicQueue, Error> {
        let range = |it: Span<BusAddr>| it.start..BusAddr(it.end());
        let claim = Claim {
            queue: ring.cycle.name(),
            rings: range(Span::at(ring.at.0, Size(ring.image.len() as u64))),
            buffers: range(ring.cycle.buffers),
        };
        let queue = Queue::claim(&self.shared, claim)?;
        queue.engine().start_cyclic(ring)?;
        Ok(CyclicQueue(queue))
    }
}

/// A cyclic ring's queue. Before dropping it, stop the design and whoever rings its doorbells.
pub struct CyclicQueue(Queue);

/// The CPU cannot see these rings, so it asks the registers. Nor can it post more buffers: packets
/// that wait for one are left to [`Dma::discard_packets`].
impl Drop for CyclicQueue {
    fn drop(&mut self) {
        let name = self.0.name;
        drain::wait(name, || self.0.engine().backlog(name))
            .unwrap_or_else(|error| log::debug!("draining {name}: {error}"));
    }
}
