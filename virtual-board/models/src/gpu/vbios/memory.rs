//! The data tables that describe the memory.

use super::table;
use crate::gpu::{VRAM, reg};

/// Of the two kinds of chip that the board may carry, the one that it does.
pub const FITTED_MODULE: u8 = 1;
/// Offset, in [`info`], of the offset of the timings.
pub const TIMINGS_POINTER: u16 = 6;
/// The registers that a block of timings sets, after the dword of its module and highest clock.
pub const TIMING_REGISTERS: [u32; 3] = [
    reg::MC_SEQ_RAS_TIMING,
    reg::MC_SEQ_CAS_TIMING,
    reg::MC_SEQ_MISC_TIMING,
];
/// From the start of the timings to their first block.
pub const TIMINGS_HEADER: u32 = 4 + 3 * (TIMING_REGISTERS.len() as u32 + 1);

/// The VBIOS keeps the second 128 KiB. Reversed, that is an SR-IOV reservation of VRAM's start, which
/// moves the driver's tables. A stock driver then still gets as far as on a real card: to the SMU.
pub fn usage() -> Vec<u8> {
    let kib = 128_u16;
    let start = u32::from(kib);
    table([1, 4], le![start, [kib, 0]])
}

fn module(vendor: u8, name: [u8; 12]) -> Vec<u8> {
    let (size, gddr5, mib) = (56_u16, 0x50_u8, (VRAM >> 20) as u16);
    le![
        0x0000_3210_u32,
        [size, 0x60a2, 0x000f],
        // Four channels of 32 bits.
        [0, gddr5, 2, 5, 0x63, 0x09, 0x04, 0],
        [0, mib, 0x0300, 0, 0],
        [vendor, 2, 0, 0],
        [0_u32; 3],
        name,
    ]
}

pub fn info() -> Vec<u8> {
    let modules = le![module(1, *b"MODEL-GDDR-A"), module(3, *b"MODEL-GDDR-B")];
    let (from_block, end_of_list) = (4_u8, 0x80_u8);
    let registers = TIMING_REGISTERS.map(|register| le![register as u16, from_block]);
    let blocks = [0, u32::from(FITTED_MODULE)].map(|module| {
        [40_000_u32, 80_000, 125_000, 175_000].map(|top| {
            let cycles = top / 12_500 + module;
            let timings = [0x0310_8421, 0x0102_0310, 0x0020_1102].map(|step| step * cycles);
            le![module << 24 | top, timings]
        })
    });
    let timings = le![
        [TIMINGS_HEADER as u16 - 4, 4 + 4 * registers.len() as u16],
        registers,
        le![0xffff_u16, end_of_list],
        blocks,
        0_u32,
    ];
    let timings_at = 20 + modules.len() as u16;
    // Two modules; versions of the timings and of a module; one tile.
    let header = le![[0, timings_at, 0, 0, 0, 0], [2_u8, 1, 8, 1]];
    table([2, 2], le![header, modules, timings])
}
