//! How long each thing in a run may last, whoever drives it.

use std::time::Duration;

/// Where there is no limit, it is [`Duration::MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A pause in the source's frames.
    pub silence: Duration,
    /// A transfer from the source, or the loss of every frame.
    pub source: Duration,
    /// A wait for a sink.
    pub sink: Duration,
    /// A frame's way from being ready in the source to being handed to the sinks.
    pub deadline: Duration,
    /// Sending the safe frame, after which the sinks are stopped whether or not they have it.
    pub safe_frame: Duration,
}

impl Limits {
    /// Those of a run between two threads of the host.
    pub const NONE: Self = Self {
        silence: Duration::MAX,
        source: Duration::MAX,
        sink: Duration::MAX,
        deadline: Duration::MAX,
        safe_frame: Duration::ZERO,
    };

    /// Whether frames have a deadline.
    pub fn has_deadline(&self) -> bool {
        self.deadline != Duration::MAX
    }
}
