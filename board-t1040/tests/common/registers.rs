//! CCSR as a table of numbers.

use std::collections::BTreeMap;
use std::io;

use board_t1040::registers::{RegisterWrite, Registers};

use super::{MIB, stock_ranges};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ccsr(pub BTreeMap<u32, u32>);

impl Registers for Ccsr {
    fn read(&self, offset: u32) -> io::Result<u32> {
        Ok(self.0.get(&offset).copied().unwrap_or(0))
    }
}

impl Ccsr {
    /// As U-Boot leaves it, with `free` LAWs unused.
    pub fn after_u_boot(ram: u64, free: u32) -> Self {
        let mut ccsr = Self::default();
        let pcie = (0..4)
            .flat_map(|index| stock_ranges(index).map(|(_, _, cpu, size)| (cpu, size, index)));
        let others = (0..7).map(|index| (0xf_e000_0000 + index * 16 * MIB, MIB, 0x1f));
        let laws = [(0, ram.next_power_of_two(), 0x10)]
            .into_iter()
            .chain(pcie)
            .chain(others);
        for (number, (start, size, target)) in (0..16 - free).zip(laws) {
            let at = 0xc00 + 16 * number;
            ccsr.set(at, start >> 32);
            ccsr.set(at + 4, start & 0xffff_ffff);
            ccsr.set(
                at + 8,
                1 << 31 | target << 20 | u64::from(size.trailing_zeros() - 1),
            );
        }
        for controller in 0..4 {
            ccsr.set(0x24_0bf8 + controller * 0x1_0000, 0x0208_0204);
        }
        ccsr
    }

    pub fn get(&self, offset: u32) -> u64 {
        self.read(offset).unwrap().into()
    }

    pub fn set(&mut self, offset: u32, value: u64) {
        self.0.insert(offset, value.try_into().unwrap());
    }

    pub fn write(&mut self, writes: &[RegisterWrite]) {
        self.0
            .extend(writes.iter().map(|write| (write.offset, write.value)));
    }

    /// The targets of all LAWs that match a physical address.
    pub fn law_targets(&self, address: u64) -> Vec<u64> {
        let matching = (0..16).map(|number| 0xc00 + 16 * number).filter(|&at| {
            let (attributes, base) = (self.get(at + 8), self.get(at) << 32 | self.get(at + 4));
            attributes >> 31 == 1 && (address ^ base) >> ((attributes & 63) + 1) == 0
        });
        matching.map(|at| self.get(at + 8) >> 20 & 0xff).collect()
    }
}
