//! The ST queue from the card: the design sends packets into buffers that wait for them.

use std::collections::VecDeque;
use std::ops::Range;

use config::design::receive_buffer_size;
use pcie::{BusAddr, Le32, Mapping, barrier};

use crate::context::DOORBELL_MODE;
use crate::descriptors::{Descriptors, RingSize};
use crate::drain;
use crate::engine::{Qdma, Queue};
use crate::error::Error;
use crate::fault::Faults;
use crate::name::{Direction, QueueName};
use crate::region::{DmaRegion, Permitted};
use crate::registers::{Doorbell, field};

/// Where the completion ring lies in the DMA region, behind the descriptors.
const COMPLETIONS: u16 = 32 << 10;
/// Behind both, a buffer of the largest size for packets that nobody wants.
const BIT_BUCKET: u64 = 96 << 10;
const LARGEST_BUFFER: u16 = 16 << 10;
/// How often it is posted: for many more packets than the QDMA can hold.
const BIT_BUCKET_POSTS: usize = 1024;

const ENTRY_USER_FORMAT: u32 = 1 << 0;
pub const ENTRY_COLOUR: u32 = 1 << 1;
pub const ENTRY_ERROR: u32 = 1 << 2;
pub const ENTRY_USED_BUFFERS: u32 = 1 << 3;

pub fn buffer_size_for(queue: QueueName, packet_size: u16) -> Result<u16, Error> {
    receive_buffer_size(packet_size).ok_or(Error::PacketSize {
        queue,
        size: packet_size,
        rule: "they must divide into at most 31 equal buffers of at most 16 KiB",
    })
}

/// A packet that has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// Its first buffer. The rest of it is in those posted next.
    pub start: BusAddr,
    /// Its length in bytes.
    pub len: u16,
}

/// An ST queue from the card. Stop the source before dropping it.
///
/// It never waits, and silence is not its fault: the deadline for a packet is the caller's.
pub struct ReceiveQueue {
    queue: Queue,
    ring: Descriptors<1>,
    buffers: Range<BusAddr>,
    buffer_size: u16,
    bit_bucket: Permitted<BusAddr>,
    /// Memory that the ring has had no room for yet.
    waiting: VecDeque<Permitted<BusAddr>>,
    /// The buffers in the ring, oldest first.
    posted: VecDeque<BusAddr>,
    completions: Mapping,
    /// How many completions we have read, and how many of those the card knows of.
    consumed: u64,
    announced: u64,
    failure: Option<Error>,
}

impl Qdma {
    /// Starts an ST queue from the card, whose full packets hold `packet_size` bytes.
    pub fn receive_queue(
        &self,
        id: u16,
        region: DmaRegion,
        packet_size: u16,
    ) -> Result<ReceiveQueue, Error> {
        let name = QueueName::new(id, Direction::FromCard, true);
        let buffer_size = buffer_size_for(name, packet_size)?;
        let queue = self.claim(name, &region)?;
        let completions_at = BusAddr(region.rings_at.0 + u64::from(COMPLETIONS));
        let completion_bytes = 8 * usize::from(RingSize::COMPLETIONS.entries);
        let spare = BusAddr(region.rings_at.0 + BIT_BUCKET);
        let spare = spare..BusAddr(spare.0 + u64::from(LARGEST_BUFFER));
        let bit_bucket = Permitted::new(name, &spare, spare.start, buffer_size.into())?;
        queue.start(region.rings_at, RingSize::DESCRIPTORS)?;
        queue.start_completions(completions_at, RingSize::COMPLETIONS, buffer_size)?;
        Ok(ReceiveQueue {
            queue,
            completions: region.rings.part(COMPLETIONS.into(), completion_bytes)?,
            ring: Descriptors::new(region.rings),
            buffers: region.buffers,
            buffer_size,
            bit_bucket,
            waiting: VecDeque::with_capacity(RingSize::DESCRIPTORS.entries.into()),
            posted: VecDeque::with_capacity(RingSize::DESCRIPTORS.entries.into()),
            consumed: 0,
            announced: 0,
            failure: None,
        })
    }

    /// Rids the QDMA of packets that an earlier owner of this queue left in it, which would pass
    /// for the start of the first frame. The source must be stopped.
    pub fn discard_packets(&self, id: u16, region: DmaRegion) -> Result<(), Error> {
        if self.can_receive() && self.packet_counts()?.unfinished > 0 {
            self.receive_queue(id, region, LARGEST_BUFFER)?.drain()?;
            // A queue that cannot fetch its descriptors only stands still.
            self.check()?;
        }
        Ok(())
    }
}

