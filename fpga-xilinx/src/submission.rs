//! Keeping a descriptor ring fed, and following the card's progress through it.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::barrier;
use ring::Timeout;

use crate::descriptors::Descriptors;
use crate::engine::Report;
use crate::error::Error;
use crate::name::QueueName;
use crate::region::Pieces;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const DRAIN_POLL: Duration = Duration::from_micros(200);

/// Feeds transfers into a ring as it empties, so one may be longer than the ring.
pub struct SubmissionQueue {
    descriptors: Descriptors,
    /// Transfers with descriptors still to be written.
    waiting: VecDeque<Pieces>,
    /// For each of the others, the value of `retired` at which it is finished.
    ends: VecDeque<u64>,
    retired: u64,
    finished: u64,
    timeout: Timeout,
    failure: Option<Error>,
}

impl SubmissionQueue {
    pub fn new(descriptors: Descriptors, timeout: Duration) -> Self {
        let entries = descriptors.ring.entries().into();
        Self {
            descriptors,
            waiting: VecDeque::with_capacity(entries),
            ends: VecDeque::with_capacity(entries),
            retired: 0,
            finished: 0,
            timeout: Timeout::new(timeout),
            failure: None,
        }
    }

    pub fn name(&self) -> QueueName {
        self.descriptors.queue.name
    }

    pub fn check(&self) -> Result<(), Error> {
        self.descriptors.queue.check()
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.ends.is_empty()
    }

    /// How many transfers have finished, and how many descriptors.
    pub fn counts(&self) -> [u64; 2] {
        [self.finished, self.retired]
    }

    #[inline]
    pub fn stage(&mut self, mut transfer: Pieces) -> Result<(), Error> {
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
    fn write(&mut self, transfer: &mut Pieces) -> Result<bool, Error> {
        while self.descriptors.has_room()
            && let Some(piece) = transfer.next()
        {
            self.descriptors.push(piece)?;
        }
        if transfer.is_spent() {
            self.ends
                .push_back(self.retired + u64::from(self.descriptors.pending));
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
        match self.descriptors.unannounced == 0 && self.waiting.is_empty() {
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
        self.descriptors.announce()
    }

    /// Takes in the card's progress, and says if there was any. A queue that has failed stays so.
    #[inline]
    fn retire(&mut self) -> Result<bool, Error> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        } else if self.descriptors.announced() == 0 {
            return Ok(false);
        }
        let consumer = self.descriptors.ring.consumer();
        match consumer.map(|it| self.descriptors.retire_until(it)) {
            Err(Report(what)) => Err(self.fail(what)),
            Ok(None) => Err(self.fail("progress on descriptors that it was not given")),
            Ok(Some(0)) if self.timeout.note_miss() => Err(self.stall()),
            Ok(Some(0)) => Ok(false),
            Ok(Some(count)) => {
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
        let failure = self.descriptors.queue.failure(what);
        self.failure.insert(failure).clone()
    }

    #[cold]
    fn stall(&mut self) -> Error {
        let stalled = Error::Stalled {
            queue: self.name(),
            pending: self.descriptors.pending,
            waited: self.timeout.limit,
            faults: self.descriptors.queue.explain(),
        };
        self.failure.insert(stalled).clone()
    }
}

/// Lets the descriptors that the card already has finish, before the queue is stopped.
impl Drop for SubmissionQueue {
    fn drop(&mut self) {
        let began = Instant::now();
        while self.retire().is_ok()
            && self.descriptors.announced() > 0
            && self.descriptors.queue.engine().is_running(self.name())
        {
            if began.elapsed() > DRAIN_TIMEOUT {
                log::warn!("{} is stopped with descriptors unfinished", self.name());
                break;
            }
            sleep(DRAIN_POLL);
        }
    }
}
