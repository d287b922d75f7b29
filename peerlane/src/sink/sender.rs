//! Giving frames back to the design, through card memory or as packets.

use std::collections::VecDeque;
use std::time::Instant;

use fpga_xilinx::SendQueue;
use ring::{FrameSink, Queue, Slot, Timeout};

use super::checksum::Checksum;
use crate::devices::Controls;
use crate::error::Error;
use crate::route::{Channel, SafeFrame};
use crate::spec::per_slot;

/// A frame is `sent` to the queue, then `stored` on the card, then `taken` by the design.
pub struct Sender {
    queue: Channel<SendQueue>,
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
    safe_frame: Option<SafeFrame>,
    has_started: bool,
    timeout: Timeout,
}

impl Sender {
    pub fn new(
        controls: Controls,
        queue: Channel<SendQueue>,
        safe_frame: Option<SafeFrame>,
    ) -> Self {
        Self {
            taken: None,
            checksum: None,
            safe_frame,
            has_started: false,
            timeout: Timeout::new(controls.timeout),
            queue,
            controls,
            slots: per_slot(),
            sending: 0,
            finished: 0,
            stored: 0,
            acknowledged: 0,
            rejected: 0,
        }
    }

    fn sent(&self) -> u64 {
        self.stored + self.sending as u64
    }

    /// Whether the card is known to have room for all the frames that we hold.
    fn has_room_for_all(&self) -> bool {
        let (Channel::Memory(_, memory), Some(taken)) = (&self.queue, self.taken) else {
            return false;
        };
        self.stored + self.slots.len() as u64 <= taken + memory.buffers()
    }

    /// Starts a transfer for each waiting frame that the card has room for.
    #[inline(never)]
    fn send(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        while let Some(slot) = self.slots.get(self.sending) {
            let frame = self.sent();
            let length = slot.header()?.length.into();
            match &mut self.queue {
                Channel::Packets(queue, frames, _) => queue.stage(frames.of(slot), length)?,
                Channel::Memory(queue, memory) => {
                    if self
                        .taken
                        .is_some_and(|taken| frame >= taken + memory.buffers())
                    {
                        break;
                    }
                    queue.stage(
                        gpu,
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
            Channel::Memory(queue, _) => queue.flush(gpu),
            Channel::Packets(queue, ..) => Ok(queue.flush()?),
        }
    }

    /// Follows the design's count of frames.
    #[inline(never)]
    fn follow(&mut self) -> Result<(), Error> {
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
            self.rejected = self.controls.errors()?;
            self.timeout.renew();
            let is_idle = taken == Some(self.sent());
            if let Some(checksum) = self.checksum.as_mut().filter(|_| is_idle) {
                checksum.compare()?;
            }
        } else if taken < Some(self.stored) && self.timeout.has_expired(now) {
            return Err(Error::SinkStuck(self.timeout.limit));
        }
        Ok(())
    }
}

impl FrameSink for Sender {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        self.controls.start()?;
        self.has_started = true;
        self.taken = self.controls.ready()?;
        self.checksum = self
            .controls
            .checksum
            .take()
            .map(Checksum::new)
            .transpose()?;
        Ok(())
    }

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        Ok(())
    }

    fn flush(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        if self.acknowledged != self.stored {
            self.acknowledged = self.stored;
            self.controls.acknowledge(self.stored)?;
            if self.taken.is_none() {
                self.rejected = self.controls.errors()?;
            }
        }
        // With transfers under way and none waiting for room, the design's count can wait too.
        let has_waiting = self.sending < self.slots.len();
        let is_behind = self.taken.is_some_and(|taken| taken != self.stored);
        if is_behind && (self.sending == 0 || has_waiting && !self.has_room_for_all()) {
            self.follow()?;
        }
        match has_waiting {
            true => self.send(gpu),
            false => Ok(()),
        }
    }

    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<Option<Slot>, Error> {
        if self.sending == 0 {
            return Ok(None);
        }
        if self.finished == self.stored {
            self.finished = match &mut self.queue {
                Channel::Memory(queue, _) => queue.poll(gpu)?,
                Channel::Packets(queue, ..) => queue.poll()?,
            };
        }
        let Some(slot) = self.slots.pop_front_if(|_| self.finished > self.stored) else {
            return Ok(None);
        };
        self.sending -= 1;
        self.stored += 1;
        Ok(Some(slot))
    }

    fn is_drained(&self) -> bool {
        self.slots.is_empty() && self.taken.is_none_or(|taken| taken == self.stored)
    }

    fn send_safe_frame(&mut self, gpu: &mut dyn Queue) -> Result<bool, Error> {
        let Some(frame) = self.safe_frame.take_if(|_| self.has_started) else {
            return Ok(false);
        };
        // It takes the place of those that the design has not been told of.
        let number = if self.controls.acknowledges() {
            self.acknowledged
        } else {
            self.sent()
        };
        let (end, controls) = (Instant::now() + frame.limit, &mut self.controls);
        let until_taken = |controls: &mut Controls, frames| {
            frame.wait(end, || {
                Ok(controls.ready()?.is_none_or(|taken| taken >= frames))
            })
        };
        match &mut self.queue {
            Channel::Memory(queue, memory) => {
                until_taken(controls, (number + 1).saturating_sub(memory.buffers()))?;
                queue.engine.store(
                    gpu,
                    &frame,
                    memory.buffer_of(controls.number_of(number)),
                    end,
                )?;
                controls.acknowledge(number + 1)?;
            }
            Channel::Packets(queue, ..) => {
                queue.read_from(frame.on_bus());
                frame
                    .pieces()
                    .try_for_each(|(_, len)| queue.stage(frame.on_bus().start, len))?;
                frame.wait(end, || Ok(queue.poll().map(|_| queue.is_idle())?))?;
            }
        }
        until_taken(controls, number + 1).map(|()| true)
    }

    fn rejected(&self) -> u64 {
        // They may be the same frames.
        self.rejected
            .max(self.checksum.as_ref().map_or(0, |it| it.mismatches))
    }
}
