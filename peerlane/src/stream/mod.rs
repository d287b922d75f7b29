//! Moving frames from the FPGA through VRAM and back.
//!
//! ```text
//! bounce        source ─QDMA─► pool ─SDMA─► VRAM ─SDMA─► pool ─QDMA─► sink
//! direct-pull   source ──────SDMA─────────► VRAM ────────SDMA───────► sink
//! direct-push   source ──────QDMA─────────► VRAM ────────QDMA───────► sink
//! ```
//!
//! Every route has the same rings, whose flags and headers lie in the pool. The CPU passes their
//! slots from one device to the next, and reads a frame only to verify, save or lend it.

mod cards;
pub(crate) mod ceiling;
mod checksum;
pub(crate) mod choice;
mod compute;
pub(crate) mod controls;
pub(crate) mod copier;
mod error;
mod frame;
pub(crate) mod geometry;
pub(crate) mod inspect;
mod landing;
pub(crate) mod lane;
pub(crate) mod links;
mod live;
pub(crate) mod loaded;
mod memory_source;
mod misuse;
mod obstacle;
pub(crate) mod output;
mod overrun;
pub(crate) mod pace;
mod packet_source;
mod peer;
pub(crate) mod probe;
pub(crate) mod pull;
pub(crate) mod pump;
pub(crate) mod push;
pub(crate) mod queues;
mod registers;
pub(crate) mod rig;
pub(crate) mod running;
pub(crate) mod sdma;
mod shelf;
mod sink;
pub(crate) mod verify;
mod vram;
pub(crate) mod watch;
mod witness;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

pub use compute::Parameters;
pub use error::Error;
pub use frame::Frame;
pub use geometry::ring_layout;
pub use live::LiveStream;
pub use misuse::Misuse;
pub use obstacle::Obstacle;
pub use peer::{Memory, Peer};
pub use registers::Registers;
pub use verify::Expected;

use crate::config::{Config, Route};
use crate::design;
use crate::kernel::Kernel;
use compute::Task;
use geometry::Reads;
use inspect::Inspector;
use running::Running;

/// What one run is to do, beyond what the configuration says.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Ends the run after this many frames.
    pub frames: Option<u64>,
    /// Runs on every frame. Its output is what the sink and the file get.
    pub kernel: Option<Kernel>,
    /// Compares every byte that comes back from VRAM, or with a kernel every byte that it is given.
    pub verify: Option<Expected>,
    /// Saves the good frames, end to end.
    pub output: Option<PathBuf>,
}

/// What has become of the source's frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Those that passed through VRAM, corrupt ones included.
    pub frames: u64,
    /// Those that were dropped or overwritten before we had all of them.
    pub lost: u64,
    /// Those that failed verification, or that the sink found bad.
    pub corrupt: u64,
}

/// How a run ended.
#[derive(Debug)]
pub struct Report {
    /// The route that was taken.
    pub route: Route,
    /// The slots in each ring.
    pub slots: usize,
    /// The final counts.
    pub counts: Counts,
    /// From the start of the source to the end of the last frame.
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

/// A stream whose settings and files are good, and which has touched no device yet.
pub struct Stream {
    config: Config,
    frames: Option<u64>,
    inspector: Inspector,
    task: Option<Task>,
}

impl Stream {
    /// Checks all that can be checked without the hardware. No existing file is changed.
    pub fn prepare(config: Config, options: Options) -> Result<Self, Error> {
        let stream = Self::check(config, options)?;
        warn_of_blind_spots(&stream.config, stream.inspector.verifies());
        Ok(stream)
    }

    pub(crate) fn check(mut config: Config, options: Options) -> Result<Self, Error> {
        if let Some(kernel) = &options.kernel {
            loaded::fit(&mut config, kernel)?;
        }
        config.source.as_ref().ok_or(Error::NoSource)?;
        design::check(&config)?;
        let reads = Reads::of(options.verify.is_some(), options.output.is_some());
        geometry::layout(&config, config.stream.route, reads)?;
        choice::check_settings(&config, config.stream.route)?;
        let mut inspector = Inspector::open(&options, config.stream.frame_size)?;
        if let Some(output) = config.stream.kernel_output {
            inspector.follow_kernel(output);
        }
        Ok(Self {
            config,
            frames: options.frames,
            inspector,
            task: options.kernel.map(Task::new),
        })
    }

    /// Sets its kernel's parameters, before the run or during it, from any thread.
    pub fn parameters(&self) -> Option<Parameters> {
        self.task.as_ref().map(|task| task.parameters.clone())
    }

    /// Runs until the last frame, a failure, or until `watch` says to stop.
    ///
    /// `watch` is called about every millisecond, or every 20 while a backlog is moved. After it
    /// breaks, the frames that have arrived are still seen through. An `Err` means that the stream
    /// did not start.
    pub fn run(self, watch: impl FnMut(Counts) -> ControlFlow<()>) -> Result<Report, Error> {
        let mut running = Running::open(self)?;
        let started = running.pump.start();
        let result = started.and_then(|()| running.see_through(watch));
        Ok(running.close(result))
    }
}

/// A count of 0 lost frames means little where the design has no register to tell of them.
pub(crate) fn warn_of_blind_spots(config: &Config, verifies: bool) {
    let sink = config.sink.as_ref();
    match config.source.as_ref().map(|it| (it, it.port.memory())) {
        Some((source, Some(_))) if source.port.ready.is_none() => {
            log::warn!("without source.ready, lost, repeated and torn frames go unnoticed");
        }
        Some((source, None)) if source.dropped.is_none() => {
            log::warn!("without source.dropped, only --verify can notice dropped frames");
        }
        _ => {}
    }
    if sink.is_some_and(|sink| sink.port.memory().is_some() && sink.port.ready.is_none()) {
        log::warn!("without sink.ready, its buffers are overwritten whether or not it is done");
    }
    let has_kernel = config.stream.kernel_output.is_some();
    if verifies && has_kernel && sink.is_some_and(|sink| sink.checksum.is_none()) {
        log::warn!("without sink.checksum, --verify checks only the kernel's input");
    }
}
