//! The QDMA: starting and stopping it, and a queue's contexts.

mod context;
mod cyclic;
mod errors;
mod registers;
mod ring;
mod tuning;

use std::sync::{Mutex, MutexGuard, PoisonError};

use config::design::{MAX_QUEUES, receive_buffer_size};
use pcie::{BusAddr, Size};

use crate::bar::{Condition, RegisterAccess, field};
use crate::cyclic::{Cycle, CyclicRing};
use crate::drain::Backlog;
use crate::engine::{Engine, Ring};
use crate::error::Error;
use crate::fault::{Faults, describe};
use crate::name::{Direction, QueueName};
use crate::region::{Buffers, DmaRegion, LONGEST_PIECE};
use crate::variant::Variant;
use context::{Context, DOORBELL_MODE, Words};
use errors::{ErrorRegisters, SPOILING};
use registers::{Doorbell, RingSize};
use ring::{COMPLETIONS_AT, QueueRing};

const BUFFER_SIZE_ENTRIES: u8 = 16;

pub struct Qdma {
    bar: Box<dyn RegisterAccess>,
    variant: Variant,
    function: u16,
    queue_count: u16,
    built: u32,
    /// Its lock also serialises the context window.
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    buffer_sizes: Vec<u32>,
    /// The card's count of dropped packets when the latest receiving queue started.
    dropped_before: Option<u32>,
}

impl Qdma {
    pub fn open(bar: Box<dyn RegisterAccess>, variant: Variant) -> Result<Self, Error> {
        let qdma = Self {
            variant,
            function: field(bar.read(registers::FUNCTION)?, 7, 0),
            queue_count: field(bar.read(registers::QUEUE_COUNT)?, 11, 0).min(MAX_QUEUES),
            built: bar.read(registers::ENGINES)?,
            bar,
            tables: Mutex::default(),
        };
        qdma.start_engines().map(|()| qdma)
    }

    fn start_engines(&self) -> Result<(), Error> {
        let bar = &*self.bar;
        self.run_memory_engines(false)?;
        // PG302 asks for a host profile of zeroes before any other context.
        if self.variant != Variant::Qdma3 {
            Context::HostProfile.write(bar, 0, Words::default())?;
        }
        Context::FunctionMap.write(bar, self.function, context::function_map(self.queue_count))?;
        // A killed owner's queues are still live, and would resume with bus mastering.
        for id in 0..self.queue_count {
            for direction in [Direction::FromCard, Direction::ToCard] {
                self.clear(QueueName::new(id, direction, self.has_streaming()))?;
            }
        }
        for size in [RingSize::DESCRIPTORS, RingSize::COMPLETIONS] {
            size.enter(bar)?;
        }
        tuning::tune_reading(bar, self.variant)?;
        if self.has_streaming() {
            tuning::tune_streaming(bar, self.variant)?;
        }
        // Status after every 4 descriptors. At Xilinx's 128, a finished frame would go unnoticed
        // for up to 4 MiB of those queued behind it.
        let config = bar.read(registers::DESCRIPTOR_CONFIG)?;
        bar.write(registers::DESCRIPTOR_CONFIG, config & !0b111)?;
        self.errors().enable(bar)?;
        self.run_memory_engines(true)?;
        let earlier = self.faults()?;
        bar.write(registers::ERROR_SUMMARY, SPOILING)?;
        log::debug!(
            "{} with {} queues; from before: {earlier}",
            self.variant,
            self.queue_count
        );
        Ok(())
    }

    fn run_memory_engines(&self, run: bool) -> Result<(), Error> {
        for (direction, control) in [
            (Direction::FromCard, registers::MM_FROM_CARD_CONTROL),
            (Direction::ToCard, registers::MM_TO_CARD_CONTROL),
        ] {
            if self.has(direction, false) {
                self.bar.write(control, run.into())?;
            }
        }
        Ok(())
    }

    fn has(&self, direction: Direction, streaming: bool) -> bool {
        let bit = match (streaming, direction) {
            (false, Direction::ToCard) => 0,
            (false, Direction::FromCard) => 8,
            (true, Direction::ToCard) => 16,
            (true, Direction::FromCard) => 17,
        };
        self.built >> bit & 1 != 0
    }

    fn has_streaming(&self) -> bool {
        self.has(Direction::ToCard, true) || self.has(Direction::FromCard, true)
    }

