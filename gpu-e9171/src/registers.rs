//! The few registers that amdgpu works around each job, and that the CPU must work during a long one.

use std::fs::File;

use pcie::{Le32, OutOfRange, PciAddress};
use platform::Mmio;

use crate::{Error, pm4};

/// The start of BAR 5, which holds all three.
const MAPPED_BYTES: usize = 24 << 10;

/// None of them has state that amdgpu relies on, so they need no lock.
pub struct Registers(Mmio);

impl Registers {
    /// It takes root.
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        let path = format!("/sys/bus/pci/devices/{address}/resource5").into();
        let file = File::options().read(true).write(true).open(&path);
        let mapped = file.and_then(|it| Mmio::of_file(it, 0, MAPPED_BYTES));
        mapped
            .map(Self)
            .map_err(|cause| Error::Open { path, cause })
    }

    fn read(&self, register: u32) -> Result<u32, OutOfRange> {
        self.0.read(4 * register as usize).map(Le32::get)
    }

    fn trigger(&self, register: u32) -> Result<(), OutOfRange> {
        self.0.write(4 * register as usize, Le32::new(1))
    }

    /// Starts to bring what the CPU and peers have written through the BAR into VRAM.
    pub fn flush_hdp(&self) -> Result<(), OutOfRange> {
        self.trigger(pm4::HDP_MEM_COHERENCY_FLUSH_CNTL)
    }

    /// Returns once that is done, or an invalidation.
    pub fn wait_for_hdp(&self) -> Result<(), OutOfRange> {
        self.read(pm4::HDP_MEM_COHERENCY_FLUSH_CNTL).map(drop)
    }

    /// Makes peers read VRAM afresh, from the next read of any register on.
    pub fn invalidate_hdp(&self) -> Result<(), OutOfRange> {
        self.trigger(pm4::HDP_DEBUG0)
    }

    /// Whether one, of any process, is waiting for amdgpu.
    pub fn has_page_fault(&self) -> Result<bool, OutOfRange> {
        Ok(self.read(pm4::VM_CONTEXT1_PROTECTION_FAULT_STATUS)? != 0)
    }
}
