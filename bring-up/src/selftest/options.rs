//! What a caller asks of a test, and what it hears before the end.

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use board_t1040::Finding;
use config::FileError;
use peerlane::stream::{self, Expected};

use super::step::Step;

/// What to test.
#[derive(Clone, Debug)]
pub struct Options {
    /// The configuration.
    pub config: PathBuf,
    /// The report, which must not exist; or else a new name in the current folder.
    pub report: Option<PathBuf>,
    /// The last step to run, if not all.
    pub until: Option<Step>,
    /// How many frames each route carries.
    pub frames: u64,
    /// What the design's frames hold, if that is known.
    pub verify: Option<Expected>,
    /// Whether the routes pass their frames on to the design's sink.
    pub sink: bool,
}

/// Why the test did not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    /// The configuration, the plan or the report's name is of no use.
    #[error(transparent)]
    File(#[from] FileError),
    /// The configuration or an option describes no possible stream.
    #[error(transparent)]
    Stream(#[from] stream::Error),
    /// A stream is running.
    #[error(transparent)]
    InUse(Finding),
    /// A step that is not on record is not run.
    #[error("cannot write the report {}: {cause}; name another with --report", path.display())]
    Report { path: PathBuf, cause: io::Error },
}

/// Is told what is going on, and breaks to end the test.
pub(super) type Watch<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

/// What is going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// This step is next.
    Next(Step),
    /// A step is carrying frames.
    Streaming,
}
