//! Each measurement in turn. Each opens the GPU for itself.

use gpu_cuda::Device;
use pcie::Size;
use peerlane::Error;

use super::copies;
use super::round_trips::{self, Timing};
use crate::bench::laps::Counts;
use crate::bench::options::{Options, Report, Skipped};

/// One copy so large that only the link limits it.
const LARGE: Size = Size::mib(64);

/// Measures one-way copies at each of the sizes in `options`, and then round trips of 64 bytes.
/// Gives the GPU's name too.
///
/// CUDA does not tell a link's rate, so the ceiling is the fastest that was measured, with one
/// large plain copy among the candidates.
pub fn run(
    options: &Options,
    mut progress: impl FnMut(&'static str, Size),
) -> Result<(String, Report), Error> {
    if !options.live || options.sink {
        return Err(Error::Unsupported(
            "--stopped and --sink are for an FPGA's source and sink, and --gpu cuda has none; leave it out",
        ));
    }
    // Bad sizes are found before anything is measured, and before the GPU is needed.
    for &size in &options.frame_sizes {
        peerlane::check_frame_size(size)?;
    }
    let name = copies::prepare(options.route, LARGE)?
        .gpu_name()
        .unwrap_or_default()
        .to_owned();
    let large = copies::plain(2, LARGE, Counts::of(Size::mib(256), LARGE))?;

    let (mut results, mut skipped) = (Vec::new(), Vec::new());
    let mut measure = || {
        for &size in &options.frame_sizes {
            progress("copies", size);
            let counts = Counts::of(options.amount, size);
            let (ours, slots) = copies::ours(size, counts)?;
            results.extend([copies::plain(slots, size, counts)?, ours]);
        }
        results.sort_by_key(|it| it.route);
        progress("round trips", round_trips::SIZE);
        results.push(round_trips::launched()?);
        if let Err(why) = Device::best()?.check_resident() {
            skipped.extend(
                [round_trips::RESIDENT, round_trips::OURS]
                    .concat()
                    .into_iter()
                    .map(|route| Skipped {
                        route,
                        frame_size: round_trips::SIZE,
                        why: why.to_string(),
                    }),
            );
            return Ok(());
        }
        for timing in [Timing::BackToBack, Timing::Sporadic] {
            results.push(round_trips::resident(timing)?);
            results.push(round_trips::ours(timing)?);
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
        skipped,
        failure,
        ..Report::default()
    };
    Ok((name, report))
}
