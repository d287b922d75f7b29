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
        let alone = (0..self.alone).map(|_| {
            sleep(GAP);
            let began = Instant::now();
            take(1).map(|()| began.elapsed())
        });
        let latency = Latencies::of(alone.collect::<Result<_, _>>()?);
        let lap = Lap::of(self.together, cpu::busy, || take(self.together))?;
        Ok((lap, latency))
    }
}
