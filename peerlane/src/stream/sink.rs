//! Giving frames back to the design, through card memory or as packets.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fpga_xilinx::SendQueue;
use ring::{FrameSink, Slot};

use super::Error;
use super::checksum::Checksum;
use super::controls::{Controls, Patience, Word};
use super::copier::{BusFrames, CardCopier};
use super::geometry::per_slot;
use crate::design::CardMemory;

pub enum SinkQueue {
    Memory(CardCopier, CardMemory),
    Packets(Box<SendQueue>, BusFrames),
}

/// A frame is `sent` to the queue, then `stored` on the card, then `taken` by the design.
pub struct Sink {
    // Dropped in this order: the queue can drain only while the design runs.
    queue: SinkQueue,
    controls: Controls,
    /// Of these, the first `sending` are with the queue.
    slots: VecDeque<Slot>,
    sending: usize,
    /// How many transfers the queue had finished when it was last asked.
    finished: u64,
    stored: u64,
    acknowledged: u64,
    /// Unknown for a design that does not tell.
    taken: Option<u64>,
    rejected: u64,
    checksum: Option<Checksum>,
    patience: Patience,
}

impl Sink {
    pub fn start(
        timeout: Duration,
        mut controls: Controls,
        checksum: Option<Word>,
        queue: SinkQueue,
    ) -> Result<Self, Error> {
        controls.start()?;
        Ok(Self {
            taken: controls.ready()?,
            queue,
            controls,
            slots: per_slot(),
            sending: 0,
            finished: 0,
            stored: 0,
            acknowledged: 0,
            rejected: 0,
            checksum: checksum.map(Checksum::new).transpose()?,
            patience: Patience::new(timeout),
        })
    }

    fn sent(&self) -> u64 {
        self.stored + self.sending as u64
    }

    /// Starts a transfer for each waiting frame that the card has room for.
    fn send(&mut self) -> Result<(), Error> {
        while let Some(slot) = self.slots.get(self.sending) {
            let frame = self.sent();
            let length = slot.header()?.length.into();
            match &mut self.queue {
                SinkQueue::Packets(queue, frames) => queue.stage(frames.of(slot), length)?,
                SinkQueue::Memory(queue, memory) => {
                    if self
                        .taken
                        .is_some_and(|taken| frame >= taken + memory.buffers())
                    {
                        break;
                    }
                    queue.stage(
                        slot,
                        memory.buffer_of(self.controls.number_of(frame)),
                        length,
                    )?;
                }
            }
            if let Some(checksum) = &mut self.checksum {
                checksum.add(slot)?;
            }
            self.sending += 1;
        }
        match &mut self.queue {
            SinkQueue::Memory(queue, _) => queue.flush(),
            SinkQueue::Packets(queue, _) => Ok(queue.flush()?),
        }
    }

    /// Follows the design's count of frames, while it is behind.
    fn follow(&mut self) -> Result<(), Error> {
        if self.taken.is_none_or(|taken| taken == self.stored) {
            return Ok(());
        }
        let now = Instant::now();
        let taken = self.controls.ready()?;
        if let Some(taken) = taken.filter(|&taken| taken > self.sent()) {
            return Err(Error::SinkAhead {
                taken,
                given: self.sent(),
            });
        }
        if taken != self.taken {
            self.taken = taken;
            self.rejected = self.controls.mishaps()?;
            self.patience.renew();
            let is_idle = taken == Some(self.sent());
            if let Some(checksum) = self.checksum.as_mut().filter(|_| is_idle) {
                checksum.compare()?;
            }
        } else if taken < Some(self.stored) && self.patience.is_spent(now) {
            return Err(Error::SinkStuck(self.patience.limit));
        }
        Ok(())
    }
}

impl FrameSink for Sink {
    type Error = Error;

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.acknowledged != self.stored {
            self.acknowledged = self.stored;
            self.controls.acknowledge(self.stored)?;
            if self.taken.is_none() {
                self.rejected = self.controls.mishaps()?;
            }
        }
        self.follow()?;
        self.send()
    }

    fn poll(&mut self) -> Result<Option<Slot>, Error> {
        if self.finished == self.stored {
            self.finished = match &mut self.queue {
                SinkQueue::Memory(queue, _) => queue.poll()?,
                SinkQueue::Packets(queue, _) => queue.poll()?,
            };
        }
        let Some(mut slot) = self.slots.pop_front_if(|_| self.finished > self.stored) else {
            return Ok(None);
        };
        self.sending -= 1;
        self.stored += 1;
        slot.consume()?;
        Ok(Some(slot))
    }

    fn is_drained(&self) -> bool {
        self.slots.is_empty() && self.taken.is_none_or(|taken| taken == self.stored)
    }

    fn rejected(&self) -> u64 {
        // They may be the same frames.
        self.rejected
            .max(self.checksum.as_ref().map_or(0, |it| it.mismatches))
    }
}
