//! Frames from pinned memory into VRAM. For both contenders a frame has arrived when the driver
//! tells the host that its copy is over, and neither pays for making the frames.

use config::{Config, Route};
use gpu_cuda::plain;
use pcie::Size;
use peerlane::{Error, Gpu, Input, Options, Pipeline};

use crate::bench::cpu::of_process as cpu_time;
use crate::bench::figures::{Lap, Latencies, Measurement};
use crate::bench::laps::Counts;

/// The rate is the median of so many.
const LAPS: usize = 5;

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

/// Queues copies from so many slots in turn, in batches as large as ours, and waits only after the last.
pub fn plain(slots: usize, frame_size: Size, counts: Counts) -> Result<Measurement, Error> {
    let len = usize::try_from(frame_size.0).unwrap_or(0);
    let stride = len.next_multiple_of(4096);
    let (copies, mut slot) = (plain::Copies::new(slots * stride)?, 0);
    let most = slots.div_ceil(plain::BATCHES_IN_A_RING);
    measure("plain-copy", frame_size, counts, |frames| {
        let mut left = usize::try_from(frames).unwrap_or(usize::MAX);
        while left > 0 {
            let count = left.min(most).min(slots - slot);
            copies.queue(slot * stride, (count - 1) * stride + len)?;
            (slot, left) = ((slot + count) % slots, left - count);
        }
        Ok(copies.wait()?)
    })
}

pub fn prepare(route: Route, frame_size: Size) -> Result<Pipeline, Error> {
    let mut config = Config::default();
    config.stream.frame_size = frame_size;
    let (gpu, input) = (Gpu::Cuda(Default::default()), Some(Input::Untouched));
    Pipeline::prepare(
        config,
        Options {
            gpu,
            input,
            route: Some(route),
            frames: Some(0),
            ..Options::default()
        },
    )
}

/// A stream, with the source's thread. Gives its slots too.
pub fn ours(frame_size: Size, counts: Counts) -> Result<(Measurement, usize), Error> {
    let mut running = prepare(Route::Auto, frame_size)?.start()?;
    let measured = measure("stream", frame_size, counts, |frames| running.take(frames));
    let report = running.stop()?;
    Ok((report.failure.map_or(measured, Err)?, report.slots))
}
