//! One PCI function, from whichever source, and how much of it that source showed.

use std::path::PathBuf;

use crate::config_space::{Acs, BUS_MASTER, Express, MEMORY, Resizable};
use crate::{Bar, BarKind, BusAddr, CpuAddr, PciAddress, Size, Span};

/// One function at one moment. A field that [`Shown`] denies holds its default, which means nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// Its name.
    pub address: PciAddress,
    /// The bridge above it.
    pub parent: Option<PciAddress>,
    /// Its folder in sysfs, with links resolved; empty if it comes from a dump.
    pub folder: PathBuf,
    /// What lspci calls it; empty on a live system.
    pub title: String,
    /// The vendor's id, or 0.
    pub vendor: u16,
    /// The device's id, or 0.
    pub device: u16,
    /// Base class and subclass, or 0.
    pub class: u16,
    /// The command register.
    pub command: u16,
    /// Its BARs, as far as they can be told without writing to them.
    pub bars: Vec<FoundBar>,
    /// What it forwards, if it is a bridge.
    pub bridge: Option<Bridge>,
    /// Its place in the fabric.
    pub role: Option<Role>,
    /// The PCI Express capability.
    pub express: Option<Express>,
    /// The ACS capability.
    pub acs: Option<Acs>,
    /// BAR0's Resizable BAR entry.
    pub resizable: Option<Resizable>,
    /// Its power state: 0 for D0, up to 3 for D3.
    pub power: Option<u8>,
    /// The uncorrectable error status of Advanced Error Reporting.
    pub uncorrectable: u32,
    /// The correctable error status.
    pub correctable: u32,
    /// Whether its configuration space reads as all ones.
    pub is_silent: bool,
    /// Whether a BAR's register lacks the address that Linux gave it, as after a reset that Linux
    /// knows nothing of.
    pub has_lost_bars: bool,
    /// The path of its device tree node.
    pub node: Option<String>,
    /// The driver that is bound.
    pub driver: Option<String>,
    /// The only driver that may bind.
    pub driver_override: Option<String>,
    /// What the source showed.
    pub shown: Shown,
}

/// Tells "absent" and "off" from "not captured".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shown {
    /// That `parent` is right even where it is `None`.
    pub parent: bool,
    /// The bus master bit.
    pub bus_master: bool,
    /// The memory enable bit.
    pub memory: bool,
    /// The whole list of BARs.
    pub bars: bool,
    /// The numbers of the BARs, which `lspci -v` leaves out.
    pub bar_numbers: bool,
    /// A bridge's windows.
    pub windows: bool,
    /// The bus addresses of its BARs and windows; lspci's text may hold CPU addresses instead.
    pub bus_addresses: bool,
    /// Whether it has ACS, and how that is set.
    pub acs: bool,
}

/// What kind of function it is on PCI Express.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// At the end of a link.
    Endpoint,
    /// Part of the root complex, with no link.
    Integrated,
    /// Leads from the root complex down a link.
    RootPort,
    /// A switch's port towards the host.
    UpstreamPort,
    /// A switch's port towards a device.
    DownstreamPort,
    /// Leads from a link to a conventional bus.
    BridgeToPci,
    /// Leads from a conventional bus to a link.
    BridgeFromPci,
    /// PCI or PCI-X.
    Conventional,
}

/// A BAR of a function that is present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoundBar {
    /// Its first register, 0 to 5.
    pub number: u8,
    /// The kind of space.
    pub kind: BarKind,
    /// What the register holds; 0 from lspci's text, which shows only `assigned`.
    pub bus: BusAddr,
    /// Where Linux put it; empty if the size is not shown. Hex does not show it at all.
    pub assigned: Option<Span<CpuAddr>>,
    /// Its size. Linux forgets that of a BAR that it found no room for.
    pub size: Option<Size>,
    /// Whether it has been given an address.
    pub is_placed: bool,
}

