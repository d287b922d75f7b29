//! The options that `stream` and `loop` share.

use std::path::{Path, PathBuf};

use pcie::Size;
use peerlane::config::{self, Config, Route};
use peerlane::stream::Expected;

use crate::cuda;
use crate::outcome::Failure;

#[derive(clap::Args)]
pub struct Shared {
    /// The configuration, which describes the FPGA's design and any other cards
    /// [default: /etc/peerlane.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// auto, direct-pull or direct-push; for a stream also bounce [default: stream.route]
    #[arg(long)]
    pub route: Option<Route>,
    /// The bytes in an input frame, such as 256 or 8M [default: stream.frame_size]
    #[arg(long, value_name = "SIZE")]
    pub frame_size: Option<Size>,
    /// Stop after this many frames [default: run until Ctrl-C]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub frames: Option<u64>,
    /// The bytes of the kernel's parameters, little-endian [default: those in its source]
    #[arg(long, value_name = "FILE", requires = "kernel")]
    pub params: Option<PathBuf>,
    /// Compare every byte from the source with a 32-bit little-endian counter, or with the frames
    /// in a file; and a kernel's output with the sink's checksum
    #[arg(long, value_name = "REFERENCE_FILE")]
    pub verify: Option<Option<PathBuf>>,
    #[command(flatten)]
    pub gpu: cuda::Choice,
    #[command(flatten)]
    pub host: cuda::Host,
}

impl Shared {
    /// The board's configuration, with what the options change in it.
    pub fn board(&self) -> Result<Config, Failure> {
        self.host.refuse_on_board()?;
        let path = self
            .config
            .as_deref()
            .unwrap_or(Path::new(config::DEFAULT_PATH));
        let mut config = Config::load(path).map_err(Failure::input)?;
        config.stream.route = self.route.unwrap_or(config.stream.route);
        config.stream.frame_size = self.frame_size.unwrap_or(config.stream.frame_size);
        Ok(config)
    }

    /// What `--verify` and its optional file ask for.
    pub fn expected(&self) -> Option<Expected> {
        let file = self.verify.clone()?;
        Some(file.map_or(Expected::Counter, Expected::File))
    }
}
