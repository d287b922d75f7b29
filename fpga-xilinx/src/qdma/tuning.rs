//! The settings of a QDMA's fetching and streaming, with the values that Xilinx's driver writes.
//!
//! Left out is its count of 256 tags, which takes the extended tags that only that driver turns on.

use pcie::OutOfRange;

use super::registers::*;
use crate::bar::{RegisterAccess, field};
use crate::variant::Variant;

const FENCE: u32 = 1 << 31;

/// For the engines that fetch descriptors and read the host's memory.
pub fn tune_reading(bar: &dyn RegisterAccess, variant: Variant) -> Result<(), OutOfRange> {
    let settings: &[_] = match variant {
        Variant::Eqdma5 => &[
            (DESCRIPTOR_CONFIG, 0x50_2010),
            (BRIDGE_READ_THROTTLE, 0x8604_5000),
            (PCIE_READ_THROTTLE, 0x604_5000),
            (AXI_READ_THROTTLE, 0),
            (SEND_THROTTLE, 0x8604_6000),
            (AXI_SEND_THROTTLE, 0x8204_4000),
            (MM_TO_CARD_THROTTLE, 0x1_5000),
        ],
        Variant::Cpm5 => &[
            (DESCRIPTOR_CONFIG, 0x10),
            (SEND_THROTTLE, 0x8604_e000),
            (AXI_SEND_THROTTLE, 0x601_0000),
            (MM_TO_CARD_THROTTLE, 0x1_e000),
        ],
        _ => &[],
    };
    write_all(bar, settings)
}

pub fn tune_streaming(bar: &dyn RegisterAccess, variant: Variant) -> Result<(), OutOfRange> {
    let depth = u32::from(field(bar.read(PREFETCH_DEPTH)?, 7, 0));
    let less = |by| depth.saturating_sub(by);
    let coalesced = u32::from(field(bar.read(COALESCE_DEPTH)?, 5, 0));
    let coalescing = |entries: u32| (COALESCE_CONFIG, entries << 26 | 25 << 14 | 5 << 2);
    let settings: &[_] = match variant {
        Variant::Qdma3 => &[
            (
                PREFETCH_CONFIG,
                (less(4) / 2) << 25 | (depth / 2) << 18 | 8 << 9 | 256,
            ),
            (DESCRIPTOR_CONFIG, 0x30),
            (SEND_THROTTLE, 0xc1_4000),
            (TIMER_TICK, 25),
            coalescing(coalesced),
        ],
        Variant::Eqdma4 => &[
            (PREFETCH_CONFIG_1, (less(16) / 4) << 16 | (depth / 4)),
            (PREFETCH_CONFIG_2, bar.read(PREFETCH_CONFIG_2)? | FENCE),
            (DESCRIPTOR_CONFIG, 0x30),
            (SEND_THROTTLE, 0x604_5000),
            (TIMER_TICK, 25),
            coalescing(coalesced),
        ],
        Variant::Cpm5 => &[
            (PREFETCH_CONFIG, 0x100_0100),
            (PREFETCH_CONFIG_1, less(8) << 16 | less(4)),
            (PREFETCH_CONFIG_2, FENCE | 0x40_03d0),
            (CREDIT_COALESCE_1, 0x4010),
            (CREDIT_COALESCE_2, less(8) << 16 | 156),
            (TIMER_TICK, 50),
            coalescing(0x3f),
        ],
        _ => &[
            (PREFETCH_CONFIG, 0x100_0100),
            (PREFETCH_CONFIG_1, less(4) << 16 | less(4)),
            (PREFETCH_CONFIG_2, FENCE | 0x40_03c8),
            (PREFETCH_CONFIG_3, 0x8000),
            (PREFETCH_CONFIG_4, 0x80_0320),
            (CREDIT_COALESCE_1, 0x4010),
            (CREDIT_COALESCE_2, less(8) << 16 | 96),
            (TIMER_TICK, 25),
            coalescing(coalesced),
        ],
    };
    write_all(bar, settings)
}

fn write_all(bar: &dyn RegisterAccess, settings: &[(usize, u32)]) -> Result<(), OutOfRange> {
    settings
        .iter()
        .try_for_each(|&(at, value)| bar.write(at, value))
}
