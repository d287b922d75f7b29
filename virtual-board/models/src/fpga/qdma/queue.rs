//! A descriptor ring: its doorbell, the fetching of its descriptors, and its status.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::Variant;
use super::registers::{DESCRIPTOR_CONFIG, FETCH_ERRORS, GLOBAL_ERRORS, Qdma};
use crate::faults::Fault;
use crate::fpga::{DESCRIPTOR_CACHE, Fpga, Way};
use crate::rule::{Checked, broken, require};
use crate::sim::{Counter, Task};
use crate::{bit, bits, bytes, join, words};

/// Bits of a queue's status.
pub const DMA_ERROR: u32 = 1 << 0;
const FETCH_ERROR: u32 = 1 << 1;

pub struct Queue {
    pub way: Way,
    pub number: u32,
    pub memory_mapped: bool,
    pub channel: u32,
    /// The word of the software context that says where its interrupts go.
    pub interrupt: u32,
    pub is_armed: Cell<bool>,
    pub owes_interrupt: Cell<bool>,
    /// The second word of the software context.
    flags: u32,
    base: u64,
    entries: u32,
    descriptor_words: usize,
    pub posted: Cell<u32>,
    fetched: Cell<u32>,
    pub done: Cell<u32>,
    since_status: Cell<u32>,
    pub errors: Cell<u32>,
    /// The descriptors whose data has passed through.
    pub moved: Counter,
    pub cache: RefCell<VecDeque<Vec<u32>>>,
    engine: RefCell<Option<Task>>,
}

impl Queue {
    pub fn new(
        way: Way,
        number: u32,
        context: [u32; 8],
        qdma: &Qdma,
        variant: Variant,
    ) -> Checked<Self> {
        let [first, flags, low, high, interrupt, ..] = context;
        let (memory_mapped, entries, base) = (
            bit(flags, 31),
            qdma.ring_entries(bits(flags, 15, 12)),
            join(low, high),
        );
        let descriptor_words = 2 << bits(flags, 17, 16);
        let expected_words = match (memory_mapped, way) {
            (true, _) => 8,
            (false, Way::ToCard) => 4,
            (false, Way::ToHost) => 2,
        };
        let name = format!("queue {number} ({way:?})");
        require!(
            first & !(1 << 16) == 0,
            "QDMA context",
            "{name} starts with {first:#x} as its index and function"
        );
        require!(
            descriptor_words == expected_words,
            "QDMA context",
            "{name} has descriptors of {} bytes",
            4 * descriptor_words
        );
        require!(
            entries >= 2 && base % 4096 == 0,
            "QDMA context",
            "{name} has {entries} descriptors at bus address {base:#x}"
        );
        require!(
            bit(flags, 1) == (expected_words == 2),
            "QDMA context",
            "{name}: only streams to the host fetch against credit"
        );
        require!(
            flags & (1 << 4 | 1 << 18) == 0,
            "not modelled",
            "{name} asks for ATS or bypass"
        );
        let channel = bits(flags, 19, 19);
        require!(
            channel < variant.mm_channels(),
            "QDMA context",
            "{name} asks for a second channel, which a {variant:?} lacks"
        );
        Ok(Self {
            way,
            number,
            memory_mapped,
            channel,
            interrupt,
            is_armed: Cell::new(bit(first, 16)),
            owes_interrupt: Cell::new(false),
            flags,
            base,
            entries,
            descriptor_words,
            posted: Cell::new(0),
            fetched: Cell::new(0),
            done: Cell::new(0),
            since_status: Cell::new(0),
            errors: Cell::new(0),
            moved: Counter::default(),
            cache: RefCell::default(),
            engine: RefCell::default(),
        })
    }

    pub fn halt(&self) {
        self.engine.take();
    }

    /// Whether its engine can still get anywhere.
    pub fn is_working(&self) -> bool {
        self.engine.borrow().is_some() && self.errors.get() == 0
    }

    fn distance(&self, from: u32, to: u32) -> u32 {
        (to + self.entries - from) % self.entries
    }

    pub fn outstanding(&self) -> u32 {
        self.distance(self.done.get(), self.posted.get())
    }

    pub fn address_of(&self, index: u32) -> u64 {
        self.base + u64::from(index) * 4 * self.descriptor_words as u64
    }
}

