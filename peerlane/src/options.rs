//! What one run is to do, beyond what the configuration says.

use std::path::PathBuf;

use compute::{Kernel, Setting};
use config::design::Overrun;
use config::{Deadline, Route};
use pcie::Mapping;

use crate::report::Kind;

/// The choices of one run. End a literal with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether the CPU or the GPU drives it.
    pub kind: Kind,
    /// Which GPU it uses.
    pub gpu: Gpu,
    /// Takes the place of the FPGA and all cards, so that no sink of theirs gets a frame either.
    pub input: Option<Input>,
    /// Has `input` make so many frames a second, and drop those that find no slot.
    pub frame_rate: Option<f64>,
    /// Overrides `stream.route`.
    pub route: Option<Route>,
    /// Overrides `loop.overrun`.
    pub overrun: Option<Overrun>,
    /// Overrides `stream.deadline_microseconds`.
    pub deadline: Option<Deadline>,
    /// Ends the run after this many frames. Without it, a file is sent once.
    pub frames: Option<u64>,
    /// Runs on every frame. Its output is what the sinks get.
    pub kernel: Option<Kernel>,
    /// The kernel's first parameters, if not those of its source.
    pub parameters: Option<Vec<u8>>,
    /// Changes those by name.
    pub settings: Vec<Setting>,
    /// Compares every byte of the source's frames, and a kernel's output with the sink's checksum.
    pub verify: Option<Expected>,
    /// Saves the good frames, end to end. `-` is standard output, and `udp://HOST:PORT` or
    /// `tcp://HOST:PORT` sends them there.
    pub output: Option<PathBuf>,
    /// Each of these gets them too.
    pub further_outputs: Vec<PathBuf>,
}

/// The GPU of a run.
#[derive(Clone, Debug, Default)]
pub enum Gpu {
    /// The board's Radeon.
    #[default]
    E9171,
    /// A workstation's NVIDIA GPU. Without an [`Input`], it is sent the counter.
    Cuda(CudaOptions),
}

/// What only a run with CUDA has.
#[derive(Clone, Debug, Default)]
pub struct CudaOptions {
    /// In place of [`Options::kernel`]: a compiled file, or a source or a chain that is compiled at each start.
    pub kernel: Option<PathBuf>,
    /// The caller's own buffer for the rings. It is registered with CUDA, and overwritten.
    pub pool: Option<Mapping>,
}

/// Frames that a thread of the host supplies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// Those in a file, over and over; or those in a pipe, once. `-` is standard input, and
    /// `udp://HOST:PORT` or `tcp://HOST:PORT` listens there.
    File(PathBuf),
    /// Those of [`Expected::Counter`].
    Counter,
    /// Whatever is in the slot, for measuring: one core cannot write as fast as a link takes.
    Untouched,
}

/// What the source is known to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    /// Little-endian 32-bit words that count up from 0. A frame's last word may be cut short.
    Counter,
    /// The frames in this file, over and over.
    File(PathBuf),
}
