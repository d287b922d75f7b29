//! The loop that needs no CPU: one job, in which the GPU waits for a frame, runs the kernel,
//! publishes the output, hands the slot back, and goes round again.

mod accesses;
mod attendant;
mod builder;
mod checks;
mod endings;
mod job;
mod probe;
mod program;
mod script;
mod shaders;
mod sinks;
mod source;
mod waits;

pub use job::launch;
