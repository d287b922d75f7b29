//! A controller's address translation windows.

use std::io;

use derive_more::Display;
use pcie::{BusAddr, CpuAddr, Size, Span};
use serde::{Deserialize, Serialize};

use crate::Finding;
use crate::registers::{
    ENABLE, Programmed, RegisterWrite, Registers, SMALLEST_WINDOW, field, size_code, size_of_code,
};

/// How many outbound windows there are, beside the default one.
pub const OUTBOUND_WINDOWS: u8 = 4;
/// The inbound window that Linux never uses.
pub const SPARE_INBOUND: u8 = 3;

const BLOCK_REVISION: u32 = 0xbf8;
const REVISION_2_2: u32 = 0x0208_0202;
const MEMORY_ACCESS: u32 = 0x0004_4000;
const IO_ACCESS: u32 = 0x0008_8000;
const RELAXED_ORDERING: u32 = 0x1000_0000;
/// Prefetchable, to local memory, with snooped reads and writes.
const COHERENT_RAM: u32 = 0x20f5_5000;

/// The kind of bus space behind an outbound window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Space {
    /// Ordinary memory.
    Memory,
    /// Prefetchable memory.
    Prefetchable,
    /// I/O ports.
    #[display("I/O")]
    Io,
}

/// From the CPU to the bus: a window, or an entry of the `ranges` that Linux makes windows from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[display("{size} {space}, CPU {cpu} to bus {bus}")]
pub struct Outbound {
    /// The kind of bus space.
    pub space: Space,
    /// The first CPU address.
    pub cpu: CpuAddr,
    /// What it becomes.
    pub bus: BusAddr,
    /// The length.
    pub size: Size,
}

/// From the bus to RAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[display("{size}, bus {bus} to RAM {cpu}")]
pub struct Inbound {
    /// The first bus address.
    pub bus: BusAddr,
    /// What it becomes.
    pub cpu: CpuAddr,
    /// The length.
    pub size: Size,
}

macro_rules! both_sides {
    ($($window:ty),*) => {$(
        impl $window {
            /// Its CPU side.
            pub fn cpu_span(self) -> Span<CpuAddr> {
                Span { start: self.cpu, size: self.size }
            }

            /// Its bus side.
            pub fn bus_span(self) -> Span<BusAddr> {
                Span { start: self.bus, size: self.size }
            }

            /// Whether one hardware window can hold it.
            pub fn is_one_window(self) -> bool {
                self.size >= SMALLEST_WINDOW
                    && self.cpu_span().is_naturally_aligned()
                    && self.bus_span().is_naturally_aligned()
            }

            /// The bus address that goes with a CPU address.
            pub fn to_bus(self, at: CpuAddr) -> Option<BusAddr> {
                self.bus.checked_add(at.offset_from(self.cpu).filter(|&by| by < self.size.0)?)
            }

            /// The CPU address that goes with a bus address.
            pub fn to_cpu(self, at: BusAddr) -> Option<CpuAddr> {
                self.cpu.checked_add(at.offset_from(self.bus).filter(|&by| by < self.size.0)?)
            }
        }
    )*};
}
both_sides!(Outbound, Inbound);

impl Outbound {
    /// As Linux programs it into window `number`.
    pub fn programmed(self, number: u8) -> Programmed<Self> {
        let access = match self.space {
            Space::Memory => MEMORY_ACCESS,
            Space::Prefetchable => MEMORY_ACCESS | RELAXED_ORDERING,
            Space::Io => IO_ACCESS,
        };
        Programmed {
            number,
            window: self,
            attributes: ENABLE | access | size_code(self.size),
        }
    }
}

impl Inbound {
    /// As Linux, or we, program it into window `number`.
    pub fn programmed(self, number: u8) -> Programmed<Self> {
        Programmed {
            number,
            window: self,
            attributes: ENABLE | COHERENT_RAM | size_code(self.size),
        }
    }
}

/// Where one controller keeps its windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atmu {
    base: u32,
    first_inbound: u32,
}

impl Atmu {
    /// Finds the layout of the controller at `base` in CCSR. From revision 2.2 the inbound windows
    /// lie one slot lower, and the old place of the first holds the window for CCSR and MSIs.
    pub fn probe(ccsr: &impl Registers, base: u32) -> io::Result<Self> {
        let is_recent = ccsr.read(base + BLOCK_REVISION)? >= REVISION_2_2;
        Ok(Self {
            base,
            first_inbound: if is_recent { 0xdc0 } else { 0xde0 },
        })
    }

