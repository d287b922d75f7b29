//! When the CPU looks at the devices next. They raise no interrupt for it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use ring::Limits;

/// Linux lengthens every sleep by up to this much, so a shorter one is pointless.
const SHORTEST_DELAY: Duration = Duration::from_micros(50);
const LONGEST_DELAY: Duration = Duration::from_millis(1);
/// The longest sleep while a backlog is moved.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// A long wait for a device grows by at most one part in so many.
const STALL_SHARE: u32 = 64;
/// Several times what a small frame waits for a GPU job.
const LONGEST_SPIN: Duration = Duration::from_micros(250);
/// How long after a small frame the next is expected. A sleep would outlast a design's few buffers.
const NEXT_FRAME_SPIN: Duration = Duration::from_micros(30);
/// Frames that are further apart than this, and leave the link mostly idle, are sparse: the next is not expected soon.
const SPARSE_INTERVAL: Duration = Duration::from_millis(8);
/// The longest sleep that the source will end itself. The caller is to notice a signal meanwhile.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// What the devices were left with, in a poll.
#[derive(Clone, Copy)]
pub struct Load {
    /// Frames that the source is moving.
    pub backlog: usize,
    /// Whether any device is moving one.
    pub is_busy: bool,
}

pub struct Backoff {
    frame_time: Duration,
    /// Whether the GPU can start on a frame before all of it is in the pool.
    pub can_prefetch: bool,
    always_spins: bool,
    longest_delay: Duration,
    has_deadline: bool,
    last_move: Instant,
    is_busy: bool,
    pause_until: Option<Instant>,
    is_spinning: bool,
    last_frame: Instant,
    is_sparse: bool,
}

impl Backoff {
    /// For frames that take at least `frame_time` on the narrowest link.
    pub fn of(frame_time: Duration) -> Self {
        Self {
            frame_time,
            can_prefetch: false,
            always_spins: false,
            longest_delay: Duration::MAX,
            has_deadline: false,
            last_move: Instant::now(),
            is_busy: false,
            pause_until: None,
            is_spinning: false,
            last_frame: Instant::now(),
            is_sparse: false,
        }
    }

    /// For a host with a core to spare. It sleeps only when frames are sparse or have stopped coming.
    pub fn spinning() -> Self {
        Self {
            always_spins: true,
            ..Self::of(Duration::ZERO)
        }
    }

    /// From now on, no wait takes more than a small part of their deadline.
    pub fn keep_to(&mut self, limits: Limits) {
        (self.longest_delay, self.has_deadline) = (limits.deadline / 8, limits.has_deadline());
    }

    /// Whether it is to. That takes the CPU a job for each part, which a sparse source gets only for a deadline.
    pub fn prefetches(&self) -> bool {
        self.can_prefetch && (!self.is_sparse || self.has_deadline)
    }

    /// The source has handed over a frame, or several.
    pub fn note_frame(&mut self, now: Instant) {
        let interval = now - std::mem::replace(&mut self.last_frame, now);
        self.is_sparse = interval > SPARSE_INTERVAL.max(self.frame_time * 4);
    }

    /// Notes a poll that began at `now`. Says whether to poll again at once.
    pub fn note(&mut self, now: Instant, moved: bool, load: Load) -> bool {
        // A frame that comes after a long pause is not one that has been stuck so long.
        if moved || load.is_busy && !self.is_busy {
            self.last_move = now;
        }
        self.is_busy = load.is_busy;
        // The oldest frame may be nearly done. Half of the rest keep the link busy while we are late.
        let rest = u32::try_from(load.backlog.saturating_sub(1)).unwrap_or(u32::MAX);
        // If the last pause was too short, more than that is done by now.
        let share = if moved { 2 } else { 8 };
        // Frames this long gain little by sharing a job, and the GPU would fall behind by one.
        let longest = match self.frame_time > LONGEST_PAUSE / 4 {
            true => LONGEST_PAUSE / 8,
            false => LONGEST_PAUSE,
        };
        let whole = self.frame_time.saturating_mul(rest);
        self.pause_until =
            (whole >= SHORTEST_DELAY * share).then(|| now + (whole / share).min(longest));
        self.is_spinning = self.delay(now).is_none();
        moved && self.pause_until.is_none()
    }

    /// Whether the next poll is due at once.
    pub fn is_spinning(&self) -> bool {
        self.is_spinning
    }

    /// How long a source that can wake the CPU may be waited for, if nothing else is.
    pub fn pause_for_source(&self) -> Option<Duration> {
        (!self.is_spinning && !self.is_busy).then_some(LONGEST_WAIT)
    }

    /// Waits for the next poll, but no longer than `limit`.
    pub fn rest(&self, limit: Duration) {
        let may_sleep = !self.is_spinning && self.longest_delay >= SHORTEST_DELAY;
        let delay = may_sleep.then(|| self.delay(Instant::now())).flatten();
        match delay.map(|delay| delay.min(limit).min(self.longest_delay)) {
            Some(Duration::ZERO) => {}
            Some(delay) => sleep(delay),
            None => std::hint::spin_loop(),
        }
    }

