//! Whether a frame in card memory was still whole when we had fetched it.
//!
//! With `ready` frames finished, a free-running source is writing frame number `ready`, into the
//! buffer of frame `ready - buffers`. A source that waits for our acknowledgement is not. The
//! counter reads the same either way, and a design may have an acknowledge register that it
//! ignores. So the first time it matters, we withhold the acknowledgement and see if it moves on.

use std::time::{Duration, Instant};

const LONGEST_TRIAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Whole,
    Torn,
    /// Acknowledge nothing, and ask again.
    Undecided,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Behaviour {
    Waits,
    Overwrites,
    SaidToWait { trial_ends: Option<Instant> },
}

pub struct Overrun {
    buffers: u64,
    behaviour: Behaviour,
    started: Instant,
}

impl Overrun {
    pub fn new(buffers: u64, acknowledged: bool, started: Instant) -> Self {
        let behaviour = if acknowledged {
            Behaviour::SaidToWait { trial_ends: None }
        } else {
            Behaviour::Overwrites
        };
        Self {
            buffers,
            behaviour,
            started,
        }
    }

    /// Whether the source is known to wait for our acknowledgements.
    pub fn waits(&self) -> bool {
        self.behaviour == Behaviour::Waits
    }

    /// Whether `frame`, which has not been acknowledged, is known to be damaged.
    pub fn has_reached(&mut self, frame: u64, ready: u64) -> bool {
        let ahead = ready.saturating_sub(frame);
        if ahead > self.buffers && self.behaviour != Behaviour::Overwrites {
            log::warn!("the source does not wait for its acknowledge register");
            self.behaviour = Behaviour::Overwrites;
        }
        ahead >= self.buffers && self.behaviour == Behaviour::Overwrites
    }

    /// Judges the oldest unacknowledged frame by a count read after `now`, and after its fetch.
    pub fn judge(&mut self, frame: u64, ready: u64, now: Instant) -> Verdict {
        if self.has_reached(frame, ready) {
            return Verdict::Torn;
        }
        if let Behaviour::SaidToWait { trial_ends } = &mut self.behaviour
            && ready.saturating_sub(frame) == self.buffers
        {
            // A steady source takes no longer for a frame than it has on average so far.
            let period = (now - self.started) / u32::try_from(ready).unwrap_or(u32::MAX).max(1);
            if now < *trial_ends.get_or_insert(now + LONGEST_TRIAL.min(2 * period)) {
                return Verdict::Undecided;
            }
            self.behaviour = Behaviour::Waits;
        }
        Verdict::Whole
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    fn judge(acknowledged: bool, looks: &[(u64, u64, u64)]) -> Vec<Verdict> {
        let start = Instant::now();
        let mut overrun = Overrun::new(4, acknowledged, start);
        let at = |millis| start + Duration::from_millis(millis);
        looks
            .iter()
            .map(|&(frame, ready, ms)| overrun.judge(frame, ready, at(ms)))
            .collect()
    }

    #[test]
    fn the_buffer_that_a_free_running_source_is_writing_is_torn() {
        assert_eq!(
            judge(false, &[(0, 3, 3), (1, 5, 5), (4, 7, 7)]),
            [Whole, Torn, Whole]
        );
    }

    #[test]
    fn a_source_that_stands_still_once_is_trusted_to_wait() {
        let looks = [(0, 4, 4), (0, 4, 5), (0, 4, 6), (1, 5, 6)];
        assert_eq!(judge(true, &looks), [Undecided, Undecided, Whole, Whole]);
    }

    #[test]
    fn a_source_that_ignores_acknowledgements_gets_no_torn_frame_through() {
        let looks = [(0, 3, 3), (1, 5, 5), (1, 6, 6), (5, 9, 9)];
        assert_eq!(judge(true, &looks), [Whole, Undecided, Torn, Torn]);
    }
}
