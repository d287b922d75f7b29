//! From configuration registers to a [`Function`], whether they are live or dumped.

use std::ops::RangeInclusive;

use crate::config_space::{self, Acs, EgressVector, Express, Resizable, decode_window};
use crate::{BarKind, Bridge, BusAddr, FoundBar, Function, Link, PciAddress, Role, Shown};

const POWER: u32 = 0x01;
const EXPRESS: u32 = 0x10;
const ADVANCED_ERRORS: u32 = 0x01;
const ACS: u32 = 0x0d;
const RESIZABLE_BAR: u32 = 0x15;
const HAS_CAPABILITIES: u32 = 1 << 20;

/// Reads the aligned word at an offset. `None` is a word that was not captured.
pub(crate) struct Registers<'a>(pub &'a dyn Fn(u16) -> Option<u32>);

/// The ids and offsets in a list of capabilities.
struct Capabilities {
    found: Vec<(u32, u16)>,
    /// Whether the list was read to its end.
    is_whole: bool,
}

impl Capabilities {
    fn offset_of(&self, wanted: u32) -> Option<u16> {
        let (_, offset) = self.found.iter().find(|(id, _)| *id == wanted)?;
        Some(*offset)
    }

    fn lacks(&self, id: u32) -> bool {
        self.is_whole && self.offset_of(id).is_none()
    }
}

/// Walks `count` BAR registers, giving each BAR's number, kind and address bits.
pub(crate) fn walk_bars<E>(
    count: u8,
    mut read: impl FnMut(u16) -> Result<u32, E>,
) -> Result<Vec<(u8, BarKind, u64)>, E> {
    let mut found = Vec::new();
    let mut numbers = 0..count;
    while let Some(number) = numbers.next() {
        let offset = config_space::BAR0 + 4 * u16::from(number);
        let low = read(offset)?;
        let (kind, flags) = match low & 1 {
            0 => (BarKind::memory(low & 8 != 0, low & 4 != 0), 0xf),
            _ => (BarKind::Io, 3),
        };
        let high = if kind.is_wide() && numbers.next().is_some() {
            read(offset + 4)?
        } else {
            0
        };
        let address = u64::from(high) << 32 | u64::from(low & !flags);
        found.push((number, kind, address));
    }
    Ok(found)
}

