//! Files of raw frames, end to end.

mod frames;
mod identity;
mod output;

pub(crate) use frames::FrameFile;
pub use identity::{Identity, identity, is_stdout};
pub(crate) use output::Output;
