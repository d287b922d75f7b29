//! A polled driver for Xilinx's DMA engines: the QDMA of PG302 and the XDMA of PG195.
//!
//! With bus mastering off, call [`Dma::open`], which removes whatever an earlier owner left
//! behind. Then turn bus mastering on and make queues. Dropping a queue stops it, and dropping
//! the last of them and the [`Dma`] stops the engines. Turn bus mastering off again before any
//! of the memory is reused.
//!
//! No IOMMU stands between the card and DDR, so each queue gets a [`DmaRegion`] of the memory
//! that it may touch, and no descriptor outside it is ever written.
//!
//! The queues are written once. `qdma/` and `xdma/` hold what differs, behind the traits in `engine.rs`.

mod bar;
mod cyclic;
mod descriptors;
mod dma;
mod drain;
mod engine;
mod error;
mod fault;
mod identify;
mod name;
mod qdma;
mod queue;
mod receive;
mod region;
mod submission;
mod transfer;
mod variant;
mod xdma;

pub use bar::{Condition, RegisterAccess};
pub use cyclic::{Completions, Cycle, CyclicRing, Fetching, Lap, Phase, Transfer};
pub use dma::{CyclicQueue, Dma};
pub use error::Error;
pub use fault::Faults;
pub use name::{Direction, QueueName};
pub use receive::{Packet, ReceiveQueue};
pub use region::{DmaRegion, RING_MEMORY};
pub use transfer::{MemoryQueue, SendQueue};
pub use variant::Variant;
