//! The registers of configuration space that setting up a switch needs.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::{BusAddr, Link, Size, Span};

/// Offset of the 16-bit command register.
pub const COMMAND: u16 = 0x04;
/// The command bits that turn on I/O and memory decoding.
pub const DECODE: u16 = 0b011;
/// The command bit that allows DMA.
pub const BUS_MASTER: u16 = 0b100;
/// Offset of the first BAR.
pub const BAR0: u16 = 0x10;
/// Offset of a bridge's memory base and limit.
pub const MEMORY_WINDOW: u16 = 0x20;
/// Offset of a bridge's prefetchable base and limit; their upper halves follow.
pub const PREFETCHABLE_WINDOW: u16 = 0x24;

const EXPRESS: u32 = 0x10;
const ACS: u32 = 0x0d;
const RESIZABLE_BAR: u32 = 0x15;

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
}

/// The control register of Access Control Services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acs {
    /// Its offset.
    pub control_offset: u16,
    /// Its value.
    pub control: u16,
}

/// The entry for BAR0 in the Resizable BAR capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resizable {
    /// Offset of its control register.
    pub control_offset: u16,
    control: u32,
    supported: u32,
}

impl Express {
    /// The payload size in use, in bytes.
    pub fn payload(self) -> u16 {
        128 << (self.control >> 5 & 7)
    }

    /// The control value that takes over the payload size of `other`.
    pub fn control_with_payload_of(self, other: Self) -> u16 {
        self.control & !0xe0 | other.control & 0xe0
    }
}

impl Acs {
    /// Whether requests or completions between peers are sent upstream, or filtered.
    pub fn redirects(self) -> bool {
        self.control & 0b10_1100 != 0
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

    fn read<const N: usize>(&self, offset: u16) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact_at(&mut bytes, offset.into())?;
        Ok(bytes)
    }

    /// Reads a 16-bit register.
    pub fn read16(&self, offset: u16) -> io::Result<u16> {
        self.read(offset).map(u16::from_le_bytes)
    }

    /// Reads a 32-bit register.
    pub fn read32(&self, offset: u16) -> io::Result<u32> {
        self.read(offset).map(u32::from_le_bytes)
    }

    /// Writes a 16-bit register.
    pub fn write16(&self, offset: u16, value: u16) -> io::Result<()> {
        self.0.write_all_at(&value.to_le_bytes(), offset.into())
    }

    /// Writes a 32-bit register.
    pub fn write32(&self, offset: u16, value: u32) -> io::Result<()> {
        self.0.write_all_at(&value.to_le_bytes(), offset.into())
    }

    /// Follows a list of capabilities, which a faulty device may have tied into a loop.
    fn find(&self, first: u16, id: u32, decode: fn(u32) -> (u32, u32)) -> Option<u16> {
        let mut offset = first;
        for _ in 0..480 {
            let header = self
                .read32(offset)
                .ok()
                .filter(|&h| offset >= 0x40 && h != u32::MAX)?;
            let (found, next) = decode(header);
            if found == id {
                return Some(offset);
            }
            offset = u16::try_from(next).ok()?;
        }
        None
    }

    fn extended_capability(&self, id: u32) -> Option<u16> {
        self.find(0x100, id, |header| (header & 0xffff, header >> 20 & 0xffc))
    }

    /// The PCI Express capability, if there is one and we may read it.
    pub fn express(&self) -> Option<Express> {
        let first = self.read16(0x34).ok()? & 0xfc;
        let at = self.find(first, EXPRESS, |header| (header & 0xff, header >> 8 & 0xfc))?;
        Some(Express {
            control_offset: at + 8,
            control: self.read16(at + 8).ok()?,
            largest_payload: 128 << (self.read16(at + 4).ok()? & 7),
            link: Link::from_status(self.read16(at + 0x12).ok()?),
        })
    }

    /// The ACS capability, likewise.
    pub fn acs(&self) -> Option<Acs> {
        let control_offset = self.extended_capability(ACS)? + 6;
        Some(Acs {
            control_offset,
            control: self.read16(control_offset).ok()?,
        })
    }

    /// BAR0's entry in the Resizable BAR capability, likewise.
    pub fn resizable_bar0(&self) -> Option<Resizable> {
        let at = self.extended_capability(RESIZABLE_BAR)?;
        let entries = self.read16(at + 8).ok()? >> 5 & 7;
        (0..entries).find_map(|entry| {
            let control_offset = at + 8 + 8 * entry;
            let control = self
                .read32(control_offset)
                .ok()
                .filter(|control| control & 7 == 0)?;
            let supported = self.read32(control_offset - 4).ok()?;
            Some(Resizable {
                control_offset,
                control,
                supported,
            })
        })
    }
}
