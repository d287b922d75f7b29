//! One function's 4 KiB of configuration space.

use std::ops::RangeInclusive;

use crate::{bit, bits, join};

pub const COMMAND: usize = 0x04;
pub const BUSES: usize = 0x18;
pub const IO_WINDOW: usize = 0x1c;
pub const MEMORY_WINDOW: usize = 0x20;
pub const PREFETCH_WINDOW: usize = 0x24;
pub const BRIDGE_CONTROL: usize = 0x3c;
const POWER: usize = 0x50;
const EXPRESS: usize = 0x58;
pub const DEVICE_CONTROL: usize = EXPRESS + 8;
pub const LINK_CONTROL: usize = EXPRESS + 0x10;
const MSI: usize = 0xa0;
const MSI_X: usize = 0xb0;
const ACS: usize = 0x140;
const RESIZE: usize = 0x200;
const VENDOR: usize = 0x270;
/// The expansion ROM counts as a seventh BAR.
pub const ROM: usize = 6;

/// The port type of the PCIe capability.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Endpoint = 0,
    Root = 4,
    Upstream = 5,
    Downstream = 6,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarKind {
    Memory32 = 0,
    Io = 1,
    Memory64 = 4,
    Prefetchable64 = 0xc,
}

#[derive(Clone, Copy)]
pub struct Bar {
    pub kind: BarKind,
    pub size: u64,
}

impl Bar {
    pub fn is_wide(self) -> bool {
        matches!(self.kind, BarKind::Memory64 | BarKind::Prefetchable64)
    }
}

/// A link's generation and lanes.
#[derive(Clone, Copy)]
pub struct Width {
    pub generation: u32,
    pub lanes: u32,
}

#[derive(Clone)]
pub struct Config {
    pub role: Role,
    pub bars: [Option<Bar>; 7],
    words: Vec<u32>,
    writable: Vec<u32>,
}

pub fn bar_register(index: usize) -> usize {
    if index == ROM { 0x30 } else { 0x10 + 4 * index }
}

impl Config {
    pub fn new(role: Role, vendor: u32, device: u32, class_and_revision: u32, link: Width) -> Self {
        let mut config = Self {
            role,
            bars: [None; 7],
            words: vec![0; 1024],
            writable: vec![0; 1024],
        };
        let bridge = role != Role::Endpoint;
        let link = link.lanes << 4 | link.generation;
        let reports_link = u32::from(config.faces_link());
        config.define(0, device << 16 | vendor, 0);
        config.define(COMMAND, 1 << 20, 0x547);
        config.define(0x08, class_and_revision, 0);
        config.define(0x0c, u32::from(bridge) << 16, 0xff);
        config.define(0x34, POWER as u32, 0);
        config.define(BRIDGE_CONTROL, 0, if bridge { 0x5f_00ff } else { 0xff });
        config.define(POWER, 3 << 16 | (EXPRESS as u32) << 8 | 0x01, 0);
        config.define(POWER + 4, 8, 3);
        config.define(EXPRESS, (role as u32) << 20 | 2 << 16 | 0x10, 0);
        // Payloads up to 256 bytes; 128 after reset, with relaxed ordering and no-snoop on.
        config.define(EXPRESS + 4, 0x8021, 0);
        config.define(DEVICE_CONTROL, 0x2810, 0x79ff);
        config.define(EXPRESS + 0xc, reports_link << 20 | link, 0);
        config.define(LINK_CONTROL, reports_link << 29 | link << 16, 0xcb);
        config.define(EXPRESS + 0x2c, (2 << (link & 0xf)) - 2, 0);
        config.define(EXPRESS + 0x30, link & 0xf, 0xf);
        // Advanced error reporting, with nothing to report: an error ends the run.
        config.define(0x100, 0x1_0001, 0);
        if bridge {
            config.define(BUSES, 0, 0xff_ffff);
            config.define(IO_WINDOW, 0, 0xf0f0);
            config.define(MEMORY_WINDOW, 0, 0xfff0_fff0);
            config.define(PREFETCH_WINDOW, 0x1_0001, 0xfff0_fff0);
            config.define(PREFETCH_WINDOW + 4, 0, !0);
            config.define(PREFETCH_WINDOW + 8, 0, !0);
        }
        config
    }

    pub fn define(&mut self, offset: usize, value: u32, writable: u32) {
        (self.words[offset / 4], self.writable[offset / 4]) = (value, writable);
    }

    /// The hardware's own change of a read-only field.
    pub fn set_bits(&mut self, offset: usize, mask: u32, value: u32) {
        self.words[offset / 4] = self.get(offset) & !mask | value & mask;
    }

    pub fn get(&self, offset: usize) -> u32 {
        self.words[offset / 4]
    }

    /// Software's write of the bytes in `lanes`.
    pub fn write(&mut self, offset: usize, lanes: u32, value: u32) {
        self.set_bits(offset, lanes & self.writable[offset / 4], value);
        // Writing a one clears a recorded error.
        match offset {
            COMMAND => self.set_bits(offset, lanes & value & 0xf900_0000, 0),
            DEVICE_CONTROL => self.set_bits(offset, lanes & value & 0xf_0000, 0),
            _ => {}
        }
        if offset == RESIZE + 8 && self.get(RESIZE) != 0 {
            self.add_bar(
                0,
                BarKind::Prefetchable64,
                1 << (20 + bits(self.get(offset), 12, 8)),
            );
        }
    }

