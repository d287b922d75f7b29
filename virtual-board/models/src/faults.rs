//! Faults that strike while the board runs, and the page through which a test asks for them.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use crate::cards::OutputCard;
use crate::fabric::topology::{FPGA, GPU, SWITCH};
use crate::fabric::{Fabric, Node, register_access};
use crate::fpga::Fpga;
use crate::gpu::Gpu;
use crate::rule::{Checked, broken};
use crate::sim::{Nanos, Signal, Task};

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
const ARM_BESIDE: u64 = 0x28;
const STRUCK: u64 = 0x2c;
const RUNNING: u64 = 0x30;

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
    GpuLinkDown,
    SlotLinkDown,
    BriefAcs,
    FailedRead,
    DroppedPacket,
    RamErrorToHost,
    RamErrorToCard,
    FailedWord,
}

const FAULTS: [Fault; 18] = [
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
    Fault::GpuLinkDown,
    Fault::SlotLinkDown,
    Fault::BriefAcs,
    Fault::FailedRead,
    Fault::DroppedPacket,
    Fault::RamErrorToHost,
    Fault::RamErrorToCard,
    Fault::FailedWord,
];

/// Each with a function below the link.
const LINKS: [(Fault, Node); 3] = [
    (Fault::LinkDown, FPGA),
    (Fault::GpuLinkDown, GPU),
    (Fault::SlotLinkDown, SWITCH),
];

/// Shorter accesses are to headers and counters, which a fault that aims at a frame spares.
pub const SHORTEST_FRAME: usize = 256;

impl Fault {
    fn bit(self) -> u32 {
        2 << self as u32
    }
}

/// The faults whose moment has come, which wait for an engine to run into them.
#[derive(Default)]
pub struct Due {
    faults: RefCell<Vec<(Fault, u32)>>,
    first_strike: Cell<Option<Nanos>>,
    /// A bit for each that has.
    struck: Cell<u32>,
    is_called_off: Cell<bool>,
    changed: Signal,
}

impl Fabric {
    /// Gives the fault's argument, once, if it is due.
    pub fn strikes(&self, fault: Fault) -> Option<u32> {
        let (due, mut faults) = (&self.due, self.due.faults.borrow_mut());
        let index = faults.iter().position(|it| it.0 == fault)?;
        if due.is_called_off.get() {
            return None;
        }
        due.first_strike.update(|it| it.or(Some(self.sim.now())));
        due.struck.update(|struck| struck | fault.bit());
        due.changed.notify();
        Some(faults.remove(index).1)
    }

    /// An output is about to take a frame.
    pub async fn pause_output(&self) {
        if let Some(microseconds) = self.strikes(Fault::OutputPauses) {
            self.sim.sleep(1000 * u64::from(microseconds)).await;
        }
    }
}

pub struct Panel {
    fabric: Rc<Fabric>,
    fpga: Rc<Fpga>,
    gpu: Rc<Gpu>,
    output_card: Option<Rc<OutputCard>>,
    delay: Cell<u32>,
    argument: Cell<u32>,
    armed: RefCell<Vec<Task>>,
}

impl Panel {
    pub fn new(
        fabric: &Rc<Fabric>,
        fpga: &Rc<Fpga>,
        gpu: &Rc<Gpu>,
        output_card: Option<Rc<OutputCard>>,
    ) -> Self {
        Self {
            fabric: Rc::clone(fabric),
            fpga: Rc::clone(fpga),
            gpu: Rc::clone(gpu),
            output_card,
            delay: Cell::new(0),
            argument: Cell::new(0),
            armed: RefCell::default(),
        }
    }

    pub fn read(&self, offset: u64, len: usize) -> Checked<u32> {
        register_access("the panel", offset, len)?;
        let fabric = &self.fabric;
        let since = |struck| (fabric.sim.now() - struck) / 1000;
        let card = self.output_card.as_deref();
        let judged = |n: usize| self.fpga.judged()[n] + card.map_or(0, |it| it.judged()[n]);
        Ok(match offset {
            SINCE_STRIKE => fabric.due.first_strike.get().map_or(u64::MAX, since),
            STRUCK => fabric.due.struck.get().into(),
            GOOD => judged(0),
            BAD => judged(1),
            RUNNING => (self.fpga.is_showing() || card.is_some_and(OutputCard::is_running)).into(),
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
            (ARM, Some(&fault)) => {
                self.disarm();
                self.arm(fault);
            }
            (ARM_BESIDE, Some(&fault)) => self.arm(fault),
            (STRUCK, _) => self.fabric.due.is_called_off.set(true),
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
        let due = &self.fabric.due;
        due.faults.take();
        due.first_strike.take();
        due.struck.take();
        due.is_called_off.take();
        self.fabric.acs_came_unasked.set(false);
        LINKS.iter().for_each(|it| self.fabric.retrain(it.1));
    }

    fn arm(&self, fault: Fault) {
        let (fabric, fpga) = (Rc::clone(&self.fabric), Rc::clone(&self.fpga));
        let (delay, argument) = (self.delay.get(), self.argument.get());
        let strike = async move {
            let due = &fabric.due;
            fabric.sim.sleep(delay.into()).await;
            due.faults.borrow_mut().push((fault, argument));
            let link = LINKS.iter().find(|it| fabric.strikes(it.0).is_some());
            if let Some(&(_, node)) = link {
                fabric.drop_link(node);
                fabric.sim.sleep(1000 * u64::from(argument)).await;
                fabric.retrain(node);
            } else if let Some(ports) = fabric.strikes(Fault::AcsOn) {
                fabric.switch_acs_on(ports);
            } else if fabric.strikes(Fault::FalseHandover).is_some() {
                fabric.feign_handover();
            } else if fabric.strikes(Fault::NeverIdle).is_some() {
                fpga.wedge();
            } else if fault == Fault::BriefAcs {
                let has_struck = || due.struck.get() & fault.bit() != 0;
                due.changed.until(has_struck).await;
                fabric.sim.sleep(argument.into()).await;
                fabric.switch_acs_off();
            }
            Ok(())
        };
        self.armed.borrow_mut().push(self.fabric.sim.start(strike));
    }
}
