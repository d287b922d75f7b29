//! A `[[loop.card]]`: a card that takes part in the loop without the QDMA.

use std::time::Duration;

use pcie::{PciAddress, Size};
use serde::{Deserialize, Deserializer, de};

use super::registers::NumberOrName;
use super::table::{refuse, timeout};
use super::{Register, RegisterWrite};
use crate::Config;

/// The name of a card that is the FPGA itself.
const FPGA: &str = "fpga";

/// How to tell a card where the ring is, and what the GPU writes to it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    /// That of its `[[device]]`, or `fpga`.
    pub name: String,
    /// Its function. The FPGA's is known.
    pub address: Option<PciAddress>,
    /// The ring that it keeps one side of, if any.
    pub role: Option<Role>,
    /// The BAR that holds all of the following.
    pub register_bar: u8,
    /// The writes that start it, in order.
    #[serde(default)]
    pub start: Vec<RegisterWrite<CardValue>>,
    /// The writes that stop it, in order.
    #[serde(default)]
    pub stop: Vec<RegisterWrite<CardValue>>,
    /// What the GPU writes after each frame.
    #[serde(default)]
    pub each_frame: Vec<RegisterWrite<FrameValue>>,
    /// Where the GPU copies each output frame to, before that.
    pub output: Option<Register>,
    /// Counts the frames that a sink found bad.
    pub errors: Option<Register>,
    /// Adds up the words of all the frames that a sink has taken.
    pub checksum: Option<Register>,
    /// How long a sink may keep us waiting, or all of a source's frames be lost.
    #[serde(
        rename = "timeout_seconds",
        default = "usual_timeout",
        deserialize_with = "seconds"
    )]
    pub timeout: Duration,
}

fn usual_timeout() -> Duration {
    timeout(None).unwrap_or_default()
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    timeout(Some(f64::deserialize(input)?)).map_err(de::Error::custom)
}

/// Which side of which ring a card keeps. It takes the place of `[source]` or `[sink]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Role {
    /// It fills the input ring.
    Source,
    /// It empties the output ring.
    Sink,
}

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match &*text.trim().to_lowercase() {
            "source" => Ok(Self::Source),
            "sink" => Ok(Self::Sink),
            _ => Err(format!(
                "{text:?} is not a role; choose source or sink, or leave it out"
            )),
        }
    }
}

/// What a card is told as it starts. An address is a bus address, and comes in halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardValue {
    /// Written as it is.
    Number(u32),
    /// The bytes in a source's frames, or else in the kernel's.
    FrameSize,
    /// The slots in its ring.
    Slots,
    /// The distance between their frames.
    Stride,
    /// The first slot's record, shifted right by so many bits.
    Records(u8),
    /// The first slot's frame, likewise.
    Frames(u8),
    /// The control block, likewise.
    Control(u8),
}

impl<'de> Deserialize<'de> for CardValue {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let names = &[
            ("frame_size", Self::FrameSize),
            ("slots", Self::Slots),
            ("stride", Self::Stride),
            ("records", Self::Records(0)),
            ("records_high", Self::Records(32)),
            ("frames", Self::Frames(0)),
            ("frames_high", Self::Frames(32)),
            ("control", Self::Control(0)),
            ("control_high", Self::Control(32)),
        ];
        input.deserialize_any(NumberOrName(Self::Number, names))
    }
}

/// What the GPU tells a card of one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameValue {
    /// Written as it is.
    Number(u32),
    /// The low half of its sequence number.
    Sequence,
    /// The number of its slot in the card's ring.
    Slot,
}

impl<'de> Deserialize<'de> for FrameValue {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let names = &[("sequence", Self::Sequence), ("slot", Self::Slot)];
        input.deserialize_any(NumberOrName(Self::Number, names))
    }
}

impl Card {
    /// Whether it is the FPGA itself.
    pub fn is_fpga(&self) -> bool {
        self.name.eq_ignore_ascii_case(FPGA)
    }

    /// How many address bits its DMA drives, if that is given.
    pub fn dma_bits(&self, config: &Config) -> Option<u8> {
        let device = config.devices.iter().find(|it| it.name == self.name);
        device.map_or(config.fpga.dma_bits, |device| device.dma_bits)
    }

    /// Whether `start` gives it this.
    pub fn is_told(&self, value: CardValue) -> bool {
        self.start.iter().any(|write| write.value == value)
    }

    /// Whether it is given any address to use.
    pub fn masters_bus(&self) -> bool {
        self.role.is_some() || self.is_told(CardValue::Control(0))
    }

    pub(super) fn check(&self, config: &Config) -> Result<(), String> {
        let device = config.devices.iter().find(|it| it.name == self.name);
        let bars = match (device, self.is_fpga(), self.address) {
            (_, true, None) => &config.fpga.bars,
            (_, true, Some(_)) => return Err("the FPGA is found by itself; remove address".into()),
            (Some(device), _, Some(_)) => &device.bars,
            (Some(_), _, None) => return Err("add its address, as `lspci -D` prints it".into()),
            (None, ..) => {
                return Err(
                    "no [[device]] has that name; add one with its BARs, and plan again".into(),
                );
            }
        };
        refuse(
            self.register_bar > 5,
            "register_bar is a BAR's number, 0 to 5",
        )?;
        let largest = bars.iter().map(|bar| bar.size).max().unwrap_or(Size(0));
        let settings = self.start.iter().chain(&self.stop);
        let mut registers = (settings.clone().map(|write| write.register))
            .chain(self.each_frame.iter().map(|write| write.register))
            .chain(
                [self.output, self.errors, self.checksum]
                    .into_iter()
                    .flatten(),
            );
        if let Some(register) = registers.find(|register| !register.fits(largest)) {
            return Err(format!(
                "register {register} lies outside all its BARs, of which the largest is {largest}; \
                 give its offset from the start of its BAR"
            ));
        }
        let is_number = |write: &RegisterWrite<_>| matches!(write.value, CardValue::Number(_));
        refuse(
            !self.stop.iter().all(is_number),
            "stop can write only numbers",
        )?;
        refuse(
            self.role != Some(Role::Sink) && self.errors.or(self.checksum).is_some(),
            "errors and checksum are for a sink; remove them",
        )?;
        refuse(
            self.role == Some(Role::Source) && self.output.is_some(),
            "output is not for a source; list the card a second time, without a role",
        )?;
        self.check_ring()
    }

    fn check_ring(&self) -> Result<(), String> {
        use CardValue::{Frames, Records, Slots, Stride};
        refuse(
            self.masters_bus() && self.stop.is_empty(),
            "add stop, or after a killed run it would use addresses that are no longer its own",
        )?;
        if self.role.is_some() {
            return refuse(
                !self.is_told(Records(0)),
                "start must tell it its ring, with the value \"records\"",
            );
        }
        let of_ring = [
            Slots,
            Stride,
            Records(0),
            Records(32),
            Frames(0),
            Frames(32),
        ];
        let names_slot = self
            .each_frame
            .iter()
            .any(|it| it.value == FrameValue::Slot);
        refuse(
            names_slot || of_ring.into_iter().any(|value| self.is_told(value)),
            "it is told of a ring, but has none; add role",
        )
    }
}
