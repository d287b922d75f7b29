//! The power management messages, by the numbers of Linux's `smu7_ppsmc.h`.
//!
//! The model has no load and no heat: each domain runs at the lowest level that it is allowed.

use super::Smu;
use super::table::Domain::{self, Engine, Link, Memory};
use crate::bit;
use crate::rule::{Checked, broken, require};

const FEATURE_STATUS: u32 = 0x3_f010;
const SVI2_STATUS: u32 = 0xc020_0294;

/// The messages that turn a feature on and off, and its bit in [`FEATURE_STATUS`].
const FEATURES: [(u32, u32, u32); 7] = [
    (0x14e, 0x14f, ENGINE_LEVELS),
    (0x150, 0x151, MEMORY_LEVELS),
    (0x136, 0x13d, LINK_LEVELS),
    (0x109, 0x135, VOLTAGE_CONTROL),
    // The current limit, power estimation, and adaptive voltage.
    (0x169, 0x16a, 14),
    (0x053, 0x054, 15),
    (0x26a, 0x26b, 16),
];
const ENGINE_LEVELS: u32 = 0;
const MEMORY_LEVELS: u32 = 1;
const LINK_LEVELS: u32 = 7;
const VOLTAGE_CONTROL: u32 = 13;

#[derive(Default)]
pub struct Power {
    /// For each domain, the levels that the driver allows; none means all.
    allowed: [u32; 3],
    /// Whether the table of levels has been taken into use.
    started: bool,
}

impl Smu {
    fn is_on(&self, feature: u32) -> bool {
        bit(self.word(FEATURE_STATUS), feature)
    }

    fn level_in_use(&self, domain: Domain) -> u32 {
        let feature = [ENGINE_LEVELS, MEMORY_LEVELS, LINK_LEVELS][domain as usize];
        match (domain, self.power.allowed[domain as usize]) {
            _ if !self.is_on(feature) => self.table().boot_level(domain),
            (Link, 0) => {
                let engine = self.level_in_use(Engine);
                self.table().level(Engine, engine).link_level()
            }
            (_, 0) => 0,
            (_, allowed) => allowed.trailing_zeros(),
        }
    }

    /// In 10 kHz.
    fn clock(&self, domain: Domain) -> u32 {
        self.table()
            .level(domain, self.level_in_use(domain))
            .clock()
    }

    fn core_mv(&self) -> u32 {
        let needs = |domain| {
            self.table()
                .level(domain, self.level_in_use(domain))
                .core_mv()
        };
        needs(Engine).max(needs(Memory))
    }

    pub(super) fn link_generation(&self) -> Option<u32> {
        let generation = || {
            self.table()
                .level(Link, self.level_in_use(Link))
                .generation()
        };
        self.power.started.then(generation)
    }

    /// In 1/256 W: a base, and a part that grows with the clock and the square of the voltage.
    fn watts(&self) -> u32 {
        let mv = u64::from(self.core_mv());
        4 * 256 + (u64::from(self.clock(Engine)) * mv * mv / 20_000_000) as u32
    }

    fn allow(&mut self, domain: Domain, levels: u32) -> Checked {
        self.table().check()?;
        let count = self.table().count(domain);
        require!(
            levels != 0 && levels >> count == 0,
            "SMU message",
            "the mask {levels:#x} does not choose among {count} {domain:?} levels"
        );
        self.power.allowed[domain as usize] = levels;
        Ok(())
    }

    fn switch(&mut self, feature: u32, on: bool) -> Checked {
        if on && matches!(feature, VOLTAGE_CONTROL | ENGINE_LEVELS | MEMORY_LEVELS) {
            self.table().check()?;
            self.power.started = true;
        }
        let others = self.word(FEATURE_STATUS) & !(1 << feature);
        self.write(FEATURE_STATUS, others | u32::from(on) << feature);
        Ok(())
    }

    /// Gives the answer, if the message has one.
    pub(super) fn power_message(&mut self, message: u32, argument: u32) -> Checked<Option<u32>> {
        let at_most = |most: u32, what: &str| {
            require!(
                argument <= most,
                "SMU message",
                "{message:#x} sets {what} to {argument:#x}"
            );
            Ok(())
        };
        match message {
            0x200 => return Ok(Some(self.clock(Engine))),
            0x201 => return Ok(Some(self.clock(Memory))),
            0x282 => return Ok(Some(self.watts())),
            0x145 => self.allow(Engine, argument)?,
            0x146 => self.allow(Memory, argument)?,
            0x147 => self.allow(Link, 1_u32.unbounded_shl(argument))?,
            0x148 => self.power.allowed[Link as usize] = 0,
            // The driver freezes a domain while it rewrites its levels.
            0x189 | 0x18b => {}
            0x18a | 0x18c => self.table().check()?,
            0x084 => self.power = Power::default(),
            0x15f => at_most(4 * 1250, "the least core voltage")?,
            0x187 | 0x188 => at_most(300 << 8, "the power limit")?,
            0x19a | 0x209 => at_most(100, "the fan's duty")?,
            0x20a => at_most(125, "the fan's target temperature")?,
            0x206 => at_most(1700, "the fan's target clock")?,
            // The fan's control, speed and stopping; heat and pin interrupts; the power limit.
            0x05b | 0x05c | 0x205 | 0x302 | 0x10a | 0x133 | 0x149 | 0x14a | 0x277 | 0x185
            | 0x186 => {}
            // Sleep: the lowest voltage state, deep sleep, its divider, clock and unit gating.
            0x062 | 0x063 | 0x18f | 0x190 | 0x300 | 0x260 | 0x261 | 0x280 | 0x281 => {}
            // Peak current, and the guard bands of adaptive voltage.
            0x301 | 0x316 | 0x317 | 0x305 | 0x415 => {}
            // When the memory's clock may change: displays, their timing, and fast changes.
            0x05d | 0x05e | 0x306 | 0x307 | 0x308 => {}
            // Power for the video engines.
            0x060 | 0x061 | 0x10e | 0x10f => {}
            _ => {
                let mut features = FEATURES.into_iter();
                let (on, _, feature) = features
                    .find(|&(on, off, _)| message == on || message == off)
                    .ok_or_else(|| broken!("SMU message", "{message:#x} is not known"))?;
                self.switch(feature, message == on)?;
            }
        }
        if self.power.started {
            // The regulator counts down from 1.55 V in steps of 6.25 mV.
            self.write(
                SVI2_STATUS,
                6200_u32.saturating_sub(4 * self.core_mv()) / 25,
            );
        }
        Ok(None)
    }
}
