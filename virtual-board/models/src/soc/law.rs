//! Local access windows: which block of the SoC gets a physical address.

use super::size_of_code;
use crate::rule::{Checked, require};
use crate::{bit, bits, join};

pub const DDR: u32 = 0x10;

#[derive(Clone, Copy, Default)]
struct Law {
    high: u32,
    low: u32,
    attributes: u32,
}

impl Law {
    fn enabled(self) -> bool {
        bit(self.attributes, 31)
    }

    fn target(self) -> u32 {
        bits(self.attributes, 27, 20)
    }

    fn size(self) -> u64 {
        size_of_code(self.attributes)
    }

    /// The bits below the size take no part in decoding.
    fn base(self) -> u64 {
        join(self.low, self.high) & !(self.size() - 1)
    }

    fn covers(self, address: u64) -> bool {
        self.enabled() && address.wrapping_sub(self.base()) < self.size()
    }
}

#[derive(Default)]
pub struct Laws([Law; 16]);

impl Laws {
    pub fn preset(&mut self, n: usize, base: u64, size: u64, target: u32) {
        let attributes = 1 << 31 | target << 20 | (size.ilog2() - 1);
        self.0[n] = Law {
            high: (base >> 32) as u32,
            low: base as u32,
            attributes,
        };
    }

    /// The number and target of the LAW that takes `address`.
    pub fn find(&self, address: u64) -> Option<(usize, u32)> {
        let n = self.0.iter().position(|law| law.covers(address))?;
        Some((n, self.0[n].target()))
    }

    pub fn read(&self, offset: u64) -> u32 {
        let law = self.0[offset as usize / 16];
        [law.high, law.low, law.attributes, 0][offset as usize % 16 / 4]
    }

    pub fn write(&mut self, offset: u64, value: u32) -> Checked {
        let n = offset as usize / 16;
        let mut law = self.0[n];
        require!(
            !law.enabled() || law.target() != DDR,
            "LAW in use",
            "LAW {n}, which maps DDR, was written"
        );
        if offset % 16 == 8 {
            law.attributes = value;
        } else {
            require!(
                !law.enabled(),
                "LAW in use",
                "the address of LAW {n} was written while it was enabled"
            );
            match offset % 16 {
                0 => law.high = value & 0xf,
                4 => law.low = value & !0xfff,
                _ => {}
            }
        }
        if law.enabled() {
            let (base, size) = (join(law.low, law.high), law.size());
            require!(
                (4 << 10..=32 << 30).contains(&size) && base == law.base(),
                "bad LAW",
                "LAW {n} at {base:#x} has size {size:#x}; it must be 4 KiB to 32 GiB, and aligned to that"
            );
            for (m, &other) in self
                .0
                .iter()
                .enumerate()
                .filter(|&(m, other)| m != n && other.enabled())
            {
                require!(
                    !other.covers(base) && !law.covers(other.base()),
                    "bad LAW",
                    "LAW {n} at {base:#x} overlaps LAW {m}"
                );
            }
        }
        self.0[n] = law;
        Ok(())
    }
}
