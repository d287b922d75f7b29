//! The settings of a QDMA's ST engines, with the values that Xilinx's driver uses.

use pcie::OutOfRange;

use super::registers::*;
use crate::bar::{RegisterAccess, field};
use crate::variant::Variant;

const FENCE: u32 = 1 << 31;
const FETCH_LIMIT: u32 = 6 << 3;

pub fn tune_streaming(bar: &dyn RegisterAccess, variant: Variant) -> Result<(), OutOfRange> {
    const THROTTLE_AT_16_KIB: u32 = 0x60 << 17 | 1 << 16 | 0x4000;
    const THROTTLE_AT_20_KIB: u32 = 0xc0 << 19 | 1 << 18 | 0x5000;
    let depth = u32::from(field(bar.read(PREFETCH_DEPTH)?, 7, 0));
    let prefetching_queues = |count: u32| count.saturating_sub(4) << 16 | count;
    let settings = match variant {
        Variant::Qdma3 => {
            let queues = (depth / 2).saturating_sub(2) << 25 | (depth / 2) << 18;
            vec![
                (PREFETCH_CONFIG, queues | 8 << 9 | 256),
                (DESCRIPTOR_CONFIG, FETCH_LIMIT),
                (SEND_THROTTLE, THROTTLE_AT_16_KIB),
            ]
        }
        Variant::Eqdma4 => vec![
            (PREFETCH_CONFIG_1, prefetching_queues(depth / 4)),
            (DESCRIPTOR_CONFIG, FETCH_LIMIT),
            (SEND_THROTTLE, THROTTLE_AT_20_KIB),
        ],
        Variant::Cpm5 => vec![
            (PREFETCH_CONFIG, 256 << 16 | 256),
            (
                PREFETCH_CONFIG_1,
                prefetching_queues(depth.saturating_sub(4)),
            ),
            (DESCRIPTOR_CONFIG, 2 << 3),
        ],
        _ => Vec::new(),
    };
    for (register, value) in settings {
        bar.write(register, value)?;
    }
    if variant != Variant::Qdma3 {
        bar.write(PREFETCH_CONFIG_2, bar.read(PREFETCH_CONFIG_2)? | FENCE)?;
    }
    let (tick, coalesced) = match variant {
        Variant::Cpm5 => (50, 0x3f),
        _ => (25, u32::from(field(bar.read(COALESCE_DEPTH)?, 5, 0))),
    };
    bar.write(TIMER_TICK, tick)?;
    bar.write(COALESCE_CONFIG, coalesced << 26 | 25 << 14 | 5 << 2)
}
