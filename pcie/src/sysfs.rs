//! PCI functions as sysfs shows them. Nothing here touches what lies behind a BAR.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config_space::{self, Acs, ConfigSpace, Express, Resizable, decode_window};
use crate::{Bar, BarKind, BusAddr, CpuAddr, PciAddress, Size, Span};

/// Where Linux lists every function.
pub const DEVICES: &str = "/sys/bus/pci/devices";

const RESOURCE_UNSET: u64 = 0x2000_0000;

/// One function at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its name.
    pub address: PciAddress,
    /// The bridge above it.
    pub parent: Option<PciAddress>,
    /// Its folder, with links resolved.
    pub folder: PathBuf,
    /// The vendor's id.
    pub vendor: u16,
    /// Base class and subclass.
    pub class: u16,
    /// The command register.
    pub command: u16,
    /// Its BARs, as far as they can be told without writing to them.
    pub bars: Vec<FoundBar>,
    /// What it forwards, if it is a bridge.
    pub bridge: Option<Bridge>,
    /// The PCI Express capability.
    pub express: Option<Express>,
    /// The ACS capability.
    pub acs: Option<Acs>,
    /// BAR0's Resizable BAR entry.
    pub resizable: Option<Resizable>,
    /// The driver that is bound.
    pub driver: Option<String>,
    /// The only driver that may bind.
    pub driver_override: Option<String>,
}

/// A BAR of a function that is present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoundBar {
    /// Its first register, 0 to 5.
    pub number: u8,
    /// The kind of space.
    pub kind: BarKind,
    /// What the register holds.
    pub bus: BusAddr,
    /// Where Linux put it. Linux forgets even the size of a BAR that it found no room for.
    pub assigned: Option<Span<CpuAddr>>,
}

/// A bridge's bus and windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bridge {
    /// The bus directly below it.
    pub secondary: u8,
    /// The ordinary window.
    pub memory: Option<Span<BusAddr>>,
    /// The prefetchable window.
    pub prefetchable: Option<Span<BusAddr>>,
}

impl FoundBar {
    /// What it asks for, if Linux found room for it.
    pub fn request(self) -> Option<Bar> {
        self.assigned.map(|span| Bar {
            size: span.size,
            kind: self.kind,
        })
    }

    /// The bus addresses it answers to, if Linux found room for it.
    pub fn bus_span(self) -> Option<Span<BusAddr>> {
        self.assigned.map(|span| Span {
            start: self.bus,
            size: span.size,
        })
    }
}

/// The functions under `devices`, which is [`DEVICES`] on a live system, in order of address.
/// Only those whose resolved folder is `wanted` are read.
pub fn functions(devices: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<Function>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(devices)? {
        let folder = entry?.path().canonicalize()?;
        if wanted(&folder) {
            all.push(Function::read(folder)?);
        }
    }
    all.sort_by_key(|function| function.address);
    Ok(all)
}

fn address_of(folder: &Path) -> Option<PciAddress> {
    folder.file_name()?.to_str()?.parse().ok()
}

fn kind_of(register: u32) -> BarKind {
    match (register & 1 != 0, register & 8 != 0, register & 4 != 0) {
        (true, ..) => BarKind::Io,
        (_, true, true) => BarKind::Prefetchable64,
        (_, true, false) => BarKind::Prefetchable32,
        (_, false, true) => BarKind::Memory64,
        (_, false, false) => BarKind::Memory32,
    }
}

/// Walks `count` BAR registers, giving each BAR's number, kind and address bits.
fn walk_bars(
    count: u8,
    mut read: impl FnMut(u16) -> io::Result<u32>,
) -> io::Result<Vec<(u8, BarKind, u64)>> {
    let mut found = Vec::new();
    let mut numbers = 0..count;
    while let Some(number) = numbers.next() {
        let offset = config_space::BAR0 + 4 * u16::from(number);
        let low = read(offset)?;
        let kind = kind_of(low);
        let wide = matches!(kind, BarKind::Memory64 | BarKind::Prefetchable64);
        let high = if wide && numbers.next().is_some() {
            read(offset + 4)?
        } else {
            0
        };
        let flags = if kind == BarKind::Io { 3 } else { 0xf };
        found.push((
            number,
            kind,
            u64::from(high) << 32 | u64::from(low & !flags),
        ));
    }
    Ok(found)
}