impl Fpga {
    /// The contexts of frozen queues stay live, so they would resume a dead owner's transfers.
    pub(in crate::fpga) fn qdma_master_changed(&self, is_master: bool) -> Checked {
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

    /// `relative` counts from the function's first queue.
    pub(super) fn doorbell(self: &Rc<Self>, relative: u32, offset: u64, value: u32) -> Checked {
        let number = self
            .function_queues()
            .nth(relative as usize)
            .ok_or_else(|| {
                broken!(
                    "QDMA doorbell",
                    "queue {relative} is outside the function map"
                )
            })?;
        let way = match offset {
            4 => Way::ToCard,
            8 => Way::ToHost,
            12 => return self.completion_doorbell(number, value),
            _ => return self.interrupt_ring_doorbell(value),
        };
        let queue = self.qdma.queues.borrow().get(&(way, number)).cloned();
        let queue = queue
            .ok_or_else(|| broken!("QDMA doorbell", "queue {number} ({way:?}) is not enabled"))?;
        let index = bits(value, 15, 0);
        let in_order =
            index < queue.entries && queue.distance(queue.done.get(), index) >= queue.outstanding();
        require!(
            in_order,
            "QDMA doorbell",
            "queue {number} ({way:?}) got index {index}, with {} entries, {} posted and {} done",
            queue.entries,
            queue.posted.get(),
            queue.done.get()
        );
        queue.posted.set(index);
        self.record_progress(&queue);
        queue.is_armed.set(bit(value, 16));
        self.interrupt_if_owed(&queue)?;
        queue.engine.borrow_mut().get_or_insert_with(|| {
            let (fpga, queue) = (Rc::clone(self), Rc::clone(&queue));
            self.sim().start(async move {
                futures::future::try_join(fpga.fetch(&queue), fpga.transfer(&queue))
                    .await
                    .map(drop)
            })
        });
        Ok(())
    }

    async fn fetch(&self, queue: &Queue) -> Checked {
        loop {
            let wanted = || {
                queue.fetched.get() != queue.posted.get()
                    && queue.cache.borrow().len() <= DESCRIPTOR_CACHE
            };
            self.changed.until(wanted).await;
            let first = queue.fetched.get();
            let count = queue
                .distance(first, queue.posted.get())
                .min(queue.entries - first)
                .min(DESCRIPTOR_CACHE as u32);
            let len = count as usize * 4 * queue.descriptor_words;
            let fetched = self.dma.try_read(queue.address_of(first), len).await?;
            let is_poisoned = self.dma.fabric.strikes(Fault::DescriptorError).is_some();
            let Some(fetched) = fetched.filter(|_| !is_poisoned).as_deref().map(words) else {
                let first_bit = u32::from(self.options.qdma.is_enhanced());
                self.qdma
                    .set(FETCH_ERRORS, 1 << (first_bit + u32::from(!is_poisoned)));
                self.qdma
                    .set(GLOBAL_ERRORS, self.qdma.get(GLOBAL_ERRORS) | 1 << 2);
                self.write_status(queue, FETCH_ERROR)?;
                return std::future::pending().await;
            };
            queue
                .cache
                .borrow_mut()
                .extend(fetched.chunks(queue.descriptor_words).map(<[u32]>::to_vec));
            queue.fetched.set((first + count) % queue.entries);
            self.changed.notify();
        }
    }

    /// Counts one descriptor as done, and writes the status if the context asks for it now.
    pub(super) fn retire(&self, queue: &Queue) -> Checked {
        queue.done.set((queue.done.get() + 1) % queue.entries);
        queue.since_status.update(|count| count + 1);
        self.record_progress(queue);
        let idle = bit(queue.flags, 2) && queue.outstanding() == 0;
        let interval = bit(queue.flags, 3)
            && queue.since_status.get() >= 4 << bits(self.qdma.get(DESCRIPTOR_CONFIG), 2, 0);
        if idle || interval {
            self.write_status(queue, 0)
        } else {
            Ok(())
        }
    }

    /// An error stays in every later status.
    pub(super) fn write_status(&self, queue: &Queue, errors: u32) -> Checked {
        queue.errors.update(|earlier| earlier | errors);
        let errors = queue.errors.get();
        queue.since_status.set(0);
        if bit(queue.flags, 20) {
            self.dma.post(
                queue.address_of(queue.entries),
                &bytes(&[queue.done.get() << 16 | errors, queue.posted.get()]),
            )?;
        }
        queue.owes_interrupt.set(bit(queue.flags, 21));
        self.interrupt_if_owed(queue)
    }
}
