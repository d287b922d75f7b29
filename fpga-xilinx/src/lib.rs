//! A polled driver for the queues of Xilinx's EQDMA 4.0 and 5.0, as described in PG302.
//!
//! With bus mastering off, call [`Qdma::open`], which removes whatever an earlier owner left
//! behind. Then turn bus mastering on and make queues. Dropping a queue stops it, and dropping
//! the last of them and the [`Qdma`] stops the engines. Turn bus mastering off again before any
//! of the memory is reused.
//!
//! No IOMMU stands between the card and DDR, so each queue gets a [`DmaRegion`] of the memory
//! that it may touch, and no descriptor outside it is ever written.

mod context;
mod cyclic;
mod descriptors;
mod drain;
mod engine;
mod error;
mod fault;
mod identify;
mod name;
mod receive;
mod region;
mod registers;
mod submission;
mod transfer;
mod variant;

pub use cyclic::{Completions, CyclicQueue, CyclicRing, Phase, Transfer};
pub use engine::Qdma;
pub use error::Error;
pub use fault::Faults;
pub use name::{Direction, QueueName};
pub use receive::{Packet, ReceiveQueue};
pub use region::{DmaRegion, RING_MEMORY};
pub use registers::{Condition, RegisterAccess};
pub use transfer::{MemoryQueue, SendQueue};
pub use variant::Variant;
