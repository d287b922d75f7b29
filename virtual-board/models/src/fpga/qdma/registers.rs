//! The QDMA's register file, in its configuration BAR.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;

use super::queue::Queue;
use crate::fpga::axi_stream::AxiStream;
use crate::fpga::{Fpga, Way};
use crate::rule::{Checked, require};
use crate::sim::{Counter, Nanos};
use crate::{bit, bits};

pub const QUEUES: u32 = 512;

const IDENTIFIER: u64 = 0x000;
/// The two leaves for uncorrectable RAM errors. Each follows its mask.
pub const RAM_ERRORS: [u64; 2] = [0xec, 0xfc];
const ENGINES: u64 = 0x118;
const VERSION: u64 = 0x134;
const RING_SIZES: u64 = 0x204;
pub const GLOBAL_ERRORS: u64 = 0x248;
pub const DESCRIPTOR_CONFIG: u64 = 0x250;
pub const FETCH_ERRORS: u64 = 0x254;
pub const CONTEXT_DATA: u64 = 0x804;
pub const CONTEXT_MASK: u64 = 0x824;
const CONTEXT_COMMAND: u64 = 0x844;
pub const BUFFER_SIZES: u64 = 0xab0;
/// Offsets from a memory-mapped engine's base.
pub const MM_CONTROL: u64 = 0x04;
const MM_SET: u64 = 0x08;
const MM_CLEAR: u64 = 0x0c;
const MM_STATUS: u64 = 0x40;
pub const MM_COMPLETED: u64 = 0x48;
pub const MM_ERROR: u64 = 0x58;
const DOORBELLS: u64 = 0x1_8000;

const WRITE_ONE_TO_CLEAR: [u64; 12] = [
    RAM_ERRORS[0],
    RAM_ERRORS[1],
    GLOBAL_ERRORS,
    FETCH_ERRORS,
    0x264,
    0xaf0,
    0xaf8,
    0xe00,
    0x1058,
    0x1158,
    0x1258,
    0x1358,
];
/// BAR masks, queues, function number and cache depths.
const FIXED: [(u64, u32); 6] = [
    (0x104, 1),
    (0x10c, 1 << 2),
    (0x120, QUEUES),
    (0x12c, 0),
    (0xbe0, 64),
    (0xbe4, 32),
];
/// The second leaf of RAM errors, and the prefetch settings. A 3.x has other things there, or none.
const ENHANCED: [u64; 4] = [0xe8, 0xec, 0xa80, 0xa84];
const CONTEXT_TIME: Nanos = 100;

/// One for the host.
#[derive(Clone)]
pub struct Packet {
    pub queue: u32,
    pub data: Vec<u8>,
    /// It only shows that all before it have passed.
    pub is_marker: bool,
}

#[derive(Default)]
pub struct Qdma {
    registers: RefCell<HashMap<u64, u32>>,
    /// By selector and index.
    pub contexts: RefCell<HashMap<(u32, u32), [u32; 8]>>,
    pub queues: RefCell<BTreeMap<(Way, u32), Rc<Queue>>>,
    /// Taken from the design, and not yet written to the host. Only a reset wipes them.
    pub outgoing: RefCell<VecDeque<Packet>>,
    /// Those that have come through.
    pub markers: Counter,
    pub to_design: Rc<AxiStream>,
    busy_until: Cell<Nanos>,
}

impl Qdma {
    pub fn get(&self, offset: u64) -> u32 {
        self.registers.borrow().get(&offset).copied().unwrap_or(0)
    }

    pub fn set(&self, offset: u64, value: u32) {
        self.registers.borrow_mut().insert(offset, value);
    }

    pub fn count(&self, offset: u64) {
        self.set(offset, self.get(offset).wrapping_add(1));
    }

    /// A leaf always logs a RAM error, but passes it to the summary only through its mask.
    pub fn pass_on_ram_errors(&self) {
        if RAM_ERRORS
            .iter()
            .any(|&leaf| self.get(leaf) & self.get(leaf - 4) != 0)
        {
            self.set(GLOBAL_ERRORS, self.get(GLOBAL_ERRORS) | 1 << 1);
        }
    }