impl ReceiveQueue {
    /// Posts buffers, end to end from `start`, for `len` bytes.
    ///
    /// The card may fill the last one completely, so all of it must lie inside the DMA region.
    pub fn post(&mut self, start: BusAddr, len: u64) -> Result<(), Error> {
        self.stage(start, len)?;
        self.flush()
    }

    /// Like [`post`](Self::post), but the card is not told yet.
    pub fn stage(&mut self, start: BusAddr, len: u64) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let whole = len
            .checked_next_multiple_of(self.buffer_size.into())
            .unwrap_or(u64::MAX);
        let memory = Permitted::new(self.queue.name, &self.buffers, start, whole)?;
        self.waiting.push_back(memory);
        Ok(())
    }

    /// The next packet, if it has arrived. A queue that has failed stays so.
    pub fn poll(&mut self) -> Result<Option<Packet>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let packet = self
            .next_packet()
            .inspect_err(|error| self.failure = Some(error.clone()))?;
        if packet.is_none() {
            self.flush()?;
        }
        Ok(packet)
    }

    /// Fails unless the packets so far are intact, with none dropped between them. A completion
    /// shows neither, so call this before using them. It reads two registers.
    pub fn check(&self) -> Result<(), Error> {
        self.queue.check()
    }

    /// How many packets have found no buffer.
    pub fn dropped_packets(&self) -> u32 {
        self.queue.dropped_packets()
    }

    /// Reads and clears the error registers, which may explain a silence.
    pub fn faults(&self) -> Faults {
        self.queue.faults()
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Error> {
        while let Some(entry) = self.next_completion()? {
            if entry & ENTRY_ERROR != 0 {
                return Err(self.queue.failure("an error in a packet"));
            }
            if entry & ENTRY_USER_FORMAT != 0 {
                return Err(self
                    .queue
                    .failure("a completion that is not in the standard format"));
            }
            if entry & ENTRY_USED_BUFFERS == 0 {
                continue;
            }
            let len = field(entry, 19, 4);
            let used = self.ring.retire(len.div_ceil(self.buffer_size).max(1));
            let start = used.and_then(|used| self.posted.drain(..usize::from(used)).next());
            let start =
                start.ok_or_else(|| self.queue.failure("a packet longer than its buffers"))?;
            return Ok(Some(Packet { start, len }));
        }
        Ok(None)
    }

    fn next_completion(&mut self) -> Result<Option<u32>, Error> {
        let entry = self
            .completions
            .load::<Le32>(8 * usize::from(self.completion_index()))?
            .get();
        // The card writes colour 1 on its first lap of the ring, and 0 on its second.
        let odd_lap = self.consumed & u64::from(RingSize::COMPLETIONS.entries) != 0;
        if (entry & ENTRY_COLOUR != 0) == odd_lap {
            return Ok(None);
        }
        // PowerPC may otherwise load the data ahead of the entry.
        barrier();
        self.consumed += 1;
        Ok(Some(entry))
    }

    fn completion_index(&self) -> u16 {
        field(self.consumed, RingSize::COMPLETIONS.entries.ilog2() - 1, 0)
    }

    /// Posts what is staged. So does a [`poll`](Self::poll) that finds nothing.
    pub fn flush(&mut self) -> Result<(), Error> {
        // Completions are freed first, so that every buffer has room for its entry.
        if self.announced != self.consumed {
            let index = u32::from(self.completion_index());
            self.queue
                .ring(Doorbell::CompletionConsumer, DOORBELL_MODE | index)?;
            self.announced = self.consumed;
        }
        let before = self.ring.pending();
        while let Some(memory) = self.waiting.front_mut().filter(|_| self.ring.has_room()) {
            if let Some((buffer, _)) = memory.take(self.buffer_size) {
                self.ring.push([buffer.0])?;
                self.posted.push_back(buffer);
            } else {
                self.waiting.pop_front();
            }
        }
        if self.ring.pending() == before {
            return Ok(());
        }
        self.queue
            .ring(Doorbell::FromCardProducer, self.ring.producer().into())
    }

    /// Waits for the packets under way. Those that lack a buffer get the bit bucket.
    fn drain(&mut self) -> Result<(), Error> {
        self.waiting = vec![self.bit_bucket; BIT_BUCKET_POSTS].into();
        drain::wait(self.queue.name, || {
            let counts = self.queue.packet_counts()?;
            while counts.unfinished > 0 && self.poll()?.is_some() {}
            Ok(counts)
        })
    }
}

impl Drop for ReceiveQueue {
    fn drop(&mut self) {
        if let Err(error) = self.drain() {
            log::debug!("draining {}: {error}", self.queue.name);
        }
    }
}