/// Reads one line of `resource`: first address, last address, flags.
fn assigned_span(line: &str) -> Option<Span<CpuAddr>> {
    let mut fields = line
        .split_whitespace()
        .map(|field| field.parse::<CpuAddr>().ok());
    let (first, last, flags) = (fields.next()??.0, fields.next()??.0, fields.next()??.0);
    (first != 0 && flags & RESOURCE_UNSET == 0)
        .then(|| Span::between(first, last.saturating_add(1)))
}

impl Function {
    fn read(folder: PathBuf) -> io::Result<Self> {
        let address = address_of(&folder)
            .ok_or_else(|| io::Error::other(format!("{} is no PCI function", folder.display())))?;
        let config = ConfigSpace::open(&folder, false)?;
        let bridge = match config.read16(0x0e)? & 0x7f {
            1 => Some(Bridge::read(&config)?),
            _ => None,
        };
        let resources = fs::read_to_string(folder.join("resource"))?;
        let bars = walk_bars(if bridge.is_some() { 2 } else { 6 }, |at| config.read32(at))?
            .into_iter()
            .map(|(number, kind, bus)| FoundBar {
                number,
                kind,
                bus: BusAddr(bus),
                assigned: resources.lines().nth(number.into()).and_then(assigned_span),
            })
            .filter(|bar| bar.assigned.is_some() || bar.bus.0 != 0 || bar.kind != BarKind::Memory32)
            .collect();
        let driver = fs::read_link(folder.join("driver")).ok();
        let only = fs::read_to_string(folder.join("driver_override"))?;
        Ok(Self {
            address,
            parent: folder.parent().and_then(address_of),
            vendor: config.read16(0)?,
            class: config.read16(0x0a)?,
            command: config.read16(config_space::COMMAND)?,
            bars,
            bridge,
            express: config.express(),
            acs: config.acs(),
            resizable: config.resizable_bar0(),
            driver: driver.and_then(|path| Some(path.file_name()?.to_str()?.to_owned())),
            driver_override: Some(only.trim().to_owned())
                .filter(|n| !n.is_empty() && n != "(null)"),
            folder,
        })
    }

    /// Whether it is a display controller.
    pub fn is_display(&self) -> bool {
        self.class >> 8 == 0x03
    }

    /// Sizes every BAR as firmware does, with decoding off, and puts the registers back. Only for
    /// a function that no driver has.
    pub fn measure_bars(&self) -> io::Result<Vec<Bar>> {
        let config = ConfigSpace::open(&self.folder, true)?;
        config.write16(config_space::COMMAND, self.command & !config_space::DECODE)?;
        let masks = walk_bars(if self.bridge.is_some() { 2 } else { 6 }, |offset| {
            let old = config.read32(offset)?;
            config.write32(offset, u32::MAX)?;
            let mask = config.read32(offset);
            config.write32(offset, old)?;
            mask
        })?;
        config.write16(config_space::COMMAND, self.command)?;
        let present = masks.into_iter().filter(|&(_, _, mask)| mask != 0);
        Ok(present
            .map(|(_, kind, mask)| Bar {
                size: Size(1 << mask.trailing_zeros()),
                kind,
            })
            .collect())
    }
}

impl Bridge {
    fn read(config: &ConfigSpace) -> io::Result<Self> {
        let prefetchable =
            |index: u16| config.read32(config_space::PREFETCHABLE_WINDOW + 4 * index);
        Ok(Self {
            secondary: config.read32(0x18)?.to_le_bytes()[1],
            memory: decode_window([config.read32(config_space::MEMORY_WINDOW)?, 0, 0]),
            prefetchable: decode_window([prefetchable(0)?, prefetchable(1)?, prefetchable(2)?]),
        })
    }

    /// Whether a window holds all of `span`.
    pub fn forwards(self, span: Span<BusAddr>) -> bool {
        [self.memory, self.prefetchable]
            .into_iter()
            .flatten()
            .any(|window| window.contains(span))
    }
}
