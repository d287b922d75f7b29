//! A histogram of times, as a GPU can keep it with a few integer instructions.
//!
//! Below 32 ticks each value has a bucket. From there on each power of two has 16.

use std::ops::RangeInclusive;
use std::time::Duration;

const PER_OCTAVE: usize = 16;
/// Enough for 32-bit times.
pub const BUCKETS: usize = PER_OCTAVE * (32 - 3);

/// How long frames took. The default has timed none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Latency {
    counts: Vec<u64>,
    ticks: RangeInclusive<u64>,
    hertz: u64,
}

fn first_tick(bucket: usize) -> u64 {
    match bucket / PER_OCTAVE {
        0 => bucket as u64,
        octave => ((PER_OCTAVE + bucket % PER_OCTAVE) as u64) << (octave - 1),
    }
}

impl Default for Latency {
    fn default() -> Self {
        Self::new(Vec::new(), 0..=0, 1)
    }
}

impl Latency {
    pub(crate) fn new(counts: Vec<u64>, ticks: RangeInclusive<u64>, hertz: u64) -> Self {
        Self {
            counts,
            ticks,
            hertz,
        }
    }

    fn time(&self, ticks: u64) -> Duration {
        let nanoseconds = ticks.saturating_mul(1_000_000_000);
        Duration::from_nanos(nanoseconds.checked_div(self.hertz).unwrap_or(0))
    }

    /// The buckets that are not empty: the longest time that each can hold, and its count.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        let used = self.counts.iter().enumerate().filter(|(_, n)| **n > 0);
        used.map(|(bucket, &count)| {
            let last = first_tick(bucket + 1) - 1;
            (self.time(last.min(*self.ticks.end())), count)
        })
    }

    /// How many frames were timed.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The shortest time, exactly.
    pub fn least(&self) -> Option<Duration> {
        (self.count() > 0).then(|| self.time(*self.ticks.start()))
    }

    /// The longest time, exactly.
    pub fn most(&self) -> Option<Duration> {
        (self.count() > 0).then(|| self.time(*self.ticks.end()))
    }

    /// A time that `share` of the frames did not exceed. It is at most a sixteenth too long.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let (wanted, mut seen) = (share * self.count() as f64, 0);
        self.buckets().find_map(|(time, count)| {
            seen += count;
            (seen as f64 >= wanted).then_some(time)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(times: &[u64]) -> Latency {
        let mut counts = vec![0; BUCKETS];
        for &ticks in times {
            counts[(0..BUCKETS).rfind(|&it| first_tick(it) <= ticks).unwrap()] += 1;
        }
        let range = times[0]..=times[times.len() - 1];
        Latency::new(counts, range, 1_000_000_000)
    }

    #[test]
    fn buckets_cover_32_bits_and_none_is_wider_than_a_sixteenth() {
        assert_eq!((first_tick(0), first_tick(BUCKETS)), (0, 1 << 32));
        for bucket in 0..BUCKETS {
            let width = first_tick(bucket + 1) - first_tick(bucket);
            assert!((1..=(first_tick(bucket) / 16).max(1)).contains(&width));
        }
    }

    #[test]
    fn a_quantile_is_never_too_short_and_never_beyond_the_longest() {
        let latency = of(&[5, 1000, 1000, 70_000]);
        let nanoseconds = |share| latency.quantile(share).unwrap().as_nanos();
        assert_eq!([0.25, 0.5, 0.999].map(nanoseconds), [5, 1023, 70_000]);
        assert_eq!(latency.least(), Some(Duration::from_nanos(5)));
    }

    #[test]
    fn no_frames_give_no_times() {
        let empty = Latency::new(vec![0; BUCKETS], 0..=0, 1);
        assert_eq!(
            [empty.least(), empty.most(), empty.quantile(0.5)],
            [None; 3]
        );
    }
}
