//! The SoC's registers, and what LAWs and translation windows have in common.

use std::fs::File;
use std::io;

use derive_more::Display;
use pcie::{Be32, CpuAddr, Size};
use platform::Mmio;
use serde::{Deserialize, Serialize};

/// The enable bit of every attribute register.
pub const ENABLE: u32 = 0x8000_0000;
/// The smallest LAW or window.
pub const SMALLEST_WINDOW: Size = Size::kib(4);

const PAGE: u32 = 0x1000;

/// Reads 32-bit registers by their offset in CCSR.
pub trait Registers {
    /// Reads one.
    fn read(&self, offset: u32) -> io::Result<u32>;
}

/// A value for one register.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
#[display("{name} (CCSR {offset:#x}) = {value:#010x}")]
pub struct RegisterWrite {
    /// The manual's name for it.
    pub name: String,
    /// Its offset in CCSR.
    pub offset: u32,
    /// The value.
    pub value: u32,
}

/// An enabled LAW or window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Programmed<W> {
    /// Its number in the manual.
    pub number: u8,
    /// What it maps.
    #[serde(flatten)]
    pub window: W,
    /// Its attribute register.
    pub attributes: u32,
}

/// CCSR through `/dev/mem`.
#[derive(Debug)]
pub struct Ccsr {
    memory: File,
    base: CpuAddr,
}

impl Ccsr {
    /// The caller knows from the device tree that CCSR is at `base`.
    pub fn open(base: CpuAddr) -> io::Result<Self> {
        let memory = File::options().read(true).write(true).open("/dev/mem")?;
        Ok(Self { memory, base })
    }

    // A page at a time, since a strict Linux refuses any mapping that touches a claimed page.
    fn page(&self, offset: u32) -> io::Result<(Mmio, usize)> {
        let start = self.base.0 + u64::from(offset - offset % PAGE);
        Ok((
            Mmio::of_file(&self.memory, start, PAGE as usize)?,
            (offset % PAGE) as usize,
        ))
    }

    /// Writes one register.
    pub fn write(&self, offset: u32, value: u32) -> io::Result<()> {
        let (page, at) = self.page(offset)?;
        page.write(at, Be32::new(value)).map_err(io::Error::other)
    }
}

impl Registers for Ccsr {
    fn read(&self, offset: u32) -> io::Result<u32> {
        let (page, at) = self.page(offset)?;
        page.read(at).map(Be32::get).map_err(io::Error::other)
    }
}

/// The size field of an attribute register.
pub(crate) fn size_code(size: Size) -> u32 {
    size.0.max(2).ilog2() - 1
}

/// The size that an attribute register gives.
pub(crate) fn size_of_code(attributes: u32) -> Size {
    Size(2 << (attributes & 0x3f).min(62))
}

/// 32 bits of `value`, from bit `shift` up.
pub(crate) fn field(value: u64, shift: u32) -> u32 {
    (value >> shift & 0xffff_ffff) as u32
}