impl Registers<'_> {
    fn word(&self, offset: u16) -> Option<u32> {
        self.0(offset)
    }

    fn half(&self, offset: u16) -> Option<u16> {
        u16::try_from(self.word(offset & !3)? >> (8 * (offset & 2)) & 0xffff).ok()
    }

    /// lspci fills what it lacks with ones, which no control or status register holds.
    fn setting(&self, offset: u16) -> Option<u16> {
        self.half(offset).filter(|&value| value != u16::MAX)
    }

    /// Follows a list of capabilities, which a faulty device may have tied into a loop.
    fn list(
        &self,
        first: u16,
        within: RangeInclusive<u16>,
        split: fn(u32) -> (u32, u32),
    ) -> Capabilities {
        let mut found: Vec<(u32, u16)> = Vec::new();
        let mut offset = first;
        while within.contains(&offset) && found.iter().all(|&(_, seen)| seen != offset) {
            let Some(header) = self.word(offset).filter(|&header| header != u32::MAX) else {
                break;
            };
            let (id, next) = split(header);
            found.push((id, offset));
            offset = u16::try_from(next).unwrap_or(u16::MAX);
        }
        let is_whole = offset == 0;
        Capabilities { found, is_whole }
    }

    fn role(&self, at: u16) -> Option<Role> {
        Some(match self.half(at + 2)? >> 4 & 0xf {
            0 | 1 => Role::Endpoint,
            4 => Role::RootPort,
            5 => Role::UpstreamPort,
            6 => Role::DownstreamPort,
            7 => Role::BridgeToPci,
            8 => Role::BridgeFromPci,
            9 | 10 => Role::Integrated,
            _ => return None,
        })
    }

    fn express(&self, at: u16) -> Option<Express> {
        Some(Express {
            control_offset: at + 8,
            control: self.setting(at + 8)?,
            largest_payload: 128 << (self.half(at + 4)? & 7),
            link: Link::from_status(self.half(at + 0x12)?),
            best_link: Link::from_status(self.half(at + 0x0c)?),
            port_number: Some(self.word(at + 0x0c)?.to_le_bytes()[3]),
        })
    }

    fn acs(&self, at: u16) -> Option<Acs> {
        let control = self.setting(at + 6)?;
        let ports = match self.half(at + 4)? >> 8 {
            0 => 256,
            ports => ports,
        };
        let vector = || {
            let mut words = [0; 8];
            for (index, word) in (0..ports.div_ceil(32)).zip(&mut words) {
                *word = self.word(at + 8 + 4 * index)?;
            }
            Some(EgressVector(words))
        };
        Some(Acs {
            control_offset: at + 6,
            control,
            egress: (control & Acs::EGRESS_CONTROL != 0).then(vector).flatten(),
        })
    }

    fn resizable_bar0(&self, at: u16) -> Option<Resizable> {
        let entries = self.half(at + 8)? >> 5 & 7;
        (0..entries).find_map(|entry| {
            let control_offset = at + 8 + 8 * entry;
            Some(Resizable {
                control_offset,
                control: self.word(control_offset).filter(|word| word & 7 == 0)?,
                supported: self.word(control_offset - 4)?,
            })
        })
    }

    fn bridge(&self) -> Option<Bridge> {
        let [_, secondary, subordinate, _] = self.word(0x18)?.to_le_bytes();
        let at = config_space::PREFETCHABLE_WINDOW;
        let prefetchable = match [self.word(at)?, self.word(at + 4)?, self.word(at + 8)?] {
            wide if wide[0] & 0xf == 1 => wide,
            [narrow, ..] => [narrow, 0, 0],
        };
        Some(Bridge {
            secondary,
            subordinate,
            memory: decode_window([self.word(config_space::MEMORY_WINDOW)?, 0, 0]),
            prefetchable: decode_window(prefetchable),
            is_subtractive: self.word(0x08)? >> 8 == 0x06_0401,
        })
    }

    fn add_capabilities(&self, function: &mut Function, first: u16) {
        let plain = self.list(first, 0x40..=0xfc, |word| (word & 0xff, word >> 8 & 0xfc));
        function.power = match plain.offset_of(POWER) {
            Some(at) => self.setting(at + 4).map(|status| (status & 3) as u8),
            None => plain.is_whole.then_some(0),
        };
        if plain.lacks(EXPRESS) {
            function.role = Some(Role::Conventional);
            function.shown.acs = true;
        }
        let Some(at) = plain.offset_of(EXPRESS) else {
            return;
        };
        function.role = self.role(at);
        function.express = self.express(at);

        let split = |word: u32| (word & 0xffff, word >> 20 & 0xffc);
        let extended = self.list(0x100, 0x100..=0xffc, split);
        function.acs = extended.offset_of(ACS).and_then(|at| self.acs(at));
        function.shown.acs = function.acs.is_some() || extended.lacks(ACS);
        function.resizable = extended
            .offset_of(RESIZABLE_BAR)
            .and_then(|at| self.resizable_bar0(at));
        if let Some(at) = extended.offset_of(ADVANCED_ERRORS) {
            function.uncorrectable = self.word(at + 0x04).unwrap_or(0);
            function.correctable = self.word(at + 0x10).unwrap_or(0);
        }
    }

    /// The function, if at least its header was captured. `bars` has every register that could
    /// be one, as only Linux knows which of the zeros are.
    pub fn function(&self, address: PciAddress) -> Option<Function> {
        let mut function = Function::named(address);
        let status_and_command = self.word(config_space::COMMAND)?;
        if status_and_command == u32::MAX {
            function.is_silent = true;
            return Some(function);
        }
        let (bar_count, first_capability) = match self.half(0x0e)? & 0x7f {
            1 => (2, 0x34),
            // CardBus.
            2 => (1, 0x14),
            _ => (6, 0x34),
        };
        if bar_count == 2 {
            function.bridge = Some(self.bridge()?);
        }
        (function.vendor, function.device) = (self.half(0)?, self.half(2)?);
        function.class = self.half(0x0a)?;
        function.command = self.half(config_space::COMMAND)?;
        let found = |(number, kind, bus)| FoundBar {
            number,
            kind,
            bus: BusAddr(bus),
            assigned: None,
            size: None,
            is_placed: bus != 0,
        };
        let bars = walk_bars(bar_count, |at| self.word(at).ok_or(())).ok()?;
        function.bars = bars.into_iter().map(found).collect();
        // A virtual function's BARs and memory enable are in its physical function.
        let is_physical = function.vendor != u16::MAX;
        function.shown = Shown {
            bus_master: true,
            memory: is_physical,
            bars: is_physical,
            bar_numbers: true,
            windows: true,
            bus_addresses: is_physical,
            ..Shown::default()
        };
        let first = match status_and_command & HAS_CAPABILITIES {
            0 => 0,
            _ => self.half(first_capability)? & 0xfc,
        };
        self.add_capabilities(&mut function, first);
        Some(function)
    }
}

impl FoundBar {
    /// A register of zeros that Linux knows nothing of is no BAR.
    pub(crate) fn exists(&self) -> bool {
        self.is_placed || self.bus.0 != 0 || self.size.is_some() || self.kind != BarKind::Memory32
    }
}
