//! The design's own registers, and what we write to them.

use std::fmt;

use pcie::Size;
use serde::{Deserialize, Deserializer, de};

use super::{Mode, Port};

/// The offset of a 32-bit little-endian register in its BAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Size")]
pub struct Register(usize);

impl Register {
    /// A multiple of four.
    pub fn offset(self) -> usize {
        self.0
    }

    /// Whether a BAR of this size holds it.
    pub fn fits(self, bar: Size) -> bool {
        self.0 as u64 / 4 < bar.0 / 4
    }
}

impl TryFrom<Size> for Register {
    type Error = String;

    fn try_from(Size(offset): Size) -> Result<Self, String> {
        usize::try_from(offset)
            .ok()
            .filter(|offset| offset % 4 == 0)
            .map(Self)
            .ok_or_else(|| {
                format!("register {offset:#x} is not a multiple of 4; give its offset in bytes")
            })
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// One step of starting or stopping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegisterWrite<V = Value> {
    /// Where.
    pub register: Register,
    /// What.
    pub value: V,
}

/// A number, or the name of a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Written as it is.
    Number(u32),
    /// The bytes in a frame.
    FrameSize,
    /// The queue's number.
    Queue,
    /// The low half of the first buffer's card address.
    Memory,
    /// Its high half.
    MemoryHigh,
    /// The number of buffers.
    Buffers,
    /// The distance between buffers.
    BufferSize,
    /// The bytes in a full packet.
    PacketSize,
    /// 1 if a kernel runs on the frames, and otherwise 0.
    HasKernel,
}

const NAMES: [(&str, Value); 8] = [
    ("frame_size", Value::FrameSize),
    ("queue", Value::Queue),
    ("memory", Value::Memory),
    ("memory_high", Value::MemoryHigh),
    ("buffers", Value::Buffers),
    ("buffer_size", Value::BufferSize),
    ("packet_size", Value::PacketSize),
    ("has_kernel", Value::HasKernel),
];

impl Value {
    /// The word to write, or why there is none.
    pub fn resolve(self, port: &Port, frame_size: Size) -> Result<u32, String> {
        let wide = match (self, port.mode.for_frames(frame_size)) {
            (Self::Number(number), _) => number.into(),
            // A run with a kernel has put 1 in its place.
            (Self::HasKernel, _) => 0,
            (Self::FrameSize, _) => frame_size.0,
            (Self::Queue, _) => port.queue.into(),
            (Self::Memory, Mode::MemoryMapped(memory)) => memory.range().start.0 & 0xffff_ffff,
            (Self::MemoryHigh, Mode::MemoryMapped(memory)) => memory.range().start.0 >> 32,
            (Self::Buffers, Mode::MemoryMapped(memory)) => memory.buffers(),
            (Self::BufferSize, Mode::MemoryMapped(memory)) => memory.buffer_size().0,
            (Self::PacketSize, Mode::Streaming { packet_size }) => packet_size.into(),
            _ => {
                return Err(format!(
                    "{self} has no value in this mode; write a number instead"
                ));
            }
        };
        u32::try_from(wide)
            .map_err(|_| format!("{self} is {wide:#x}, too large for a 32-bit register; reduce it"))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Number(number) = self {
            return write!(f, "{number:#x}");
        }
        let mut names = NAMES.iter().filter(|(_, value)| value == self);
        names.try_for_each(|(name, _)| write!(f, "{name:?}"))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(NumberOrName(Self::Number, &NAMES))
    }
}

/// How to make a value of a number, and the names that there are.
pub struct NumberOrName<V: 'static>(pub fn(u32) -> V, pub &'static [(&'static str, V)]);

impl<V: Copy> de::Visitor<'_> for NumberOrName<V> {
    type Value = V;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.1.iter().map(|&(name, _)| name)).join(", ");
        write!(f, "a number from 0 to 0xffff_ffff, or one of: {names}")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<V, E> {
        u32::try_from(number)
            .map(self.0)
            .map_err(|_| E::invalid_value(de::Unexpected::Signed(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<V, E> {
        let named = self
            .1
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let number = || u32::try_from(text.parse::<Size>().ok()?.0).ok().map(self.0);
        named
            .map(|&(_, value)| value)
            .or_else(number)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}
