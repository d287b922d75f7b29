//! The frame ring, and the traits of the devices that serve it. No I/O happens here.
//!
//! A ring is a row of slots in memory that devices share. Each has a flag that says whether it
//! is full, a header, and room for one frame. A [`Slot`] is the right to use one of them: it is
//! given to a device and comes back when the device is done, so whoever lacks it cannot reach
//! the bytes.
//!
//! In a loop the GPU keeps the rings itself. The host then has only the [`control`] block, and a
//! [`Supervisor`] to judge it.

pub mod control;
mod latency;
mod layout;
mod movers;
mod slots;
mod supervisor;

pub use latency::Latency;
pub use layout::{EMPTY, FULL, HEADER_AT, HEADER_BYTES, LENGTH, Layout, RECORD, SEQUENCE};
pub use movers::{FrameSink, FrameSource, Gpu, Losses, Trip};
pub use slots::{Error, Header, Ring, Slot};
pub use supervisor::{Limits, Supervisor, Trouble};
