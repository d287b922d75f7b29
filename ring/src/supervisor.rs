//! Judging a loop by its control words alone, however seldom they are read.

use std::time::{Duration, Instant};

use crate::control::{Abort, Status, Waiting};

/// How long each thing may last. Idle input has no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A heartbeat that stands still.
    pub heartbeat: Duration,
    /// A transfer from the source, or the loss of every frame.
    pub source: Duration,
    /// A wait for the sink.
    pub sink: Duration,
}

/// What is wrong with a loop that has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The heartbeat has stopped.
    Hung,
    /// The source does not deliver a frame that it has announced.
    SourceStuck,
    /// The sink takes no frame.
    SinkStuck,
    /// Frames keep coming, and all are lost.
    AllLost,
}

/// A value, and since when it has been seen.
#[derive(Debug)]
struct Steady<T>(Option<(T, Instant)>);

impl<T: PartialEq> Steady<T> {
    fn age(&mut self, value: T, now: Instant) -> Duration {
        match &self.0 {
            Some((old, since)) if *old == value => now - *since,
            _ => {
                self.0 = Some((value, now));
                Duration::ZERO
            }
        }
    }
}

/// Follows one loop.
#[derive(Debug)]
pub struct Supervisor {
    limits: Limits,
    heartbeat: Steady<u64>,
    wait: Steady<(Waiting, u64, u64)>,
    /// The counts of frames and of lost ones, at the last look.
    counted: (u64, u64),
    /// When frames were first, and last, seen to be lost with none getting through.
    losing: Option<(Instant, Instant)>,
}

impl Supervisor {
    /// One that has seen nothing yet.
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            heartbeat: Steady(None),
            wait: Steady(None),
            losing: None,
            counted: (0, 0),
        }
    }

    /// Judges a status that was read after `now`.
    pub fn look(&mut self, status: &Status, now: Instant) -> Option<Trouble> {
        let (frames, lost) = (status.stats.frames, status.stats.lost);
        let losing = self.follow_losses(frames, lost, now);
        let standstill = self.heartbeat.age(status.heartbeat, now);
        let waited = self.wait.age((status.waiting, frames, lost), now);

        if status.abort == Some(Abort::Hung) || standstill > self.limits.heartbeat {
            return Some(Trouble::Hung);
        }
        match status.waiting {
            Waiting::Source if waited > self.limits.source => Some(Trouble::SourceStuck),
            Waiting::Sink if waited > self.limits.sink => Some(Trouble::SinkStuck),
            _ => (losing > self.limits.source).then_some(Trouble::AllLost),
        }
    }

    /// For how long every frame has been lost. A pause in the input starts it afresh.
    fn follow_losses(&mut self, frames: u64, lost: u64, now: Instant) -> Duration {
        let before = std::mem::replace(&mut self.counted, (frames, lost));
        let goes_on = |&(_, last): &(_, Instant)| now - last < self.limits.source;
        self.losing = match self.losing.filter(goes_on) {
            _ if frames != before.0 => None,
            spell if lost == before.1 => spell,
            spell => Some((spell.map_or(now, |(first, _)| first), now)),
        };
        self.losing
            .map_or(Duration::ZERO, |(first, last)| last - first)
    }
}

#[cfg(test)]
mod tests {
    use super::Trouble::*;
    use super::Waiting::*;
    use super::*;
    use crate::control::Stats;

    /// Each look is a time in seconds, a heartbeat, a wait, and the frames done and lost.
    fn last_verdict(looks: &[(u64, u64, Waiting, u64, u64)]) -> Option<Trouble> {
        let [heartbeat, source, sink] = [2, 5, 7].map(Duration::from_secs);
        let mut supervisor = Supervisor::new(Limits {
            heartbeat,
            source,
            sink,
        });
        let start = Instant::now();
        let mut verdict = None;
        for &(seconds, heartbeat, waiting, frames, lost) in looks {
            assert_eq!(verdict, None);
            let stats = Stats {
                frames,
                lost,
                ..Stats::default()
            };
            let status = Status {
                abort: None,
                heartbeat,
                waiting,
                error: 0,
                ending: None,
                stats,
            };
            verdict = supervisor.look(&status, start + Duration::from_secs(seconds));
        }
        verdict
    }

    #[test]
    fn input_may_pause_for_ever_but_the_heartbeat_may_not() {
        let looks = [
            (0, 1, Input, 3, 0),
            (9999, 2, Input, 3, 0),
            (10_002, 2, Input, 3, 0),
        ];
        assert_eq!(last_verdict(&looks), Some(Hung));
    }

    #[test]
    fn only_a_wait_for_the_same_frame_is_too_long() {
        for (waiting, trouble) in [(Source, SourceStuck), (Sink, SinkStuck)] {
            let looks = [
                (0, 1, waiting, 3, 0),
                (60, 2, waiting, 4, 0),
                (68, 3, waiting, 4, 0),
            ];
            assert_eq!(last_verdict(&looks), Some(trouble));
        }
    }

    #[test]
    fn losing_every_frame_is_trouble_unless_the_input_paused_in_between() {
        let losing = |times: [u64; 3]| last_verdict(&times.map(|at| (at, at, Input, 0, at)));
        assert_eq!(losing([1, 4, 7]), Some(AllLost));
        assert_eq!(losing([1, 2, 60]), None);
    }
}
