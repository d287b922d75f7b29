//! Whether the CPU's barriers keep data in order with its flags and doorbells.
//!
//! No access is really moved. The run ends where a reader depends on an order that nothing gave.

mod loads;
mod stores;

use std::cell::{Cell, RefCell};
use std::ops::Range;

use serde_json::{Value, json};

use self::loads::Loads;
use self::stores::Stores;
use super::Node;
use super::route::Target;
use crate::rule::{Checked, require};
use crate::sim::Counter;

const CORES: usize = 4;
/// What is written in one go is a flag up to this size, and data above it.
const LONGEST_FLAG: u64 = 8;
/// So many of the latest writes are remembered, of the CPU and of the devices.
const REMEMBERED: usize = 64;

/// How many barriers of each kind a core has run.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Barriers {
    /// `sync` and `mbar 0` order everything.
    pub full: u64,
    /// `lwsync` orders accesses to cached memory only.
    pub light: u64,
    /// `mbar 1` orders stores to cached memory with each other.
    pub between_stores: u64,
    /// `isync` orders loads after an earlier one. That a branch depends on it is taken on trust.
    pub instruction: u64,
    /// Those of `full` that programs ran.
    pub full_in_user_space: u64,
}

/// What an instruction does with memory.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Any ordinary load.
    Load,
    /// Any ordinary store.
    Store,
    /// `dcbz`.
    ZeroBlock,
    /// `lwarx` and `ldarx`.
    LoadAndReserve,
    /// `stwcx.` and `stdcx.`.
    StoreConditional,
}

/// A core, and how far it has got.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Moment {
    core: usize,
    barriers: Barriers,
}

fn is_flag(bytes: &Range<u64>) -> bool {
    bytes.end - bytes.start <= LONGEST_FLAG
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub struct Order {
    pool: Range<u64>,
    ram: u64,
    /// Of the latest access that was watched.
    now: Cell<Moment>,
    user_syncs: [Cell<u64>; CORES],
    alignment_interrupts: Counter,
    stores: RefCell<Stores>,
    loads: RefCell<Loads>,
}

impl Order {
    pub fn new(options: &crate::Options, functions: usize) -> Self {
        Self {
            pool: options.pool.clone().unwrap_or_default(),
            ram: options.ram,
            now: Cell::default(),
            user_syncs: Default::default(),
            alignment_interrupts: Counter::default(),
            stores: RefCell::new(Stores::new(functions)),
            loads: RefCell::new(Loads::new(functions)),
        }
    }

    /// Comes before the access itself. False if that takes an alignment interrupt instead.
    pub fn watch(
        &self,
        core: usize,
        barriers: Barriers,
        access: Access,
        bytes: Range<u64>,
    ) -> Checked<bool> {
        let now = Moment { core, barriers };
        self.user_syncs[core].set(barriers.full_in_user_space);
        if bytes.start >= self.ram {
            self.now.set(now);
            require!(
                !matches!(access, Access::LoadAndReserve | Access::StoreConditional),
                "atomic on a device",
                "a reservation at {:#x}, which is not cached, is a data storage interrupt that Linux retries for ever",
                bytes.start
            );
            let traps = access == Access::ZeroBlock;
            self.alignment_interrupts.add(traps.into());
            return Ok(!traps);
        }
        match access {
            Access::Load | Access::LoadAndReserve => self.loads.borrow_mut().load(now, bytes)?,
            _ => self.stores.borrow_mut().store(now, bytes),
        }
        Ok(true)
    }

    pub fn register_written(&self, node: Node) {
        self.stores.borrow_mut().doorbell(self.now.get(), node);
    }

    pub fn register_read(&self, node: Node) {
        self.loads.borrow_mut().register(self.now.get(), node);
    }

    pub fn in_pool(&self, target: Target, len: usize) -> Option<Range<u64>> {
        match target {
            Target::Ddr(start) if self.pool.contains(&start) => Some(start..start + len as u64),
            _ => None,
        }
    }

    pub fn device_reads(&self, node: Node, who: &str, target: Target, len: usize) -> Checked {
        self.in_pool(target, len).map_or(Ok(()), |bytes| {
            self.stores.borrow_mut().device_reads(node, who, &bytes)
        })
    }

    pub fn device_writes(&self, node: Node, who: &'static str, target: Target, len: usize) {
        let mut loads = self.loads.borrow_mut();
        match self.in_pool(target, len) {
            Some(bytes) => loads.device_writes(node, who, bytes),
            None => loads.announce(node),
        }
    }

    pub fn report(&self, report: &mut Value) {
        report["user_syncs"] = json!(self.user_syncs.iter().map(Cell::get).sum::<u64>());
        report["alignment_interrupts"] = json!(self.alignment_interrupts);
    }
}
