//! The board as the CPU meets it: every physical address that QEMU does not serve itself.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::cards::{Grabber, OutputCard};
use crate::fabric::topology::{FPGA, GPU, GRABBER, OUTPUT_CARD};
use crate::fabric::{Dma, Fabric, register_access};
use crate::faults::{PANEL, Panel};
use crate::fpga::Fpga;
use crate::gpu::Gpu;
use crate::rule::{Checked, broken, require};
use crate::sim::Sim;
use crate::soc::{CCSR, Soc};
use crate::{Access, Barriers, Options, bit, bits, uboot};

const SVR: u32 = 0x8528_0011;

/// What the machine around the models provides.
pub trait Host {
    /// Reads DDR.
    fn read(&self, address: u64, len: usize) -> Vec<u8>;
    /// Writes DDR, or the interrupt controller's MSI register.
    fn write(&self, address: u64, data: &[u8]);
    /// The guest asked for a reset, which ends the run.
    fn reset(&self);
}

/// The parts of CCSR, with the offset into each.
enum Block {
    Law(u64),
    /// Registers of the interrupt controller that QEMU's lacks.
    InterruptController,
    /// A register that only ever reads as this.
    Fixed(u32),
    ResetControl,
    Gpio(u64),
    ConfigAddress,
    ConfigData(u64),
    Controller(u64),
}

/// A T1040RDB's slot and everything in it. Times are nanoseconds, and never go back.
pub struct Board {
    fabric: Rc<Fabric>,
    gpu: Rc<Gpu>,
    fpga: Rc<Fpga>,
    cards: Option<(Rc<Grabber>, Rc<OutputCard>)>,
    panel: Option<Panel>,
    config_address: Cell<u32>,
    fpga_reset_gpio: Option<u32>,
}

impl Board {
    /// A board on which U-Boot has just finished.
    pub fn new(host: Box<dyn Host>, options: &Options) -> Self {
        let fabric = Fabric::new(Sim::new(), Soc::new(host, options), options);
        uboot::set_up(&fabric, options.ram);
        let dma = |node| Dma {
            fabric: Rc::clone(&fabric),
            node,
        };
        let (gpu, fpga) = (Gpu::new(dma(GPU), options), Fpga::new(dma(FPGA), options));
        fabric.attach(GPU, gpu.clone());
        fabric.attach(FPGA, fpga.clone());
        let cards = options.vision_cards.then(|| {
            let grabber = Grabber::new(dma(GRABBER), options);
            let output = OutputCard::new(dma(OUTPUT_CARD), options);
            fabric.attach(GRABBER, grabber.clone());
            fabric.attach(OUTPUT_CARD, output.clone());
            (grabber, output)
        });
        let output_card = cards.as_ref().map(|it| Rc::clone(&it.1));
        let panel = || Panel::new(&fabric, &fpga, &gpu, output_card);
        Self {
            panel: options.panel.then(panel),
            fabric,
            cards,
            gpu,
            fpga,
            config_address: Cell::new(0),
            fpga_reset_gpio: options.fpga_reset_gpio,
        }
    }

    /// Lets the devices work until `now`, and says when they next have something to do.
    pub fn run_until(&self, now: u64) -> Checked<Option<u64>> {
        self.fabric.sim.run_until(now)?;
        Ok(self.fabric.sim.next_event())
    }

    fn block(&self, address: u64, len: usize) -> Checked<Block> {
        let offset = address - CCSR.start;
        let in_controller =
            offset.wrapping_sub(0x24_0000 + (u64::from(self.fabric.soc.controller) << 16));
        if (4..8).contains(&in_controller) && in_controller + len as u64 <= 8 {
            return Ok(Block::ConfigData(in_controller - 4));
        }
        register_access("CCSR", offset, len)?;
        Ok(match offset {
            0xc00..0xd00 => Block::Law(offset - 0xc00),
            0x4_0000..0x8_0000 => Block::InterruptController,
            0xe_00a4 => Block::Fixed(SVR),
            0xe_00b0 => Block::ResetControl,
            // RCW word 4: SerDes protocol 0x66.
            0xe_0110 => Block::Fixed(0x6600_0002),
            // Every PAMU is bypassed.
            0xe_0604 => Block::Fixed(!0),
            0x13_0000..0x13_0020 => Block::Gpio(offset - 0x13_0000),
            _ if in_controller == 0 => Block::ConfigAddress,
            _ if in_controller < 0x1000 => Block::Controller(in_controller),
            _ => {
                return Err(broken!(
                    "not modelled",
                    "CPU access at CCSR offset {offset:#x}"
                ));
            }
        })
    }

