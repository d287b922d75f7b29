//! The deadline of a wait that is made of many looks.

use std::time::{Duration, Instant};

/// How long a device has kept us waiting.
pub struct Timeout {
    /// How long it may.
    pub limit: Duration,
    since: Option<Instant>,
}

impl Timeout {
    /// For a device that is not being waited for yet.
    pub fn new(limit: Duration) -> Self {
        Self { limit, since: None }
    }

    /// The device has done something, or is not being waited for.
    #[inline]
    pub fn renew(&mut self) {
        self.since = None;
    }

    /// Notes that a look, begun at `now`, found nothing; and says whether that is too late.
    #[inline]
    pub fn has_expired(&mut self, now: Instant) -> bool {
        now - *self.since.get_or_insert(now) > self.limit
    }
}
