//! What a measurement holds.

use std::time::{Duration, Instant};

use pcie::Size;
use serde::Serialize;

use peerlane::Error;

/// One route at one frame size.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Measurement {
    /// Its name, or that of what it is compared with.
    pub route: &'static str,
    /// In bytes.
    pub frame_size: Size,
    /// How many frames the rate was taken over.
    pub frames: u64,
    /// From before the first of them to after the last. A megabyte is 10⁶ bytes.
    pub megabytes_per_second: f64,
    /// That rate over the payload ceiling of the narrowest link.
    pub share_of_ceiling: f64,
    /// Of frames that travelled alone.
    pub latency: Latencies,
    /// The time that any CPU was not idle, if Linux tells.
    pub cpu_ns_per_frame: Option<f64>,
}

/// A summary of times. Each is one that was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Latencies {
    /// How many there were.
    pub samples: usize,
    /// Half were no longer.
    pub median_ns: u64,
    /// 99.9% were no longer. With fewer than 1,000 samples it is the worst.
    pub p999_ns: u64,
    /// None was longer.
    pub worst_ns: u64,
}

impl Latencies {
    /// All zero without samples.
    pub fn of(mut samples: Vec<Duration>) -> Self {
        samples.sort_unstable();
        let rank = |thousandths: usize| {
            let time = samples.get((samples.len() * thousandths).div_ceil(1000).max(1) - 1);
            time.map_or(0, |it| u64::try_from(it.as_nanos()).unwrap_or(u64::MAX))
        };
        Self {
            samples: samples.len(),
            median_ns: rank(500),
            p999_ns: rank(999),
            worst_ns: rank(1000),
        }
    }
}

/// What some frames took. Laps are ordered by their time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lap {
    pub elapsed: Duration,
    busy: Option<Duration>,
    frames: u64,
}

impl Lap {
    /// Times the `work` of moving `frames`, also by the `cpu`'s clock.
    pub fn of(
        frames: u64,
        cpu: fn() -> Option<Duration>,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        // Reading that clock on four cores takes milliseconds, which are not the frames'.
        let (earlier, before) = (cpu(), cpu());
        let (own_before, began) = (super::cpu::of_process(), Instant::now());
        work()?;
        let (elapsed, own_after, after) = (began.elapsed(), super::cpu::of_process(), cpu());
        let busy = || {
            let reading = before?.checked_sub(earlier?)?;
            let all = after?.checked_sub(before?)?.saturating_sub(reading);
            // That time varies by more than a short lap takes, and our own threads' is exact.
            Some(all.max(own_after?.checked_sub(own_before?)?))
        };
        Ok(Self {
            elapsed,
            busy: busy(),
            frames,
        })
    }

    /// Its share of the ceiling is left to the caller.
    pub fn measurement(
        self,
        route: &'static str,
        frame_size: Size,
        latency: Latencies,
    ) -> Measurement {
        let frames = self.frames as f64;
        let rate = frames * frame_size.0 as f64 / self.elapsed.as_secs_f64();
        Measurement {
            route,
            frame_size,
            frames: self.frames,
            megabytes_per_second: rate / 1e6,
            share_of_ceiling: 0.0,
            latency,
            cpu_ns_per_frame: self.busy.map(|busy| busy.as_nanos() as f64 / frames),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_samples_and_never_too_short() {
        let of = |count| {
            let it = Latencies::of((1..=count).rev().map(Duration::from_nanos).collect());
            [it.median_ns, it.p999_ns, it.worst_ns]
        };
        assert_eq!(of(1000), [500, 999, 1000]);
        assert_eq!(of(999), [500, 999, 999]);
        assert_eq!([of(1), of(0)], [[1; 3], [0; 3]]);
    }
}