/// A bridge's buses and windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bridge {
    /// The bus directly below it.
    pub secondary: u8,
    /// The last bus below it.
    pub subordinate: u8,
    /// The ordinary window.
    pub memory: Option<Span<BusAddr>>,
    /// The prefetchable window.
    pub prefetchable: Option<Span<BusAddr>>,
    /// Whether it also takes whatever nobody else claims.
    pub is_subtractive: bool,
}

impl Function {
    /// A function of which only the name is known.
    pub fn named(address: PciAddress) -> Self {
        Self {
            address,
            ..Self::default()
        }
    }

    /// Whether it is a display controller.
    pub fn is_display(&self) -> bool {
        self.class >> 8 == 0x03
    }

    /// Whether it may start requests, if that was shown.
    pub fn masters_bus(&self) -> Option<bool> {
        let is_on = self.command & BUS_MASTER != 0;
        self.shown.bus_master.then_some(is_on)
    }

    /// Whether it answers to memory addresses, if that was shown.
    pub fn decodes_memory(&self) -> Option<bool> {
        self.shown.memory.then_some(self.command & MEMORY != 0)
    }

    /// Its BARs other than I/O.
    pub fn memory_bars(&self) -> impl Iterator<Item = &FoundBar> {
        self.bars.iter().filter(|bar| bar.kind != BarKind::Io)
    }

    /// The BAR that bulk data would go to: placed, then prefetchable, then largest, then first.
    pub fn main_bar(&self) -> Option<&FoundBar> {
        self.memory_bars().max_by_key(|bar| {
            let first = std::cmp::Reverse(bar.number);
            (bar.is_placed, bar.is_prefetchable(), bar.size, first)
        })
    }

    /// The memory BAR with this number, or without one the main BAR.
    pub fn bar_or_main(&self, number: Option<u8>) -> Option<&FoundBar> {
        match number {
            Some(number) => self.memory_bars().find(|bar| bar.number == number),
            None => self.main_bar(),
        }
    }

    /// Compares its registers with Linux's addresses. A host's own functions may have fixed ones.
    pub(crate) fn note_blank_bars(&mut self) {
        let is_lost = |bar: &FoundBar| bar.bus.0 == 0 && bar.needs_register();
        let has_registers = self.shown.bus_addresses && self.role != Some(Role::Integrated);
        self.has_lost_bars = has_registers && self.bars.iter().any(is_lost);
    }

    /// "BAR 2", or a description where the number was not shown.
    pub fn name_of(&self, bar: &FoundBar) -> String {
        match bar.size {
            _ if self.shown.bar_numbers => format!("BAR {}", bar.number),
            Some(size) => format!("the {size} BAR"),
            None if bar.is_prefetchable() => "a prefetchable BAR".into(),
            None => "a BAR".into(),
        }
    }
}

impl FoundBar {
    /// What it asks for, if that is known.
    pub fn request(self) -> Option<Bar> {
        let kind = self.kind;
        self.size.map(|size| Bar { size, kind })
    }

    /// The bus addresses it answers to, if both its place and its size are known.
    pub fn bus_span(self) -> Option<Span<BusAddr>> {
        let (start, size) = (self.bus, self.size?);
        self.is_placed.then_some(Span { start, size })
    }

    /// Whether its register cannot be blank. It can for a PC's legacy addresses, and at the start
    /// of a host's window that has the bus address 0.
    pub(crate) fn needs_register(self) -> bool {
        let low_half = self.assigned.map_or(0, |it| it.start.0 & 0xffff_ffff);
        self.kind != BarKind::Io && low_half > 0xffff
    }

    /// Whether it may lie in a prefetchable window.
    pub fn is_prefetchable(self) -> bool {
        matches!(self.kind, BarKind::Prefetchable32 | BarKind::Prefetchable64)
    }
}

impl Bridge {
    /// Whether a window holds all of `span`.
    pub fn forwards(self, span: Span<BusAddr>) -> bool {
        [self.memory, self.prefetchable]
            .into_iter()
            .flatten()
            .any(|window| window.contains(span))
    }
}
