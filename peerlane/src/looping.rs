//! The loop that needs no CPU: one job, in which the GPU waits for a frame, runs the kernel,
//! publishes the output, hands the slot back, and goes round again.
//!
//! ```no_run,standalone_crate
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use peerlane::looping::{Loop, Options};
//! use peerlane::{config::Config, kernel::Kernel};
//! use std::time::Duration;
//!
//! let config = Config::load("/etc/peerlane.toml".as_ref())?;
//! let kernel = Kernel::open("gain.hsaco")?;
//! let mut running = Loop::prepare(config, kernel, Options::default())?.start()?;
//! running.wait(Duration::from_secs(60));
//! running.update_parameters(&[peerlane::Setting::new("gain", 2.5)])?;
//! running.wait(Duration::from_secs(60));
//! println!("{:?}", running.stop()?.counts);
//! # Ok(())
//! # }
//! ```

use compute::Kernel;
use config::Config;
pub use ring::Latency;

pub use crate::error::{Error, Fault};
pub use crate::options::{Expected, Options};
use crate::report::Kind;
pub use crate::report::{Counts, Report};
use crate::run::Pipeline;
pub use crate::run::Running;

/// A [`Pipeline`] that the GPU drives.
pub struct Loop(Pipeline);

impl Loop {
    /// Checks all that can be checked without the hardware.
    pub fn prepare(config: Config, kernel: Kernel, mut options: Options) -> Result<Self, Error> {
        (options.kind, options.kernel) = (Kind::Loop, Some(kernel));
        Pipeline::prepare(config, options).map(Self)
    }

    /// Hands the loop to the GPU, and starts the devices.
    pub fn start(self) -> Result<Running, Error> {
        self.0.start()
    }
}
