//! The E9171 as a pipeline's GPU.

mod backend;
mod buffers;
mod control;
mod copier;
mod kernel;
mod queue;
mod resident;
mod trials;

pub use backend::Backend;
pub use queue::JOB_LIMIT;
