//! Starting and stopping the QDMA, and a queue's contexts.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use config::design::MAX_QUEUES;
use pcie::{BusAddr, Size};

use crate::context::{self, Context, DOORBELL_MODE, Words};
use crate::descriptors::RingSize;
use crate::drain::{DescriptorProgress, PacketCounts};
use crate::error::Error;
use crate::fault::{Faults, SPOILING};
use crate::name::{Direction, QueueName};
use crate::region::{Claim, DmaRegion, RING_MEMORY};
use crate::registers::{self, Condition, Doorbell, RegisterAccess, field};
use crate::variant::Variant;

const BUFFER_SIZE_ENTRIES: u8 = 16;

/// The DMA engine of one FPGA, of which this takes every queue.
#[derive(Clone)]
pub struct Qdma(Arc<Engine>);

struct Engine {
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
    claims: Vec<Claim>,
    buffer_sizes: Vec<u16>,
    /// The card's count of dropped packets when the latest receiving queue started.
    dropped_before: Option<u32>,
    /// Those that a check reports.
    drops_noted: u32,
}

impl Qdma {
    /// Identifies the engine and starts it with no queues. Bus mastering must be off.
    ///
    /// Nothing is written to a variant that is not supported.
    pub fn open(bar: impl RegisterAccess + 'static) -> Result<Self, Error> {
        let engine = Engine {
            variant: Variant::identify(&bar)?.supported()?,
            function: field(bar.read(registers::FUNCTION)?, 7, 0),
            queue_count: field(bar.read(registers::QUEUE_COUNT)?, 11, 0).min(MAX_QUEUES),
            built: bar.read(registers::ENGINES)?,
            bar: Box::new(bar),
            tables: Mutex::default(),
        };
        engine.start()?;
        Ok(Self(Arc::new(engine)))
    }

    /// Which engine it is.
    pub fn variant(&self) -> Variant {
        self.0.variant
    }

    /// Fails if the error registers hold anything, or dropped packets have been noted.
    pub fn check(&self) -> Result<(), Error> {
        let faults = self.0.faults()?.with_dropped(self.0.tables().drops_noted);
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Error::Faulted(faults))
        }
    }

    /// What a register shows unless data may have been spoilt on its way through.
    pub fn intact(&self) -> Condition {
        Condition {
            offset: registers::ERROR_SUMMARY as u64,
            mask: SPOILING,
            value: 0,
        }
    }

    /// What one shows until a packet is dropped, once a receiving queue has started.
    pub fn gapless(&self) -> Option<Condition> {
        self.0.tables().dropped_before.map(|value| Condition {
            offset: registers::PACKETS_DROPPED as u64,
            mask: u32::MAX,
            value,
        })
    }

    /// Counts the packets that have found no buffer since then, for [`check`](Self::check) to report.
    /// Only the caller knows whether they were wanted.
    pub fn note_dropped_packets(&self) -> u32 {
        let dropped = self.0.dropped_packets().unwrap_or(0);
        self.0.tables().drops_noted = dropped;
        dropped
    }

    pub(crate) fn packet_counts(&self) -> Result<PacketCounts, Error> {
        Ok(PacketCounts::read(&*self.0.bar)?)
    }

    pub(crate) fn can_receive(&self) -> bool {
        self.0.has(Direction::FromCard, true)
    }

    /// Reserves a queue, and gives it zeroed rings and cleared contexts.
    pub(crate) fn claim(&self, name: QueueName, region: &DmaRegion) -> Result<Queue, Error> {
        let queue = self.reserve(region.claim_for(name)?)?;
        let len = usize::try_from(RING_MEMORY.0).unwrap_or(usize::MAX);
        region.rings.write_bytes(0, &vec![0; len])?;
        Ok(queue)
    }

    /// The same, for rings that the caller fills.
    pub(crate) fn reserve(&self, claim: Claim) -> Result<Queue, Error> {
        let (engine, name) = (&self.0, claim.queue);
        if name.id >= engine.queue_count {
            return Err(Error::NoSuchQueue {
                queue: name,
                count: engine.queue_count,
            });
        }
        if !engine.has(name.direction, name.streaming) {
            return Err(Error::NoSuchEngine(name));
        }
        if Doorbell::CompletionConsumer.of_queue(name.id) >= engine.bar.size() {
            return Err(Error::BarTooSmall {
                queue: name,
                size: Size(engine.bar.size() as u64),
            });
        }
        let mut tables = engine.tables();
        claim.check(&tables.claims)?;
        engine.clear(name)?;
        tables.claims.push(claim);
        Ok(Queue {
            engine: Arc::clone(engine),
            name,
        })
    }
}

