//! The microcode that the SMU and the driver load. None of it runs: each image is compared with
//! its file.

use std::rc::Rc;

use super::{Gpu, reg};
use crate::rule::{Checked, broken, require};
use crate::{bytes, join, words};

/// Bits of [`Firmware::loaded`], by the ids of the driver's table.
pub const SDMA0: u32 = 1 << 1;
pub const GFX: u32 = 1 << 3 | 1 << 4 | 1 << 5;
pub const MEC: u32 = 1 << 6;

#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Code,
    JumpTable,
}

#[derive(Default)]
pub struct Firmware {
    pub loaded: u32,
    memory_controller: Vec<u32>,
}

impl Gpu {
    pub(super) fn microcode(&self, name: &str, part: Part) -> Checked<Vec<u8>> {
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

    /// The effects of a write to one of the memory controller's registers.
    pub(super) fn memory_controller_written(&self, register: u32, value: u32) -> Checked {
        let mut firmware = self.firmware.borrow_mut();
        match register {
            reg::MC_ARB_CG => self.smu.borrow_mut().report_arbiter(value as u8),
            reg::MC_SEQ_SUP_PGM => firmware.memory_controller.push(value),
            reg::MC_SEQ_SUP_CNTL if value == 0x10 => firmware.memory_controller.clear(),
            reg::MC_SEQ_SUP_CNTL if value == 1 => {
                // A real VBIOS brings microcode of its own, which the driver then replaces.
                if !self.is_posting_foreign_rom() {
                    self.require_microcode("mc", Part::Whole, &bytes(&firmware.memory_controller))?;
                }
                self.set(reg::MC_SEQ_MISC0, self.get(reg::MC_SEQ_MISC0) | 0x80);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) async fn load_microcode(self: Rc<Self>, table: u64, wanted: u32) -> Checked {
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
        self.smu.borrow_mut().report_loaded(loaded & wanted);
        self.firmware.borrow_mut().loaded = loaded;
        self.wake_queues();
        Ok(())
    }
}
