//! A stream whose results a program takes, frame by frame.

mod board;
mod frame;
mod guard;
mod peer;
mod registers;
mod stream;

pub use board::Board;
pub use frame::Frame;
pub use peer::{Memory, Peer};
pub use registers::Registers;
pub use stream::LiveStream;
