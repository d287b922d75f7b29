//! Frames from pinned memory into VRAM. For both contenders a frame has arrived when the driver
//! tells the host that its copy is over, and neither pays for making the frames.

use std::ops::ControlFlow;

use gpu_cuda::{Gpu, plain};
use pcie::Size;

use super::cpu_time;
use crate::bench::{Counts, Lap, Latencies, Measurement};
use crate::cuda::card::Cursor;
use crate::cuda::pool::Pool;
use crate::cuda::source::{Frames, count};
use crate::cuda::stream::{Feed, MOST_SLOTS, Trips, pump};
use crate::stream::inspect::Inspector;
use crate::stream::loaded::length;
use crate::stream::{Error, Options};

/// The rate is the median of so many.
const LAPS: usize = 5;

pub fn filled_pool(gpu: &Gpu, frame_size: Size) -> Result<Pool, Error> {
    let pool = Pool::new(gpu, None, frame_size, MOST_SLOTS, false)?;
    let mut ring = Cursor::new(pool.inbound.memory(), pool.layout)?;
    let mut frame = vec![0; length(frame_size) as usize];
    for slot in 0..pool.layout.slots() {
        count(slot as u64, &mut frame);
        ring.frame(frame.len())?.write_bytes(0, &frame)?;
        ring.advance();
    }
    Ok(pool)
}

/// `take` moves so many frames, and returns when the last has arrived.
fn measure(
    route: &'static str,
    frame_size: Size,
    counts: Counts,
    mut take: impl FnMut(u64) -> Result<(), Error>,
) -> Result<Measurement, Error> {
    let mut laps = [Lap::default(); LAPS];
    for lap in &mut laps {
        *lap = Lap::of(counts.together, cpu_time, || take(counts.together))?;
    }
    laps.sort();
    let alone = (0..counts.alone).map(|_| Lap::of(1, cpu_time, || take(1)).map(|lap| lap.elapsed));
    let latency = Latencies::of(alone.collect::<Result<_, _>>()?);
    Ok(laps[LAPS / 2].measurement(route, frame_size, latency))
}

/// Queues a copy for each frame, and waits only after the last.
pub fn plain(
    gpu: &Gpu,
    pool: &Pool,
    frame_size: Size,
    counts: Counts,
) -> Result<Measurement, Error> {
    let (layout, copies) = (pool.layout, plain::Copies::new(gpu, pool.inbound.clone())?);
    let [first, stride, len] =
        [Size(layout.first_frame()), layout.stride(), frame_size].map(|it| length(it) as usize);
    let mut slots = (0..layout.slots()).cycle();
    measure("plain-copy", frame_size, counts, |frames| {
        for (_, slot) in (0..frames).zip(&mut slots) {
            copies.queue(first + slot * stride, len)?;
        }
        Ok(copies.wait()?)
    })
}

/// The pump of `stream`, with the source's thread.
pub fn ours(
    gpu: &Gpu,
    pool: &Pool,
    frame_size: Size,
    counts: Counts,
) -> Result<Measurement, Error> {
    let feed = Feed::new(pool, Frames::Untouched, frame_size, None)?;
    let inspector = Inspector::open(&Options::default(), frame_size)?;
    let mut pump = pump(pool, feed, Trips::new(gpu, pool)?, inspector, Some(0))?;
    pump.start()?;
    measure("stream", frame_size, counts, |frames| {
        pump.want(frames);
        pump.turn_until_done(|_| Ok(ControlFlow::Continue(())))
    })
}
