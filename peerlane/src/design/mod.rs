//! How to drive the user's bitstream as it is: the `[source]`, `[sink]` and `[direct]` tables.

mod check;
mod direct;
mod memory;
mod registers;
mod table;

use std::time::Duration;

use pcie::Size;
use serde::Deserialize;

use crate::config::Config;

pub use check::{DesignError, check};
pub use direct::{Direct, SCRATCH_SIZE, Window};
pub use memory::CardMemory;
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
        self.port.registers(self.errors)
    }
}

#[cfg(test)]
mod tests;