    /// Bus, device and function, and register.
    fn config_target(&self) -> Checked<(u32, u32, usize)> {
        let address = self.config_address.get();
        require!(
            bit(address, 31),
            "configuration access",
            "CONFIG_DATA was used while CONFIG_ADDR was {address:#x}"
        );
        Ok((
            bits(address, 23, 16),
            bits(address, 15, 8),
            (bits(address, 27, 24) << 8 | address & 0xfc) as usize,
        ))
    }

    fn panel_at(&self, address: u64) -> Option<&Panel> {
        self.panel.as_ref().filter(|_| PANEL.contains(&address))
    }

    /// A core is about to access the pool or a device. False if it takes an alignment interrupt.
    pub fn watch(
        &self,
        core: usize,
        barriers: &Barriers,
        access: Access,
        bytes: Range<u64>,
    ) -> Checked<bool> {
        self.fabric.order.watch(core, *barriers, access, bytes)
    }

    /// A load by the CPU, as bytes in address order. One that gets none is a machine check.
    pub fn read(&self, address: u64, len: usize) -> Checked<Option<Vec<u8>>> {
        let soc = &self.fabric.soc;
        if let Some(panel) = self.panel_at(address) {
            let value = panel.read(address - PANEL.start, len)?;
            return Ok(Some(value.to_be_bytes().to_vec()));
        }
        if !CCSR.contains(&address) {
            return self.fabric.cpu_read(soc.outbound(address)?, len);
        }
        let value = match self.block(address, len)? {
            Block::Law(offset) => soc.laws.borrow().read(offset),
            Block::InterruptController | Block::ResetControl => 0,
            Block::Fixed(value) => value,
            Block::Gpio(offset) => soc.gpio.borrow().read(offset),
            Block::ConfigAddress => self.config_address.get(),
            Block::ConfigData(lane) => {
                let (bus, devfn, offset) = self.config_target()?;
                let word = self.fabric.read_config(bus, devfn, offset)?.to_le_bytes();
                return Ok(Some(word[lane as usize..][..len].to_vec()));
            }
            Block::Controller(offset) => soc.atmu.borrow().read(offset),
        };
        Ok(Some(value.to_be_bytes().to_vec()))
    }

    /// A store by the CPU, as bytes in address order.
    pub fn write(&self, address: u64, data: &[u8]) -> Checked {
        let soc = &self.fabric.soc;
        let value = data
            .iter()
            .fold(0, |value, &byte| value << 8 | u32::from(byte));
        if let Some(panel) = self.panel_at(address) {
            return panel.write(address - PANEL.start, data.len(), value);
        }
        if !CCSR.contains(&address) {
            return self.fabric.cpu_write(soc.outbound(address)?, data);
        }
        match self.block(address, data.len())? {
            Block::Law(offset) => soc.laws.borrow_mut().write(offset, value)?,
            Block::ResetControl if bit(value, 1) => soc.host.reset(),
            Block::InterruptController | Block::Fixed(_) | Block::ResetControl => {}
            Block::Gpio(offset) => self.write_gpio(offset, value),
            Block::ConfigAddress => self.config_address.set(value),
            Block::ConfigData(lane) => {
                let (bus, devfn, offset) = self.config_target()?;
                let in_lanes =
                    |value: u32| (value << (32 - 8 * data.len())).swap_bytes() << (8 * lane);
                self.fabric
                    .write_config(bus, devfn, offset, in_lanes(!0), in_lanes(value))?;
            }
            Block::Controller(offset) => soc.atmu.borrow_mut().write(offset, value)?,
        }
        Ok(())
    }

    fn write_gpio(&self, offset: u64, value: u32) {
        let gpio = &self.fabric.soc.gpio;
        let released = || {
            self.fpga_reset_gpio
                .is_none_or(|line| gpio.borrow().is_high(line))
        };
        let before = released();
        gpio.borrow_mut().write(offset, value);
        if released() != before {
            self.fabric.set_present(FPGA, released());
            self.fpga.reset();
        }
    }

    /// What the board's instruments have counted.
    pub fn report(&self) -> Value {
        let mut report = json!({ "time_ns": self.fabric.sim.now(), "gpu": self.gpu.report() });
        self.fabric.report(&mut report);
        self.fpga.report(&mut report);
        if let Some((grabber, output)) = &self.cards {
            report["grabber"] = grabber.report();
            report["output_card"] = output.report();
        }
        report
    }
}
