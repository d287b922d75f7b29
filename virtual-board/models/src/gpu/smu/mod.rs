//! The SMU: its address space, its start, and the messages that it takes. It runs no firmware.

mod power;
mod table;

use std::collections::HashMap;
use std::rc::Rc;

use self::power::Power;
use super::firmware::Part;
use super::{Gpu, reg};
use crate::rule::{Checked, require};
use crate::{bit, bytes, join};

// Addresses in the SMU's own space.
const SOFT_REGISTERS_POINTER: u32 = 0x2_0030;
const FIRMWARE_FLAGS: u32 = 0x3_f000;
const RAM_END: u32 = 0x4_0000;
const RESET_CNTL: u32 = 0x8000_0000;
const CLOCK_CNTL: u32 = 0x8000_0004;
const PROGRAM_COUNTER: u32 = 0x8000_0370;
const SCRATCH9: u32 = 0x8000_0424;
const UC_EVENTS: u32 = 0xc000_0004;
const FUSES: u32 = 0xc010_0000;
const THERMAL_STATUS: u32 = 0xc030_0008;
const MULT_THERMAL_STATUS: u32 = 0xc030_0014;
const TACH_STATUS: u32 = 0xc030_0074;
/// A write of bit 4 here stops one of the memory's PLLs, and the bit clears when that is done.
const PLL_STOPS: [u32; 2] = [0xc050_02b0, 0xc050_032c];
const ROM_INDEX: u32 = 0xc060_0010;
const ROM_DATA: u32 = 0xc060_0014;
const STATUS: u32 = 0xe000_3088;
const FIRMWARE_MODE: u32 = 0xe000_30a4;

const CELSIUS: u32 = 43;

pub struct Smu {
    space: HashMap<u32, u32>,
    authenticated: bool,
    microcode_table: [u32; 2],
    power: Power,
}

impl Smu {
    /// Booted, with its clock off, in protected mode.
    pub fn new() -> Self {
        let space = [
            (CLOCK_CNTL, 1),
            (UC_EVENTS, 0x1_0080),
            (FIRMWARE_MODE, 0x3_0000),
            // This chip's leakage and its speed; and it has adaptive voltage.
            (FUSES + 56, 0x1d3 << 6),
            (FUSES + 268, 0x87 << 24),
            (FUSES + 196, 1),
            // The fan's duty, and the period of 1500 turns a minute.
            (THERMAL_STATUS, 45 << 9),
            (TACH_STATUS, 1_000_000),
            (MULT_THERMAL_STATUS, CELSIUS << 9 | CELSIUS),
        ];
        Self {
            space: space.into(),
            authenticated: false,
            microcode_table: [0; 2],
            power: Power::default(),
        }
    }

    fn word(&self, address: u32) -> u32 {
        self.space.get(&address).copied().unwrap_or(0)
    }

    fn is_running(&self) -> bool {
        self.word(PROGRAM_COUNTER) != 0
    }

    pub fn read(&mut self, address: u32, rom: &[u8]) -> u32 {
        if address != ROM_DATA {
            return self.word(address);
        }
        let at = self.word(ROM_INDEX);
        self.space.insert(ROM_INDEX, at.wrapping_add(4));
        let word = rom.get(at as usize..).and_then(<[u8]>::first_chunk);
        word.map_or(!0, |&word| u32::from_le_bytes(word))
    }

    pub fn write(&mut self, address: u32, value: u32) {
        let done = if PLL_STOPS.contains(&address) {
            1 << 4
        } else {
            0
        };
        self.space.insert(address, value & !done);
        if address == RESET_CNTL && !bit(value, 0) && self.authenticated {
            self.space
                .extend([(FIRMWARE_FLAGS, 1), (PROGRAM_COUNTER, 0x2_0100)]);
        }
    }

    /// Notes which set of timings the memory's arbiter uses.
    pub fn report_arbiter(&mut self, set: u8) {
        self.space.insert(SCRATCH9, u32::from(set) << 8);
    }

    pub fn report_loaded(&mut self, images: u32) {
        let load_status = self.word(SOFT_REGISTERS_POINTER).wrapping_add(0x6c);
        self.space.insert(load_status, images);
    }
}

impl Gpu {
    pub(super) fn smu_message(self: &Rc<Self>, message: u32) -> Checked {
        let (mut smu, argument) = (self.smu.borrow_mut(), self.get(reg::SMC_MSG_ARG_0));
        self.set(reg::SMC_RESP_0, 1);
        // A real SMU answers a bad image with a failed status, so that breaks no rule.
        if message == 0x100 {
            let image: Vec<_> = (argument..RAM_END)
                .step_by(4)
                .map_while(|at| smu.space.get(&at).copied())
                .collect();
            smu.authenticated = bytes(&image) == self.microcode("smc", Part::Whole)?;
            let status = if smu.authenticated { 3 } else { 1 };
            smu.space.insert(STATUS, status);
            return Ok(());
        }
        require!(
            smu.is_running(),
            "SMU message",
            "{message:#x} was sent before the firmware ran"
        );
        match message {
            0x250 => smu.microcode_table[1] = argument,
            0x251 => smu.microcode_table[0] = argument,
            // The address of the SMU's own buffer.
            0x252 | 0x253 => {}
            0x254 => {
                smu.table().check_calibration()?;
                let [low, high] = smu.microcode_table;
                self.sim()
                    .launch(Rc::clone(self).load_microcode(join(low, high), argument));
            }
            _ => {
                if let Some(answer) = smu.power_message(message, argument)? {
                    self.set(reg::SMC_MSG_ARG_0, answer);
                }
                if let Some(generation) = smu.link_generation() {
                    self.train_link(generation);
                }
            }
        }
        Ok(())
    }
}
