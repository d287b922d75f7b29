//! What moves a run's frames, or watches them move.

use std::any::Any;
use std::time::Duration;

use ring::Latency;

use crate::error::Error;
use crate::report::Counts;

/// What is to follow a poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Another, at once.
    Moved,
    /// A [`rest`](Driver::rest).
    Idle,
    /// The last frame has left.
    Done,
}

/// It has no deadline of its own: each device fails when it keeps a frame too long. Dropping it
/// stops the GPU at once. The cards are stopped by the module.
pub trait Driver: Any + Send {
    /// Starts the sinks, and then the source.
    fn start(&mut self) -> Result<(), Error>;

    fn poll(&mut self) -> Result<Activity, Error>;

    /// Waits until another poll is worth while, but no longer than `limit`.
    fn rest(&self, limit: Duration);

    fn counts(&self) -> Counts;

    /// Whether it is doing more than waiting for the source's next frame.
    fn is_busy(&self) -> bool;

    /// Takes no more frames from the source. Those that have arrived are still seen through.
    fn stop(&mut self);

    /// Once it is done or has `failed`, lets no further frame out but any safe one. Says whether
    /// the sinks have taken that.
    fn halt(&mut self, failed: bool) -> bool;

    /// Ends a run whose polls had this `result`.
    fn finish(&mut self, result: Result<(), Error>) -> Result<(), Error>;

    /// Those of the lost frames that were passed over on purpose.
    fn skipped(&self) -> u64 {
        0
    }

    fn latency(&self) -> Result<Latency, Error> {
        Ok(Latency::default())
    }

    /// Whether a frame could still be computed with parameters that have been replaced.
    fn has_parameters_pending(&self) -> bool {
        false
    }
}
