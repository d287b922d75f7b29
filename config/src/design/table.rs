//! A `[source]` or `[sink]` table as it is written, and the rules that it must keep by itself.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::design::{MAX_QUEUES, receive_buffer_size};
use pcie::{CardAddr, Size};
use serde::Deserialize;

use super::{CardMemory, Mode, Port, Register, RegisterWrite, Sink, Source};

const DEFAULT_PACKET: Size = Size::kib(4);
const DEFAULT_TIMEOUT_SECONDS: f64 = 5.0;
const LAST_BAR: u8 = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    queue: u16,
    mode: String,
    memory: Option<CardAddr>,
    buffers: Option<NonZeroU32>,
    buffer_size: Option<Size>,
    memory_size: Option<Size>,
    packet_size: Option<Size>,
    register_bar: Option<u8>,
    #[serde(default)]
    start: Vec<RegisterWrite>,
    #[serde(default)]
    stop: Vec<RegisterWrite>,
    ready: Option<Register>,
    acknowledge: Option<Register>,
    dropped: Option<Register>,
    errors: Option<Register>,
    checksum: Option<Register>,
    start_clears_counters: Option<bool>,
    timeout_seconds: Option<f64>,
}

impl Table {
    fn memory_mapped(&self) -> Result<Mode, String> {
        refuse(
            self.packet_size.is_some(),
            "packet_size is for mode \"st\"; remove it",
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
        ];
        if let Some((key, _)) = for_memory.iter().find(|(_, given)| *given) {
            return Err(format!("{key} is for mode \"mm\"; remove it"));
        }
        let size = self.packet_size.unwrap_or(DEFAULT_PACKET);
        match u16::try_from(size.0) {
            Ok(packet_size @ 1..) => Ok(Mode::Streaming { packet_size }),
            _ => Err(format!(
                "packet_size is {size}, but a packet holds 1 to 65535 bytes"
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
        if self.queue >= MAX_QUEUES {
            return Err(format!(
                "there is no queue {}; the last is {}",
                self.queue,
                MAX_QUEUES - 1
            ));
        }
        let port = Port {
            queue: self.queue,
            mode,
            register_bar: self.register_bar,
            start: self.start,
            stop: self.stop,
            ready: self.ready,
            acknowledge: self.acknowledge,
            start_clears_counters: self.start_clears_counters.unwrap_or(true),
            timeout: timeout(self.timeout_seconds)?,
        };
        let has_registers = port
            .registers(self.dropped.or(self.errors).or(self.checksum))
            .next()
            .is_some();
        match port.register_bar {
            None if has_registers => Err("say which BAR holds the registers: register_bar".into()),
            Some(bar) if bar > LAST_BAR => Err(format!("register_bar is {bar}; BARs are 0 to 5")),
            _ => Ok(port),
        }
    }

    fn into_source(self) -> Result<Source, String> {
        refuse(
            self.errors.is_some(),
            "errors is for a sink; a source has dropped",
        )?;
        refuse(self.checksum.is_some(), "checksum is for a sink; remove it")?;
        let dropped = self.dropped;
        let port = self.into_port()?;
        match port.mode {
            Mode::MemoryMapped(memory) => match (port.ready, port.acknowledge) {
                (None, Some(_)) => {
                    return Err("acknowledge needs ready, which announces frames; add it".into());
                }
                (Some(_), None) => refuse(
                    memory.buffers() == 1,
                    "a single buffer may be overwritten at any moment; \
                     set buffers to 2 or more, or add acknowledge",
                )?,
                _ => {}
            },
            Mode::Streaming { packet_size } => {
                refuse(
                    port.ready.is_some(),
                    "packets announce themselves; remove ready",
                )?;
                refuse(
                    receive_buffer_size(packet_size).is_none(),
                    "packet_size does not divide into equal receive buffers; \
                     choose a multiple of 4, or at most 16 KiB",
                )?;
            }
        }
        Ok(Source { port, dropped })
    }

    fn into_sink(self) -> Result<Sink, String> {
        refuse(
            self.dropped.is_some(),
            "dropped is for a source; a sink has errors",
        )?;
        refuse(
            self.checksum.is_some() && self.ready.is_none(),
            "checksum needs ready, which says how many frames it covers; add it",
        )?;
        let (errors, checksum) = (self.errors, self.checksum);
        Ok(Sink {
            port: self.into_port()?,
            errors,
            checksum,
        })
    }
}

pub fn timeout(seconds: Option<f64>) -> Result<Duration, &'static str> {
    let time = Duration::try_from_secs_f64(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
    let time = time.ok().filter(|time| !time.is_zero());
    time.ok_or("timeout_seconds must be a time above zero, such as 5")
}

pub fn refuse(wrong: bool, why: &str) -> Result<(), String> {
    if wrong { Err(why.to_owned()) } else { Ok(()) }
}

impl TryFrom<Table> for Source {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        table
            .into_source()
            .map_err(|why| format!("[source]: {why}"))
    }
}

impl TryFrom<Table> for Sink {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        table.into_sink().map_err(|why| format!("[sink]: {why}"))
    }
}
