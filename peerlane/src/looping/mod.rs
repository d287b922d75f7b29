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
//! running.set_parameters(&2.5f64.to_le_bytes())?;
//! running.wait(Duration::from_secs(60));
//! println!("{:?}", running.stop()?.counts);
//! # Ok(())
//! # }
//! ```

mod books;
mod cards;
mod design;
mod fault;
mod program;
mod registers;
mod rig;
mod running;
mod script;
mod steward_code;
mod turn;

use std::time::Duration;

pub use ring::Latency;
use ring::{Layout, Limits};

pub use self::fault::Fault;
use self::program::Checks;
pub use self::running::Running;
use self::turn::LowBits;
use crate::config::{Config, Route};
use crate::design::Role;
use crate::health::Kind;
use crate::kernel::Kernel;
use crate::stream::verify::Reference;
use crate::stream::watch::Watch;
pub use crate::stream::{Counts, Error, Expected};
use crate::stream::{choice, geometry, loaded, warn_of_blind_spots};

/// What one run is to do, beyond what the configuration says.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Ends the loop after this many frames.
    pub frames: Option<u64>,
    /// Has the GPU compare every input, and hold every output against the sink's checksum.
    pub verify: Option<Expected>,
    /// The kernel's first parameters, if not those of its source.
    pub parameters: Option<Vec<u8>>,
}

/// How a loop ended.
#[derive(Debug)]
pub struct Report {
    /// The route that was taken.
    pub route: Route,
    /// The final counts.
    pub counts: Counts,
    /// From seeing a frame to having published its output, by the GPU's clock.
    pub latency: Latency,
    /// From the start of the devices until the end was seen.
    pub elapsed: Duration,
    /// What cut the run short, if anything did.
    pub failure: Option<Error>,
}

impl Report {
    /// Whether nothing failed, and no frame was lost or corrupt.
    pub fn is_clean(&self) -> bool {
        self.failure.is_none() && self.counts.lost == 0 && self.counts.corrupt == 0
    }
}

/// A loop whose settings and files are good, and which has touched no device yet.
pub struct Loop {
    /// Without the tables whose place a card has taken.
    config: Config,
    kernel: Kernel,
    parameters: Vec<u8>,
    frames: Option<u64>,
    verifies: bool,
    reference: Option<Reference>,
    layout: Layout,
}

impl Loop {
    /// Checks all that can be checked without the hardware.
    pub fn prepare(mut config: Config, kernel: Kernel, options: Options) -> Result<Self, Error> {
        loaded::fit(&mut config, &kernel)?;
        let has_card = |role| config.looping.card(role).is_some();
        let (source_is_card, sink_is_card) = (has_card(Role::Source), has_card(Role::Sink));
        config.source.take_if(|_| source_is_card);
        config.sink.take_if(|_| sink_is_card);
        crate::design::check(&config)?;
        if config.source.is_none() && !source_is_card {
            return Err(Error::NoSource);
        }
        let layout = geometry::loop_layout(&config)?;

        let defaults = kernel.default_parameters();
        let parameters = options.parameters.unwrap_or_else(|| defaults.to_vec());
        loaded::check_parameters(&parameters, defaults.len())?;
        let reference = match &options.verify {
            Some(Expected::File(path)) => Some(Reference::open(path, config.stream.frame_size)?),
            _ => None,
        };
        let (frames, verifies) = (options.frames, options.verify.is_some());
        let plan = Self {
            config,
            kernel,
            parameters,
            frames,
            verifies,
            reference,
            layout,
        };
        plan.check()?;
        warn_of_blind_spots(&plan.config, verifies);
        if verifies && sink_is_card && !plan.checks().output {
            log::warn!("without the sink's checksum, --verify checks only the kernel's input");
        }
        Ok(plan)
    }

    /// Hands the loop to the GPU, and starts the devices.
    pub fn start(self) -> Result<Running, Error> {
        let timeout = |role, port: Option<&crate::design::Port>| {
            let card = self.config.looping.card(role).map(|card| card.timeout);
            card.or(port.map(|port| port.timeout))
                .unwrap_or(Duration::MAX)
        };
        let kernel_timeout = self.config.stream.kernel_timeout;
        let limits = Limits {
            // By then the module has spoken.
            heartbeat: 2 * kernel_timeout,
            source: timeout(Role::Source, self.config.source.as_ref().map(|it| &it.port)),
            sink: timeout(Role::Sink, self.config.sink.as_ref().map(|it| &it.port)),
        };
        let (rig, links) = rig::Rig::open(&self)?;
        let watch = Watch::new(links, Kind::Loop, rig.route, self.config.stream.frame_size);
        Running::start((rig, watch), limits, kernel_timeout, self.parameters.len())
    }

    fn check(&self) -> Result<(), Error> {
        let Self { config, .. } = self;
        let sizes = [config.stream.frame_size, config.stream.output_size()];
        if let Some(&size) = sizes.iter().find(|size| !size.0.is_multiple_of(4)) {
            return Err(Fault::OddFrames(size).into());
        }
        for (table, port) in config.ports() {
            let (is_source, Some(memory)) = (table == "source", port.memory()) else {
                continue;
            };
            if is_source && port.ready.is_none() {
                return Err(Fault::NoInputWord.into());
            }
            LowBits::for_buffers(
                table,
                memory.for_frames(sizes[usize::from(!is_source)]).buffers(),
            )?;
        }
        match config.stream.route {
            _ if !self.uses_design() => Ok(()),
            Route::Bounce => Err(Fault::NeedsDirect(Vec::new()).into()),
            route => choice::check_settings(config, route),
        }
    }

    /// Whether `[source]` or `[sink]` is one of its ends.
    fn uses_design(&self) -> bool {
        self.config.ports().next().is_some()
    }

    fn checks(&self) -> Checks {
        let card = self
            .config
            .looping
            .card(Role::Sink)
            .and_then(|card| card.checksum);
        let checksum = card.or(self.config.sink.as_ref().and_then(|sink| sink.checksum));
        Checks {
            input: self.verifies,
            // No slot of zeroes or of an older frame can pass for two words of the counter.
            wipes: self.reference.is_some()
                || (self.verifies && self.config.stream.frame_size.0 < 8),
            output: self.verifies && checksum.is_some(),
        }
    }
}
