//! Keeping a descriptor ring fed, and following the card's progress through it.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::barrier;
use ring::Timeout;

use crate::descriptors::{Descriptors, RingSize};
use crate::engine::{Qdma, Queue};
use crate::error::Error;
use crate::name::QueueName;
use crate::region::DmaRegion;
use crate::registers::{Doorbell, field};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const DRAIN_POLL: Duration = Duration::from_micros(200);
pub const STATUS_DMA_ERROR: u64 = 1 << 0;
pub const STATUS_FETCH_ERROR: u64 = 1 << 1;

/// Something that is cut into descriptors of `WORDS` double words.
pub trait Request<const WORDS: usize> {
    fn next_descriptor(&mut self) -> Option<[u64; WORDS]>;

    fn is_spent(&self) -> bool;
}

/// Feeds transfers into a ring as it empties, so one may be longer than the ring.
pub struct SubmissionQueue<T, const WORDS: usize> {
    queue: Queue,
    ring: Descriptors<WORDS>,
    /// Descriptors in the ring that the card has not been told of.
    unannounced: u16,
    /// Transfers with descriptors still to be written.
    waiting: VecDeque<T>,
    /// For each of the others, the value of `retired` at which it is finished.
    ends: VecDeque<u64>,
    retired: u64,
    finished: u64,
    timeout: Timeout,
    failure: Option<Error>,
}

impl<T: Request<WORDS>, const WORDS: usize> SubmissionQueue<T, WORDS> {
    pub fn start(
        qdma: &Qdma,
        name: QueueName,
        region: &DmaRegion,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let queue = qdma.claim(name, region)?;
        queue.start(region.rings_at, RingSize::DESCRIPTORS)?;
        Ok(Self {
            queue,
            ring: Descriptors::new(region.rings.clone()),
            unannounced: 0,
            waiting: VecDeque::with_capacity(RingSize::DESCRIPTORS.entries.into()),
            ends: VecDeque::with_capacity(RingSize::DESCRIPTORS.entries.into()),
            retired: 0,
            finished: 0,
            timeout: Timeout::new(timeout),
            failure: None,
        })
    }

    pub fn name(&self) -> QueueName {
        self.queue.name
    }

    pub fn check(&self) -> Result<(), Error> {
        self.queue.check()
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.ends.is_empty()
    }

    /// How many transfers have finished, and how many descriptors.
    pub fn counts(&self) -> [u64; 2] {
        [self.finished, self.retired]
    }

    #[inline]
    pub fn stage(&mut self, mut transfer: T) -> Result<(), Error> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if !self.waiting.is_empty() || !self.write(&mut transfer)? {
            self.waiting.push_back(transfer);
        }
        Ok(())
    }

    /// Writes the descriptors that there is room for, and says whether that was all of them.
    #[inline]
    fn write(&mut self, transfer: &mut T) -> Result<bool, Error> {
        while self.ring.has_room()
            && let Some(descriptor) = transfer.next_descriptor()
        {
            self.ring.push(descriptor)?;
            self.unannounced += 1;
        }
        if transfer.is_spent() {
            self.ends
                .push_back(self.retired + u64::from(self.ring.pending()));
        }
        Ok(transfer.is_spent())
    }

    #[inline]
    pub fn poll(&mut self) -> Result<u64, Error> {
        if self.retire()? {
            while self.ends.pop_front_if(|end| *end <= self.retired).is_some() {
                self.finished += 1;
            }
        }
        self.post().map(|()| self.finished)
    }

    /// Fills the ring, and tells the card.
    #[inline]
    pub fn post(&mut self) -> Result<(), Error> {
        match self.unannounced == 0 && self.waiting.is_empty() {
            true => Ok(()),
            false => self.announce(),
        }
    }

    #[inline(never)]
    fn announce(&mut self) -> Result<(), Error> {
        if self.failure.is_some() {
            return Ok(());
        }
        while let Some(mut transfer) = self.waiting.pop_front() {
            if !self.write(&mut transfer)? {
                self.waiting.push_front(transfer);
                break;
            }
        }
        if self.unannounced == 0 {
            return Ok(());
        }
        self.unannounced = 0;
        let doorbell = Doorbell::producer(self.queue.name.direction);
        self.queue.ring(doorbell, self.ring.producer().into())
    }
}

impl<T, const WORDS: usize> SubmissionQueue<T, WORDS> {
    /// The descriptors that the card knows of and has not finished.
    fn announced(&self) -> u16 {
        self.ring.pending().saturating_sub(self.unannounced)
    }

    /// Takes in the card's progress, and says if there was any. A queue that has failed stays so.
    #[inline]
    fn retire(&mut self) -> Result<bool, Error> {
        let announced = self.announced();
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        } else if announced == 0 {
            return Ok(false);
        }
        let status = self.ring.status()?;
        if status & STATUS_DMA_ERROR != 0 {
            return Err(self.fail("a DMA error"));
        }
        if status & STATUS_FETCH_ERROR != 0 {
            return Err(self.fail("an error in fetching a descriptor"));
        }
        let retired = self.ring.retire_until(field(status, 31, 16));
        match retired.filter(|&count| count <= announced) {
            None => Err(self.fail("progress on descriptors that it was not given")),
            Some(0) if self.timeout.note_miss() => Err(self.stall()),
            Some(0) => Ok(false),
            Some(count) => {
                // PowerPC may otherwise load the data ahead of the status.
                barrier();
                self.retired += u64::from(count);
                self.timeout.renew();
                Ok(true)
            }
        }
    }

    #[cold]
    fn fail(&mut self, what: &'static str) -> Error {
        self.failure.insert(self.queue.failure(what)).clone()
    }

    #[cold]
    fn stall(&mut self) -> Error {
        let stalled = Error::Stalled {
            queue: self.queue.name,
            pending: self.ring.pending(),
            waited: self.timeout.limit,
            faults: self.queue.faults(),
        };
        self.failure.insert(stalled).clone()
    }
}

/// Lets the descriptors that the card already has finish, before the contexts go.
impl<T, const WORDS: usize> Drop for SubmissionQueue<T, WORDS> {
    fn drop(&mut self) {
        let began = Instant::now();
        while self.retire().is_ok() && self.announced() > 0 && self.queue.answers() {
            if began.elapsed() > DRAIN_TIMEOUT {
                log::warn!("{} is stopped with descriptors unfinished", self.queue.name);
                break;
            }
            sleep(DRAIN_POLL);
        }
    }
}
