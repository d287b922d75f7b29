//! The E9171 as a pipeline's GPU.

mod backend;
mod buffers;
mod kernel;
mod queue;
mod resident;

pub use backend::Backend;
pub use queue::JOB_LIMIT;
