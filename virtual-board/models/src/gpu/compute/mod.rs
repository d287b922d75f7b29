//! The shader core and its caches.
//!
//! A dispatch runs only when its queue waits for it, or asks to be told of its end, which is as
//! late as the hardware may run it.

mod cache;
mod execute;
mod isa;
mod launch;
mod memory;
mod run;
mod scratch;
mod wave;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use futures::lock::Mutex;
use serde_json::{Value, json};

use self::cache::Caches;
pub use self::cache::{ByAddress, Flush};
use self::launch::Launch;
use super::Gpu;
use super::queue::Packet;
use crate::rule::{Checked, require};
use crate::sim::{Counter, Task};
use crate::{Options, bits};

const SH_MEM_CONFIG: u32 = 0x230d;
const FIRST_SH_REGISTER: u32 = 0x2c00;
/// Memory types 0 and 1 are cached and not coherent.
const NON_COHERENT: u32 = 1;
/// With so many dispatches unfinished, a queue stalls.
const MOST_PENDING: usize = 8;

pub struct Compute {
    /// Decides the order of work-groups.
    order: RefCell<fastrand::Rng>,
    caches: RefCell<Caches>,
    /// A write-back is not over while another queue's has lines on their way.
    writing_back: Mutex<()>,
    /// By VMID. On this chip a page-table entry has no memory type of its own.
    memory_types: [Cell<u32>; 16],
    dispatches: Counter,
    instructions: Counter,
}

/// What one queue's job has told the shader core.
#[derive(Default)]
pub struct Pipe {
    registers: BTreeMap<u32, u32>,
    pending: VecDeque<Launch>,
    /// The dispatches that the queue has gone on from, until their end has been announced.
    released: Option<Task>,
}

impl Compute {
    pub fn new(options: &Options) -> Self {
        Self {
            order: fastrand::Rng::with_seed(options.group_seed.unwrap_or(1)).into(),
            caches: RefCell::default(),
            writing_back: Mutex::default(),
            memory_types: Default::default(),
            dispatches: Counter::default(),
            instructions: Counter::default(),
        }
    }

    pub fn reset(&self) {
        self.caches.take();
        self.memory_types
            .iter()
            .for_each(|memory_type| memory_type.set(0));
    }

    /// `select` is `SRBM_GFX_CNTL`.
    pub fn register_written(&self, select: u32, register: u32, value: u32) {
        if register == SH_MEM_CONFIG {
            self.memory_types[bits(select, 7, 4) as usize].set(bits(value, 7, 5));
        }
    }

    fn is_cached(&self, vmid: u32) -> bool {
        vmid != 0 && self.memory_types[vmid as usize].get() <= NON_COHERENT
    }

    pub fn report(&self) -> Value {
        json!({ "dispatches": self.dispatches, "instructions": self.instructions })
    }
}

impl Gpu {
    pub(super) fn set_shader_registers(&self, packet: Packet, first: u32, values: &[u32]) {
        let registers = &mut self.queue(packet.engine).pipe.borrow_mut().registers;
        registers.extend((FIRST_SH_REGISTER + (first & 0xffff)..).zip(values.iter().copied()));
    }

    pub(super) async fn dispatch(&self, packet: Packet<'_>, body: [u32; 4]) -> Checked {
        require!(
            self.compute.is_cached(packet.vmid),
            "not modelled",
            "a shader in address space {}, whose memory is coherent or uncached",
            packet.vmid
        );
        let queue = self.queue(packet.engine);
        let launch = Launch::new(packet.vmid, &queue.pipe.borrow().registers, body)?;
        queue.pipe.borrow_mut().pending.push_back(launch);
        self.finish_dispatches(packet, MOST_PENDING).await
    }

    /// Runs the pending dispatches beside the queue, and then flushes and writes a word.
    pub(super) async fn release(
        self: &Rc<Self>,
        packet: Packet<'_>,
        flush: Flush,
        at: u64,
        value: u32,
    ) {
        let (gpu, engine, vmid) = (Rc::clone(self), packet.engine, packet.vmid);
        let queue = self.queue(engine);
        queue
            .changed
            .until(|| queue.pipe.borrow().released.is_none())
            .await;
        let launches = std::mem::take(&mut queue.pipe.borrow_mut().pending);
        let task = self.sim().start(async move {
            let queue = gpu.queue(engine);
            for launch in launches {
                gpu.run_dispatch(&launch).await?;
            }
            gpu.flush_caches(vmid, flush).await?;
            gpu.write_words(vmid, at, &[value]).await?;
            queue.last_work.set(gpu.sim().now());
            queue.pipe.borrow_mut().released.take();
            queue.changed.notify();
            Ok(())
        });
        queue.pipe.borrow_mut().released = Some(task);
    }

    pub(super) async fn finish_dispatches(&self, packet: Packet<'_>, all_but: usize) -> Checked {
        let queue = self.queue(packet.engine);
        queue
            .changed
            .until(|| queue.pipe.borrow().released.is_none())
            .await;
        let next = || {
            let pending = &mut queue.pipe.borrow_mut().pending;
            (pending.len() > all_but)
                .then(|| pending.pop_front())
                .flatten()
        };
        while let Some(launch) = next() {
            self.run_dispatch(&launch).await?;
            queue.last_work.set(self.sim().now());
        }
        Ok(())
    }
}
