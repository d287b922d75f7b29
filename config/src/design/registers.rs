//! The one description of a card's registers, for a design and any other card alike.

use std::fmt;
use std::time::Duration;

use pcie::Size;
use serde::Deserialize;

use super::value::Value;

/// The registers of one source, sink or card, and what is written to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterMap {
    /// The BAR that holds them. Absent only where none is named.
    pub bar: Option<u8>,
    /// What starts it, in order.
    pub start: Vec<Step>,
    /// The writes that stop it, in order.
    pub stop: Vec<RegisterWrite>,
    /// The waits that follow those, if the process is there to wait.
    pub stopped: Vec<Step>,
    /// What a card is written after each frame, or an ST source to ask for each.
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
        let steps = self.steps().filter_map(Step::access);
        let writes = steps.chain(self.each_frame.iter().copied());
        let others = [
            self.output,
            self.ready,
            self.acknowledge,
            self.errors,
            self.checksum,
        ];
        (writes.map(|write| write.register)).chain(others.into_iter().flatten())
    }

    /// All that starts and stops it.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let stop = self.stop.iter().copied().map(Step::Write);
        let waits = self.stopped.iter().copied();
        self.start.iter().copied().chain(stop).chain(waits)
    }

    /// The registers and values in `start`.
    pub fn starting_accesses(&self) -> impl Iterator<Item = RegisterWrite> {
        self.start.iter().filter_map(|it| it.access())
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
        self.starting_accesses().any(|write| write.value == value)
    }
}

/// The offset of a 32-bit little-endian register in its BAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Size")]
pub struct Register(usize);

impl Register {
    /// The one at the start of a BAR.
    pub const FIRST: Self = Self(0);

    /// A multiple of four.
    pub fn offset(self) -> usize {
        self.0
    }

    pub(super) fn next(self) -> Result<Self, String> {
        Size((self.0 as u64).saturating_add(4)).try_into()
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

/// One step in starting a card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Writes a whole register.
    Write(RegisterWrite),
    /// Reads it, and writes it back with the bits of a mask changed.
    Change(RegisterWrite, u32),
    /// Reads it until the bits of a mask have that value.
    Wait(RegisterWrite, u32),
    /// Lets earlier writes arrive, and then waits.
    Pause(Duration),
}

impl Step {
    /// Its register and its value, if it has them.
    pub fn access(self) -> Option<RegisterWrite> {
        match self {
            Self::Write(it) | Self::Change(it, _) | Self::Wait(it, _) => Some(it),
            Self::Pause(_) => None,
        }
    }

    /// Refuses a `value` that does not lie within its mask.
    pub fn check(self, value: u32) -> Result<(), String> {
        match self {
            Self::Change(it, mask) | Self::Wait(it, mask) if value & !mask != 0 => {
                Err(match it.value {
                    Value::Number(_) => format!(
                        "{value:#x} has bits outside its mask, {mask:#x}; give them where the register has them"
                    ),
                    name => format!("{name} is {value:#x}, outside its mask, {mask:#x}; reduce it"),
                })
            }
            _ => Ok(()),
        }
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
