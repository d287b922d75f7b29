//! A controller's windows, as Linux writes them and as hardware reads them.

use super::registers::Ccsr;
use super::walk::{Run, ends, meet};
use super::{GIB, IO, MIB, PREFETCHABLE, Range};

pub const CSR_SIZE: u64 = 16 * MIB;

/// One controller after Linux has set it up.
pub struct Controller {
    pub base: u32,
    pub ranges: Vec<Range>,
    pub csr_bar: u64,
    pub has_high_window: bool,
}

impl Controller {
    pub fn boot(ccsr: &mut Ccsr, index: u32, ranges: Vec<Range>, ram: u64) -> Self {
        let base = 0x24_0000 + index * 0x1_0000;
        assert!(ranges.len() <= 4);
        for (at, &(flags, bus, cpu, size)) in (base + 0xc20..).step_by(0x20).zip(&ranges) {
            assert!(
                size.count_ones() == 1 && (bus | cpu) % size == 0,
                "a range takes more than one window"
            );
            let kind = match flags {
                IO => 0x8008_8000,
                PREFETCHABLE => 0x9004_4000,
                _ => 0x8004_4000,
            };
            ccsr.set(at, bus >> 12);
            ccsr.set(at + 8, cpu >> 12);
            ccsr.set(at + 16, kind + u64::from(size.trailing_zeros()) - 1);
        }
        let memory = || ranges.iter().filter(|range| range.0 != IO);
        let shift = memory()
            .next_back()
            .map(|range| i128::from(range.1) - i128::from(range.2))
            .unwrap();
        let seen = |cpu: u64| u64::try_from((i128::from(cpu) + shift).rem_euclid(1 << 64)).unwrap();
        let low = seen(memory().map(|range| range.2).min().unwrap());
        let high = seen(memory().map(|range| range.2 + range.3 - 1).max().unwrap());
        let csr_bar = if high >= 0xff00_0000 && low <= 4 * GIB {
            (low / CSR_SIZE - 1) * CSR_SIZE
        } else {
            0xff00_0000
        };

        let direct = ram.min(low).min(csr_bar);
        let below = (0..64).rfind(|bits| 1 << bits <= direct).unwrap();
        ccsr.set(
            base + 0xdd0,
            0xa0f5_5000 + below - u64::from(1 << below == ram),
        );
        let has_high_window = direct != ram;
        if has_high_window {
            let bits = (0..64).find(|bits| 1 << bits >= ram).unwrap();
            ccsr.set(base + 0xda8, 1 << (bits - 12));
            ccsr.set(base + 0xdb0, 0xa0f5_5000 + bits - 1);
        }
        Self {
            base,
            ranges,
            csr_bar,
            has_high_window,
        }
    }

    /// What each enabled window makes of an address, given which of its registers is the base.
    pub fn translate(&self, ccsr: &Ccsr, windows: &[u32], address: u64) -> Vec<u64> {
        let through = |at: u32| {
            let (attributes, base) = (
                ccsr.get(at + 16),
                ccsr.get(at + 12) << 44 | ccsr.get(at + 8) << 12,
            );
            let mask = (2u64 << (attributes & 63)) - 1;
            (attributes >> 31 == 1 && address & !mask == base & !mask)
                .then(|| ccsr.get(at) << 12 & !mask | address & mask)
        };
        windows
            .iter()
            .filter_map(|window| through(self.base + window))
            .collect()
    }

    pub fn cpu_to_bus(&self, ccsr: &Ccsr, cpu: u64) -> u64 {
        assert_eq!(
            ccsr.law_targets(cpu),
            [u64::from((self.base >> 16) - 0x24)],
            "LAWs for {cpu:#x}"
        );
        let buses = self.translate(ccsr, &[0xc20, 0xc40, 0xc60, 0xc80], cpu);
        assert_eq!(buses.len(), 1, "outbound windows for {cpu:#x}");
        buses[0]
    }

    /// The bus addresses that never get as far as an inbound window.
    pub fn claimed(&self) -> Vec<Run> {
        let memory = self
            .ranges
            .iter()
            .filter(|range| range.0 != IO)
            .map(|range| (range.1, range.3));
        memory.chain([(self.csr_bar, CSR_SIZE)]).collect()
    }

    pub fn assert_dma(&self, ccsr: &Ccsr, bus: u64, ram: Run) {
        assert!(
            !self
                .claimed()
                .iter()
                .any(|&claim| meet(claim, (bus, ram.1))),
            "DMA to {bus:#x} is claimed"
        );
        for (bus, cpu) in ends((bus, ram.1)).into_iter().zip(ends(ram)) {
            assert_eq!(
                self.translate(ccsr, &[0xd80, 0xda0, 0xdc0], bus),
                [cpu],
                "DMA to {bus:#x}"
            );
            assert_eq!(ccsr.law_targets(cpu), [0x10]);
        }
    }
}
