//! The hardware queues: rings, doorbells, and the indirect buffers that rings call.

mod poll;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use self::poll::{Polled, compare};
use super::compute::Pipe;
use super::{Gpu, firmware, reg};
use crate::faults::Fault;
use crate::rule::{Checked, broken, require};
use crate::sim::{Nanos, Signal, Task};
use crate::{bit, bits, join};

pub const HQD_WORDS: usize = (reg::CP_HQD_EOP_DONES - reg::CP_MQD_BASE_ADDR + 1) as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Sdma(u32),
    Gfx,
    /// Micro engine (0 or 1) in bit 5, pipe in bits 4:3, queue in bits 2:0.
    Compute(u32),
}

impl Engine {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Sdma(0), Self::Sdma(1), Self::Gfx]
            .into_iter()
            .chain((0..64).map(Self::Compute))
    }

    /// SDMA's pointers count bytes, the others' dwords.
    fn pointer_shift(self) -> u32 {
        if matches!(self, Self::Sdma(_)) { 2 } else { 0 }
    }
}

#[derive(Default)]
pub struct Queue {
    /// In dwords.
    read: Cell<u32>,
    write: Cell<u32>,
    /// A compute queue's bank of registers.
    hqd: RefCell<Vec<u32>>,
    task: RefCell<Option<Task>>,
    pub changed: Signal,
    pub pipe: RefCell<Pipe>,
    /// When its job began, or its last shader ended.
    pub last_work: Cell<Nanos>,
}

impl Queue {
    pub fn halt(&self) {
        self.task.take();
        self.pipe.take();
    }

    pub fn restart(&self, read: u32, write: u32) {
        self.halt();
        self.read.set(read);
        self.write.set(write);
    }

    pub fn load_hqd(&self, words: &[u32]) {
        self.hqd.replace(words.to_vec());
    }

    pub fn hqd(&self, register: u32) -> u32 {
        self.hqd.borrow()[(register - reg::CP_MQD_BASE_ADDR) as usize]
    }

    pub fn set_hqd(&self, register: u32, value: u32) {
        self.hqd.borrow_mut()[(register - reg::CP_MQD_BASE_ADDR) as usize] = value;
    }
}

/// A queue's registers, decoded.
pub struct Ring {
    running: bool,
    pub doorbell: Option<u32>,
    dwords: u64,
    base: u64,
    read_shadow: u64,
    write_shadow: u64,
}

/// The words from a packet's header to the end of its buffer, and where they came from.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub engine: Engine,
    pub vmid: u32,
    /// 0 in the ring itself.
    pub depth: usize,
    /// Whether the ring asked for that, and every jump since.
    pub is_privileged: bool,
    pub words: &'a [u32],
}

impl Packet<'_> {
    pub fn take(&self, count: usize) -> Checked<&[u32]> {
        self.words.get(..count).ok_or_else(|| self.hangs())
    }

    pub fn fixed<const N: usize>(&self) -> Checked<[u32; N]> {
        self.words
            .first_chunk()
            .copied()
            .ok_or_else(|| self.hangs())
    }

    pub fn hangs(&self) -> crate::Broken {
        broken!(
            "bad GPU packet",
            "{:?} would hang on the unknown or truncated packet {:#010x}, at depth {}",
            self.engine,
            self.words[0],
            self.depth
        )
    }

    pub fn refuse_swap(&self, swap_bits: u32) -> Checked {
        require!(
            swap_bits == 0,
            "GPU byte swap",
            "packet {:#010x} on {:?} sets swap bits {swap_bits:#x}",
            self.words[0],
            self.engine
        );
        Ok(())
    }
}

/// What a packet leaves to do.
pub enum Then {
    /// Move on by so many dwords.
    Skip(usize),
    /// Run an indirect buffer, and come back after `skip` dwords unless it is `chained`.
    Call {
        skip: usize,
        address: u64,
        dwords: u32,
        vmid: u32,
        is_privileged: bool,
        chained: bool,
    },
}

impl Gpu {
    pub(super) fn queue(&self, engine: Engine) -> &Queue {
        &self.queues[match engine {
            Engine::Sdma(n) => n as usize,
            Engine::Gfx => 2,
            Engine::Compute(n) => 3 + n as usize,
        }]
    }

    pub(super) fn wake_queues(&self) {
        self.queues.iter().for_each(|queue| queue.changed.notify());
    }

