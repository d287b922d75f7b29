//! How to drive the user's bitstream as it is: the `[source]`, `[sink]`, `[direct]` and `[loop]`
//! tables.

mod card;
mod check;
mod direct;
mod looping;
mod memory;
mod queue;
mod registers;
mod table;

use std::time::Duration;

use pcie::Size;
use serde::Deserialize;

use crate::Config;

pub use card::{Card, CardValue, FrameValue, Role};
pub use check::{DesignError, check};
pub use direct::{Direct, SCRATCH_SIZE, Window};
pub(crate) use looping::kernel_timeout;
pub use looping::{Loop, Overrun, UnknownOverrun};
pub use memory::CardMemory;
pub use queue::{MAX_QUEUES, receive_buffer_size};
pub use registers::{Register, RegisterWrite, Value};

/// The part of the design that makes frames.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "table::Table")]
pub struct Source {
    /// Its queue and registers.
    pub port: Port,
    /// Counts the frames that it had no room for.
    pub dropped: Option<Register>,
}

/// The part of the design that takes frames.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "table::Table")]
pub struct Sink {
    /// Its queue and registers.
    pub port: Port,
    /// Counts the frames that it found bad.
    pub errors: Option<Register>,
    /// Adds up the words of all the frames that it has taken.
    pub checksum: Option<Register>,
}

/// What a source and a sink have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The QDMA queue.
    pub queue: u16,
    /// How frames reach the queue.
    pub mode: Mode,
    /// The BAR that holds the registers. Absent only where no register is named.
    pub register_bar: Option<u8>,
    /// The writes that start it, in order.
    pub start: Vec<RegisterWrite>,
    /// The writes that stop it, in order.
    pub stop: Vec<RegisterWrite>,
    /// Counts the frames that the design has finished making, or taking.
    pub ready: Option<Register>,
    /// Where we write how many frames we have finished fetching, or storing.
    pub acknowledge: Option<Register>,
    /// Whether starting sets the counters to zero.
    pub start_clears_counters: bool,
    /// How long it may keep us waiting.
    pub timeout: Duration,
}

/// The two kinds of QDMA queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Frames lie in card memory.
    MemoryMapped(CardMemory),
    /// Frames travel as full packets and a last, shorter one.
    Streaming {
        /// The bytes in a full packet.
        packet_size: u16,
    },
}

impl Mode {
    /// The same, with its card memory divided into the buffers that frames of this size use.
    pub fn for_frames(self, frame_size: Size) -> Self {
        match self {
            Self::MemoryMapped(memory) => Self::MemoryMapped(memory.for_frames(frame_size)),
            Self::Streaming { .. } => self,
        }
    }
}

impl Port {
    /// Its card memory, if it has any.
    pub fn memory(&self) -> Option<CardMemory> {
        match self.mode {
            Mode::MemoryMapped(memory) => Some(memory),
            Mode::Streaming { .. } => None,
        }
    }

    fn writes(&self) -> impl Iterator<Item = &RegisterWrite> {
        self.start.iter().chain(&self.stop)
    }

    /// Every register that it names, and the `counter` that only its side has.
    fn registers(&self, counter: Option<Register>) -> impl Iterator<Item = Register> {
        let counters = [self.ready, self.acknowledge, counter]
            .into_iter()
            .flatten();
        self.writes().map(|write| write.register).chain(counters)
    }
}

impl Config {
    /// Makes it describe a run with a kernel that gives frames of `output_size`.
    pub fn add_kernel(&mut self, output_size: Size) {
        self.stream.kernel_output = Some(output_size);
        let source = self.source.iter_mut().map(|it| &mut it.port);
        for port in source.chain(self.sink.iter_mut().map(|it| &mut it.port)) {
            let writes = port.start.iter_mut().chain(&mut port.stop);
            for write in writes.filter(|write| write.value == Value::HasKernel) {
                write.value = Value::Number(1);
            }
        }
    }

    /// The source's port and the sink's, where present, each with the name of its table.
    pub fn ports(&self) -> impl Iterator<Item = (&'static str, &Port)> {
        let source = self.source.iter().map(|it| ("source", &it.port));
        source.chain(self.sink.iter().map(|it| ("sink", &it.port)))
    }
}

impl Source {
    /// Every register that it names.
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.port.registers(self.dropped)
    }
}

impl Sink {
    /// Every register that it names.
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.port.registers(self.errors).chain(self.checksum)
    }
}

#[cfg(test)]
mod tests;
