//! The one description of a card's registers, for a QDMA design and any other card alike.

use std::fmt;
use std::time::Duration;

use pcie::Size;
use serde::{Deserialize, Deserializer, de};

/// The registers of one source, sink or card, and what is written to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterMap {
    /// The BAR that holds them. Absent only where none is named.
    pub bar: Option<u8>,
    /// The writes that start it, in order.
    pub start: Vec<RegisterWrite>,
    /// The writes that stop it, in order.
    pub stop: Vec<RegisterWrite>,
    /// What the GPU writes after each frame.
    pub each_frame: Vec<RegisterWrite>,
    /// Where the GPU copies each output frame to, before that.
    pub output: Option<Register>,
    /// Counts the frames that it has finished making, or taking.
    pub ready: Option<Register>,
    /// Where we write how many frames we have finished fetching, or storing.
    pub acknowledge: Option<Register>,
    /// Counts the frames that a source has dropped, or that a sink found bad.
    pub errors: Option<Register>,
    /// Adds up the words of all the frames that a sink has taken.
    pub checksum: Option<Register>,
    /// Whether starting sets the counters to zero.
    pub start_clears_counters: bool,
    /// How long it may keep us waiting.
    pub timeout: Duration,
    /// Whether a source, being triggered, may pause for any time between two frames.
    pub may_pause: bool,
}

impl RegisterMap {
    /// Every register that it names.
    pub fn all(&self) -> impl Iterator<Item = Register> {
        let writes = self.start.iter().chain(&self.stop).chain(&self.each_frame);
        let others = [
            self.output,
            self.ready,
            self.acknowledge,
            self.errors,
            self.checksum,
        ];
        (writes.map(|write| write.register)).chain(others.into_iter().flatten())
    }

    /// How long a source may pause between two frames.
    pub fn longest_pause(&self) -> Duration {
        if self.may_pause {
            Duration::MAX
        } else {
            self.timeout
        }
    }

    /// Whether `start` writes this.
    pub fn starts_with(&self, value: Value) -> bool {
        self.start.iter().any(|write| write.value == value)
    }
}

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

/// One write to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterWrite {
    /// Where.
    pub register: Register,
    /// What.
    pub value: Value,
}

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

const NAMES: [(&str, Value, u8); 18] = [
    ("frame_size", Value::FrameSize, OF_PORT | OF_CARD),
    ("queue", Value::Queue, OF_PORT),
    ("memory", Value::Memory(0), OF_PORT),
    ("memory_high", Value::Memory(32), OF_PORT),
    ("buffers", Value::Buffers, OF_PORT),
    ("buffer_size", Value::BufferSize, OF_PORT),
    ("packet_size", Value::PacketSize, OF_PORT),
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

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Number(number) = self {
            return write!(f, "{number:#x}");
        }
        let mut names = NAMES.iter().filter(|(_, value, _)| value == self);
        names.try_for_each(|(name, ..)| write!(f, "{name:?}"))
    }
}

/// Reads a list of this `KIND`.
pub fn writes<'de, D: Deserializer<'de>, const KIND: u8>(
    input: D,
) -> Result<Vec<RegisterWrite>, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Written<const KIND: u8> {
        register: Register,
        #[serde(deserialize_with = "value::<_, KIND>")]
        value: Value,
    }
    let list = Vec::<Written<KIND>>::deserialize(input)?.into_iter();
    Ok(Vec::from_iter(list.map(|Written { register, value }| {
        RegisterWrite { register, value }
    })))
}

fn value<'de, D: Deserializer<'de>, const KIND: u8>(input: D) -> Result<Value, D::Error> {
    input.deserialize_any(NumberOrName(KIND))
}

struct NumberOrName(u8);

impl NumberOrName {
    fn names(&self) -> impl Iterator<Item = (&'static str, Value, u8)> {
        NAMES.into_iter().filter(|(.., kinds)| kinds & self.0 != 0)
    }
}

impl de::Visitor<'_> for NumberOrName {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.names().map(|(name, ..)| name)).join(", ");
        write!(f, "a number from 0 to 0xffff_ffff, or one of: {names}")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        u32::try_from(number)
            .map(Value::Number)
            .map_err(|_| E::invalid_value(de::Unexpected::Signed(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        let named = self
            .names()
            .find(|it| it.0.eq_ignore_ascii_case(text.trim()));
        let number = || u32::try_from(text.parse::<Size>().ok()?.0).ok();
        (named.map(|it| it.1).or_else(|| number().map(Value::Number)))
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

/// `timeout_seconds`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout {
    pub limit: Duration,
    /// It was `inf`, which lifts the limit on a pause, but not that on a transfer.
    pub may_pause: bool,
}

impl Default for Timeout {
    fn default() -> Self {
        Self {
            limit: Duration::from_secs(5),
            may_pause: false,
        }
    }
}

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let (limit, may_pause) = match Duration::try_from_secs_f64(seconds) {
            Ok(limit) if !limit.is_zero() => (limit, false),
            _ if seconds == f64::INFINITY => (Self::default().limit, true),
            _ => {
                return Err(
                    "timeout_seconds must be a time above zero, such as 5, or inf for a triggered source",
                );
            }
        };
        Ok(Self { limit, may_pause })
    }
}

pub const ONLY_A_SOURCE_MAY_PAUSE: &str =
    "only a source can have timeout_seconds = inf; give a time";

pub fn refuse(wrong: bool, why: &str) -> Result<(), String> {
    if wrong { Err(why.to_owned()) } else { Ok(()) }
}