    fn errors(&self) -> ErrorRegisters {
        ErrorRegisters::of(self.variant, self.has_streaming())
    }

    fn clear(&self, queue: QueueName) -> Result<(), Error> {
        let _window = self.tables();
        Context::all_of(queue)
            .iter()
            .try_for_each(|context| context.clear(&*self.bar, queue.id))
    }

    fn write_context(&self, context: Context, queue: QueueName, words: Words) -> Result<(), Error> {
        let _window = self.tables();
        context.write(&*self.bar, queue.id, words)
    }

    fn read_context(&self, context: Context, queue: QueueName) -> Result<[u32; 2], Error> {
        let _window = self.tables();
        context.read(&*self.bar, queue.id)
    }

    /// Enables a queue, with an empty ring of descriptors at `ring`.
    fn start_descriptors(
        &self,
        queue: QueueName,
        ring: BusAddr,
        size: RingSize,
    ) -> Result<(), Error> {
        self.clear(queue)?;
        let words = context::software(queue, self.function, ring, size);
        self.write_context(Context::software(queue.direction), queue, words)
    }

    /// Gives a receiving queue its empty ring of completions.
    fn start_completions(
        &self,
        queue: QueueName,
        (ring, size): (BusAddr, RingSize),
        buffers: Buffers,
    ) -> Result<(), Error> {
        self.tables().dropped_before = Some(self.bar.read(registers::PACKETS_DROPPED)?);
        let prefetch = context::prefetch(self.buffer_size_index(queue, buffers.size)?);
        self.write_context(Context::Prefetch, queue, prefetch)?;
        let completion = context::completion(self.variant, self.function, ring, size);
        self.write_context(Context::Completion, queue, completion)?;
        let doorbell = Doorbell::CompletionConsumer.of_queue(queue.id);
        Ok(self.bar.write(doorbell, DOORBELL_MODE)?)
    }

