//! What is written to a register.

use std::fmt;

use pcie::Size;
use serde::{Deserialize, Deserializer, de};

/// A number, or the name of a setting. An address comes in halves: it is shifted right by 0 or 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Written as it is.
    Number(u32),
    /// The bytes in a frame.
    FrameSize,
    /// The queue's number.
    Queue,
    /// The first buffer's card address.
    Memory(u8),
    /// The number of buffers.
    Buffers,
    /// The distance between buffers.
    BufferSize,
    /// The bytes in a full packet.
    PacketSize,
    /// Those in a frame's first, which is shorter if the frame is.
    FirstPacketSize,
    /// The packets in a frame.
    Packets,
    /// 1 if a kernel runs on the frames, and otherwise 0.
    HasKernel,
    /// The slots in a card's ring.
    Slots,
    /// The distance between their frames.
    Stride,
    /// The bus address of the first slot's record.
    Records(u8),
    /// That of the first slot's frame.
    Frames(u8),
    /// That of the control block.
    Control(u8),
    /// The low half of a frame's sequence number.
    Sequence,
    /// The number of its slot.
    Slot,
}

/// The kinds of list, which each have names of their own.
pub const OF_PORT: u8 = 1;
pub const OF_CARD: u8 = 2;
pub const OF_FRAME: u8 = 4;

const NAMES: [(&str, Value, u8); 20] = [
    ("frame_size", Value::FrameSize, OF_PORT | OF_CARD),
    ("queue", Value::Queue, OF_PORT),
    ("memory", Value::Memory(0), OF_PORT),
    ("memory_high", Value::Memory(32), OF_PORT),
    ("buffers", Value::Buffers, OF_PORT),
    ("buffer_size", Value::BufferSize, OF_PORT),
    ("packet_size", Value::PacketSize, OF_PORT),
    ("first_packet_size", Value::FirstPacketSize, OF_PORT),
    ("packets", Value::Packets, OF_PORT),
    ("has_kernel", Value::HasKernel, OF_PORT),
    ("slots", Value::Slots, OF_CARD),
    ("stride", Value::Stride, OF_CARD),
    ("records", Value::Records(0), OF_CARD),
    ("records_high", Value::Records(32), OF_CARD),
    ("frames", Value::Frames(0), OF_CARD),
    ("frames_high", Value::Frames(32), OF_CARD),
    ("control", Value::Control(0), OF_CARD),
    ("control_high", Value::Control(32), OF_CARD),
    ("sequence", Value::Sequence, OF_FRAME),
    ("slot", Value::Slot, OF_FRAME),
];

impl Value {
    /// The number, if it is one.
    pub fn number(self) -> Option<u32> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Number(number) = self {
            return write!(f, "{number:#x}");
        }
        let mut names = NAMES.iter().filter(|(_, value, _)| value == self);
        names.try_for_each(|(name, ..)| write!(f, "{name:?}"))
    }
}

/// A value as a list of this `KIND` has it, which may be too wide for one register.
#[derive(Clone, Copy)]
pub enum Written<const KIND: u8> {
    Number(u64),
    Name(Value),
}

impl<const KIND: u8> Written<KIND> {
    pub fn word(self) -> Result<Value, String> {
        match self {
            Self::Name(name) => Ok(name),
            Self::Number(number) => u32::try_from(number).map(Value::Number).map_err(|_| {
                format!(
                    "a register holds 0 to 0xffff_ffff; to write {number:#x} to two, add bits = 64"
                )
            }),
        }
    }

    /// The low one first.
    pub fn halves(self) -> [Value; 2] {
        use Value::{Control, Frames, Memory, Number, Records};
        match self {
            Self::Number(it) => [it, it >> 32].map(|it| Number((it & 0xffff_ffff) as u32)),
            Self::Name(low @ Memory(0)) => [low, Memory(32)],
            Self::Name(low @ Records(0)) => [low, Records(32)],
            Self::Name(low @ Frames(0)) => [low, Frames(32)],
            Self::Name(low @ Control(0)) => [low, Control(32)],
            Self::Name(low) => [low, Number(0)],
        }
    }
}

impl<'de, const KIND: u8> Deserialize<'de> for Written<KIND> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(NumberOrName)
    }
}

/// Reads a number that fits a register.
pub fn word<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    let word = Written::<0>::deserialize(input)?.word().ok();
    (word.and_then(Value::number)).ok_or(de::Error::custom("a register holds 0 to 0xffff_ffff"))
}

struct NumberOrName<const KIND: u8>;

impl<const KIND: u8> NumberOrName<KIND> {
    fn names(&self) -> impl Iterator<Item = (&'static str, Value, u8)> {
        NAMES.into_iter().filter(|(.., kinds)| kinds & KIND != 0)
    }
}

impl<const KIND: u8> de::Visitor<'_> for NumberOrName<KIND> {
    type Value = Written<KIND>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number from 0 to 0xffff_ffff")?;
        match Vec::from_iter(self.names().map(|(name, ..)| name)).join(", ") {
            names if names.is_empty() => Ok(()),
            names => write!(f, ", or one of: {names}"),
        }
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        u64::try_from(number)
            .map(Written::Number)
            .map_err(|_| E::invalid_value(de::Unexpected::Signed(number), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Written::Number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let named = self
            .names()
            .find(|it| it.0.eq_ignore_ascii_case(text.trim()));
        let number = || text.parse().ok().map(|Size(it)| Written::Number(it));
        (named.map(|it| Written::Name(it.1)).or_else(number))
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}
