//! The queues whose transfers the host starts: MM in both directions, and ST to the card.

use std::collections::VecDeque;
use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::{BusAddr, CardAddr, barrier};

use crate::context::{self, Context};
use crate::descriptors::Descriptors;
use crate::engine::{Qdma, Queue};
use crate::error::Error;
use crate::grant::{Direction, Grant, Permitted, QueueName};
use crate::registers::{Doorbell, field};
use crate::variant::Variant;

/// The most that Xilinx's driver puts in one descriptor on EQDMA 5.0.
const LONGEST_DESCRIPTOR: u16 = 32 << 10;
const DRAIN_LIMIT: Duration = Duration::from_secs(1);
const DRAIN_POLL: Duration = Duration::from_micros(200);
const STATUS_DMA_ERROR: u64 = 1 << 0;
const STATUS_FETCH_ERROR: u64 = 1 << 1;

/// An MM queue: copies between host memory and card memory, in order.
///
/// The card's writes are posted. One to an address that nobody claims still finishes.
pub struct MemoryQueue {
    transfers: Transfers<MemoryTransfer, 4>,
    buffers: Range<BusAddr>,
    card: Range<CardAddr>,
}

/// An ST queue to the card: sends host memory as packets, in order.
pub struct SendQueue {
    transfers: Transfers<PacketTransfer, 2>,
    buffers: Range<BusAddr>,
    packet_size: u16,
}

impl Qdma {
    /// Starts an MM queue that may touch `card`, and fails after `limit` without progress.
    pub fn memory_queue(
        &self,
        id: u16,
        direction: Direction,
        grant: Grant,
        card: Range<CardAddr>,
        limit: Duration,
    ) -> Result<MemoryQueue, Error> {
        let name = QueueName {
            id,
            direction,
            streaming: false,
        };
        let transfers = Transfers::start(self, name, &grant, limit)?;
        Ok(MemoryQueue {
            transfers,
            buffers: grant.buffers,
            card,
        })
    }

    /// Starts an ST queue to the card, which fails after `limit` without progress.
    pub fn send_queue(
        &self,
        id: u16,
        grant: Grant,
        packet_size: u16,
        limit: Duration,
    ) -> Result<SendQueue, Error> {
        let queue = QueueName {
            id,
            direction: Direction::ToCard,
            streaming: true,
        };
        let longest = if self.variant() == Variant::Eqdma5 {
            LONGEST_DESCRIPTOR
        } else {
            u16::MAX
        };
        if !(1..=longest).contains(&packet_size) {
            let rule = "a packet holds at least one byte, and on EQDMA 5.0 at most 32 KiB";
            return Err(Error::PacketSize {
                queue,
                size: packet_size,
                rule,
            });
        }
        let transfers = Transfers::start(self, queue, &grant, limit)?;
        Ok(SendQueue {
            transfers,
            buffers: grant.buffers,
            packet_size,
        })
    }
}

impl MemoryQueue {
    /// Queues a copy of any length. It is refused whole if any byte lies outside the grant.
    pub fn submit(&mut self, host: BusAddr, card: CardAddr, len: u64) -> Result<(), Error> {
        let name = self.transfers.queue.name;
        let host = Permitted::new(name, &self.buffers, host, len)?;
        let card = Permitted::new(name, &self.card, card, len)?;
        self.transfers.submit(MemoryTransfer {
            direction: name.direction,
            host,
            card,
        })
    }

    /// How many transfers have finished so far. It reads no register while all is well.
    pub fn poll(&mut self) -> Result<u64, Error> {
        self.transfers.poll()
    }
}

impl SendQueue {
    /// Queues `len` bytes as full packets and a last, shorter one.
    pub fn submit(&mut self, host: BusAddr, len: u64) -> Result<(), Error> {
        let host = Permitted::new(self.transfers.queue.name, &self.buffers, host, len)?;
        self.transfers.submit(PacketTransfer {
            host,
            packet_size: self.packet_size,
        })
    }

    /// How many transfers have finished so far. It reads no register while all is well.
    pub fn poll(&mut self) -> Result<u64, Error> {
        self.transfers.poll()
    }
}

/// Something that is cut into descriptors of `WORDS` double words.
trait Transfer<const WORDS: usize>: Copy {
    fn next_descriptor(&mut self) -> Option<[u64; WORDS]>;

    fn is_spent(mut self) -> bool {
        self.next_descriptor().is_none()
    }
}

#[derive(Clone, Copy)]
struct MemoryTransfer {
    direction: Direction,
    host: Permitted<BusAddr>,
    card: Permitted<CardAddr>,
}

impl Transfer<4> for MemoryTransfer {
    fn next_descriptor(&mut self) -> Option<[u64; 4]> {
        let (host, len) = self.host.take(LONGEST_DESCRIPTOR)?;
        let (card, _) = self.card.take(len)?;
        Some(match self.direction {
            Direction::ToCard => [host.0, len.into(), card.0, 0],
            Direction::FromCard => [card.0, len.into(), host.0, 0],
        })
    }
}

