//! Files of raw frames, end to end.

mod frames;
mod output;

pub use frames::FrameFile;
pub use output::Output;
