//! Our ring and loop beside plain CUDA, in one run.

mod copies;
mod round_trips;

use std::time::Duration;

use gpu_cuda::{Gpu, plain};
use nix::time::ClockId;
use pcie::Size;

use self::round_trips::Timing;
use super::Device;
use crate::bench::{Counts, Options, Report};
use crate::stream::Error;
use crate::stream::geometry::check_frame_size;

/// One copy so large that only the link limits it.
const LARGE: Size = Size::mib(64);

/// That of all our threads.
fn cpu_time() -> Option<Duration> {
    let now = ClockId::CLOCK_PROCESS_CPUTIME_ID.now();
    now.ok().map(Duration::from)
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
