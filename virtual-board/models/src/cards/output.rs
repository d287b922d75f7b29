//! An output card: the consumer of a ring. It also has a doorbell and memory, as a DAC would.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::{Value, json};

use super::{CONTROL, Core, EMPTY, FULL, Ring};
use crate::fabric::drive::Verdicts;
use crate::fabric::{Card, Dma};
use crate::fpga::pattern;
use crate::memory::Memory;
use crate::rule::{Checked, require};
use crate::sim::Counter;
use crate::{Options, bytes, join, words};

/// The control block's bus address, or 0.
const BLOCK: u64 = 0x20;
/// With 0 a frame is good only if it is one of the grabber's.
const ANY_CONTENTS: u64 = 0x28;
const DOORBELL: u64 = 0x2c;
const TAKEN: u64 = 0x30;
const BAD: u64 = 0x34;
const CHECKSUM: u64 = 0x38;
const MEMORY: u64 = 0x1000;

const HEARTBEAT_IN_BLOCK: u64 = 0x80;

pub struct OutputCard {
    core: Core,
    options: Options,
    memory: Memory,
    received: Counter,
    verdicts: Verdicts,
    doorbells: Counter,
    heartbeats: Counter,
    last_sequence: Cell<u64>,
}

impl OutputCard {
    pub fn new(dma: Dma, options: &Options) -> Rc<Self> {
        Rc::new(Self {
            core: Core::new("the output card", dma),
            options: options.clone(),
            memory: Memory::new("the output card's memory", 64 << 10),
            received: Counter::default(),
            verdicts: Verdicts::default(),
            doorbells: Counter::default(),
            heartbeats: Counter::default(),
            last_sequence: Cell::new(0),
        })
    }

    fn add(&self, register: u64, amount: u32) {
        self.core
            .set(register, self.core.get(register).wrapping_add(amount));
    }

    async fn show(self: Rc<Self>, ring: Ring) -> Checked {
        let dma = &self.core.dma;
        let (mut earliest, mut heartbeat) = (0, Vec::new());
        for index in 0.. {
            self.core.wait_for(ring, index, FULL).await?;
            let announced = dma.peek_all(ring.frame(index), ring.len)?;
            self.take_header(ring, index).await?;
            dma.fabric.pause_output().await;
            let frame = self.core.fetch(ring.frame(index), ring.len).await?;
            let (steady, now) = (frame == announced, self.core.sim().now());
            dma.fabric
                .round_trips
                .result_arrived(Some(self.last_sequence.get()), now);
            self.judge(frame, steady, &mut earliest);
            dma.write(ring.record(index), &bytes(&[EMPTY])).await?;

            let block = self.core.address(BLOCK);
            if block != 0 {
                let beat = dma.read(block + HEARTBEAT_IN_BLOCK, 8).await?;
                self.heartbeats.add(usize::from(beat != heartbeat));
                heartbeat = beat;
            }
        }
        Ok(())
    }

    async fn take_header(&self, ring: Ring, index: u64) -> Checked {
        let header = words(&self.core.fetch(ring.record(index) + 4, 12).await?);
        let (len, sequence) = (header[0] as usize, join(header[1], header[2]));
        let before = self.last_sequence.replace(sequence);
        require!(
            len == ring.len && (index == 0 || sequence > before),
            "frame ring",
            "the output card got frame {sequence}, of {len} bytes, after frame {before}"
        );
        Ok(())
    }

    fn judge(&self, mut frame: Vec<u8>, steady: bool, earliest: &mut u64) {
        if self.options.flip_output == Some(self.received.add(1)) {
            pattern::damage(&mut frame, self.options.flip_byte);
        }
        let takes_any = self.core.get(ANY_CONTENTS) != 0;
        let is_good = steady && (takes_any || self.options.scene.follows(&frame, earliest));
        self.verdicts.add(&frame, steady, is_good);
        self.add(BAD, (!is_good).into());
        self.core
            .dma
            .fabric
            .drive
            .take(&frame, self.core.sim().now());
        self.add(CHECKSUM, pattern::sum(&frame));
        self.add(TAKEN, 1);
        self.core.dma.fabric.attention.frame_shown();
    }

    pub fn judged(&self) -> [u64; 2] {
        self.verdicts.counts()
    }

    pub fn is_running(&self) -> bool {
        self.core.get(CONTROL) != 0
    }

    pub fn report(&self) -> Value {
        let verdicts = self.verdicts.report();
        json!({
            "good": verdicts["good"],
            "bad": verdicts["bad"],
            "checksum": self.core.get(CHECKSUM),
            "last_sequence": self.last_sequence,
            "heartbeats": self.heartbeats,
            "doorbells": self.doorbells,
            "doorbell": self.core.get(DOORBELL),
            "memory": words(&self.memory.read(0, 16).unwrap_or_default()),
            "running": self.is_running(),
        })
    }
}

impl Card for OutputCard {
    fn hot_reset(&self) {
        self.core.reset();
        self.verdicts.stop();
    }

    fn read(self: Rc<Self>, _: usize, offset: u64, len: usize) -> Checked<Vec<u8>> {
        match offset.checked_sub(MEMORY) {
            Some(at) => self.memory.read(at, len),
            None => self.core.read(offset, len),
        }
    }

    fn write(self: Rc<Self>, _: usize, offset: u64, data: &[u8]) -> Checked {
        if let Some(at) = offset.checked_sub(MEMORY) {
            return self.memory.write(at, data);
        }
        self.doorbells.add(usize::from(offset == DOORBELL));
        let started = self.core.write(offset, data, TAKEN)?;
        if offset == CONTROL {
            self.verdicts.stop();
            self.core
                .dma
                .fabric
                .drive
                .enable(started.is_some(), self.core.sim().now());
        }
        if let Some(ring) = started {
            for counter in [TAKEN, BAD, CHECKSUM] {
                self.core.set(counter, 0);
            }
            let engine = self.core.sim().start(Rc::clone(&self).show(ring));
            self.core.engine.replace(Some(engine));
        }
        Ok(())
    }

    fn config_written(self: Rc<Self>, offset: usize, _: u32) -> Checked {
        self.core.config_written(offset)
    }
}
