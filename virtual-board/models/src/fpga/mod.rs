//! An FPGA card: a DMA core, card memory, and a small design behind them.

mod axi_stream;
pub mod bitstream;
mod design;
mod msi_x;
pub mod pattern;
mod qdma;
mod qdma_example;
pub mod scene;
mod xdma;

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::rc::Rc;

use serde_json::{Value, json};

pub use qdma::Variant;

use self::bitstream::{Bitstream, Region};
use crate::fabric::config::COMMAND;
use crate::fabric::{Card, Dma, register_access};
use crate::faults::Fault;
use crate::memory::Memory;
use crate::rule::{Broken, Checked};
use crate::sim::{Counter, Nanos, Signal, Sim, Task};
use crate::{Options, bytes, words};

/// Descriptors that an engine fetches at once, and ahead.
const DESCRIPTOR_CACHE: usize = 32;
/// Descriptors whose data is being read from the host at once.
const READ_AHEAD: usize = 4;
/// In a BAR that has both, card memory lies below this and the design's registers from here on.
const DESIGN_REGISTERS: u64 = 0xff_f000;
/// Between two writes of a wedged engine.
const RUNAWAY_PERIOD: Nanos = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    ToHost = 0,
    ToCard = 1,
}

pub struct Fpga {
    dma: Dma,
    options: Options,
    bitstream: Bitstream,
    memory: Memory,
    qdma: qdma::Qdma,
    xdma: xdma::Xdma,
    msi_x: msi_x::MsiX,
    design: design::Design,
    example: qdma_example::QdmaExample,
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
        let bitstream = options.bitstream();
        let fpga = Self {
            dma,
            options: options.clone(),
            bitstream,
            memory: Memory::new("card memory", bitstream.memory_size()),
            qdma: qdma::Qdma::default(),
            xdma: xdma::Xdma::new(options),
            msi_x: msi_x::MsiX::default(),
            design: design::Design::default(),
            example: qdma_example::QdmaExample::default(),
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
        self.xdma.reset();
        self.msi_x.reset();
        self.example.reset();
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

    fn is_stalled(&self) -> bool {
        let begun = self.descriptors.get();
        self.options.qdma_stall.is_some_and(|last| begun > last)
            || self.dma.fabric.is_runaway(self.dma.node)
    }

    /// The faults that can be asked for. True if this descriptor is to fail.
    async fn injected_error(&self) -> bool {
        let count = self.descriptors.add(1);
        let fabric = &self.dma.fabric;
        if self.is_stalled() {
            std::future::pending::<()>().await;
        }
        self.options.qdma_error == Some(count) || fabric.strikes(Fault::CompletionError).is_some()
    }

    fn trace(&self, region: Region, offset: u64, value: u32) -> Checked {
        let Some(mut file) = self.options.fpga_trace.as_deref() else {
            return Ok(());
        };
        writeln!(file, "{region:?} {offset:#x} {value:#x}")
            .map_err(|error| Broken::input(format!("cannot write the FPGA's trace: {error}")))
    }

    /// Who answers an access, and the offset there.
    fn decode(&self, bar: usize, offset: u64, len: usize) -> Checked<(Region, u64)> {
        let region = self.bitstream.bars().iter().find(|it| it.0 == bar);
        let (region, offset) = match region.map_or(Region::Memory, |it| it.3) {
            Region::MemoryAndDesign if offset < DESIGN_REGISTERS => (Region::Memory, offset),
            Region::MemoryAndDesign => (Region::MemoryAndDesign, offset - DESIGN_REGISTERS),
            region => match self.bitstream.msi_x() {
                Some((its, table)) if (bar, offset & !0xfff) == (its, table) => {
                    (Region::MsiX, offset - table)
                }
                _ => (region, offset),
            },
        };
        if region != Region::Memory {
            register_access("the FPGA's registers", offset, len)?;
        }
        Ok((region, offset))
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
        let (region, offset) = self.decode(bar, offset, len)?;
        Ok(bytes(&[match region {
            Region::Memory => return self.memory.read(offset, len),
            Region::Qdma => self.read_qdma(offset)?,
            Region::Xdma => self.read_xdma(offset)?,
            Region::MsiX => self.msi_x.read(offset),
            Region::QdmaExample => self.read_example(offset),
            Region::Design => self.design.read_alone(offset)?,
            Region::MemoryAndDesign => self.design.read(offset),
        }]))
    }

    fn write(self: Rc<Self>, bar: usize, offset: u64, data: &[u8]) -> Checked {
        let (region, offset) = self.decode(bar, offset, data.len())?;
        let value = || words(data)[0];
        if region != Region::Memory {
            self.trace(region, offset, value())?;
        }
        match region {
            Region::Memory => self.write_for_host(offset, data),
            Region::Qdma => {
                if self.bitstream == Bitstream::QdmaExample {
                    self.listen_to_queues();
                }
                self.write_qdma(offset, value())
            }
            Region::MsiX => self.write_msi_x(offset, value()),
            Region::QdmaExample => self.write_example(offset, value()),
            Region::Xdma => self.write_xdma(offset, value()),
            Region::Design | Region::MemoryAndDesign => self.write_design(offset, value()),
        }
    }

    /// Clearing bus master freezes the engines.
    fn config_written(self: Rc<Self>, offset: usize, _: u32) -> Checked {
        self.send_pending_interrupts()?;
        let is_master = self.dma.is_master();
        if offset != COMMAND || self.is_master.replace(is_master) == is_master {
            return Ok(());
        }
        if is_master {
            self.last_write.take();
        }
        self.qdma_master_changed(is_master)?;
        self.xdma_master_changed(is_master)
    }
}
