//! The registers behind pairs of an index and a data port: the SMU's space and the PCIe block.

use std::collections::HashMap;

use super::{Gpu, reg};
use crate::bit;
use crate::fabric::config::LINK_CONTROL;

const LINK_WIDTH: u32 = 0x1001_00a2;
const LINK_SPEED: u32 = 0x1001_00a4;

pub type PcieRegisters = HashMap<u32, u32>;

/// Which of the SMU's ports has its data at `register`.
fn smu_port(register: u32) -> Option<u32> {
    match register {
        reg::SMC_IND_DATA_11 => Some(11),
        reg::SMC_IND_DATA_0..=reg::SMC_IND_DATA_7 if bit(register, 0) => {
            Some((register - reg::SMC_IND_DATA_0) / 2)
        }
        _ => None,
    }
}

pub fn is_data_port(register: u32) -> bool {
    register == reg::PCIE_DATA || smu_port(register).is_some()
}

impl Gpu {
    pub(super) fn read_port(&self, port: u32) -> u32 {
        let index = self.get(port - 1);
        if port == reg::PCIE_DATA {
            return self.pcie.borrow().get(&index).copied().unwrap_or(0);
        }
        self.smu.borrow_mut().read(index, &self.rom)
    }

    pub(super) fn write_port(&self, port: u32, value: u32) {
        let index = self.get(port - 1);
        let Some(number) = smu_port(port) else {
            self.pcie.borrow_mut().insert(index, value);
            return;
        };
        self.smu.borrow_mut().write(index, value);
        if bit(self.get(reg::SMC_IND_ACCESS_CNTL), number) {
            self.set(port - 1, index.wrapping_add(4));
        }
    }

    /// The link's status follows. The time that packets take does not.
    pub(super) fn train_link(&self, generation: u32) {
        let eight_lanes = 4;
        let status = [
            (LINK_WIDTH, eight_lanes << 4),
            (LINK_SPEED, (generation - 1) << 13),
        ];
        self.pcie.borrow_mut().extend(status);
        let mut config = self.dma.fabric.functions[self.dma.node].config.borrow_mut();
        config.set_bits(LINK_CONTROL, 0xf << 16, generation << 16);
    }
}
