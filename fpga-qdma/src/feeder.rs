//! Keeping a descriptor ring fed, and following the card's progress through it.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::barrier;

use crate::context::{self, Context};
use crate::descriptors::{Descriptors, RingSize};
use crate::engine::{Qdma, Queue};
use crate::error::Error;
use crate::grant::{Grant, QueueName};
use crate::registers::{Doorbell, field};

const DRAIN_LIMIT: Duration = Duration::from_secs(1);
const DRAIN_POLL: Duration = Duration::from_micros(200);
pub const STATUS_DMA_ERROR: u64 = 1 << 0;
pub const STATUS_FETCH_ERROR: u64 = 1 << 1;

/// Something that is cut into descriptors of `WORDS` double words.
pub trait Transfer<const WORDS: usize>: Copy {
    fn next_descriptor(&mut self) -> Option<[u64; WORDS]>;

    fn is_spent(mut self) -> bool {
        self.next_descriptor().is_none()
    }
}

/// Feeds transfers into a ring as it empties, so one may be longer than the ring.
pub struct Feeder<T, const WORDS: usize> {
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

impl<T: Transfer<WORDS>, const WORDS: usize> Feeder<T, WORDS> {
    pub fn start(
        qdma: &Qdma,
        name: QueueName,
        grant: &Grant,
        limit: Duration,
    ) -> Result<Self, Error> {
        let queue = qdma.claim(name, grant)?;
        let words = context::software(
            name,
            queue.function(),
            grant.rings_at,
            RingSize::DESCRIPTORS,
        );
        queue.write_context(Context::software(name.direction), words)?;
        Ok(Self {
            queue,
            ring: Descriptors::new(grant.rings.clone()),
            waiting: VecDeque::with_capacity(RingSize::DESCRIPTORS.entries.into()),
            ends: VecDeque::with_capacity(RingSize::DESCRIPTORS.entries.into()),
            retired: 0,
            finished: 0,
            limit,
            last_progress: Instant::now(),
            failure: None,
        })
    }

    pub fn name(&self) -> QueueName {
        self.queue.name
    }

    pub fn stage(&mut self, transfer: T) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.waiting.push_back(transfer);
        Ok(())
    }

    pub fn poll(&mut self) -> Result<u64, Error> {
        self.retire()?;
        self.post()?;
        while self.ends.pop_front_if(|end| *end <= self.retired).is_some() {
            self.finished += 1;
        }
        Ok(self.finished)
    }

    /// Writes the descriptors that there is room for, and rings once.
    pub fn post(&mut self) -> Result<(), Error> {
        if self.waiting.is_empty() || self.failure.is_some() {
            return Ok(());
        }
        let before = self.ring.pending();
        if before == 0 {
            self.last_progress = Instant::now();
        }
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
        let doorbell = Doorbell::producer(self.queue.name.direction);
        self.queue.ring(doorbell, self.ring.producer().into())
    }
}

impl<T, const WORDS: usize> Feeder<T, WORDS> {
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
impl<T, const WORDS: usize> Drop for Feeder<T, WORDS> {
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
