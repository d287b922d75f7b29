//! The GPU as the CPU drives it, frame by frame.

mod copies;
mod frames;
mod launches;
mod progress;
mod read_back;
mod user_program;
mod user_queues;

pub use frames::Frames;
pub use progress::JOB_LIMIT;
