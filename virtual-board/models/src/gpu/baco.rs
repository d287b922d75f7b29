//! "Bus active, chip off": the reset that cuts the power of all but the bus interface.

use super::{Gpu, reg};
use crate::bit;
use crate::rule::{Checked, require};

// Bits of BACO_CNTL.
const ENABLED: u32 = 0;
const CONNECTED: u32 = 2;
const POWER_OFF: u32 = 3;
const IN_BACO: u32 = 6;
const ANALOGUE_CONNECTED: u32 = 7;
/// The bus interface is configured, and all four supplies are good.
const POWERED: u32 = 0x1f << 8;

pub const AT_RESET: u32 = 1 << CONNECTED | 1 << ANALOGUE_CONNECTED | POWERED;

impl Gpu {
    /// A write to BACO_CNTL, which was `before`.
    pub(super) fn baco_written(&self, before: u32, value: u32) -> Checked {
        let off = bit(value, POWER_OFF);
        if off && !bit(before, POWER_OFF) {
            require!(
                bit(value, ENABLED) && !bit(value, CONNECTED) && !bit(value, ANALOGUE_CONNECTED),
                "GPU power",
                "the chip was turned off before it was isolated: BACO_CNTL is {value:#x}"
            );
            // The VBIOS's scratch registers are in the bus interface.
            let scratch = reg::BIOS_SCRATCH_0..=reg::BIOS_SCRATCH_15;
            let kept: Vec<_> = scratch
                .map(|register| (register, self.get(register)))
                .collect();
            self.resets.add(1);
            self.reset();
            self.vram.clear();
            kept.into_iter()
                .for_each(|(register, value)| self.set(register, value));
        }
        let in_baco = off || bit(before, IN_BACO) && bit(value, ENABLED);
        let status = u32::from(in_baco) << IN_BACO | if off { 0 } else { POWERED };
        self.set(reg::BACO_CNTL, value & !(1 << IN_BACO | POWERED) | status);
        Ok(())
    }
}
