//! Two cards that are not QDMA and keep their own side of a ring, as `docs/ring.md` describes it.

mod grabber;
mod output;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use grabber::Grabber;
pub use output::OutputCard;

use crate::fabric::config::COMMAND;
use crate::fabric::{Dma, register_access};
use crate::rule::{Checked, require};
use crate::sim::{Nanos, Sim, Task};
use crate::{bytes, join, words};

/// The registers that both have.
const CONTROL: u64 = 0x00;
const BYTES: u64 = 0x04;
const SLOTS: u64 = 0x08;
const STRIDE: u64 = 0x0c;
const RECORDS: u64 = 0x10;
const FRAMES: u64 = 0x18;
const END: u64 = 0x40;

const RECORD_BYTES: u64 = 64;
const EMPTY: u32 = 0;
const FULL: u32 = 1;
const BYTES_PER_NANOSECOND: u64 = 2;

/// A ring, as a card was told of it.
#[derive(Clone, Copy)]
struct Ring {
    len: usize,
    slots: u64,
    stride: u64,
    records: u64,
    frames: u64,
}

impl Ring {
    /// Of the slot that a card's frame number `index` uses.
    fn record(self, index: u64) -> u64 {
        self.records + index % self.slots * RECORD_BYTES
    }

    fn frame(self, index: u64) -> u64 {
        self.frames + index % self.slots * self.stride
    }

    fn frame_time(self) -> Nanos {
        1 + self.len as u64 / BYTES_PER_NANOSECOND
    }
}

/// Registers, a bus master, and the engine that the control register starts.
struct Core {
    name: &'static str,
    dma: Dma,
    registers: [Cell<u32>; END as usize / 4],
    engine: RefCell<Option<Task>>,
}

impl Core {
    fn new(name: &'static str, dma: Dma) -> Self {
        Self {
            name,
            dma,
            registers: Default::default(),
            engine: RefCell::default(),
        }
    }

    fn sim(&self) -> &Rc<Sim> {
        &self.dma.fabric.sim
    }

    fn get(&self, offset: u64) -> u32 {
        self.registers[offset as usize / 4].get()
    }

    fn set(&self, offset: u64, value: u32) {
        self.registers[offset as usize / 4].set(value);
    }

    fn address(&self, offset: u64) -> u64 {
        join(self.get(offset), self.get(offset + 4))
    }

    fn check_access(&self, offset: u64, len: usize, end: u64) -> Checked {
        register_access(self.name, offset, len)?;
        require!(
            offset < end,
            "card register",
            "{} has none to access so at offset {offset:#x}",
            self.name
        );
        Ok(())
    }

    fn read(&self, offset: u64, len: usize) -> Checked<Vec<u8>> {
        self.check_access(offset, len, END)?;
        Ok(bytes(&[self.get(offset)]))
    }

    /// Gives the ring if this write starts the card. Registers from `writable` on are read-only.
    fn write(&self, offset: u64, data: &[u8], writable: u64) -> Checked<Option<Ring>> {
        self.check_access(offset, data.len(), writable)?;
        self.set(offset, words(data)[0]);
        if offset != CONTROL {
            return Ok(None);
        }
        self.engine.take();
        (self.get(CONTROL) != 0).then(|| self.ring()).transpose()
    }

    fn ring(&self) -> Checked<Ring> {
        let ring = Ring {
            len: self.get(BYTES) as usize,
            slots: self.get(SLOTS).into(),
            stride: self.get(STRIDE).into(),
            records: self.address(RECORDS),
            frames: self.address(FRAMES),
        };
        require!(
            ring.slots > 0
                && (4..=ring.stride).contains(&(ring.len as u64))
                && (ring.records | ring.frames | ring.stride).is_multiple_of(4096),
            "card register",
            "{} started with {} slots of {} bytes for frames of {}, at {:#x} and {:#x}",
            self.name,
            ring.slots,
            ring.stride,
            ring.len,
            ring.records,
            ring.frames
        );
        Ok(ring)
    }

    /// Without bus mastering the engine stands still, but the card remembers that it was running.
    fn config_written(&self, offset: usize) -> Checked {
        if offset == COMMAND && !self.dma.is_master() {
            self.engine.take();
        }
        require!(
            !self.dma.is_master() || self.get(CONTROL) == 0 || self.engine.borrow().is_some(),
            "stale DMA",
            "bus mastering was enabled while {} was still set to run",
            self.name
        );
        Ok(())
    }

    fn reset(&self) {
        self.engine.take();
        self.registers.iter().for_each(|it| it.set(0));
    }

    /// After a read that fails, the engine does no more.
    async fn fetch(&self, address: u64, len: usize) -> Checked<Vec<u8>> {
        match self.dma.try_read(address, len).await? {
            Some(data) => Ok(data),
            None => std::future::pending().await,
        }
    }

    async fn flag(&self, ring: Ring, index: u64) -> Checked<u32> {
        let flag = words(&self.fetch(ring.record(index), 4).await?)[0];
        require!(
            flag == EMPTY || flag == FULL,
            "frame ring",
            "{} found the flag {flag:#x} at bus address {:#x}",
            self.name,
            ring.record(index)
        );
        Ok(flag)
    }

    /// Polls ever more slowly, so that a long wait does not take the host as long.
    async fn wait_for(&self, ring: Ring, index: u64, wanted: u32) -> Checked {
        let began = self.sim().now();
        while self.flag(ring, index).await? != wanted {
            let waited = self.sim().now() - began;
            self.sim().sleep((waited / 16).min(1_000_000)).await;
        }
        Ok(())
    }
}
