//! What the SoC and its stock U-Boot fix before Linux starts.

use derive_more::Display;
use pcie::{CpuAddr, Size, Span};
use serde::{Deserialize, Serialize};

/// The SoC's own registers.
pub const CCSR: CpuAddr = CpuAddr(0xf_fe00_0000);
/// Their size, and so that of PEXCSRBAR, which shows them to the bus.
pub const CCSR_SIZE: Size = Size::mib(16);
/// The end of the 36-bit physical address space.
pub const ADDRESS_LIMIT: u64 = 1 << 36;
/// Offset in CCSR of the system version register.
pub const SVR: u32 = 0xe_00a4;

/// Where new ranges go: above the largest DIMM, even one that Linux sees only part of, and below
/// the SoC's own devices.
pub const SPARE_SPACE: Span<CpuAddr> = Span {
    start: CpuAddr(0x8_0000_0000),
    size: Size::gib(28),
};

/// Whether an SVR is that of a T1040, a T1042 or their two-core variants.
pub fn is_t104x(svr: u32) -> bool {
    // The bits left out tell the variants apart, and parts with the security engine.
    svr >> 16 & 0xfff6 == 0x8520
}

/// How many LAWs stock U-Boot leaves. RAM whose size is no power of two takes the last one.
pub fn free_laws(ram: Size) -> u8 {
    ram.0.is_power_of_two().into()
}

/// The RAM that U-Boot can map, and so the RAM that it uses.
pub fn boot_ram(ram: Size) -> Span<CpuAddr> {
    Span::at(0, ram.min(Size::gib(2)))
}

/// The RAM that is in use while U-Boot hands over, with its user.
pub fn boot_regions(ram: Size) -> [(&'static str, Span<CpuAddr>); 2] {
    let size = Size::mib(64);
    let top = boot_ram(ram).end().saturating_sub(size.0);
    [
        ("Linux's boot data", Span::at(0, size)),
        ("U-Boot", Span::at(top, size)),
    ]
}

/// One of the four PCIe controllers, numbered from 1 as in the manual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(try_from = "u8")]
#[display("PCIe{_0}")]
pub struct Pex(u8);

impl Pex {
    /// All four.
    pub const ALL: [Self; 4] = [Self(1), Self(2), Self(3), Self(4)];

    /// The controller that has its registers here.
    pub fn at(registers: CpuAddr) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|pex| pex.registers() == registers)
    }

    /// Its registers' offset in CCSR.
    pub fn offset(self) -> u32 {
        0x24_0000 + 0x1_0000 * u32::from(self.law_target())
    }

    /// Its registers' address.
    pub fn registers(self) -> CpuAddr {
        CpuAddr(CCSR.0 + u64::from(self.offset()))
    }

    /// Its number in a LAW's target field.
    pub fn law_target(self) -> u8 {
        self.0 - 1
    }

    /// The LAW that stock U-Boot sets for its memory range, link or no link.
    pub fn stock_memory(self) -> Span<CpuAddr> {
        Span::at(
            0xc_0000_0000 + (u64::from(self.law_target()) << 28),
            Size::mib(256),
        )
    }

    /// The LAW that stock U-Boot sets for its I/O range.
    pub fn stock_io(self) -> Span<CpuAddr> {
        Span::at(
            0xf_f800_0000 + (u64::from(self.law_target()) << 16),
            Size::kib(64),
        )
    }
}

impl TryFrom<u8> for Pex {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        match number {
            1..=4 => Ok(Self(number)),
            _ => Err("controllers are numbered 1 to 4"),
        }
    }
}
