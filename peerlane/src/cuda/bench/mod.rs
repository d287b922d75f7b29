//! Our ring and loop beside plain CUDA, in one run.

mod copies;
mod round_trips;

use std::time::{Duration, Instant};

use gpu_cuda::{Gpu, plain};
use nix::time::ClockId;
use pcie::Size;

use self::round_trips::Timing;
use super::Device;
use crate::bench::{Counts, Latencies, Measurement, Options, Report};
use crate::stream::Error;
use crate::stream::geometry::check_frame_size;

/// One copy so large that only the link limits it.
const LARGE: Size = Size::mib(64);

/// The time that some frames took, and the CPU's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Lap {
    elapsed: Duration,
    busy: Option<Duration>,
    frames: u64,
}

impl Lap {
    fn of(frames: u64, work: impl FnOnce() -> Result<(), Error>) -> Result<Self, Error> {
        let cpu = || {
            ClockId::CLOCK_PROCESS_CPUTIME_ID
                .now()
                .ok()
                .map(Duration::from)
        };
        let (before, began) = (cpu(), Instant::now());
        work()?;
        let elapsed = began.elapsed();
        let busy = cpu()
            .zip(before)
            .map(|(now, before)| now.saturating_sub(before));
        Ok(Self {
            elapsed,
            busy,
            frames,
        })
    }

    fn measurement(
        self,
        route: &'static str,
        frame_size: Size,
        times: Vec<Duration>,
    ) -> Measurement {
        let frames = self.frames as f64;
        Measurement {
            route,
            frame_size,
            frames: self.frames,
            megabytes_per_second: frames * frame_size.0 as f64 / self.elapsed.as_secs_f64() / 1e6,
            share_of_ceiling: 0.0,
            latency: Latencies::of(times),
            cpu_ns_per_frame: self.busy.map(|busy| busy.as_nanos() as f64 / frames),
        }
    }
}

/// Measures one-way copies at each of the sizes in `options`, and then round trips of 64 bytes.
///
/// CUDA does not tell a link's rate, so the ceiling is the fastest that was measured, with one
/// large plain copy among the candidates.
pub fn run(
    options: &Options,
    mut progress: impl FnMut(&'static str, Size),
) -> Result<(Device, Report), Error> {
    options
        .frame_sizes
        .iter()
        .try_for_each(|&size| check_frame_size(size))?;
    let gpu = Gpu::open()?;
    let pool = copies::filled_pool(&gpu, LARGE)?;
    let large = copies::plain(&gpu, &pool, LARGE, Counts::of(Size::mib(256), LARGE))?;

    let mut results = Vec::new();
    let mut measure = || {
        for &size in &options.frame_sizes {
            progress("copies", size);
            let counts = Counts::of(options.amount, size);
            let pool = copies::filled_pool(&gpu, size)?;
            results.extend([
                copies::plain(&gpu, &pool, size, counts)?,
                copies::ours(&gpu, &pool, size, counts)?,
            ]);
        }
        results.sort_by_key(|it| it.route);
        progress("round trips", Size(plain::FRAME as u64));
        results.push(round_trips::launched(&gpu)?);
        for timing in [Timing::BackToBack, Timing::Sporadic] {
            results.push(round_trips::resident(&gpu, timing)?);
            results.push(round_trips::ours(&gpu, timing)?);
        }
        Ok(())
    };
    let failure = measure().err();
    let rates = results.iter().map(|it| it.megabytes_per_second);
    let ceiling = rates.fold(large.megabytes_per_second, f64::max);
    for it in &mut results {
        it.share_of_ceiling = it.megabytes_per_second / ceiling;
    }
    let report = Report {
        results,
        skipped: Vec::new(),
        failure,
    };
    Ok((gpu.device().clone(), report))
}
