//! The GPU as the CPU drives it, frame by frame.

mod frames;
mod jobs;
mod launches;
mod read_back;

pub use frames::Frames;
pub use jobs::JOB_LIMIT;
