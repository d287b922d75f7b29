//! A Polaris 12, as much of it as amdgpu needs. It was written from the driver's source and has
//! never been compared with a GPU. Registers that are not named here are plain storage.

mod baco;
mod compute;
mod copy;
mod firmware;
mod hdp;
mod indirect;
mod interrupt;
mod pm4;
mod privilege;
mod queue;
mod reg;
mod sdma;
mod smu;
mod trace;
mod vbios;
mod vm;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};

use self::firmware::Firmware;
use self::queue::{Engine, HQD_WORDS, Queue};
use self::smu::Smu;
use self::vbios::foreign::Waits;
pub use self::vbios::foreign::check as check_vbios;
use crate::fabric::config::{COMMAND, ROM};
use crate::fabric::{Card, Dma, register_access};
use crate::memory::Memory;
use crate::rule::{Checked, require};
use crate::sim::{Counter, Nanos, Sim};
use crate::{Options, bit, bits, bytes, words};

const VRAM: u64 = 4 << 30;
const VRAM_BAR: usize = 0;
const DOORBELL_BAR: usize = 2;
/// Offset and value of the configuration write that resets the chip.
const RESET: (usize, u32) = (0x7c, 0x39d5_e86b);

pub struct Gpu {
    dma: Dma,
    options: Options,
    rom: Vec<u8>,
    vram: Memory,
    hdp: RefCell<hdp::Hdp>,
    registers: Vec<Cell<u32>>,
    queues: Vec<Queue>,
    compute: compute::Compute,
    firmware: RefCell<Firmware>,
    smu: RefCell<Smu>,
    pcie: RefCell<indirect::PcieRegisters>,
    waits: RefCell<Waits>,
    trace: trace::Trace,
    msi_armed: Cell<bool>,
    /// An injected page fault is also slow to be reported.
    msi_held_until: Cell<Nanos>,
    user_copies: Counter,
    vram_read: Counter,
    vram_written: Counter,
    pub resets: Counter,
    /// User space's, of more than a word, to system memory other than the pool and the dummy page.
    pub writes_elsewhere: Counter,
}

fn refuse_swap(register: u32, value: u32) -> Checked {
    let swap_bits = value & reg::swap_bits(register);
    require!(
        swap_bits == 0,
        "GPU byte swap",
        "register {register:#x} was given swap bits {swap_bits:#x}"
    );
    Ok(())
}

impl Gpu {
    pub fn new(dma: Dma, options: &Options) -> Rc<Self> {
        let gpu = Self {
            dma,
            options: options.clone(),
            rom: vbios::window(options.vbios.as_deref()),
            vram: Memory::new("VRAM", VRAM),
            hdp: RefCell::default(),
            registers: vec![Cell::new(0); reg::COUNT as usize],
            queues: Engine::all().map(|_| Queue::default()).collect(),
            compute: compute::Compute::new(options),
            firmware: RefCell::default(),
            smu: RefCell::new(Smu::new()),
            pcie: RefCell::default(),
            waits: RefCell::default(),
            trace: trace::Trace::new(options),
            msi_armed: Cell::new(true),
            msi_held_until: Cell::new(0),
            user_copies: Counter::default(),
            vram_read: Counter::default(),
            vram_written: Counter::default(),
            resets: Counter::default(),
            writes_elsewhere: Counter::default(),
        };
        gpu.reset();
        Rc::new(gpu)
    }

    fn reset(&self) {
        self.compute.reset();
        self.hdp.take();
        self.registers.iter().for_each(|register| register.set(0));
        for queue in &self.queues {
            queue.restart(0, 0);
            queue.load_hqd(&[0; HQD_WORDS]);
        }
        self.firmware.take();
        self.smu.replace(Smu::new());
        self.pcie.take();
        self.train_link(3);
        self.set(reg::BACO_CNTL, baco::AT_RESET);
        self.set(reg::CC_BIF_BX_FUSESTRAP0, reg::BACO_CAPABLE);
        self.set(reg::SMC_RESP_0, 1);
        // Idle; clocked and powered; four 32-bit channels; four of five compute units.
        self.set(reg::GRBM_STATUS2, 8);
        self.set(reg::RLC_GPM_STAT, 6);
        self.set(reg::MC_SHARED_CHMAP, 2 << 12);
        self.set(reg::CC_GC_SHADER_ARRAY_CONFIG, 0x10 << 16);
    }

