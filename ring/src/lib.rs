//! The frame ring, and the traits of the devices that serve it. No I/O happens here.
//!
//! A ring is a row of slots in memory that devices share. Each has a flag that says whether it
//! is full, a header, and room for one frame. A [`Slot`] is the right to use one of them: it is
//! given to a device and comes back when the device is done, so whoever lacks it cannot reach
//! the bytes.
//!
//! In a loop the GPU keeps the rings itself, by each end's [`handshake`]. The host then has only
//! the [`control`] block.

pub mod control;
mod cursor;
mod ends;
mod gpu;
pub mod handshake;
mod latency;
mod layout;
mod limits;
mod location;
mod record;
mod slots;
mod timeout;

pub use cursor::{Cursor, digest};
pub use ends::{FrameSink, FrameSource, Losses};
pub use gpu::{
    Delivery, Gpu, GpuError, Import, Job, LoopSettings, Queue, QueueSettings, Resident,
    ResidentJob, Traces, WIPE_BYTE, prefetch_parts,
};
pub use latency::Latency;
pub use layout::{DIGEST, EMPTY, FULL, HEADER_AT, HEADER_BYTES, Layout, RECORD};
pub use limits::Limits;
pub use location::{Location, RingAt};
pub use record::Header;
pub use slots::{Error, Ring, Slot};
pub use timeout::Timeout;
