//! A short benchmark, for the figures that no model can give.

use config::Config;
use itertools::Itertools;
use pcie::Size;
use peerlane::Error;

use super::kernel::did_not_start;
use super::options::Options;
use super::record::{Checked, Halt, Notes};
use crate::bench::{self, Measurement};

pub fn measure(config: &Config, options: &Options, notes: &mut Notes) -> Checked {
    if config.source.is_none() {
        return Err(Halt::of(Error::NoSource).excused());
    }
    let frame_size = config.stream.frame_size;
    let options = bench::Options {
        frame_sizes: vec![frame_size],
        amount: Size(frame_size.0.saturating_mul(options.frames)),
        // The steps before have run the design. This one is for the links.
        live: false,
        ..Default::default()
    };
    let report = bench::run(config, &options, |_, _| {}).map_err(did_not_start)?;
    for it in &report.results {
        let (rate, share) = (it.megabytes_per_second, 100.0 * it.share_of_ceiling);
        let cpu = it
            .cpu_ns_per_frame
            .map(|ns| format!(", {:.1} µs of CPU for a frame", ns / 1e3));
        let cpu = cpu.unwrap_or_default();
        notes.saw(
            it.route,
            format!("{rate:.0} MB/s, {share:.0}% of the link{cpu}"),
        );
    }
    report.failure.map_or(Ok(()), Err)?;
    let rate = |it: &Measurement| format!("{} {:.0}", it.route, it.megabytes_per_second);
    Ok(format!(
        "MB/s: {}",
        report.results.iter().map(rate).join(", ")
    ))
}
