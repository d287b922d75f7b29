//! What stops a run.

use std::io;

use crate::Finding;

/// Why the board is not, or could not be, set up.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Finding(#[from] Finding),
    #[error("cannot {doing}: {source}")]
    Io { doing: String, source: io::Error },
    #[error("{cause}; undoing failed as well ({undoing}), so reboot before loading any driver")]
    NotUndone {
        cause: Box<Error>,
        undoing: Box<Error>,
    },
}

impl Error {
    /// Names what was being tried.
    pub fn io(doing: &str) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Io {
            doing: doing.to_owned(),
            source,
        }
    }
}