    fn sim(&self) -> &Rc<Sim> {
        &self.dma.fabric.sim
    }

    fn get(&self, register: u32) -> u32 {
        self.registers.get(register as usize).map_or(0, Cell::get)
    }

    fn set(&self, register: u32, value: u32) {
        self.registers[register as usize].set(value);
    }

    /// The compute queue whose bank holds `register` just now.
    fn bank(&self, register: u32) -> Option<&Queue> {
        let select = self.get(reg::SRBM_GFX_CNTL);
        let banked = (reg::CP_MQD_BASE_ADDR..=reg::CP_HQD_EOP_DONES).contains(&register);
        let micro_engine = bits(select, 3, 2)
            .checked_sub(1)
            .filter(|&n| banked && n < 2)?;
        Some(self.queue(Engine::Compute(
            micro_engine << 5 | bits(select, 1, 0) << 3 | bits(select, 10, 8),
        )))
    }

    fn read_register(&self, register: u32) -> u32 {
        match self.bank(register) {
            Some(queue) => queue.hqd(register),
            None if indirect::is_data_port(register) => self.read_port(register),
            None => self.get(register),
        }
    }

    /// Whether the code that runs just now is a real card's ASIC_Init.
    fn is_posting_foreign_rom(&self) -> bool {
        self.options.vbios.is_some() && self.get(reg::BIOS_SCRATCH_7) & reg::POSTED == 0
    }

    fn cpu_read(&self, register: u32) -> Checked<u32> {
        let value = self.read_register(register);
        if !self.is_posting_foreign_rom() {
            return Ok(value);
        }
        let index = indirect::is_data_port(register).then(|| self.get(register - 1));
        self.waits.borrow_mut().read(register, index, value)
    }

    fn write_register(self: &Rc<Self>, register: u32, value: u32) -> Checked {
        require!(
            register < reg::COUNT,
            "bad GPU packet",
            "write to register {register:#x}"
        );
        refuse_swap(register, value)?;
        if let Some(queue) = self.bank(register) {
            queue.set_hqd(register, value);
            match register {
                reg::CP_HQD_ACTIVE if bit(value, 0) => queue.restart(
                    queue.hqd(reg::CP_HQD_PQ_RPTR),
                    queue.hqd(reg::CP_HQD_PQ_WPTR),
                ),
                reg::CP_HQD_DEQUEUE_REQUEST if value != 0 => queue.set_hqd(reg::CP_HQD_ACTIVE, 0),
                _ => {}
            }
            return Ok(());
        }
        let before = self.registers[register as usize].replace(value);
        if value != before && !indirect::is_data_port(register + 1) {
            self.waits.borrow_mut().progress();
        }
        self.compute
            .register_written(self.get(reg::SRBM_GFX_CNTL), register, value);
        let first_sdma = register & !reg::SDMA_STRIDE;
        match register {
            reg::VM_CONTEXT1_CNTL2 if bit(value, 0) => {
                self.set(reg::VM_CONTEXT1_PROTECTION_FAULT_ADDR, 0);
                self.set(reg::VM_CONTEXT1_PROTECTION_FAULT_STATUS, 0);
            }
            reg::GPU_HDP_FLUSH_REQ => {
                self.hdp.borrow_mut().flush(&self.vram)?;
                self.set(
                    reg::GPU_HDP_FLUSH_DONE,
                    self.get(reg::GPU_HDP_FLUSH_DONE) | value,
                )
            }
            reg::HDP_MEM_COHERENCY_FLUSH_CNTL if bit(value, 0) => {
                self.hdp.borrow_mut().flush(&self.vram)?
            }
            reg::HDP_DEBUG0 if bit(value, 0) => self.hdp.borrow_mut().invalidate(),
            reg::SMC_MESSAGE_0 => self.smu_message(value)?,
            reg::BACO_CNTL => self.baco_written(before, value)?,
            _ if indirect::is_data_port(register) => self.write_port(register, value),
            // The ROM of a card with more memory gets no more than is fitted.
            reg::CONFIG_MEMSIZE => self.set(register, value.min((VRAM >> 20) as u32)),
            reg::RLC_SAFE_MODE => self.set(register, value & !1),
            reg::IH_RB_RPTR => {
                self.msi_armed.set(true);
                self.signal_interrupt()?;
            }
            reg::IH_RB_CNTL => self.signal_interrupt()?,
            reg::CP_RB0_WPTR if bit(self.get(reg::CP_RB0_CNTL), 31) => {
                self.queue(Engine::Gfx).restart(0, value)
            }
            reg::CP_ME_CNTL | reg::CP_MEC_CNTL => self.wake_queues(),
            _ if [reg::SDMA0_F32_CNTL, reg::SDMA0_GFX_RB_CNTL].contains(&first_sdma) => {
                self.wake_queues()
            }
            _ if first_sdma == reg::SDMA0_GFX_RB_RPTR => {
                self.queue(Engine::Sdma(u32::from(register != first_sdma)))
                    .restart(value / 4, value / 4);
            }
            _ => self.memory_controller_written(register, value)?,
        }
        Ok(())
    }

