//! What can go wrong.

use std::io;

/// A cause, with its fix. Each starts from the address as it was given.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("{0:?} is not an address: {1}; write udp://HOST:PORT or tcp://HOST:PORT")]
    Address(String, String),
    #[error("cannot reach {0}: {1}; start the receiver first, and check the address and the route")]
    Connect(String, io::Error),
    #[error(
        "cannot listen on {0}: {1}; give an address of this machine, such as 0.0.0.0, and a free port"
    )]
    Listen(String, io::Error),
    #[error("cannot send to {0}: {1}; see why its reader has stopped")]
    Send(String, io::Error),
    #[error("cannot receive on {0}: {1}")]
    Receive(String, io::Error),
}

impl Error {
    /// Whether the address is to blame, rather than the other side.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Address(..) | Self::Listen(..))
    }
}
