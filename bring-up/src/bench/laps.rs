//! How many frames a measurement takes, and timing them.

use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::Size;
use peerlane::Error;

use super::cpu;
use super::figures::{Lap, Latencies};

const MOST_FRAMES: u64 = 1 << 16;
/// The fewest that give a 99.9th percentile other than the worst.
const MOST_LONE_FRAMES: u64 = 1000;
const LEAST_FRAMES: u64 = 4;
/// About the most that either part of a measurement takes, so that a slow camera can be measured too.
const LONGEST: Duration = Duration::from_secs(6);
/// Before a lone frame, for amdgpu to clear up after the last.
const GAP: Duration = Duration::from_micros(100);

/// How many frames one measurement takes.
#[derive(Clone, Copy)]
pub struct Counts {
    pub together: u64,
    pub alone: u64,
}

impl Counts {
    pub fn of(amount: Size, frame_size: Size) -> Self {
        let frames = amount.0 / frame_size.0.max(1);
        Self {
            together: frames.clamp(LEAST_FRAMES, MOST_FRAMES),
            alone: (frames / 16).clamp(LEAST_FRAMES, MOST_LONE_FRAMES),
        }
    }

    /// `take` returns when so many more frames are known to be in VRAM.
    pub fn time(
        self,
        mut take: impl FnMut(u64) -> Result<(), Error>,
    ) -> Result<(Lap, Latencies), Error> {
        // The first frame has waited for the start, and may be held back.
        take(1)?;
        let (mut times, mut all) = (Vec::new(), Duration::ZERO);
        for count in 0..self.alone {
            if count >= LEAST_FRAMES && all > LONGEST {
                break;
            }
            sleep(GAP);
            let began = Instant::now();
            take(1)?;
            let time = began.elapsed();
            times.push(time);
            all += time;
        }
        // No frame takes longer among others than alone.
        let fit = LONGEST.as_nanos() * times.len() as u128 / all.as_nanos().max(1);
        let fit = u64::try_from(fit).unwrap_or(u64::MAX).max(LEAST_FRAMES);
        let (latency, frames) = (Latencies::of(times), self.together.min(fit));
        let lap = Lap::of(frames, cpu::busy, || take(frames))?;
        Ok((lap, latency))
    }
}
