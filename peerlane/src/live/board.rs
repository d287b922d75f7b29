//! Where a program begins.

use std::path::Path;

use compute::Kernel;
use config::{Config, DEFAULT_PATH, Route};
use pcie::Size;

use super::stream::LiveStream;
use crate::error::Error;
use crate::options::{Expected, Options};
use crate::run::Pipeline;

/// A board's configuration, and what its streams are to do. Only a stream holds the devices.
#[derive(Clone, Debug)]
pub struct Board {
    config: Config,
    options: Options,
    takes_results: bool,
}

impl Board {
    /// Reads `/etc/peerlane.toml`.
    pub fn open() -> Result<Self, Error> {
        Self::open_with(DEFAULT_PATH)
    }

    /// Reads another configuration.
    pub fn open_with(config: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::from(
            Config::load(config.as_ref()).map_err(Error::Config)?,
        ))
    }

    /// Reads and checks what `peerlane compile` wrote. It will run on every frame.
    pub fn load_kernel(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.options.kernel = Some(Kernel::open(path)?);
        Ok(())
    }

    /// Overrides `stream.route`.
    pub fn set_route(&mut self, route: Route) {
        self.config.stream.route = route;
    }

    /// Overrides `stream.frame_size`, the bytes in one of the source's frames.
    pub fn set_frame_size(&mut self, size: Size) {
        self.config.stream.frame_size = size;
    }

    /// Ends a stream after so many frames. At first there is no limit.
    pub fn set_frame_limit(&mut self, frames: Option<u64>) {
        self.options.frames = frames;
    }

    /// Has the CPU check each of the source's frames, and hold back the results of corrupt ones.
    pub fn set_verify(&mut self, expected: Option<Expected>) {
        self.options.verify = expected;
    }

    /// Whether the program takes the results, as it does at first.
    ///
    /// If not, a direct route copies nothing to DDR, and [`LiveStream::next`] gives no frame but
    /// only keeps the stream going.
    pub fn set_results(&mut self, takes_results: bool) {
        self.takes_results = takes_results;
    }

    /// Takes the devices, and starts the source.
    pub fn start(&self) -> Result<LiveStream, Error> {
        let mut stream = self.arm()?;
        stream.start()?;
        Ok(stream)
    }

    /// Takes the devices but leaves the source stopped, so that registers and peers can be set up.
    pub fn arm(&self) -> Result<LiveStream, Error> {
        let pipeline = Pipeline::prepare(self.config.clone(), self.options.clone())?;
        LiveStream::arm(pipeline, self.takes_results)
    }
}

impl From<Config> for Board {
    fn from(config: Config) -> Self {
        Self {
            config,
            options: Options::default(),
            takes_results: true,
        }
    }
}
