//! The deadline of a wait that is made of many looks.

use std::time::{Duration, Instant};

/// Most waits are over after so many looks.
const UNTIMED_LOOKS: u8 = 8;

/// How long a device has kept us waiting.
pub struct Timeout {
    /// How long it may.
    pub limit: Duration,
    /// Once the wait has begun. One that is too long for the clock never ends.
    end: Option<Option<Instant>>,
    misses: u8,
    was_late: bool,
}

impl Timeout {
    /// For a device that is not being waited for yet.
    pub fn new(limit: Duration) -> Self {
        Self {
            limit,
            end: None,
            misses: 0,
            was_late: false,
        }
    }

    /// The device has done something, or is not being waited for.
    #[inline]
    pub fn renew(&mut self) {
        (self.end, self.misses, self.was_late) = (None, 0, false);
    }

    /// Notes that a look, begun at `now`, found nothing; and says whether that is too late.
    #[inline]
    pub fn has_expired(&mut self, now: Instant) -> bool {
        let end = self.end.get_or_insert_with(|| now.checked_add(self.limit));
        end.is_some_and(|it| now > it)
    }

    /// Notes a look that found nothing, if it is one of the first few, which need no clock.
    #[inline]
    pub fn counts_miss(&mut self) -> bool {
        let is_early = self.misses < UNTIMED_LOOKS;
        self.misses += u8::from(is_early);
        is_early
    }

    /// Like [`has_expired`](Self::has_expired), for a caller that has not read the clock, which takes as long as a look does. The
    /// limit runs only from the first few looks on.
    #[inline]
    pub fn note_miss(&mut self) -> bool {
        if self.counts_miss() {
            return false;
        }
        // This look came before the clock, and we may have been stopped in between.
        let is_late = self.has_expired(Instant::now());
        std::mem::replace(&mut self.was_late, is_late)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_look_that_began_after_the_limit_is_late() {
        let (mut timeout, pause) = (Timeout::new(Duration::ZERO), Duration::from_millis(1));
        assert!((0..=UNTIMED_LOOKS).all(|_| !timeout.note_miss()));
        std::thread::sleep(pause);
        assert_eq!([(); 2].map(|()| timeout.note_miss()), [false, true]);
        timeout.renew();
        assert!(!timeout.note_miss());

        let (mut endless, now) = (Timeout::new(Duration::MAX), Instant::now());
        assert!(!endless.has_expired(now) && !endless.has_expired(now + pause));
    }
}
