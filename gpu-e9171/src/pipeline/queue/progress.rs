//! The deadline of work that the GPU has been given.

use std::time::{Duration, Instant};

use ring::{GpuError, Timeout};

use crate::Gpu;

/// Longer than amdgpu's 10 s, after which it resets the GPU and tells us so.
pub const JOB_LIMIT: Duration = Duration::from_secs(15);
/// Work that is this late may never end, so we start asking after the GPU's health.
const OVERDUE: Duration = Duration::from_millis(200);
/// Longer than any copy takes.
const STUCK: Duration = Duration::from_secs(1);

pub struct Progress {
    /// Whether it has been kept waiting for that long.
    pub is_stuck: bool,
    stuck: Timeout,
    overdue: Timeout,
    timeout: Timeout,
}

impl Progress {
    /// For work that is `allowed` so long, beyond what any is.
    pub fn new(allowed: Duration) -> Self {
        Self {
            is_stuck: false,
            stuck: Timeout::new(STUCK),
            overdue: Timeout::new(OVERDUE),
            timeout: Timeout::new(JOB_LIMIT + allowed),
        }
    }

    /// Notes whether a look, begun at `now`, found the oldest work done, and gives that back.
    pub fn note(&mut self, gpu: &mut Gpu, now: Instant, is_done: bool) -> Result<bool, GpuError> {
        self.is_stuck = !is_done && self.stuck.has_expired(now);
        if is_done {
            self.stuck.renew();
            self.overdue.renew();
            self.timeout.renew();
            return Ok(true);
        }
        if self.overdue.has_expired(now) {
            gpu.check()?;
        }
        match self.timeout.has_expired(now) {
            true => Err(GpuError::Hung(self.timeout.limit)),
            false => Ok(false),
        }
    }
}