    /// `None` where the wait should be over before a sleep would.
    fn delay(&self, now: Instant) -> Option<Duration> {
        let idle = now - self.last_move;
        // A device that has kept a frame for this long is stuck or slow, and need not be hurried.
        if self.is_busy && idle > STALL_SHARE * LONGEST_DELAY {
            return Some((idle / STALL_SHARE).min(LONGEST_PAUSE));
        }
        if let Some(until) = self.pause_until {
            return Some(until - now);
        }
        let spins = match self.always_spins {
            true if self.is_sparse => return Some((idle / 2).clamp(LONGEST_SPIN, LONGEST_DELAY)),
            true if self.is_busy => idle < LONGEST_PAUSE,
            true => idle < LONGEST_SPIN,
            false if self.frame_time >= SHORTEST_DELAY => false,
            false if self.is_busy => idle < LONGEST_SPIN,
            false => idle < NEXT_FRAME_SPIN && !self.is_sparse,
        };
        if spins {
            return None;
        }
        let looks = if self.prefetches() { 40 } else { 10 };
        let step = (self.frame_time / looks).clamp(SHORTEST_DELAY, LONGEST_DELAY);
        if !self.is_busy {
            let least = if self.is_sparse { LONGEST_DELAY } else { step };
            return Some((idle / 8).clamp(least, LONGEST_DELAY));
        }
        // A transfer that began with the last move ends after a frame's time, or soon after.
        let wait = match self.frame_time.checked_sub(idle) {
            Some(left) => left.min(step + SHORTEST_DELAY),
            None => ((idle - self.frame_time) / 8).min(LONGEST_DELAY),
        };
        Some(
            wait.saturating_sub(SHORTEST_DELAY)
                .max(Duration::from_micros(1)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delay in µs, so long after a poll that moved frames of `frame_time`.
    fn delay(frame_time: u64, backlog: usize, later: u64) -> Option<u128> {
        let (mut backoff, now) = (
            Backoff::of(Duration::from_micros(frame_time)),
            Instant::now(),
        );
        let is_busy = backlog > 0;
        backoff.note(now, true, Load { backlog, is_busy });
        let delay = backoff.delay(now + Duration::from_micros(later));
        delay.map(|delay| delay.as_micros())
    }

    #[test]
    fn a_backlog_is_left_alone_until_half_of_it_can_be_done() {
        assert_eq!(delay(10, 101, 0), Some(500));
        assert_eq!(delay(10, 101, 600), Some(0));
        assert_eq!(delay(5_000, 31, 0), Some(20_000));
        assert_eq!(delay(20_000, 8, 0), Some(2_500));
    }

    #[test]
    fn a_lone_frame_is_watched_closely_but_not_for_ever() {
        assert_eq!(delay(10, 1, 100), None);
        assert_eq!(delay(10, 1, 1210), Some(100));
        let delays = [0, 1900, 2000].map(|later| delay(2000, 1, later));
        assert_eq!(delays, [200, 50, 1].map(Some));
    }

    #[test]
    fn a_device_that_is_stuck_is_looked_at_ever_more_seldom() {
        assert_eq!(delay(10, 101, 640_000), Some(10_000));
        assert_eq!(delay(10, 1, 5_000_000), Some(20_000));
    }

    #[test]
    fn a_frame_after_a_long_pause_is_watched_as_closely_as_any() {
        let mut backoff = Backoff::of(Duration::from_micros(10));
        let (later, load) = (
            Instant::now() + Duration::from_secs(6),
            Load {
                backlog: 1,
                is_busy: true,
            },
        );
        backoff.note(later, false, load);
        assert_eq!(backoff.delay(later), None);
    }

    #[test]
    fn frames_that_are_far_apart_are_not_looked_for_at_once() {
        let mut backoff = Backoff::of(Duration::from_micros(10));
        let start = backoff.last_frame;
        let delays = [33, 34].map(|millis| {
            backoff.last_move = start + Duration::from_millis(millis);
            backoff.note_frame(backoff.last_move);
            backoff.delay(backoff.last_move)
        });
        assert_eq!(delays, [Some(LONGEST_DELAY), None]);
    }

    #[test]
    fn a_spare_core_spins_only_for_frames_that_are_close_together() {
        let mut backoff = Backoff::spinning();
        let start = backoff.last_frame;
        let waits = [(33, true), (66, false), (67, false)].map(|(millis, is_busy)| {
            let now = start + Duration::from_millis(millis);
            backoff.note_frame(now);
            backoff.note(
                now,
                true,
                Load {
                    backlog: 0,
                    is_busy,
                },
            );
            (backoff.is_spinning(), backoff.pause_for_source())
        });
        assert_eq!(
            waits,
            [(false, None), (false, Some(LONGEST_WAIT)), (true, None)]
        );
    }

    #[test]
    fn an_idle_stream_sleeps() {
        assert_eq!(
            [0, 30, 1_000_000].map(|at| delay(10, 0, at)),
            [None, Some(50), Some(1000)]
        );
    }
}
