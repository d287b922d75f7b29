//! An NVIDIA GPU as a pipeline's GPU.
//!
//! The driver and NVRTC are loaded at run time, so this builds without them. The rings lie in host
//! memory that the GPU has pinned.

mod assembly;
mod backend;
mod buffers;
mod callers;
mod device;
mod driver;
mod error;
mod kernel;
mod launches;
mod nvrtc;
pub mod plain;
mod queue;
mod resident;

pub use backend::Backend;
pub use device::Device;
pub use error::Error;
