//! A `[source]` or `[sink]` table, and the rules that it must keep by itself.

use std::num::NonZeroU32;

use pcie::{CardAddr, Size};
use serde::{Deserialize, Deserializer, de};

use super::memory::CardMemory;
use super::queue::MAX_QUEUES;
use super::registers::{ONLY_A_SOURCE_MAY_PAUSE, RegisterMap, Timeout, refuse};
use super::steps::{Entry, Names, Place};
use super::value::{OF_PORT, Value};

const DEFAULT_PACKET: Size = Size::kib(4);
/// That of the largest frame.
const LARGEST_PACKET: Size = Size::mib(128);

/// The part of the design that makes frames, or that takes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The QDMA's queue, or the XDMA's channel.
    pub queue: u16,
    /// How frames reach the queue.
    pub mode: Mode,
    /// How to start, stop and follow it.
    pub registers: RegisterMap,
    /// Whether the user accepts that it lacks a register which tells of lost or spoilt frames.
    pub free_running: bool,
    /// Whether a source's buffers must not be marked.
    pub read_only: bool,
    /// Whether an ST source only returns what is sent to its queue, which Peerlane then does.
    pub loopback: bool,
}

/// The two kinds of queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Frames lie in card memory.
    MemoryMapped(CardMemory),
    /// Frames travel as full packets and a last, shorter one.
    Streaming {
        /// The bytes in a full packet.
        packet_size: u32,
    },
}

