//! The table of power levels in the SMU's memory, which is big-endian. Its layout is that of
//! Linux's `smu74_discrete.h`. A real SMU would apply what these checks refuse.

use std::ops::RangeInclusive;

use super::Smu;
use crate::bits;
use crate::rule::{Checked, require};

const TABLE_POINTER: u32 = 0x2_0034;
const REGULATORS: u32 = 0x70;
/// Of the engine's, the memory's and the link's levels, a byte each.
const COUNTS: u32 = 0xd0;
const TEMPERATURE_LIMIT: u32 = 0x632;
const PLL_RANGES: u32 = 0x6e4;

/// No Polaris board runs outside these.
const CORE_MV: RangeInclusive<u32> = 600..=1250;
const CONTROLLER_MV: RangeInclusive<u32> = 700..=1100;
const ENGINE_MHZ: RangeInclusive<u32> = 100..=1700;
const MEMORY_MHZ: RangeInclusive<u32> = 100..=2400;
/// What may drive the engine's PLL, in 10 kHz: either crystal, or the bus clock.
const REFERENCES: [u64; 3] = [2500, 2700, 10_000];

#[derive(Clone, Copy, Debug)]
pub enum Domain {
    Engine,
    Memory,
    Link,
}

pub struct Table<'a>(&'a Smu);

/// One entry of a domain.
pub struct Level<'a> {
    table: &'a Table<'a>,
    domain: Domain,
    index: u32,
}

impl Smu {
    pub(super) fn table(&self) -> Table<'_> {
        Table(self)
    }
}

fn within(what: &str, value: u32, range: RangeInclusive<u32>) -> Checked {
    require!(
        range.contains(&value),
        "SMU table",
        "{what} is {value}, outside {range:?}"
    );
    Ok(())
}

impl Table<'_> {
    fn field(&self, offset: u32, len: u32) -> u32 {
        let address = self.0.word(TABLE_POINTER).wrapping_add(offset);
        self.0.word(address & !3) << (8 * (address & 3)) >> (32 - 8 * len)
    }

    pub fn count(&self, domain: Domain) -> u32 {
        self.field(COUNTS + domain as u32, 1)
    }

    pub fn level(&self, domain: Domain, index: u32) -> Level<'_> {
        Level {
            table: self,
            domain,
            index,
        }
    }

    /// The level that holds while a domain's power management is off.
    pub fn boot_level(&self, domain: Domain) -> u32 {
        self.field([0x62c, 0x636, 0x640][domain as usize], 1)
    }

    fn check_regulators(&self) -> Checked {
        // The core's has a serial bus or pins.
        within(
            "the core's kind of regulator",
            self.field(REGULATORS + 3, 1),
            1..=4,
        )
    }

    /// The levels at which adaptive voltage calibrates itself, if the driver gave any.
    pub fn check_calibration(&self) -> Checked {
        if self.level(Domain::Engine, 0).clock() == 0 {
            return Ok(());
        }
        (0..8).try_for_each(|index| self.level(Domain::Engine, index).check())?;
        self.level(Domain::Memory, 0).check()?;
        self.check_regulators()
    }

    pub fn check(&self) -> Checked {
        for (domain, most) in [(Domain::Engine, 8), (Domain::Memory, 4), (Domain::Link, 7)] {
            let count = self.count(domain);
            within(&format!("the count of {domain:?} levels"), count, 1..=most)?;
            // The link's boot level comes after the others.
            let entries = count + u32::from(matches!(domain, Domain::Link));
            (0..entries).try_for_each(|index| self.level(domain, index).check())?;
            let boot = self.boot_level(domain);
            within(&format!("the {domain:?} boot level"), boot, 0..=entries - 1)?;
        }
        for index in 0..self.count(Domain::Engine) {
            let level = self.level(Domain::Engine, index);
            level.within(
                "link level",
                level.link_level(),
                0..=self.count(Domain::Link) - 1,
            )?;
            level.check_pll()?;
        }
        within(
            "the limit in °C",
            self.field(TEMPERATURE_LIMIT, 1),
            50..=125,
        )?;
        self.check_regulators()
    }
}

impl Level<'_> {
    fn field(&self, offset: u32, len: u32) -> u32 {
        let (first, size) = [(0xec, 56), (0x2c4, 24), (0x324, 16)][self.domain as usize];
        self.table.field(first + size * self.index + offset, len)
    }

    /// In 10 kHz.
    pub fn clock(&self) -> u32 {
        self.field(
            if matches!(self.domain, Domain::Engine) {
                32
            } else {
                8
            },
            4,
        )
    }

    pub fn core_mv(&self) -> u32 {
        bits(self.field(0, 4), 14, 0) / 4
    }

    /// Of an engine level.
    pub fn link_level(&self) -> u32 {
        self.field(4, 1)
    }

    /// Of a link level.
    pub fn generation(&self) -> u32 {
        self.field(0, 1) + 1
    }

    fn within(&self, what: &str, value: u32, range: RangeInclusive<u32>) -> Checked {
        within(
            &format!("{:?} level {}'s {what}", self.domain, self.index),
            value,
            range,
        )
    }

    fn check(&self) -> Checked {
        let (mhz, activity) = match self.domain {
            Domain::Engine => (ENGINE_MHZ, self.field(6, 2)),
            Domain::Memory => (MEMORY_MHZ, self.field(20, 2)),
            Domain::Link => {
                self.within("PCIe generation", self.generation(), 1..=3)?;
                return self.within("code for its lanes", self.field(1, 1), 1..=6);
            }
        };
        self.within("core voltage in mV", self.core_mv(), CORE_MV)?;
        let controller_mv = bits(self.field(0, 4), 29, 15) / 4;
        self.within(
            "memory controller voltage in mV",
            controller_mv,
            CONTROLLER_MV,
        )?;
        self.within("clock in MHz", self.clock() / 100, mhz)?;
        self.within("activity target in %", activity, 0..=100)
    }

    /// The chip runs at what the PLL's settings give, whatever clock the level claims.
    fn check_pll(&self) -> Checked {
        let (multiplier, range) = (self.field(36, 4), self.field(42, 1));
        self.within("PLL range", range, 0..=7)?;
        let divider = self.table.field(PLL_RANGES + 8 * range + 1, 1);
        self.within("PLL divider", divider, 0..=4)?;
        let clock = u64::from(self.clock());
        let gives = |reference| (reference * u64::from(multiplier)) >> (16 + divider);
        require!(
            REFERENCES
                .into_iter()
                .any(|reference| gives(reference).abs_diff(clock) < clock / 50),
            "SMU table",
            "Engine level {}'s PLL multiplier {multiplier:#x} does not give its {} MHz",
            self.index,
            clock / 100
        );
        Ok(())
    }
}