    /// The byte counts cover user space's SDMA copies.
    pub fn report(&self) -> Value {
        json!({ "vram_read": self.vram_read, "vram_written": self.vram_written, "resets": self.resets, "compute": self.compute.report() })
    }
}

impl Card for Gpu {
    fn hot_reset(&self) {
        self.reset();
    }

    fn read(self: Rc<Self>, bar: usize, offset: u64, len: usize) -> Checked<Vec<u8>> {
        match bar {
            VRAM_BAR => self.hdp.borrow_mut().read(&self.vram, offset, len),
            ROM if self.options.rom_bar_unreadable => Ok(vec![0xff; len]),
            ROM => Ok(self.rom[offset as usize..][..len].to_vec()),
            DOORBELL_BAR => Ok(vec![0; len]),
            _ => {
                register_access("the GPU's registers", offset, len)?;
                Ok(bytes(&[self.cpu_read(offset as u32 / 4)?]))
            }
        }
    }

    fn write(self: Rc<Self>, bar: usize, offset: u64, data: &[u8]) -> Checked {
        self.trace_write(bar, offset, data)?;
        match bar {
            VRAM_BAR => return self.hdp.borrow_mut().write(&self.vram, offset, data),
            ROM => return Ok(()),
            _ => register_access("the GPU's registers", offset, data.len())?,
        }
        let (index, value, ih_doorbell) = (
            offset as u32 / 4,
            words(data)[0],
            self.get(reg::IH_DOORBELL_RPTR),
        );
        match bar {
            DOORBELL_BAR if bit(ih_doorbell, 28) && bits(ih_doorbell, 20, 0) == index => {
                self.write_register(reg::IH_RB_RPTR, value)
            }
            DOORBELL_BAR => self.ring_doorbell(index, value),
            // amdgpu gives the SMU a table in VRAM with no flush, so this much must hold on silicon.
            _ => {
                self.hdp.borrow_mut().flush(&self.vram)?;
                self.write_register(index, value)
            }
        }
    }

    fn config_written(self: Rc<Self>, offset: usize, value: u32) -> Checked {
        self.trace_config(offset, value)?;
        if (offset, value) == RESET {
            self.resets.add(1);
            self.reset();
        } else if offset == COMMAND && !self.dma.is_master() {
            self.queues.iter().for_each(Queue::halt);
        }
        Ok(())
    }
}
