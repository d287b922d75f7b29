//! The Radeon E9171 through amdgpu's ioctls: VRAM, imported dma-bufs, copies between them,
//! and programs for the command processor that launch kernels.
//!
//! ```no_run,standalone_crate
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dma_buf = std::io::stdin();
//! use gpu_e9171::{Command, Gpu};
//! use std::time::Duration;
//!
//! let mut gpu = Gpu::open("0001:03:00.0".parse()?)?;
//! let frame = gpu.import(&dma_buf)?;
//! let vram = gpu.allocate_vram(frame.size())?;
//! gpu.submit(&[Command::Copy { from: frame.at(0), to: vram.at(0), len: frame.size().0 }])?;
//! gpu.finish(Duration::from_secs(1))?;
//! # Ok(())
//! # }
//! ```

mod abi;
mod command;
mod discover;
mod drm;
mod error;
mod gpu;
mod limits;
mod memory;
mod pipeline;
mod pm4;
mod program;
mod queue;
mod registers;
mod sdma;
mod shader;
mod step;

pub use command::Command;
pub use compute::gcn::{ARGUMENT_BYTES, CodeError, CodeObject};
pub use error::Error;
pub use gpu::Gpu;
pub use limits::{MAX_COMMANDS, MAX_JOBS};
pub use memory::{Buffer, Place};
pub use pipeline::{Backend, JOB_LIMIT};
pub use program::Program;
pub use queue::Job;
pub use shader::Shader;
pub use step::{Label, Register, Step, Test};
