//! Files of raw frames, and the one way to every file that a user names as an output.

mod frames;
mod identity;
mod output;
mod reserve;
mod staged;
mod target;

pub(crate) use frames::FrameFile;
pub use identity::is_stdout;
pub(crate) use output::Output;
pub use staged::{Staged, write_all};
pub use target::{Target, Used};
