//! Whether a frame in card memory was still whole when we had fetched it.
//!
//! With `ready` frames finished, a source that does not wait is writing frame number `ready`, into
//! the buffer of frame `ready - buffers`. One that waits for our acknowledgement is not. The
//! counter reads the same either way, and no pause proves that a source waits.
//!
//! So every such frame is held back for twice as long as the source takes to write one. If it was
//! being overwritten, the counter moves. While the backlog lasts we then acknowledge one frame
//! late, so that a source which does wait never gets that far.

use std::time::{Duration, Instant};

use ring::Timeout;

/// A source that writes a frame in less has its next backlog before we have looked again.
const QUICK_WRITE: Duration = Duration::from_micros(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Whole,
    Torn,
    /// Acknowledge nothing, and ask again.
    Undecided,
}

pub struct Overrun {
    buffers: u64,
    overwrites: bool,
    /// An earlier count, and when it was last asked for.
    anchor: (u64, Instant),
    /// The most that the source can take to write a frame, going by its counts so far.
    write_time: Duration,
    longest_hold: Duration,
    held_since: Option<Instant>,
    lags: bool,
    /// While no frame is waiting.
    empty: Timeout,
}

impl Overrun {
    pub fn new(buffers: u64, acknowledged: bool, longest_hold: Duration) -> Self {
        Self {
            buffers,
            overwrites: !acknowledged,
            anchor: (0, Instant::now()),
            write_time: longest_hold,
            longest_hold,
            held_since: None,
            lags: false,
            empty: Timeout::new(longest_hold),
        }
    }

    /// The source is about to start.
    pub fn start(&mut self) {
        self.anchor.1 = Instant::now();
    }

    /// Takes in a count that was read between two times. If it is n + 1 more than an earlier one,
    /// the source has written n whole frames in between.
    #[inline]
    pub fn note(&mut self, ready: u64, before: Instant, after: impl FnOnce() -> Instant) {
        let apart = u32::try_from(ready.saturating_sub(self.anchor.0)).unwrap_or(u32::MAX);
        if apart > 1 && !self.overwrites && self.needs_times() {
            self.write_time = self.write_time.min((after() - self.anchor.1) / (apart - 1));
            self.empty.limit = self.hold();
        }
        if apart != 1 {
            self.anchor = (ready, before);
        }
    }

    /// Behind a quick source that is known to wait, no frame is held, so a count needs no time
    /// unless it shows all buffers [full](Self::is_full).
    #[inline]
    pub fn needs_times(&self) -> bool {
        !self.is_waiting() || self.write_time >= QUICK_WRITE
    }

    /// Whether the source has come round to the buffer of `frame`.
    #[inline]
    pub fn is_full(&self, frame: u64, ready: u64) -> bool {
        ready.saturating_sub(frame) >= self.buffers
    }

    /// Whether the source has filled its buffers, and has not been seen to overwrite them.
    pub fn is_waiting(&self) -> bool {
        self.lags && !self.overwrites
    }

    /// Whether `frame`, which has not been acknowledged, is known to be damaged.
    pub fn has_reached(&mut self, frame: u64, ready: u64) -> bool {
        let ahead = ready.saturating_sub(frame);
        if ahead > self.buffers && !self.overwrites {
            log::warn!("the source does not wait for its acknowledge register");
            self.overwrites = true;
        }
        ahead >= self.buffers && self.overwrites
    }

    /// Judges the oldest unacknowledged frame by a count read after `now`, and after its fetch.
    pub fn judge(&mut self, frame: u64, ready: u64, now: Instant) -> Verdict {
        if self.has_reached(frame, ready) {
            return Verdict::Torn;
        }
        // A single buffer is of no use to a source that does not wait, so that one is believed.
        if self.is_full(frame, ready) && self.buffers > 1 {
            self.lags = true;
            if now - *self.held_since.get_or_insert(now) < self.hold() {
                return Verdict::Undecided;
            }
        }
        self.note_whole(frame, ready);
        Verdict::Whole
    }

    /// The same for a count that does not show all buffers full.
    #[inline]
    pub fn note_whole(&mut self, frame: u64, ready: u64) {
        self.held_since = None;
        self.empty.renew();
        self.lags &= ready.saturating_sub(frame) > 1 || self.write_time < QUICK_WRITE;
    }

    fn hold(&self) -> Duration {
        self.write_time.saturating_mul(2).min(self.longest_hold)
    }

    /// A look at this time has found no frame waiting. A quick source's backlog is gone only once
    /// it has left its room unused.
    pub fn note_empty(&mut self, now: Instant) {
        self.lags = self.lags && !self.empty.has_expired(now);
    }

    /// What to acknowledge, once so many frames are behind us.
    pub fn acknowledgement(&self, frames: u64) -> u64 {
        frames.saturating_sub(self.is_waiting().into())
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    /// Each look is a frame, a count and a time in ms. Gives each verdict and acknowledgement.
    fn judge(acknowledged: bool, looks: &[(u64, u64, u64)]) -> Vec<(Verdict, u64)> {
        let mut overrun = Overrun::new(4, acknowledged, Duration::from_secs(5));
        let start = overrun.anchor.1;
        let look = |&(frame, ready, millis)| {
            let now = start + Duration::from_millis(millis);
            overrun.note(ready, now, || now);
            let verdict = overrun.judge(frame, ready, now);
            (
                verdict,
                overrun.acknowledgement(frame + u64::from(verdict == Whole)),
            )
        };
        looks.iter().map(look).collect()
    }

    fn verdicts(acknowledged: bool, looks: &[(u64, u64, u64)]) -> Vec<Verdict> {
        Vec::from_iter(judge(acknowledged, looks).into_iter().map(|it| it.0))
    }

    #[test]
    fn the_buffer_that_a_free_running_source_is_writing_is_torn() {
        let looks = [(0, 3, 3), (1, 5, 5), (4, 7, 7)];
        assert_eq!(verdicts(false, &looks), [Whole, Torn, Whole]);
    }

    #[test]
    fn a_source_that_has_paused_is_not_trusted_to_wait() {
        let looks = [(0, 4, 3), (0, 4, 50), (1, 5, 51), (1, 6, 52)];
        assert_eq!(verdicts(true, &looks), [Undecided, Whole, Undecided, Torn]);
    }

    #[test]
    fn one_buffer_is_kept_from_a_source_until_the_backlog_is_gone() {
        let looks = [
            (0, 4, 3),
            (0, 4, 5),
            (1, 4, 6),
            (2, 5, 7),
            (3, 5, 8),
            (4, 5, 9),
        ];
        let acknowledged = Vec::from_iter(judge(true, &looks).into_iter().map(|it| it.1));
        assert_eq!(acknowledged, [0, 0, 1, 2, 3, 5]);
    }

    #[test]
    fn one_buffer_is_kept_from_a_quick_source_until_it_leaves_the_others_empty() {
        let mut overrun = Overrun::new(4, true, Duration::from_secs(5));
        let start = overrun.anchor.1;
        let at = |micros| start + Duration::from_micros(micros);
        overrun.note(4, at(3), || at(3));
        assert_eq!(overrun.judge(0, 4, at(3)), Undecided);
        for frame in 0..4 {
            assert_eq!(overrun.judge(frame, 4, at(5)), Whole);
            assert_eq!(overrun.acknowledgement(frame + 1), frame);
        }
        let acknowledged = [6, 8, 9].map(|micros| {
            overrun.note_empty(at(micros));
            overrun.acknowledgement(4)
        });
        assert_eq!(acknowledged, [3, 3, 4]);
    }
}
