//! An FPGA card: an EQDMA, card memory, and a small design behind them.

mod c2h_stream;
mod context;
mod design;
pub mod pattern;
mod queue;
mod registers;
pub mod scene;
mod transfer;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};

pub use registers::Variant;

use crate::fabric::config::COMMAND;
use crate::fabric::{Card, Dma, register_access};
use crate::memory::Memory;
use crate::rule::{Checked, broken};
use crate::sim::{Counter, Nanos, Signal, Sim, Task};
use crate::{Options, bytes, words};

const MEMORY: u64 = 64 << 20;
const QDMA_BAR: usize = 0;
/// In the other BAR, card memory lies below this and the design's registers from here on.
const DESIGN_REGISTERS: u64 = 0xff_f000;
/// Between two writes of a wedged engine.
const RUNAWAY_PERIOD: Nanos = 1_000_000;

pub struct Fpga {
    dma: Dma,
    options: Options,
    memory: Memory,
    qdma: registers::Qdma,
    design: design::Design,
    changed: Signal,
    is_master: Cell<bool>,
    descriptors: Counter,
    /// The start of the latest data that went to the host since bus mastering came on.
    last_write: RefCell<Option<(u64, Vec<u8>)>>,
    runaway: RefCell<Option<Task>>,
    /// The card memory that the host has written, as sorted and merged ranges.
    written: RefCell<Vec<(u64, u64)>>,
}

impl Fpga {
    pub fn new(dma: Dma, options: &Options) -> Rc<Self> {
        let fpga = Self {
            dma,
            options: options.clone(),
            memory: Memory::new("card memory", MEMORY),
            qdma: registers::Qdma::default(),
            design: design::Design::default(),
            changed: Signal::default(),
            is_master: Cell::new(false),
            descriptors: Counter::default(),
            last_write: RefCell::default(),
            runaway: RefCell::default(),
            written: RefCell::default(),
        };
        fpga.reset();
        Rc::new(fpga)
    }

    pub fn reset(&self) {
        self.qdma.reset();
        self.design.reset(self.options.camera_fps);
        self.is_master.set(self.dma.is_master());
        self.last_write.take();
        self.runaway.take();
    }

    /// The engines stall, and one that was at work repeats its last write until the card is reset.
    pub fn wedge(self: Rc<Self>) {
        self.dma.fabric.run_away(self.dma.node);
        if !self.is_master.get() {
            return;
        }
        let fpga = Rc::clone(&self);
        self.runaway.replace(Some(self.sim().start(async move {
            loop {
                fpga.sim().sleep(RUNAWAY_PERIOD).await;
                if let Some((bus, data)) = &*fpga.last_write.borrow() {
                    fpga.dma.post(*bus, data)?;
                }
            }
        })));
    }

    async fn write_to_host(&self, bus: u64, data: &[u8]) -> Checked {
        let start = data.iter().copied().take(4).collect();
        self.last_write.replace(Some((bus, start)));
        self.dma.write(bus, data).await
    }

    /// The frames that the output has found good, and bad.
    pub fn judged(&self) -> [u64; 2] {
        self.design.judged()
    }

    pub fn is_showing(&self) -> bool {
        self.design.is_showing()
    }

    fn sim(&self) -> &Rc<Sim> {
        &self.dma.fabric.sim
    }

    fn write_for_host(&self, at: u64, data: &[u8]) -> Checked {
        self.memory.write(at, data)?;
        let (mut start, mut end) = (at, at + data.len() as u64);
        let mut written = self.written.borrow_mut();
        let touching = written.partition_point(|range| range.1 < start)
            ..written.partition_point(|range| range.0 <= end);
        for range in &written[touching.clone()] {
            (start, end) = (start.min(range.0), end.max(range.1));
        }
        written.splice(touching, [(start, end)]);
        Ok(())
    }

    pub fn report(&self, report: &mut Value) {
        self.design.report(report);
        report["card_written"] = json!(self.written);
    }
}

impl Card for Fpga {
    fn hot_reset(&self) {
        self.reset();
    }

    fn read(self: Rc<Self>, bar: usize, offset: u64, len: usize) -> Checked<Vec<u8>> {
        if bar != QDMA_BAR && offset < DESIGN_REGISTERS {
            return self.memory.read(offset, len);
        }
        register_access("the FPGA's registers", offset, len)?;
        Ok(bytes(&[if bar == QDMA_BAR {
            self.read_qdma(offset)?
        } else {
            self.design.read(offset - DESIGN_REGISTERS)
        }]))
    }

    fn write(self: Rc<Self>, bar: usize, offset: u64, data: &[u8]) -> Checked {
        if bar != QDMA_BAR && offset < DESIGN_REGISTERS {
            return self.write_for_host(offset, data);
        }
        register_access("the FPGA's registers", offset, data.len())?;
        let value = words(data)[0];
        if bar == QDMA_BAR {
            self.write_qdma(offset, value)
        } else {
            self.write_design(offset - DESIGN_REGISTERS, value)
        }
    }

    /// Clearing bus master freezes the queues. Their contexts stay live, so setting it again would
    /// resume a dead owner's transfers.
    fn config_written(self: Rc<Self>, offset: usize, _: u32) -> Checked {
        let is_master = self.dma.is_master();
        if offset != COMMAND || self.is_master.replace(is_master) == is_master {
            return Ok(());
        }
        if is_master {
            self.last_write.take();
        }
        for queue in self.qdma.queues.borrow().values() {
            if !is_master {
                queue.halt();
            } else if queue.outstanding() > 0 {
                let address = queue.address_of(queue.done.get());
                return Err(broken!(
                    "stale DMA",
                    "bus mastering was enabled while queue {} still had descriptors at bus address {address:#x}",
                    queue.number
                ));
            }
        }
        Ok(())
    }
}
