//! `--gpu cuda`. Its options exist in every build, so that one without it can say how to get it.

#[cfg(feature = "cuda")]
mod enabled;

use std::path::PathBuf;

#[cfg(not(feature = "cuda"))]
pub use self::disabled::{add_gpus, bench, keep_loop, stream};
#[cfg(feature = "cuda")]
pub use self::enabled::{add_gpus, bench, keep_loop, stream};
use crate::outcome::Failure;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Gpu {
    E9171,
    Cuda,
}

#[derive(clap::Args)]
pub struct Choice {
    /// The board's Radeon, or a workstation's NVIDIA GPU with a host thread in the FPGA's place
    #[arg(long, value_enum, ignore_case = true, default_value_t = Gpu::E9171)]
    gpu: Gpu,
}

impl Choice {
    pub fn is_cuda(&self) -> bool {
        self.gpu == Gpu::Cuda
    }
}

/// What stands in for the FPGA and the board's pool.
#[derive(clap::Args)]
pub struct Host {
    /// With --gpu cuda: send this file's frames, once or until --frames [default: a counter]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// With --gpu cuda: make this many frames a second, and drop those that find no slot
    /// [default: as many as are taken]
    #[arg(long, value_name = "HZ", value_parser = frame_rate)]
    frame_rate: Option<f64>,
    /// With --gpu cuda: map this file, and overwrite it with the rings [default: pinned memory]
    #[arg(long, value_name = "FILE")]
    pool: Option<PathBuf>,
}

fn frame_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text
        .trim()
        .parse()
        .ok()
        .filter(|rate| (0.001..=1e7).contains(rate));
    rate.ok_or("give frames a second, from 0.001 to 10000000")
}

impl Host {
    pub fn refuse_on_board(&self) -> Result<(), Failure> {
        only_with_cuda("--input", self.input.is_some())?;
        only_with_cuda("--frame-rate", self.frame_rate.is_some())?;
        only_with_cuda("--pool", self.pool.is_some())
    }
}

pub fn only_with_cuda(option: &str, is_given: bool) -> Result<(), Failure> {
    match is_given {
        true => Err(Failure::input(format!(
            "{option} works only with --gpu cuda; add that, or leave it out"
        ))),
        false => Ok(()),
    }
}

#[cfg(not(feature = "cuda"))]
mod disabled {
    use pcie::Size;
    use peerlane::bench::{Options, Report};
    use serde_json::Value;

    use crate::outcome::{Failure, Outcome};

    fn refuse<T>() -> Result<T, Failure> {
        Err(Failure::input(
            "this peerlane was built without CUDA; on a workstation, build it with \
             `cargo install --locked --path cli --features cuda`",
        ))
    }

    pub fn stream(_: &crate::stream::Args) -> Result<Outcome, Failure> {
        refuse()
    }

    pub fn keep_loop(_: &crate::looping::Args) -> Result<Outcome, Failure> {
        refuse()
    }

    pub fn bench(
        _: &Options,
        _: bool,
        _: impl FnMut(&'static str, Size),
    ) -> Result<(String, Report), Failure> {
        refuse()
    }

    pub fn add_gpus(_: &mut String, _: &mut Value, is_wanted: bool) -> Result<(), Failure> {
        if is_wanted { refuse() } else { Ok(()) }
    }
}
