//! Frames over a network. UDP cuts each into packets that say what they are; TCP carries them end to end.
//!
//! A [`Sender`] and a [`Receiver`] each have a thread and a queue, so that neither holds its caller up.

mod address;
mod assembly;
mod datagrams;
mod error;
mod packet;
mod receiver;
mod sender;

pub use address::{Address, Protocol};
pub use assembly::Losses;
pub use error::Error;
pub use packet::{Frame, LONGEST_FRAME};
pub use receiver::{Next, Receiver};
pub use sender::Sender;