impl Engine {
    fn start(&self) -> Result<(), Error> {
        let bar = &*self.bar;
        self.run_memory_engines(false)?;
        // PG302 asks for a host profile of zeroes before any other context.
        Context::HostProfile.write(bar, 0, Words::default())?;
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
        if self.has_streaming() {
            self.tune_streaming()?;
        }
        // Status after every 4 descriptors. At Xilinx's 128, a finished frame would go unnoticed
        // for up to 4 MiB of those queued behind it.
        let config = bar.read(registers::DESCRIPTOR_CONFIG)?;
        bar.write(registers::DESCRIPTOR_CONFIG, config & !0b111)?;
        Faults::enable(bar, self.has_streaming())?;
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

    /// The values that Xilinx's driver uses.
    fn tune_streaming(&self) -> Result<(), Error> {
        const FENCE: u32 = 1 << 31;
        const FETCH_LIMIT: u32 = 6 << 3;
        const THROTTLE_AT_20_KIB: u32 = 0xc0 << 19 | 1 << 18 | 0x5000;
        let bar = &*self.bar;
        if self.variant == Variant::Eqdma4 {
            let queues = u32::from(field(bar.read(registers::PREFETCH_DEPTH)?, 7, 0) / 4);
            bar.write(
                registers::PREFETCH_CONFIG_1,
                queues.saturating_sub(4) << 16 | queues,
            )?;
            bar.write(registers::DESCRIPTOR_CONFIG, FETCH_LIMIT)?;
            bar.write(registers::SEND_THROTTLE, THROTTLE_AT_20_KIB)?;
        }
        let config = bar.read(registers::PREFETCH_CONFIG_2)?;
        bar.write(registers::PREFETCH_CONFIG_2, config | FENCE)?;
        bar.write(registers::TIMER_TICK, 25)?;
        let depth = u32::from(field(bar.read(registers::COALESCE_DEPTH)?, 5, 0));
        Ok(bar.write(registers::COALESCE_CONFIG, depth << 26 | 25 << 14 | 5 << 2)?)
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

    fn clear(&self, queue: QueueName) -> Result<(), Error> {
        Context::all_of(queue)
            .iter()
            .try_for_each(|context| context.clear(&*self.bar, queue.id))
    }

    fn faults(&self) -> Result<Faults, Error> {
        Ok(Faults::take(&*self.bar, self.has_streaming())?)
    }

    fn dropped_packets(&self) -> Result<u32, Error> {
        let Some(before) = self.tables().dropped_before else {
            return Ok(0);
        };
        match self.bar.read(registers::PACKETS_DROPPED)? {
            u32::MAX if self.bar.read(registers::IDENTIFIER)? == u32::MAX => Ok(0),
            count => Ok(count.wrapping_sub(before)),
        }
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Err(error) = self.run_memory_engines(false) {
            log::warn!("stopping the QDMA: {error}");
        }
    }
}

/// A claimed queue. Dropping it invalidates its contexts.
pub struct Queue {
    engine: Arc<Engine>,
    pub name: QueueName,
}

impl Queue {
    /// Enables it, with an empty ring of descriptors at `ring`.
    pub fn start(&self, ring: BusAddr, size: RingSize) -> Result<(), Error> {
        let words = context::software(self.name, self.engine.function, ring, size);
        self.write_context(Context::software(self.name.direction), words)
    }

    /// Gives a receiving queue its empty ring of completions, for buffers of `buffer_size` bytes.
    pub fn start_completions(
        &self,
        ring: BusAddr,
        size: RingSize,
        buffer_size: u16,
    ) -> Result<(), Error> {
        self.engine.tables().dropped_before =
            Some(self.engine.bar.read(registers::PACKETS_DROPPED)?);
        let prefetch = context::prefetch(self.buffer_size_index(buffer_size)?);
        self.write_context(Context::Prefetch, prefetch)?;
        let completion = context::completion(self.engine.function, ring, size);
        self.write_context(Context::Completion, completion)?;
        self.ring(Doorbell::CompletionConsumer, DOORBELL_MODE)
    }

    fn write_context(&self, context: Context, words: Words) -> Result<(), Error> {
        let _window = self.engine.tables();
        context.write(&*self.engine.bar, self.name.id, words)
    }

    pub fn enter_ring_size(&self, size: RingSize) -> Result<(), Error> {
        Ok(size.enter(&*self.engine.bar)?)
    }

    /// Finds or makes the entry for `size` in the table of receive buffer sizes.
    fn buffer_size_index(&self, size: u16) -> Result<u8, Error> {
        let sizes = &mut self.engine.tables().buffer_sizes;
        let usable = |&index: &u8| sizes.get(usize::from(index)).is_none_or(|&it| it == size);
        let rule = "the card holds only 16 different sizes";
        let index = (0..BUFFER_SIZE_ENTRIES).find(usable);
        let index = index.ok_or(Error::PacketSize {
            queue: self.name,
            size,
            rule,
        })?;
        if usize::from(index) == sizes.len() {
            let entry = registers::BUFFER_SIZES + 4 * sizes.len();
            self.engine.bar.write(entry, size.into())?;
            sizes.push(size);
        }
        Ok(index)
    }

    pub fn ring(&self, doorbell: Doorbell, value: u32) -> Result<(), Error> {
        let register = doorbell.of_queue(self.name.id);
        Ok(self.engine.bar.write(register, value)?)
    }

    /// Fails unless all that it has finished so far is as it was sent.
    pub fn check(&self) -> Result<(), Error> {
        // The summary comes last, since it also shows that the card has answered.
        if self.dropped_packets() > 0
            || self.engine.bar.read(registers::ERROR_SUMMARY)? & SPOILING != 0
        {
            return Err(self.failure("an error"));
        }
        Ok(())
    }

    /// A card that has left the bus reads as all ones, and will finish nothing more.
    pub fn answers(&self) -> bool {
        self.engine.bar.read(registers::IDENTIFIER) != Ok(u32::MAX)
    }

    pub fn dropped_packets(&self) -> u32 {
        match self.name.receives_packets() {
            true => self.engine.dropped_packets().unwrap_or(0),
            false => 0,
        }
    }

    pub fn packet_counts(&self) -> Result<PacketCounts, Error> {
        Ok(PacketCounts::read(&*self.engine.bar)?)
    }

    pub fn descriptor_progress(&self) -> Result<DescriptorProgress, Error> {
        let _window = self.engine.tables();
        let words = Context::hardware(self.name.direction).read(&*self.engine.bar, self.name.id);
        words.map(DescriptorProgress)
    }

    pub fn faults(&self) -> Faults {
        let faults = self.engine.faults().unwrap_or_default();
        faults.with_dropped(self.dropped_packets())
    }

    /// The error for `what` the card reported, with the error registers.
    pub fn failure(&self, what: &'static str) -> Error {
        Error::Failed {
            queue: self.name,
            what,
            faults: self.faults(),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut tables = self.engine.tables();
        let mut contexts = Context::all_of(self.name).iter();
        match contexts.try_for_each(|it| it.invalidate(&*self.engine.bar, self.name.id)) {
            Ok(()) => tables.claims.retain(|claim| claim.queue != self.name),
            // It may still be live, so its number and memory stay claimed.
            Err(error) => log::warn!("stopping {}: {error}", self.name),
        }
    }
}
