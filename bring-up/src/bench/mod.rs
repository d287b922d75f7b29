//! Measuring each route, one way into VRAM, beside what people do without Peerlane.

mod baseline;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod figures;
mod laps;
mod options;
mod routes;
mod setting;

#[cfg(feature = "cuda")]
pub use cuda::run as run_with_cuda;
pub use figures::{Latencies, Measurement};
pub use options::{BASELINES, Options, ROUTES, Report, SIZES, Skipped, USUAL_AMOUNT};
pub use routes::run;

/// Refuses, since this build has no CUDA.
#[cfg(not(feature = "cuda"))]
pub fn run_with_cuda(
    _: &Options,
    _: impl FnMut(&'static str, pcie::Size),
) -> Result<(String, Report), peerlane::Error> {
    Err(peerlane::Error::NoCuda)
}