    /// Finds or makes the entry for `size` in the table of receive buffer sizes.
    fn buffer_size_index(&self, queue: QueueName, size: u32) -> Result<u8, Error> {
        let sizes = &mut self.tables().buffer_sizes;
        let usable = |&index: &u8| sizes.get(usize::from(index)).is_none_or(|&it| it == size);
        let rule = "the card holds only 16 different sizes";
        let index = (0..BUFFER_SIZE_ENTRIES).find(usable);
        let index = index.ok_or(Error::PacketSize { queue, size, rule })?;
        if usize::from(index) == sizes.len() {
            let entry = registers::BUFFER_SIZES + 4 * sizes.len();
            self.bar.write(entry, size)?;
            sizes.push(size);
        }
        Ok(index)
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine for Qdma {
    fn bar(&self) -> &dyn RegisterAccess {
        &*self.bar
    }

    fn check_name(&self, queue: QueueName) -> Result<(), Error> {
        let (count, size) = (self.queue_count, self.bar.size());
        if queue.id >= count {
            Err(Error::NoSuchQueue { queue, count })
        } else if !self.has(queue.direction, queue.streaming) {
            Err(Error::NoSuchEngine(queue))
        } else if Doorbell::CompletionConsumer.of_queue(queue.id) >= size {
            let size = Size(size as u64);
            Err(Error::BarTooSmall { queue, size })
        } else {
            Ok(())
        }
    }

    fn buffers_for(&self, queue: QueueName, size: u32) -> Result<Buffers, Error> {
        let refusal = |rule| Error::PacketSize { queue, size, rule };
        if queue.receives_packets() {
            let rule = "they must divide into equal buffers of at most 16 KiB: at most 31, or on QDMA 3.x, 7";
            let most = if self.variant == Variant::Qdma3 {
                7
            } else {
                31
            };
            let size = receive_buffer_size(size)
                .filter(|it| size / it <= most)
                .ok_or(refusal(rule))?;
            // The card may fill the last one to its end.
            return Ok(Buffers {
                size,
                granule: size,
            });
        }
        let most = match self.variant {
            Variant::Eqdma5 => LONGEST_PIECE,
            _ => u16::MAX.into(),
        };
        let rule = "a packet holds 1 to 65535 bytes, and on EQDMA 5.0 at most 32 KiB";
        (1..=most)
            .contains(&size)
            .then_some(Buffers::exact(size))
            .ok_or(refusal(rule))
    }

    fn start(
        &self,
        queue: QueueName,
        region: &DmaRegion,
        buffers: Option<Buffers>,
    ) -> Result<Box<dyn Ring>, Error> {
        self.start_descriptors(queue, region.rings_at, RingSize::DESCRIPTORS)?;
        if let Some(buffers) = buffers {
            let at = BusAddr(region.rings_at.0 + u64::from(COMPLETIONS_AT));
            self.start_completions(queue, (at, RingSize::COMPLETIONS), buffers)?;
        }
        Ok(Box::new(QueueRing::new(queue, region.rings.clone())))
    }

    fn lay_out(&self, cycle: &Cycle, at: BusAddr) -> Result<CyclicRing, Error> {
        let buffers = match cycle.packet_size() {
            Some(size) => self.buffers_for(cycle.name(), size)?,
            None => Buffers::exact(LONGEST_PIECE),
        };
        cyclic::lay_out(cycle, at, buffers)
    }

    fn start_cyclic(&self, ring: &CyclicRing) -> Result<(), Error> {
        let (queue, shape) = (ring.cycle.name(), ring.shape);
        let size = RingSize::cyclic_descriptors(queue.direction, shape.descriptors());
        size.enter(&*self.bar)?;
        self.start_descriptors(queue, ring.at, size)?;
        if let Some(it) = ring.completions {
            let size = RingSize::cyclic_completions(shape.frames * it.per_frame);
            size.enter(&*self.bar)?;
            self.start_completions(queue, (BusAddr(ring.at.0 + it.offset), size), shape.buffers)?;
            let (doorbell, all_slots) = cyclic::producer_after(ring, shape.posted);
            self.bar.write(doorbell, all_slots)?;
        }
        Ok(())
    }

    /// PG302 drains an ST queue with a marker, which only the design can send. So this goes by the
    /// counts of all such queues' packets.
    fn backlog(&self, queue: QueueName) -> Result<Backlog, Error> {
        if !queue.receives_packets() {
            let [first, second] = self.read_context(Context::hardware(queue.direction), queue)?;
            let is_pending = second & context::DESCRIPTORS_PENDING != 0;
            return Ok(Backlog {
                counts: [first, second, 0],
                is_any: Some(is_pending),
                is_drained: !is_pending,
            });
        }
        // In this order, a packet that passes meanwhile cannot hide another.
        let completed = self.bar.read(registers::PACKETS_COMPLETED)?;
        let dropped = self.bar.read(registers::PACKETS_DROPPED)?;
        let accepted = self.bar.read(registers::PACKETS_ACCEPTED)?;
        let unfinished = accepted.wrapping_sub(completed);
        Ok(Backlog {
            counts: [accepted, completed, dropped],
            is_any: Some(unfinished > 0),
            // No source says whether a dropped packet counts as completed.
            is_drained: unfinished == 0 || unfinished == dropped,
        })
    }

    fn stop(&self, queue: QueueName) -> Result<(), Error> {
        let _window = self.tables();
        let mut contexts = Context::all_of(queue).iter();
        contexts.try_for_each(|it| it.invalidate(&*self.bar, queue.id))
    }

    fn intact(&self, _: Option<QueueName>) -> Condition {
        Condition {
            offset: registers::ERROR_SUMMARY as u64,
            mask: SPOILING,
            value: 0,
        }
    }

    fn gapless(&self) -> Option<Condition> {
        self.tables().dropped_before.map(|value| Condition {
            offset: registers::PACKETS_DROPPED as u64,
            mask: u32::MAX,
            value,
        })
    }

    fn faults(&self) -> Result<Faults, Error> {
        Ok(self.errors().take(&*self.bar)?)
    }

    fn state(&self, queue: QueueName) -> Result<String, Error> {
        let [producer, settings] = self.read_context(Context::software(queue.direction), queue)?;
        let [consumer, flags] = self.read_context(Context::hardware(queue.direction), queue)?;
        Ok(format!(
            "it has fetched up to descriptor {} of {}; {}; {}",
            field(consumer, 15, 0),
            field(producer, 15, 0),
            describe("software context", settings, context::SOFTWARE_FLAGS),
            describe("hardware context", flags, context::HARDWARE_FLAGS),
        ))
    }
}

impl Drop for Qdma {
    fn drop(&mut self) {
        if let Err(error) = self.run_memory_engines(false) {
            log::warn!("stopping the QDMA: {error}");
        }
    }
}
