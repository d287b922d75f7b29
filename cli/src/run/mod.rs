//! `peerlane stream` and `peerlane loop`, which are one pipeline.

mod command;
pub mod looping;
mod options;
pub mod parameters;
mod pool;
pub mod requests;
pub mod stream;
mod summary;
mod watch;

pub use summary::count;
pub use watch::catch_stop_signals;
