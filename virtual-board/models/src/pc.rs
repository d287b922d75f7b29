//! The same switch and cards in an x86 PC, where others' drivers need no patches.

use std::ops::Range;
use std::rc::Rc;

use crate::fabric::config::bar_register;
use crate::fabric::topology::{FPGA, GPU, ROOT};
use crate::fabric::{Dma, Fabric};
use crate::fpga::Fpga;
use crate::gpu::Gpu;
use crate::rule::Checked;
use crate::sim::Sim;
use crate::soc::Soc;
use crate::soc::atmu::INBOUND;
use crate::{Host, Options, bits};

/// Where QEMU's microvm has its configuration space.
const ECAM: Range<u64> = 0xe000_0000..0xf000_0000;
/// RAM, and the address of MSIs.
const INBOUND_BYTES: u64 = 4 << 30;
const BRIDGE_CLASS: u32 = 0x0604_0000;

pub struct Pc {
    fabric: Rc<Fabric>,
}

/// Bus, device and function, and register.
fn config_target(address: u64) -> (u32, u32, usize) {
    let address = address as u32;
    let offset = (address & 0xffc) as usize;
    (bits(address, 27, 20), bits(address, 19, 12), offset)
}

impl Pc {
    pub fn new(host: Box<dyn Host>, options: &Options) -> Self {
        let mut options = options.clone();
        options.ram = INBOUND_BYTES;
        // Those drivers need a card with interrupts.
        options.fpga_absent |= options.bitstream().msi_x().is_none();
        let fabric = Fabric::new(Sim::new(), Soc::new(host, &options), &options);

        // A PC translates no address, and its root port is a plain bridge.
        let identity = [0, 0, 0, 0, 0xa0f5_5000 | (INBOUND_BYTES.ilog2() - 1)];
        fabric.soc.atmu.borrow_mut().preset(INBOUND[0], &identity);
        let mut root = fabric.functions[ROOT].config.borrow_mut();
        root.set_bits(0x08, !0xff, BRIDGE_CLASS);
        root.define(bar_register(0), 0, 0);
        root.bars[0] = None;
        drop(root);

        let dma = |node| Dma {
            fabric: Rc::clone(&fabric),
            node,
        };
        fabric.attach(GPU, Gpu::new(dma(GPU), &options));
        fabric.attach(FPGA, Fpga::new(dma(FPGA), &options));
        Self { fabric }
    }

    pub fn run_until(&self, now: u64) -> Checked<Option<u64>> {
        self.fabric.sim.run_until(now)?;
        Ok(self.fabric.sim.next_event())
    }

    pub fn read(&self, address: u64, len: usize) -> Checked<Option<Vec<u8>>> {
        if !ECAM.contains(&address) {
            return self.fabric.cpu_read(address, len);
        }
        let (bus, devfn, offset) = config_target(address);
        let word = self.fabric.read_config(bus, devfn, offset)?.to_le_bytes();
        Ok(Some(word[address as usize % 4..][..len].to_vec()))
    }

    pub fn write(&self, address: u64, data: &[u8]) -> Checked {
        if !ECAM.contains(&address) {
            return self.fabric.cpu_write(address, data);
        }
        let in_lanes = |bytes: &[u8]| {
            let mut word = [0; 4];
            word[address as usize % 4..][..data.len()].copy_from_slice(&bytes[..data.len()]);
            u32::from_le_bytes(word)
        };
        let (bus, devfn, offset) = config_target(address);
        self.fabric
            .write_config(bus, devfn, offset, in_lanes(&[0xff; 4]), in_lanes(data))
    }
}