impl Mode {
    /// Its card memory, if it has any.
    pub fn memory(self) -> Option<CardMemory> {
        match self {
            Self::MemoryMapped(memory) => Some(memory),
            Self::Streaming { .. } => None,
        }
    }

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
        self.mode.memory()
    }

    /// The same for a source in which marks show whether it writes its frames. One that cannot be
    /// stopped may have written a frame already.
    pub fn markable(&self) -> Option<CardMemory> {
        let map = &self.registers;
        (self.memory()).filter(|_| map.ready.is_some() && !map.stop.is_empty() && !self.read_only)
    }

    /// Whether it sends a frame only when it is asked to, and so loses none.
    pub fn is_asked(&self) -> bool {
        self.loopback || !self.registers.each_frame.is_empty()
    }

    /// The word to write for `value`, or why there is none.
    pub fn resolve(&self, value: Value, frame_size: Size, has_kernel: bool) -> Result<u32, String> {
        let wide = match (value, self.mode.for_frames(frame_size)) {
            (Value::Number(number), _) => number.into(),
            (Value::HasKernel, _) => has_kernel.into(),
            (Value::FrameSize, _) => frame_size.0,
            (Value::Queue, _) => self.queue.into(),
            (Value::Memory(shift), Mode::MemoryMapped(it)) => {
                it.buffer_of(0).0 >> shift & 0xffff_ffff
            }
            (Value::Buffers, Mode::MemoryMapped(memory)) => memory.buffers(),
            (Value::BufferSize, Mode::MemoryMapped(memory)) => memory.buffer_size().0,
            (Value::PacketSize, Mode::Streaming { packet_size }) => packet_size.into(),
            (Value::FirstPacketSize, Mode::Streaming { packet_size }) => {
                frame_size.0.min(packet_size.into())
            }
            (Value::Packets, Mode::Streaming { packet_size }) => {
                frame_size.0.div_ceil(packet_size.into())
            }
            _ => {
                return Err(format!(
                    "{value} has no value in this mode; write a number instead"
                ));
            }
        };
        u32::try_from(wide).map_err(|_| {
            format!("{value} is {wide:#x}, too large for a 32-bit register; reduce it")
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    queue: u16,
    mode: String,
    memory: Option<CardAddr>,
    buffers: Option<NonZeroU32>,
    buffer_size: Option<Size>,
    memory_size: Option<Size>,
    packet_size: Option<Size>,
    register_bar: Option<u8>,
    #[serde(default)]
    registers: Names,
    #[serde(default)]
    start: Vec<Entry<OF_PORT>>,
    #[serde(default)]
    stop: Vec<Entry<OF_PORT>>,
    ready: Option<Place>,
    acknowledge: Option<Place>,
    dropped: Option<Place>,
    errors: Option<Place>,
    checksum: Option<Place>,
    start_clears_counters: Option<bool>,
    #[serde(default)]
    free_running: bool,
    #[serde(default)]
    read_only: bool,
    #[serde(default)]
    loopback: bool,
    #[serde(default)]
    each_frame: Vec<Entry<0>>,
    #[serde(default)]
    timeout_seconds: Timeout,
}

impl Table {
    fn asks(&self) -> bool {
        self.loopback || !self.each_frame.is_empty()
    }

    fn memory_mapped(&self) -> Result<Mode, String> {
        refuse(
            self.packet_size.is_some(),
            "packet_size is for mode \"st\"; remove it",
        )?;
        refuse(
            self.asks(),
            "each_frame and loopback are for mode \"st\"; remove them",
        )?;
        let buffers = self.buffers.unwrap_or(NonZeroU32::MIN);
        let memory = match (self.memory, self.buffer_size, self.memory_size) {
            (Some(start), Some(size), None) => CardMemory::new(start, buffers, size),
            (Some(start), None, Some(size)) => CardMemory::undivided(start, buffers, size),
            _ => {
                return Err(
                    "mode \"mm\" needs memory (a card address), and either buffer_size or memory_size"
                        .into(),
                );
            }
        };
        memory
            .map(Mode::MemoryMapped)
            .ok_or_else(|| "the buffers pass the end of the address space; check memory".into())
    }

    fn streaming(&self) -> Result<Mode, String> {
        let for_memory = [
            ("memory", self.memory.is_some()),
            ("buffers", self.buffers.is_some()),
            ("buffer_size", self.buffer_size.is_some()),
            ("memory_size", self.memory_size.is_some()),
            ("acknowledge", self.acknowledge.is_some()),
            ("read_only", self.read_only),
        ];
        if let Some((key, _)) = for_memory.iter().find(|(_, given)| *given) {
            return Err(format!("{key} is for mode \"mm\"; remove it"));
        }
        let size = self.packet_size.unwrap_or(DEFAULT_PACKET);
        match u32::try_from(size.0) {
            Ok(packet_size @ 1..) if size <= LARGEST_PACKET => Ok(Mode::Streaming { packet_size }),
            _ => Err(format!(
                "packet_size is {size}, but a packet holds from 1 byte to {LARGEST_PACKET}"
            )),
        }
    }

    fn into_port(self) -> Result<Port, String> {
        let mode = match &*self.mode.trim().to_lowercase() {
            "mm" => self.memory_mapped()?,
            "st" => self.streaming()?,
            other => {
                return Err(format!(
                    "{other:?} is not a mode; choose \"mm\" (card memory) or \"st\" (packets)"
                ));
            }
        };
        let (queue, last) = (self.queue, MAX_QUEUES - 1);
        refuse(
            queue > last,
            &format!("there is no queue {queue}; the last is {last}"),
        )?;
        let names = &self.registers;
        let (stop, stopped) = names.stop(&self.stop)?;
        let registers = RegisterMap {
            bar: self.register_bar,
            start: names.steps(&self.start)?,
            stop,
            stopped,
            each_frame: names.writes(&self.each_frame)?,
            output: None,
            ready: names.find_any(&self.ready)?,
            acknowledge: names.find_any(&self.acknowledge)?,
            errors: names.find_any(&self.dropped.or(self.errors))?,
            checksum: names.find_any(&self.checksum)?,
            start_clears_counters: self.start_clears_counters.unwrap_or(true),
            timeout: self.timeout_seconds.limit,
            may_pause: self.timeout_seconds.may_pause,
        };
        match (registers.bar, registers.all().count()) {
            (None, 1..) => Err("say which BAR holds the registers: register_bar".into()),
            (Some(bar @ 6..), _) => Err(format!("register_bar is {bar}; BARs are 0 to 5")),
            _ => Ok(Port {
                queue,
                mode,
                registers,
                free_running: self.free_running,
                read_only: self.read_only,
                loopback: self.loopback,
            }),
        }
    }

    fn into_source(self) -> Result<Port, String> {
        refuse(
            self.errors.is_some(),
            "errors is for a sink; a source has dropped",
        )?;
        refuse(self.checksum.is_some(), "checksum is for a sink; remove it")?;
        refuse(
            self.loopback && !self.each_frame.is_empty(),
            "a loopback is asked for no frame; remove each_frame",
        )?;
        let (ready, acknowledge) = (self.ready.is_some(), self.acknowledge.is_some());
        let port = self.into_port()?;
        let why = match port.mode {
            Mode::MemoryMapped(_) if acknowledge && !ready => {
                "acknowledge needs ready, which announces frames; add it"
            }
            Mode::MemoryMapped(memory) if ready && !acknowledge && memory.buffers() == 1 => {
                "a single buffer may be overwritten at any moment; \
                 set buffers to 2 or more, or add acknowledge"
            }
            Mode::Streaming { .. } if ready => "packets announce themselves; remove ready",
            _ => return Ok(port),
        };
        Err(why.into())
    }

    fn into_sink(self) -> Result<Port, String> {
        refuse(
            self.dropped.is_some(),
            "dropped is for a source; a sink has errors",
        )?;
        refuse(
            self.checksum.is_some() && self.ready.is_none(),
            "checksum needs ready, which says how many frames it covers; add it",
        )?;
        refuse(
            self.read_only || self.asks(),
            "read_only, each_frame and loopback are for a source; remove them",
        )?;
        refuse(self.timeout_seconds.may_pause, ONLY_A_SOURCE_MAY_PAUSE)?;
        self.into_port()
    }
}

pub fn source<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Port>, D::Error> {
    let port = Table::deserialize(input)?.into_source().map(Some);
    port.map_err(|why| de::Error::custom(format!("[source]: {why}")))
}

pub fn sink<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Port>, D::Error> {
    let port = Table::deserialize(input)?.into_sink().map(Some);
    port.map_err(|why| de::Error::custom(format!("[sink]: {why}")))
}
