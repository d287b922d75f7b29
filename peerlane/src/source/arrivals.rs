//! How long a source's frames may have been waiting. Nothing tells when one came, so a frame counts
//! from the last look that did not find it.

use std::collections::VecDeque;
use std::time::Instant;

use ring::Limits;

pub struct Arrivals {
    pub is_kept: bool,
    /// The last look that found each count of frames, oldest first.
    looks: VecDeque<(u64, Instant)>,
}

impl Arrivals {
    /// Only a deadline needs them.
    pub fn new(limits: Limits) -> Self {
        Self {
            is_kept: limits.has_deadline(),
            looks: VecDeque::new(),
        }
    }

    /// A look that began `at` this time found so many frames made.
    #[inline]
    pub fn note(&mut self, made: u64, at: Instant) {
        if self.is_kept {
            self.looks.pop_back_if(|last| last.0 == made);
            self.looks.push_back((made, at));
        }
    }

    /// See [`ring::FrameSource::unready_at`].
    pub fn unready_at(&mut self, frame: u64) -> Option<Instant> {
        while self.looks.get(1).is_some_and(|next| next.0 <= frame) {
            self.looks.pop_front();
        }
        self.looks.get(1).and(self.looks.front()).map(|look| look.1)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_frame_counts_from_the_last_look_that_did_not_find_it() {
        let (start, looks) = (Instant::now(), VecDeque::new());
        let at = |millis| start + Duration::from_millis(millis);
        let mut arrivals = Arrivals {
            is_kept: true,
            looks,
        };
        for (made, millis) in [(0, 0), (0, 5), (2, 6), (2, 9), (3, 20)] {
            arrivals.note(made, at(millis));
        }
        let found = [0, 1, 2, 3].map(|frame| arrivals.unready_at(frame));
        assert_eq!(found, [Some(at(5)), Some(at(5)), Some(at(9)), None]);
    }
}
