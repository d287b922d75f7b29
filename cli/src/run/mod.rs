//! `peerlane stream` and `peerlane loop`, which are one pipeline, and `receive`, which takes what they send.

mod command;
pub mod looping;
mod options;
pub mod parameters;
mod pool;
pub mod receive;
pub mod requests;
pub mod stream;
mod summary;
mod watch;

pub use summary::count;
pub use watch::catch_stop_signals;
