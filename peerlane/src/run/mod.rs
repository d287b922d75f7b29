//! Putting a run together, and driving it: by the CPU, or by the GPU.

mod backoff;
mod choice;
mod cpu;
mod cuda;
mod debugger;
mod driver;
mod gpu;
mod monitor;
mod parameters;
mod pipeline;
mod plan;
mod rules;
mod running;
mod safety;
mod stages;

pub use driver::Activity;
pub use parameters::Parameters;
pub use pipeline::Pipeline;
pub use running::Running;
