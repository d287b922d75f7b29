//! What differs between a QDMA and an XDMA.

use pcie::{BusAddr, OutOfRange};

use crate::bar::{Condition, IDENTIFIER, RegisterAccess};
use crate::cyclic::{Cycle, CyclicRing};
use crate::drain::Backlog;
use crate::error::Error;
use crate::fault::Faults;
use crate::name::QueueName;
use crate::region::{Buffers, DmaRegion, Piece};

/// An engine's registers. Dropping it stops it.
pub trait Engine: Send + Sync {
    fn bar(&self) -> &dyn RegisterAccess;

    /// Refuses a queue that the design was built without.
    fn check_name(&self, queue: QueueName) -> Result<(), Error>;

    /// How an ST queue's full packets are cut into descriptors, unless it cannot carry them.
    fn buffers_for(&self, queue: QueueName, packet_size: u32) -> Result<Buffers, Error>;

    /// Enables a queue, with an empty ring in zeroed memory. Only a receiving one has `buffers`.
    fn start(
        &self,
        queue: QueueName,
        region: &DmaRegion,
        buffers: Option<Buffers>,
    ) -> Result<Box<dyn Ring>, Error>;

    /// Makes the rings of a cycle for the card to find `at` an address. It touches no register.
    fn lay_out(&self, cycle: &Cycle, at: BusAddr) -> Result<CyclicRing, Error>;

    /// Enables their queue. A receiving one gets its first buffers.
    fn start_cyclic(&self, ring: &CyclicRing) -> Result<(), Error>;

    /// One look at what a queue still has inside the card.
    fn backlog(&self, queue: QueueName) -> Result<Backlog, Error>;

    fn stop(&self, queue: QueueName) -> Result<(), Error>;

    /// The write that stops a queue, if turning bus mastering off would only hold it up.
    fn stop_write(&self, _queue: QueueName) -> Option<(usize, u32)> {
        None
    }

    /// Whether a queue may still finish what it has been given.
    fn is_running(&self, _queue: QueueName) -> bool {
        self.bar().read(IDENTIFIER) != Ok(u32::MAX)
    }

    /// What a register shows unless a queue's data may have been spoilt on its way through.
    fn intact(&self, queue: Option<QueueName>) -> Condition;

    /// What one shows until a packet is dropped, once a receiving queue has started on an engine that drops any.
    fn gapless(&self) -> Option<Condition> {
        None
    }

    /// Reads the error registers.
    fn faults(&self) -> Result<Faults, Error>;

    /// What the card knows of a queue, in words.
    fn state(&self, queue: QueueName) -> Result<String, Error>;
}

/// A queue's descriptors and reports in memory, and its doorbells.
pub trait Ring: Send {
    /// How many descriptors it has, which is a power of two.
    fn entries(&self) -> u16;

    fn store(&self, index: u16, piece: Piece) -> Result<(), OutOfRange>;

    /// The register and the value that tell the card of the `added` descriptors before `producer`.
    fn doorbell(&self, producer: u16, added: u16) -> (usize, u32);

    /// The index of the first descriptor that the card has not finished.
    fn consumer(&self) -> Result<u16, Report>;

    /// For a receiving queue: the length of the next packet, if that has arrived.
    fn next_completion(&mut self) -> Result<Option<u32>, Report>;

    /// The doorbell that gives back the completions that have been read, if one is due.
    fn free_completions(&mut self) -> Option<(usize, u32)> {
        None
    }
}

/// An error that a queue's ring shows, in words.
pub struct Report(pub &'static str);

impl From<OutOfRange> for Report {
    fn from(_: OutOfRange) -> Self {
        Self("a place outside its ring")
    }
}