    pub fn add_bar(&mut self, index: usize, kind: BarKind, size: u64) {
        let (bar, register, address_bits) = (Bar { kind, size }, bar_register(index), !(size - 1));
        let writable = address_bits as u32 | u32::from(index == ROM);
        self.define(
            register,
            self.get(register) & writable | kind as u32,
            writable,
        );
        if bar.is_wide() {
            let writable = (address_bits >> 32) as u32;
            self.define(register + 4, self.get(register + 4) & writable, writable);
        }
        self.bars[index] = Some(bar);
    }

    pub fn limit_payload_to_128(&mut self) {
        self.set_bits(EXPRESS + 4, 7, 0);
    }

    /// INTx on `pin`, and one 64-bit MSI vector.
    pub fn add_interrupts(&mut self, pin: u32) {
        self.set_bits(BRIDGE_CONTROL, 0xff00, pin << 8);
        self.set_bits(EXPRESS, 0xff00, (MSI as u32) << 8);
        self.define(MSI, 0x80_0005, 0x1_0000);
        self.define(MSI + 4, 0, !3);
        self.define(MSI + 8, 0, !0);
        self.define(MSI + 12, 0, 0xffff);
    }

    /// In place of MSI. Each place is an offset, with the BAR's number in its low bits.
    pub fn add_msi_x(&mut self, vectors: u32, table: u32, pending: u32) {
        self.set_bits(EXPRESS, 0xff00, (MSI_X as u32) << 8);
        self.define(MSI_X, (vectors - 1) << 16 | 0x11, 3 << 30);
        self.define(MSI_X + 4, table, 0);
        self.define(MSI_X + 8, pending, 0);
    }

    /// Source validation, translation blocking, both redirections and upstream forwarding.
    pub fn add_acs(&mut self, control: u32) {
        self.set_bits(0x100, !0 << 20, (ACS as u32) << 20);
        self.define(ACS, 0x1_000d, 0);
        self.define(ACS + 4, control << 16 | 0x1f, 0x1f << 16);
    }

    pub fn set_acs(&mut self, control: u32) {
        self.set_bits(ACS + 4, 0x1f << 16, control << 16);
    }

    /// BAR0 may be 256 MiB to 4 GiB. amdgpu also looks for its vendor's capability.
    pub fn add_resizable_bar(&mut self) {
        self.define(VENDOR, 0x1_000b, 0);
        self.define(VENDOR + 4, 0x0101_0001, 0);
        self.set_bits(0x100, !0 << 20, (RESIZE as u32) << 20);
        self.define(RESIZE, (VENDOR as u32) << 20 | 0x1_0015, 0);
        self.define(RESIZE + 4, 0x1_f000, 0);
        self.define(RESIZE + 8, 8 << 8 | 1 << 5, 0x1f00);
    }

    /// Whether a link lies below this port.
    pub fn faces_link(&self) -> bool {
        matches!(self.role, Role::Root | Role::Downstream)
    }

    pub fn decodes_memory(&self) -> bool {
        bit(self.get(COMMAND), 1) && bits(self.get(POWER + 4), 1, 0) == 0
    }

    pub fn is_master(&self) -> bool {
        bit(self.get(COMMAND), 2) && bits(self.get(POWER + 4), 1, 0) == 0
    }

    pub fn payload(&self) -> usize {
        128 << bits(self.get(DEVICE_CONTROL), 7, 5).min(bits(self.get(EXPRESS + 4), 2, 0))
    }

    pub fn relaxes_ordering(&self) -> bool {
        bit(self.get(DEVICE_CONTROL), 4)
    }

    pub fn read_request(&self) -> usize {
        128 << bits(self.get(DEVICE_CONTROL), 14, 12)
    }

    pub fn redirects_requests(&self) -> bool {
        bit(self.get(ACS + 4), 16 + 2)
    }

    pub fn redirects_completions(&self) -> bool {
        bit(self.get(ACS + 4), 16 + 3)
    }

    /// The address and data of the MSI, if it is enabled.
    pub fn msi(&self) -> Option<(u64, u32)> {
        bit(self.get(MSI), 16).then(|| {
            (
                join(self.get(MSI + 4), self.get(MSI + 8)),
                self.get(MSI + 12),
            )
        })
    }

    /// If MSI-X is enabled, whether the function is unmasked.
    pub fn msi_x(&self) -> Option<bool> {
        bit(self.get(MSI_X), 31).then(|| !bit(self.get(MSI_X), 30))
    }

    /// The buses below a bridge.
    pub fn buses(&self) -> RangeInclusive<u32> {
        bits(self.get(BUSES), 15, 8)..=bits(self.get(BUSES), 23, 16)
    }

    /// Whether one of a bridge's windows holds `address`.
    pub fn window_holds(&self, address: u64) -> bool {
        let holds = |register, base_high, limit_high| {
            let window = self.get(register) & 0xfff0_fff0;
            (join(window << 16, base_high)..=join(window | 0xf_ffff, limit_high)).contains(&address)
        };
        self.role != Role::Endpoint
            && (holds(MEMORY_WINDOW, 0, 0)
                || holds(
                    PREFETCH_WINDOW,
                    self.get(PREFETCH_WINDOW + 4),
                    self.get(PREFETCH_WINDOW + 8),
                ))
    }

    /// The memory BAR that holds `address`, and the offset in it.
    pub fn bar_at(&self, address: u64) -> Option<(usize, u64)> {
        self.bars.iter().enumerate().find_map(|(index, bar)| {
            let (bar, low) = (
                bar.filter(|bar| bar.kind != BarKind::Io)?,
                self.get(bar_register(index)),
            );
            let high = if bar.is_wide() {
                self.get(bar_register(index) + 4)
            } else {
                0
            };
            let offset = address.checked_sub(join(low & !0xf, high))?;
            (offset < bar.size && (index != ROM || bit(low, 0))).then_some((index, offset))
        })
    }
}