#[derive(Clone, Copy)]
struct PacketTransfer {
    host: Permitted<BusAddr>,
    packet_size: u16,
}

impl Transfer<2> for PacketTransfer {
    fn next_descriptor(&mut self) -> Option<[u64; 2]> {
        let (host, len) = self.host.take(self.packet_size)?;
        Some([u64::from(len) << 32, host.0])
    }
}

/// Feeds transfers into a ring as it empties, so one may be longer than the ring.
struct Transfers<T, const WORDS: usize> {
    queue: Queue,
    ring: Descriptors<WORDS>,
    /// Transfers with descriptors still to be written.
    waiting: VecDeque<T>,
    /// For each of the others, the value of `retired` at which it is finished.
    ends: VecDeque<u64>,
    retired: u64,
    finished: u64,
    limit: Duration,
    last_progress: Instant,
    failure: Option<Error>,
}

impl<T: Transfer<WORDS>, const WORDS: usize> Transfers<T, WORDS> {
    fn start(qdma: &Qdma, name: QueueName, grant: &Grant, limit: Duration) -> Result<Self, Error> {
        let queue = qdma.claim(name, grant)?;
        let words = context::software(name, queue.function(), grant.rings_at);
        queue.write_context(Context::software(name.direction), words)?;
        Ok(Self {
            queue,
            ring: Descriptors::new(grant.rings.clone()),
            waiting: VecDeque::new(),
            ends: VecDeque::new(),
            retired: 0,
            finished: 0,
            limit,
            last_progress: Instant::now(),
            failure: None,
        })
    }

    fn submit(&mut self, transfer: T) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if self.ring.pending() == 0 {
            self.last_progress = Instant::now();
        }
        self.waiting.push_back(transfer);
        self.post()
    }

    fn poll(&mut self) -> Result<u64, Error> {
        self.retire()?;
        self.post()?;
        while self.ends.pop_front_if(|end| *end <= self.retired).is_some() {
            self.finished += 1;
        }
        Ok(self.finished)
    }

    fn post(&mut self) -> Result<(), Error> {
        let before = self.ring.pending();
        while let Some(transfer) = self.waiting.front_mut().filter(|_| self.ring.has_room()) {
            if let Some(descriptor) = transfer.next_descriptor() {
                self.ring.push(descriptor)?;
            }
            if transfer.is_spent() {
                self.waiting.pop_front();
                self.ends
                    .push_back(self.retired + u64::from(self.ring.pending()));
            }
        }
        if self.ring.pending() == before {
            return Ok(());
        }
        let doorbell = match self.queue.name.direction {
            Direction::ToCard => Doorbell::ToCardProducer,
            Direction::FromCard => Doorbell::FromCardProducer,
        };
        self.queue.ring(doorbell, self.ring.producer().into())
    }
}

impl<T, const WORDS: usize> Transfers<T, WORDS> {
    /// Takes in the card's progress. A queue that has failed stays so.
    fn retire(&mut self) -> Result<(), Error> {
        if self.failure.is_none() && self.ring.pending() > 0 {
            self.failure = self.read_status().err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn read_status(&mut self) -> Result<(), Error> {
        // The clock first, so that being descheduled is not taken for a stall.
        let now = Instant::now();
        let status = self.ring.status()?;
        if status & STATUS_DMA_ERROR != 0 {
            return Err(self.queue.failure("a DMA error"));
        }
        if status & STATUS_FETCH_ERROR != 0 {
            return Err(self.queue.failure("an error in fetching a descriptor"));
        }
        match self.ring.retire_until(field(status, 31, 16)) {
            None => Err(self
                .queue
                .failure("progress on descriptors that it was not given")),
            Some(0) if now - self.last_progress > self.limit => Err(Error::Stalled {
                queue: self.queue.name,
                pending: self.ring.pending(),
                waited: self.limit,
                faults: self.queue.faults(),
            }),
            Some(0) => Ok(()),
            Some(count) => {
                // PowerPC may otherwise load the data ahead of the status.
                barrier();
                self.retired += u64::from(count);
                self.last_progress = now;
                Ok(())
            }
        }
    }
}

/// Lets the descriptors that the card already has finish, before the contexts go.
impl<T, const WORDS: usize> Drop for Transfers<T, WORDS> {
    fn drop(&mut self) {
        let began = Instant::now();
        while self.retire().is_ok() && self.ring.pending() > 0 {
            if began.elapsed() > DRAIN_LIMIT {
                log::warn!("{} is stopped with descriptors unfinished", self.queue.name);
                break;
            }
            sleep(DRAIN_POLL);
        }
    }
}
