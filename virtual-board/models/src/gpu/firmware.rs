//! The SMU, and the microcode that it loads. No microcode runs: each image is compared with its file.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Gpu, reg};
use crate::rule::{Checked, broken, require};
use crate::{bit, bytes, join, words};

// Addresses in the SMU's own space.
const RESET_CNTL: u32 = 0x8000_0000;
const CLOCK_CNTL: u32 = 0x8000_0004;
const PROGRAM_COUNTER: u32 = 0x8000_0370;
const UC_EVENTS: u32 = 0xc000_0004;
const STATUS: u32 = 0xe000_3088;
const FIRMWARE_MODE: u32 = 0xe000_30a4;
const FIRMWARE_FLAGS: u32 = 0x3_f000;
const SOFT_REGISTERS_POINTER: u32 = 0x2_0030;
const RAM_END: u32 = 0x4_0000;

/// Bits of [`Firmware::loaded`], by the ids of the driver's table.
pub const SDMA0: u32 = 1 << 1;
pub const GFX: u32 = 1 << 3 | 1 << 4 | 1 << 5;
pub const MEC: u32 = 1 << 6;

#[derive(Clone, Copy)]
enum Part {
    Whole,
    Code,
    JumpTable,
}

pub struct Firmware {
    pub loaded: u32,
    smu_space: HashMap<u32, u32>,
    authenticated: bool,
    table: [u32; 2],
    memory_controller: Vec<u32>,
}

impl Firmware {
    /// Booted, with its clock off, in protected mode.
    pub fn new() -> Self {
        let smu_space = [
            (CLOCK_CNTL, 1),
            (UC_EVENTS, 0x1_0080),
            (FIRMWARE_MODE, 0x3_0000),
        ]
        .into();
        Self {
            loaded: 0,
            smu_space,
            authenticated: false,
            table: [0; 2],
            memory_controller: Vec::new(),
        }
    }

    pub fn smu_word(&self, address: u32) -> u32 {
        self.smu_space.get(&address).copied().unwrap_or(0)
    }
}

impl Gpu {
    fn microcode(&self, name: &str, part: Part) -> Checked<Vec<u8>> {
        let path = self.options.firmware.join(format!("polaris12_{name}.bin"));
        let unusable = || {
            broken!(
                "firmware",
                "{} is missing or is no firmware file",
                path.display()
            )
        };
        let file = std::fs::read(&path).map_err(|_| unusable())?;
        let header = words(file.get(..44).ok_or_else(unusable)?);
        let [size, start, jump_table, jump_entries] =
            [5, 6, 9, 10].map(|index| header[index] as usize);
        let range = match part {
            Part::Whole => start..start + size,
            Part::Code => start..start + 4 * jump_table,
            Part::JumpTable => start + 4 * jump_table..start + 4 * (jump_table + jump_entries),
        };
        Ok(file.get(range).ok_or_else(unusable)?.to_vec())
    }

    fn require_microcode(&self, name: &str, part: Part, image: &[u8]) -> Checked {
        require!(
            image == self.microcode(name, part)?,
            "firmware",
            "the GPU's {name} microcode differs from its file"
        );
        Ok(())
    }

    /// The effects of a write to one of the SMU's or the memory controller's registers.
    pub(super) fn firmware_register_written(self: &Rc<Self>, register: u32, value: u32) -> Checked {
        let mut firmware = self.firmware.borrow_mut();
        match register {
            reg::SMC_IND_DATA_11 => {
                let address = self.get(reg::SMC_IND_INDEX_11);
                firmware.smu_space.insert(address, value);
                if address == RESET_CNTL && !bit(value, 0) && firmware.authenticated {
                    firmware
                        .smu_space
                        .extend([(FIRMWARE_FLAGS, 1), (PROGRAM_COUNTER, 0x2_0100)]);
                }
                if bit(self.get(reg::SMC_IND_ACCESS_CNTL), 11) {
                    self.set(reg::SMC_IND_INDEX_11, address.wrapping_add(4));
                }
            }
            reg::SMC_MESSAGE_0 => self.smu_message(&mut firmware, value)?,
            reg::MC_SEQ_SUP_PGM => firmware.memory_controller.push(value),
            reg::MC_SEQ_SUP_CNTL if value == 0x10 => firmware.memory_controller.clear(),
            reg::MC_SEQ_SUP_CNTL if value == 1 => {
                self.require_microcode("mc", Part::Whole, &bytes(&firmware.memory_controller))?;
                self.set(reg::MC_SEQ_MISC0, self.get(reg::MC_SEQ_MISC0) | 0x80);
            }
            _ => {}
        }
        Ok(())
    }

    fn smu_message(self: &Rc<Self>, firmware: &mut Firmware, message: u32) -> Checked {
        let argument = self.get(reg::SMC_MSG_ARG_0);
        self.set(reg::SMC_RESP_0, 1);
        match message {
            // A real SMU answers a bad image with a failed status, so that breaks no rule.
            0x100 => {
                let image: Vec<_> = (argument..RAM_END)
                    .step_by(4)
                    .map_while(|at| firmware.smu_space.get(&at).copied())
                    .collect();
                firmware.authenticated = bytes(&image) == self.microcode("smc", Part::Whole)?;
                firmware
                    .smu_space
                    .insert(STATUS, if firmware.authenticated { 3 } else { 1 });
            }
            0x250 => firmware.table[1] = argument,
            0x251 => firmware.table[0] = argument,
            // The address of the SMU's own buffer.
            0x252 | 0x253 => {}
            0x254 => {
                let table = join(firmware.table[0], firmware.table[1]);
                self.sim()
                    .launch(Rc::clone(self).load_microcode(table, argument));
            }
            _ => {
                return Err(broken!(
                    "not modelled",
                    "SMU message {message:#x}; load amdgpu with dpm=0"
                ));
            }
        }
        Ok(())
    }

    async fn load_microcode(self: Rc<Self>, table: u64, wanted: u32) -> Checked {
        let header = self.read_words(0, table, 2).await?;
        let (version, count) = (header[0], header[1]);
        require!(
            version == 1 && count <= 12,
            "firmware",
            "the SMU's table has version {version:#x} and {count:#x} entries"
        );
        let mut loaded = 0;
        for &[id, high, low, _, _, size, _] in self
            .read_words(0, table + 8, 7 * count as usize)
            .await?
            .as_chunks()
            .0
        {
            let id = id & 0xffff;
            let (name, part) = match id {
                _ if size > 1 << 20 => {
                    return Err(broken!("firmware", "image {id} has {size:#x} bytes"));
                }
                1 => ("sdma", Part::Whole),
                2 => ("sdma1", Part::Whole),
                3 => ("ce_2", Part::Whole),
                4 => ("pfp_2", Part::Whole),
                5 => ("me_2", Part::Whole),
                6 => ("mec_2", Part::Code),
                7 | 8 => ("mec_2", Part::JumpTable),
                10 => ("rlc", Part::Whole),
                _ => return Err(broken!("firmware", "the SMU's table names image {id:#x}")),
            };
            self.require_microcode(
                name,
                part,
                &self.read_memory(0, join(low, high), size as usize).await?,
            )?;
            loaded |= 1 << id;
        }
        let mut firmware = self.firmware.borrow_mut();
        let load_status = firmware.smu_word(SOFT_REGISTERS_POINTER).wrapping_add(0x6c);
        firmware.smu_space.insert(load_status, loaded & wanted);
        firmware.loaded = loaded;
        self.wake_queues();
        Ok(())
    }
}