    pub(super) fn ring(&self, engine: Engine) -> Ring {
        let loaded = |images| self.firmware.borrow().loaded & images == images;
        let doorbell = |control| bit(control, 30).then(|| bits(control, 22, 2));
        match engine {
            Engine::Sdma(n) => {
                let get = |register| self.get(register + n * reg::SDMA_STRIDE);
                let high_first = |register| join(get(register + 1), get(register));
                let (control, doorbell) =
                    (get(reg::SDMA0_GFX_RB_CNTL), get(reg::SDMA0_GFX_DOORBELL));
                Ring {
                    running: bit(control, 0)
                        && !bit(get(reg::SDMA0_F32_CNTL), 0)
                        && loaded(firmware::SDMA0 << n),
                    doorbell: bit(doorbell, 28).then(|| bits(doorbell, 20, 0)),
                    dwords: 1 << bits(control, 5, 1),
                    base: join(get(reg::SDMA0_GFX_RB_BASE), get(reg::SDMA0_GFX_RB_BASE + 1)) << 8,
                    read_shadow: high_first(reg::SDMA0_GFX_RB_RPTR_ADDR_HI),
                    write_shadow: high_first(reg::SDMA0_GFX_RB_WPTR_POLL_ADDR_HI),
                }
            }
            Engine::Gfx => {
                let pair = |register| join(self.get(register), self.get(register + 1));
                Ring {
                    running: self.get(reg::CP_ME_CNTL) & 0x1500_0000 == 0 && loaded(firmware::GFX),
                    doorbell: doorbell(self.get(reg::CP_RB_DOORBELL_CONTROL)),
                    dwords: 2 << bits(self.get(reg::CP_RB0_CNTL), 4, 0),
                    base: join(self.get(reg::CP_RB0_BASE), self.get(reg::CP_RB0_BASE_HI)) << 8,
                    read_shadow: pair(reg::CP_RB0_RPTR_ADDR),
                    write_shadow: pair(reg::CP_RB_WPTR_POLL_ADDR_LO),
                }
            }
            Engine::Compute(_) => {
                let queue = self.queue(engine);
                let pair = |register| join(queue.hqd(register), queue.hqd(register + 1));
                let active = bit(queue.hqd(reg::CP_HQD_ACTIVE), 0);
                Ring {
                    running: active
                        && self.get(reg::CP_MEC_CNTL) & 0x5000_0000 == 0
                        && loaded(firmware::MEC),
                    doorbell: doorbell(queue.hqd(reg::CP_HQD_PQ_DOORBELL_CONTROL))
                        .filter(|_| active),
                    dwords: 2 << bits(queue.hqd(reg::CP_HQD_PQ_CONTROL), 4, 0),
                    base: pair(reg::CP_HQD_PQ_BASE) << 8,
                    read_shadow: pair(reg::CP_HQD_PQ_RPTR_REPORT_ADDR),
                    write_shadow: pair(reg::CP_HQD_PQ_WPTR_POLL_ADDR),
                }
            }
        }
    }

    pub(super) fn ring_doorbell(self: &Rc<Self>, index: u32, value: u32) -> Checked {
        let Some(engine) = Engine::all().find(|&engine| self.ring(engine).doorbell == Some(index))
        else {
            return Ok(());
        };
        // Firmware may read either, so they must agree.
        let shadow = if value == 0 {
            0
        } else {
            self.peek(self.ring(engine).write_shadow)?
        };
        require!(
            shadow == value,
            "GPU write pointer",
            "{engine:?} has doorbell {value:#010x} but shadow {shadow:#010x}"
        );
        let queue = self.queue(engine);
        queue.write.set(value >> engine.pointer_shift());
        queue
            .task
            .borrow_mut()
            .get_or_insert_with(|| self.sim().start(Rc::clone(self).serve(engine)));
        queue.changed.notify();
        Ok(())
    }

    async fn serve(self: Rc<Self>, engine: Engine) -> Checked {
        let queue = self.queue(engine);
        let work = || {
            let ring = self.ring(engine);
            let [read, write] =
                [&queue.read, &queue.write].map(|pointer| u64::from(pointer.get()) % ring.dwords);
            (ring.running && read != write).then_some((ring, read, write))
        };
        loop {
            let (ring, read, write) = queue.changed.wait_for(work).await;
            self.trace_pause(engine).await;
            let end = if write > read { write } else { ring.dwords };
            let mut words = self
                .fetch_words(0, ring.base + 4 * read, (end - read) as usize)
                .await?;
            if write < read {
                words.extend(self.fetch_words(0, ring.base, write as usize).await?);
            }
            self.execute(engine, words).await?;
            queue.read.set(write as u32);
            self.write_words(
                0,
                ring.read_shadow & !3,
                &[(write as u32) << engine.pointer_shift()],
            )
            .await?;
        }
    }

    async fn execute(self: &Rc<Self>, engine: Engine, ring_words: Vec<u32>) -> Checked {
        // Each buffer's words, the place in them, its address space and its privilege.
        let mut stack = vec![(ring_words, 0, 0, true)];
        while let Some((words, at, vmid, is_privileged)) = stack.pop() {
            if at == words.len() {
                continue;
            }
            self.queue(engine)
                .changed
                .until(|| self.ring(engine).running)
                .await;
            if vmid != 0 && self.dma.fabric.strikes(Fault::GpuHang).is_some() {
                std::future::pending::<()>().await;
            }
            let packet = Packet {
                engine,
                vmid,
                depth: stack.len(),
                is_privileged,
                words: &words[at..],
            };
            let then = match engine {
                Engine::Sdma(n) => self.sdma_packet(n, packet).await?,
                _ => self.pm4_packet(packet).await?,
            };
            let (Then::Skip(skip) | Then::Call { skip, .. }) = then;
            self.trace_packet(packet, packet.take(skip)?)?;
            if matches!(then, Then::Call { .. }) && stack.is_empty() {
                self.queue(engine).last_work.set(self.sim().now());
            }
            if !matches!(then, Then::Call { chained: true, .. }) {
                stack.push((words, at + skip, vmid, is_privileged));
            }
            if let Then::Call {
                address,
                dwords,
                vmid,
                is_privileged,
                ..
            } = then
            {
                // The L2 serves the command processor, and not SDMA.
                let has_cache = !matches!(engine, Engine::Sdma(_));
                let words = match self.options.gpu_caches_packets && has_cache {
                    true => self.cached_words(vmid, address, dwords as usize).await?,
                    false => self.fetch_words(vmid, address, dwords as usize).await?,
                };
                stack.push((words, 0, vmid, is_privileged));
            }
        }
        Ok(())
    }
}
