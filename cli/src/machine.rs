//! `--gpu` and `--config`. They exist in every build, so that one without CUDA can say how to get it.

use std::path::PathBuf;

use board_t1040::setup::DEFAULT_PLAN;
use peerlane::config::{self, Config};
use peerlane::files::Used;

use crate::outcome::Failure;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum GpuName {
    E9171,
    Cuda,
}

#[derive(clap::Args)]
pub struct Gpu {
    /// The board's Radeon, or a workstation's NVIDIA GPU with a host thread in the FPGA's place
    #[arg(long, value_enum, ignore_case = true, default_value_t = GpuName::E9171)]
    gpu: GpuName,
}

impl Gpu {
    pub fn is_cuda(&self) -> bool {
        self.gpu == GpuName::Cuda
    }
}

#[derive(clap::Args)]
pub struct Machine {
    /// The configuration, which describes the FPGA's design and any other cards
    /// [default: /etc/peerlane.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub gpu: Gpu,
}

impl Machine {
    /// Those that describe it.
    pub fn files(&self) -> [Used<'_>; 3] {
        [
            ("configuration", self.config.as_deref()),
            ("board's configuration", Some(config::DEFAULT_PATH.as_ref())),
            ("board's plan", Some(DEFAULT_PLAN.as_ref())),
        ]
    }

    pub fn config(&self) -> Result<Config, Failure> {
        match (self.gpu.is_cuda(), self.config.as_deref()) {
            (true, None) => Ok(Config::default()),
            (true, Some(_)) => Err(Failure::input(
                "--config describes a board, and --gpu cuda uses none; leave it out",
            )),
            (false, path) => {
                Config::load(path.unwrap_or(config::DEFAULT_PATH.as_ref())).map_err(Failure::input)
            }
        }
    }
}
