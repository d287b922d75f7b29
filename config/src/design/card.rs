//! A `[[loop.card]]`: a card that takes part in the loop without a DMA engine of Xilinx's.

use pcie::PciAddress;
use serde::Deserialize;

use super::registers::{
    ONLY_A_SOURCE_MAY_PAUSE, Register, RegisterMap, RegisterWrite, Timeout, refuse,
};
use super::steps::{Entry, Names, Place};
use super::value::{OF_CARD, OF_FRAME, Value};

/// How to tell a card where the ring is, and what the GPU writes to it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Table")]
pub struct Card {
    /// That of its `[[device]]`, or `fpga`.
    pub name: String,
    /// Its function. The FPGA's is known.
    pub address: Option<PciAddress>,
    /// The ring that it keeps one side of, if any.
    pub role: Option<Role>,
    /// A register that may be read at any time.
    pub probe: Option<Register>,
    /// Whether it finds out by itself that words of its `output` are missing, which is then not read back.
    pub counts_output: bool,
    /// How to start, stop and follow it.
    pub registers: RegisterMap,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    name: String,
    address: Option<PciAddress>,
    role: Option<Role>,
    register_bar: u8,
    #[serde(default)]
    registers: Names,
    #[serde(default)]
    start: Vec<Entry<OF_CARD>>,
    #[serde(default)]
    stop: Vec<Entry<OF_CARD>>,
    #[serde(default)]
    each_frame: Vec<Entry<OF_FRAME>>,
    output: Option<Place>,
    errors: Option<Place>,
    checksum: Option<Place>,
    probe: Option<Place>,
    #[serde(default)]
    counts_output: bool,
    #[serde(default)]
    timeout_seconds: Timeout,
}

impl TryFrom<Table> for Card {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let names = &table.registers;
        let (stop, stopped) = names.stop(&table.stop)?;
        Ok(Self {
            name: table.name,
            address: table.address,
            role: table.role,
            probe: names.find_any(&table.probe)?,
            counts_output: table.counts_output,
            registers: RegisterMap {
                bar: Some(table.register_bar),
                start: names.steps(&table.start)?,
                stop,
                stopped,
                each_frame: names.writes(&table.each_frame)?,
                output: names.find_any(&table.output)?,
                ready: None,
                acknowledge: None,
                errors: names.find_any(&table.errors)?,
                checksum: names.find_any(&table.checksum)?,
                start_clears_counters: true,
                timeout: table.timeout_seconds.limit,
                may_pause: table.timeout_seconds.may_pause,
            },
        })
    }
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

impl Card {
    /// Whether it is the FPGA itself.
    pub fn is_fpga(&self) -> bool {
        self.name.eq_ignore_ascii_case("fpga")
    }

    /// Whether it is given any address to use.
    pub fn masters_bus(&self) -> bool {
        self.role.is_some() || self.registers.starts_with(Value::Control(0))
    }

    /// What a probe reads. Never `output` or `each_frame`, which may be a FIFO or a doorbell.
    pub fn probed_register(&self) -> Option<Register> {
        let map = &self.registers;
        let records = map
            .starting_accesses()
            .filter(|it| it.value == Value::Records(0));
        let written = records
            .chain(map.stop.iter().copied())
            .next()
            .map(|it| it.register);
        self.probe.or(map.errors).or(map.checksum).or(written)
    }

    /// The rules that it must keep by itself.
    pub(crate) fn check(&self) -> Result<(), String> {
        use Value::{Frames, Number, Records, Slot, Slots, Stride};
        let (map, role) = (&self.registers, self.role);
        let of_ring =
            |it: RegisterWrite| matches!(it.value, Slots | Stride | Records(_) | Frames(_) | Slot);
        let rules = [
            (
                map.may_pause && role != Some(Role::Source),
                ONLY_A_SOURCE_MAY_PAUSE,
            ),
            (map.bar > Some(5), "register_bar is a BAR's number, 0 to 5"),
            (
                !map.stop.iter().all(|it| matches!(it.value, Number(_))),
                "stop can write only numbers",
            ),
            (
                role != Some(Role::Sink) && map.errors.or(map.checksum).is_some(),
                "errors and checksum are for a sink; remove them",
            ),
            (
                role == Some(Role::Source) && map.output.is_some(),
                "output is not for a source; list the card a second time, without a role",
            ),
            (
                self.counts_output && map.output.is_none(),
                "counts_output is for a card with output; remove it",
            ),
            (
                self.masters_bus() && map.stop.is_empty(),
                "add stop, or after a killed run it would use addresses that are no longer its own",
            ),
            (
                role.is_some() && !map.starts_with(Records(0)),
                "start must tell it its ring, with the value \"records\"",
            ),
            (
                role.is_none()
                    && (map
                        .starting_accesses()
                        .chain(map.each_frame.iter().copied()))
                    .any(of_ring),
                "it is told of a ring, but has none; add role",
            ),
        ];
        rules
            .into_iter()
            .try_for_each(|(wrong, why)| refuse(wrong, why))
    }
}
