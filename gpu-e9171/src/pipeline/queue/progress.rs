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
    overdue: Timeout,
    /// The first look that found it overdue, and the last.
    overdue_since: Option<(Instant, Instant)>,
    limit: Duration,
}

impl Progress {
    /// For work that is `allowed` so long, beyond what any is.
    pub fn new(allowed: Duration) -> Self {
        Self {
            is_stuck: false,
            overdue: Timeout::new(OVERDUE),
            overdue_since: None,
            limit: JOB_LIMIT + allowed,
        }
    }

    /// Notes a look that found it not done, unless that takes more than counting it.
    #[inline(always)]
    pub fn counts_miss(&mut self) -> bool {
        self.overdue.counts_miss()
    }

    /// Notes whether a look found the oldest work done, and gives that back.
    #[inline]
    pub fn note(&mut self, gpu: &mut Gpu, is_done: bool) -> Result<bool, GpuError> {
        if is_done {
            (self.is_stuck, self.overdue_since) = (false, None);
            self.overdue.renew();
        } else if self.overdue.note_miss() {
            self.enquire(gpu)?;
        }
        Ok(is_done)
    }

    #[cold]
    fn enquire(&mut self, gpu: &mut Gpu) -> Result<(), GpuError> {
        gpu.check()?;
        // Going by the last look, since we may have been stopped after this one.
        let now = Instant::now();
        let (first, last) = self.overdue_since.get_or_insert((now, now));
        let waited = OVERDUE + (std::mem::replace(last, now) - *first);
        self.is_stuck = waited > STUCK;
        match waited > self.limit {
            true => Err(GpuError::Hung(self.limit)),
            false => Ok(()),
        }
    }
}