    /// The entries of a ring, not counting its status.
    pub fn ring_entries(&self, size_index: u32) -> u32 {
        bits(self.get(RING_SIZES + 4 * u64::from(size_index)), 15, 0).saturating_sub(1)
    }

    pub fn reset(&self) {
        self.queues.take().values().for_each(|queue| queue.halt());
        self.registers.take();
        self.contexts.take();
        self.outgoing.take();
    }
}

/// The base of the memory-mapped engine that `offset` belongs to, and the offset from there.
fn mm_register(offset: u64) -> Option<(u64, u64)> {
    (0x1000..0x1400)
        .contains(&offset)
        .then_some((offset & !0xff, offset & 0xff))
}

impl Fpga {
    fn context_busy(&self) -> bool {
        self.sim().now() < self.qdma.busy_until.get()
    }

    pub(in crate::fpga) fn read_qdma(&self, offset: u64) -> Checked<u32> {
        let size_in_use = |bytes: usize| (bytes.ilog2() - 7) * 0x11;
        let config = self.dma.fabric.config(self.dma.node);
        let in_window = (CONTEXT_DATA..CONTEXT_MASK).contains(&offset);
        require!(
            !in_window || !self.context_busy(),
            "QDMA context",
            "its data was read while the command was busy"
        );
        Ok(match (offset, mm_register(offset)) {
            (IDENTIFIER, _) => 0x1fd3_0000,
            (VERSION, _) => self.options.qdma.version(),
            (ENGINES, _) => 0x3_0000 | (0x101 * ((1 << self.options.qdma.mm_channels()) - 1)),
            (0x008, _) => size_in_use(config.payload()),
            (0x00c, _) => size_in_use(config.read_request()),
            (CONTEXT_COMMAND, _) => self.qdma.get(offset) | u32::from(self.context_busy()),
            (_, Some((engine, MM_STATUS))) => self.qdma.get(engine + MM_CONTROL) & 1,
            _ => FIXED
                .iter()
                .find(|fixed| fixed.0 == offset)
                .map_or_else(|| self.qdma.get(offset), |fixed| fixed.1),
        })
    }

    pub(in crate::fpga) fn write_qdma(self: &Rc<Self>, offset: u64, value: u32) -> Checked {
        let variant = self.options.qdma;
        require!(
            variant.is_modelled() && (variant.is_enhanced() || !ENHANCED.contains(&offset)),
            "wrong QDMA variant",
            "register {offset:#x} of a {variant:?} was written"
        );
        let in_window = (CONTEXT_DATA..=CONTEXT_COMMAND).contains(&offset);
        require!(
            !in_window || !self.context_busy(),
            "QDMA context",
            "register {offset:#x} was written while the command was busy"
        );
        let qdma = &self.qdma;
        match (offset, mm_register(offset)) {
            (CONTEXT_COMMAND, _) => {
                qdma.set(offset, value & !1);
                qdma.busy_until.set(self.sim().now() + CONTEXT_TIME);
                self.context_command(bits(value, 6, 5), bits(value, 4, 1), bits(value, 19, 7))?;
            }
            (DOORBELLS.., _) => {
                self.doorbell(((offset - DOORBELLS) / 16) as u32, offset % 16, value)?
            }
            (_, Some((engine, MM_SET))) if bit(value, 0) => qdma.set(engine + MM_CONTROL, 1),
            (_, Some((engine, MM_CLEAR))) if bit(value, 0) => qdma.set(engine + MM_CONTROL, 0),
            _ if WRITE_ONE_TO_CLEAR.contains(&offset) => {
                qdma.set(offset, qdma.get(offset) & !value)
            }
            _ => qdma.set(offset, value),
        }
        qdma.pass_on_ram_errors();
        self.changed.notify();
        Ok(())
    }
}
