//! The frame ring and the loop on an NVIDIA GPU.
//!
//! The driver and NVRTC are loaded at run time, so this builds without them. The rings lie in host
//! memory that the GPU has pinned.

mod device;
mod driver;
mod error;
mod kernel;
mod mover;
mod nvrtc;
pub mod plain;
mod resident;
mod source;

pub use device::Device;
pub use driver::{Gpu, Pinned};
pub use error::Error;
pub use kernel::{Kernel, Loaded};
pub use mover::Mover;
pub use resident::{DIGEST_AT, LEASE, Resident, Settings, digest};
pub use source::{Shape, Source};
