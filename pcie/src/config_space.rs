//! The registers of configuration space that tracing a route and setting up a switch need.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::{BusAddr, Link, Size, Span};

/// Offset of the 16-bit command register.
pub const COMMAND: u16 = 0x04;
/// Offset of the 16-bit status register.
pub const STATUS: u16 = 0x06;
/// The command bits that turn on I/O and memory decoding.
pub const DECODE: u16 = 0b011;
/// The command bit that turns on memory decoding.
pub const MEMORY: u16 = 0b010;
/// The command bit that allows DMA.
pub const BUS_MASTER: u16 = 0b100;
/// Offset of the first BAR.
pub const BAR0: u16 = 0x10;
/// Offset of a bridge's memory base and limit.
pub const MEMORY_WINDOW: u16 = 0x20;
/// Offset of a bridge's prefetchable base and limit; their upper halves follow.
pub const PREFETCHABLE_WINDOW: u16 = 0x24;

/// One function's configuration space. Past its first 64 bytes, reading takes root.
#[derive(Debug)]
pub struct ConfigSpace(File);

/// Part of the PCI Express capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Express {
    /// Offset of the device control register.
    pub control_offset: u16,
    /// Its value.
    pub control: u16,
    /// The largest payload that the function supports, in bytes.
    pub largest_payload: u16,
    /// The link, if it is trained.
    pub link: Option<Link>,
    /// The fastest and widest link that it supports.
    pub best_link: Option<Link>,
    /// The number by which an egress vector names this port.
    pub port_number: Option<u8>,
}

/// The control register of Access Control Services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acs {
    /// Its offset.
    pub control_offset: u16,
    /// Its value.
    pub control: u16,
    /// The vector, where egress control is on and the vector was captured.
    pub egress: Option<EgressVector>,
}

/// One bit for each port that peer requests may not go straight to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EgressVector(pub(crate) [u32; 8]);

/// The entry for BAR0 in the Resizable BAR capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resizable {
    /// Offset of its control register.
    pub control_offset: u16,
    pub(crate) control: u32,
    pub(crate) supported: u32,
}

impl Express {
    /// Offset of the 16-bit device status register.
    pub fn status_offset(self) -> u16 {
        self.control_offset + 2
    }

    /// The payload size in use, in bytes.
    pub fn payload(self) -> u16 {
        128 << (self.control >> 5 & 7)
    }

    /// The control value for payloads of `bytes`, a power of two from 128 to 4096.
    pub fn control_with_payload(self, bytes: u16) -> u16 {
        let code = (0..6).rfind(|code| 128 << code <= bytes).unwrap_or(0);
        self.control & !0xe0 | code << 5
    }
}

impl EgressVector {
    /// Whether the bit for this port is set.
    pub fn bars(self, port_number: u8) -> bool {
        self.0[usize::from(port_number / 32)] >> (port_number % 32) & 1 == 1
    }
}

impl Acs {
    /// Sends peer requests upstream.
    pub const REQUEST_REDIRECT: u16 = 1 << 2;
    /// Sends the completions of peer reads upstream.
    pub const COMPLETION_REDIRECT: u16 = 1 << 3;
    /// Makes the egress vector decide.
    pub const EGRESS_CONTROL: u16 = 1 << 5;
    /// Every control that can keep peers apart.
    pub const REDIRECTION: u16 =
        Self::REQUEST_REDIRECT | Self::COMPLETION_REDIRECT | Self::EGRESS_CONTROL;

    /// Whether requests or completions between peers are sent upstream, or filtered.
    pub fn redirects(self) -> bool {
        self.control & Self::REDIRECTION != 0
    }
}

impl Resizable {
    /// The BAR's size now.
    pub fn size(self) -> Size {
        Size(1 << (20 + (self.control >> 8 & 0x1f)))
    }

    /// The control value for `size`, if the function offers it.
    pub fn control_for(self, size: Size) -> Option<u32> {
        let code = (0..28).find(|code| Size(1 << (20 + code)) == size)?;
        (self.supported >> (4 + code) & 1 == 1).then_some(self.control & !0x3f00 | code << 8)
    }
}

/// Decodes a bridge's base and limit register, with the upper halves of both.
pub fn decode_window([both, upper_base, upper_limit]: [u32; 3]) -> Option<Span<BusAddr>> {
    let base = u64::from(upper_base) << 32 | u64::from(both & 0xfff0) << 16;
    let limit = u64::from(upper_limit) << 32 | u64::from(both | 0xf_ffff);
    (base <= limit).then(|| Span::between(base, limit.saturating_add(1)))
}

/// The reverse of [`decode_window`]; `None` closes the window.
#[allow(
    clippy::cast_possible_truncation,
    reason = "splits addresses into register halves"
)]
pub fn encode_window(window: Option<Span<BusAddr>>) -> [u32; 3] {
    let Some(window) = window else {
        return [0xfff0, 0, 0];
    };
    let (base, limit) = (window.start.0, window.end().saturating_sub(1));
    let both = (base >> 16) as u32 & 0xfff0 | limit as u32 & 0xfff0_0000;
    [both, (base >> 32) as u32, (limit >> 32) as u32]
}

impl ConfigSpace {
    /// Opens the `config` file in a function's sysfs folder.
    pub fn open(folder: &Path, writable: bool) -> io::Result<Self> {
        File::options()
            .read(true)
            .write(writable)
            .open(folder.join("config"))
            .map(Self)
    }

    /// Reads a 32-bit register.
    pub fn read32(&self, offset: u16) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.0.read_exact_at(&mut bytes, offset.into())?;
        Ok(u32::from_le_bytes(bytes))
    }

    /// What a 16-bit register holds, or all ones if Linux has forgotten the function.
    pub fn read16(&self, offset: u16) -> u16 {
        let word = self.read32(offset & !3).unwrap_or(u32::MAX);
        (word >> (8 * (offset & 2)) & 0xffff) as u16
    }

    /// Writes a 16-bit register.
    pub fn write16(&self, offset: u16, value: u16) -> io::Result<()> {
        self.0.write_all_at(&value.to_le_bytes(), offset.into())
    }

    /// Writes a 32-bit register.
    pub fn write32(&self, offset: u16, value: u32) -> io::Result<()> {
        self.0.write_all_at(&value.to_le_bytes(), offset.into())
    }
}
