//! Faults that strike while the board runs, and the page through which a test asks for them.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use crate::fabric::topology::FPGA;
use crate::fabric::{Fabric, register_access};
use crate::fpga::Fpga;
use crate::gpu::Gpu;
use crate::rule::{Checked, broken};
use crate::sim::{Nanos, Task};

/// No LAW of a real board leads here.
pub const PANEL: Range<u64> = 0xf_0800_0000..0xf_0800_1000;

const DELAY: u64 = 0x00;
const ARGUMENT: u64 = 0x04;
const ARM: u64 = 0x08;
const SINCE_STRIKE: u64 = 0x0c;
const GOOD: u64 = 0x10;
const BAD: u64 = 0x14;
const RESETS: u64 = 0x18;
const HANDOVERS: u64 = 0x1c;
const RUNAWAY_WRITES: u64 = 0x20;
const GPU_WRITES_ELSEWHERE: u64 = 0x24;

/// Numbered from 1, as `ARM` takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    DescriptorError,
    CompletionError,
    NeverIdle,
    LinkDown,
    BadPage,
    GpuHang,
    OutputPauses,
    AcsOn,
    FlippedBit,
    FalseHandover,
}

const FAULTS: [Fault; 10] = [
    Fault::DescriptorError,
    Fault::CompletionError,
    Fault::NeverIdle,
    Fault::LinkDown,
    Fault::BadPage,
    Fault::GpuHang,
    Fault::OutputPauses,
    Fault::AcsOn,
    Fault::FlippedBit,
    Fault::FalseHandover,
];

/// The fault whose moment has come, which waits for an engine to run into it.
#[derive(Default)]
pub struct Due {
    fault: Cell<Option<(Fault, u32)>>,
    struck: Cell<Option<Nanos>>,
}

impl Fabric {
    /// Gives the fault's argument, once, if it is due.
    pub fn strikes(&self, fault: Fault) -> Option<u32> {
        let (_, argument) = self.due.fault.get().filter(|due| due.0 == fault)?;
        self.due.fault.set(None);
        self.due.struck.set(Some(self.sim.now()));
        Some(argument)
    }
}

pub struct Panel {
    fabric: Rc<Fabric>,
    fpga: Rc<Fpga>,
    gpu: Rc<Gpu>,
    delay: Cell<u32>,
    argument: Cell<u32>,
    armed: RefCell<Option<Task>>,
}

impl Panel {
    pub fn new(fabric: &Rc<Fabric>, fpga: &Rc<Fpga>, gpu: &Rc<Gpu>) -> Self {
        Self {
            fabric: Rc::clone(fabric),
            fpga: Rc::clone(fpga),
            gpu: Rc::clone(gpu),
            delay: Cell::new(0),
            argument: Cell::new(0),
            armed: RefCell::default(),
        }
    }

    pub fn read(&self, offset: u64, len: usize) -> Checked<u32> {
        register_access("the panel", offset, len)?;
        let fabric = &self.fabric;
        let since = |struck| (fabric.sim.now() - struck) / 1000;
        Ok(match offset {
            SINCE_STRIKE => fabric.due.struck.get().map_or(u64::MAX, since),
            GOOD => self.fpga.judged()[0],
            BAD => self.fpga.judged()[1],
            RESETS => self.gpu.resets.get(),
            HANDOVERS => fabric.handovers(),
            RUNAWAY_WRITES => fabric.runaway_writes.get(),
            GPU_WRITES_ELSEWHERE => self.gpu.writes_elsewhere.get(),
            _ => return Err(broken!("not modelled", "reading the panel at {offset:#x}")),
        } as u32)
    }

    pub fn write(&self, offset: u64, len: usize, value: u32) -> Checked {
        register_access("the panel", offset, len)?;
        match (offset, FAULTS.get(value.wrapping_sub(1) as usize)) {
            (DELAY, _) => self.delay.set(value),
            (ARGUMENT, _) => self.argument.set(value),
            (ARM, Some(&fault)) => self.arm(fault),
            (ARM, None) if value == 0 => self.disarm(),
            _ => {
                return Err(broken!(
                    "not modelled",
                    "{value} at {offset:#x} of the panel"
                ));
            }
        }
        Ok(())
    }

    /// What a fault has done stays, for software to put right. Only a link comes back.
    fn disarm(&self) {
        self.armed.take();
        self.fabric.due.fault.take();
        self.fabric.due.struck.take();
        self.fabric.acs_came_unasked.set(false);
        self.fabric.retrain(FPGA);
    }

    fn arm(&self, fault: Fault) {
        self.disarm();
        let (fabric, fpga) = (Rc::clone(&self.fabric), Rc::clone(&self.fpga));
        let (delay, argument) = (self.delay.get(), self.argument.get());
        let strike = async move {
            fabric.sim.sleep(delay.into()).await;
            fabric.due.fault.set(Some((fault, argument)));
            if let Some(ports) = fabric.strikes(Fault::AcsOn) {
                fabric.switch_acs_on(ports);
            } else if fabric.strikes(Fault::FalseHandover).is_some() {
                fabric.feign_handover();
            } else if fabric.strikes(Fault::NeverIdle).is_some() {
                fpga.wedge();
            } else if let Some(microseconds) = fabric.strikes(Fault::LinkDown) {
                fabric.drop_link(FPGA);
                fpga.reset();
                fabric.sim.sleep(1000 * u64::from(microseconds)).await;
                fabric.retrain(FPGA);
            }
            Ok(())
        };
        self.armed.replace(Some(self.fabric.sim.start(strike)));
    }
}