    fn inbound_offset(self, number: u8) -> u32 {
        self.base + self.first_inbound - 0x20 * u32::from(number - 1)
    }

    /// The outbound windows that are enabled.
    pub fn outbound(self, ccsr: &impl Registers) -> io::Result<Vec<Programmed<Outbound>>> {
        let mut windows = Vec::new();
        for number in 1..=OUTBOUND_WINDOWS {
            let read = |at| ccsr.read(self.base + 0xc00 + 0x20 * u32::from(number) + at);
            let attributes = read(0x10)?;
            if attributes & ENABLE == 0 {
                continue;
            }
            let space = match (attributes & 0xff000, attributes & RELAXED_ORDERING) {
                (IO_ACCESS, _) => Space::Io,
                (_, 0) => Space::Memory,
                _ => Space::Prefetchable,
            };
            let window = Outbound {
                space,
                cpu: CpuAddr(u64::from(read(8)?) << 12),
                bus: BusAddr(u64::from(read(4)?) << 44 | u64::from(read(0)?) << 12),
                size: size_of_code(attributes),
            };
            windows.push(Programmed {
                number,
                window,
                attributes,
            });
        }
        Ok(windows)
    }

    /// The inbound windows that are enabled.
    pub fn inbound(self, ccsr: &impl Registers) -> io::Result<Vec<Programmed<Inbound>>> {
        let mut windows = Vec::new();
        for number in 1..=SPARE_INBOUND {
            let read = |at| ccsr.read(self.inbound_offset(number) + at);
            let attributes = read(0x10)?;
            if attributes & ENABLE == 0 {
                continue;
            }
            // The first window has no extended base register.
            let extended = if number == 1 { 0 } else { read(0xc)? };
            let window = Inbound {
                bus: BusAddr(u64::from(extended) << 44 | u64::from(read(8)?) << 12),
                cpu: CpuAddr(u64::from(read(0)?) << 12),
                size: size_of_code(attributes),
            };
            windows.push(Programmed {
                number,
                window,
                attributes,
            });
        }
        Ok(windows)
    }

    /// The one write that makes the first inbound window smaller; none if it is `window` already.
    pub fn shrink_first_inbound(
        self,
        present: &[Programmed<Inbound>],
        window: Inbound,
    ) -> Option<RegisterWrite> {
        let wanted = window.programmed(1);
        (!present.contains(&wanted)).then(|| RegisterWrite {
            name: "PIWAR1".into(),
            offset: self.inbound_offset(1) + 0x10,
            value: wanted.attributes,
        })
    }

    /// The writes that open `window` as the spare inbound window; none if it is open already.
    pub fn open_spare_inbound(
        self,
        present: &[Programmed<Inbound>],
        window: Inbound,
    ) -> Result<Vec<RegisterWrite>, Finding> {
        let wanted = window.programmed(SPARE_INBOUND);
        if present.contains(&wanted) {
            return Ok(Vec::new());
        }
        if !window.is_one_window() {
            let message = format!("no inbound window can map {window}");
            return Err(Finding::error(
                message,
                "its size must be a power of two that both addresses are multiples of",
            ));
        }
        let clashes = |other: &&Programmed<Inbound>| {
            other.number == SPARE_INBOUND || other.window.bus_span().overlaps(window.bus_span())
        };
        if let Some(other) = present.iter().find(clashes) {
            return Err(Finding::error(
                format!(
                    "inbound window {} ({}) is in the way of {window}",
                    other.number, other.window
                ),
                "stop what opened it and reboot, or plan without pool.bus_address",
            ));
        }
        let write = |name: &str, at: u32, value: u32| RegisterWrite {
            name: format!("{name}{SPARE_INBOUND}"),
            offset: self.inbound_offset(SPARE_INBOUND) + at,
            value,
        };
        Ok(vec![
            write("PITAR", 0, field(window.cpu.0, 12)),
            write("PIWBAR", 8, field(window.bus.0, 12)),
            write("PIWBEAR", 0xc, field(window.bus.0, 44)),
            write("PIWAR", 0x10, wanted.attributes),
        ])
    }
}
