//! Holding a pushed frame back until it is really in VRAM.
//!
//! A QDMA reports a transfer by a write to DDR, which leaves the switch by another port than the
//! frame did and can arrive first. A read cannot pass the same requester's writes to the same
//! target. So the FPGA reads the newest frame's last word back, into scratch memory.

use std::collections::VecDeque;
use std::time::Instant;

use pcie::BusAddr;
use ring::{FrameSource, Header, Losses, Queue, Slot};

use super::interface::Producer;
use crate::error::Error;
use crate::route::{FlushingRead, last_word};
use crate::spec::per_slot;

/// A read takes the CPU about as long as the link needs for a frame of this size.
const SHORT_FRAME: u32 = 8 << 10;
/// So many short frames may wait to share one.
const FRAMES_PER_READ: usize = 8;

pub struct Flushed {
    source: Producer,
    read: FlushingRead,
    /// Each with the losses up to it, and the number of the flushing read that follows it.
    in_flight: VecDeque<(Slot, Header, Losses, u64)>,
    /// The slots that the source has.
    offered: usize,
    /// How many flushing reads have been started, and have returned.
    started: u64,
    returned: u64,
    losses: Losses,
}

impl Flushed {
    pub fn new(source: Producer, read: FlushingRead) -> Self {
        Self {
            source,
            read,
            in_flight: per_slot(),
            offered: 0,
            started: 0,
            returned: 0,
            losses: Losses::default(),
        }
    }

    fn has_flushed_one(&self) -> bool {
        let oldest = self.in_flight.front();
        oldest.is_some_and(|&(.., read_back)| read_back <= self.returned)
    }

    /// Whether the next frame is about to follow the `newest`, and the source can spare their slots.
    fn awaits_more(&self, newest: &Header) -> bool {
        newest.length <= SHORT_FRAME
            && self.in_flight.len() < FRAMES_PER_READ
            && self.offered >= FRAMES_PER_READ
            && self.source.is_transferring()
    }

    #[inline]
    fn collect(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        while let Some((slot, header)) = self.source.poll(gpu)? {
            self.in_flight
                .push_back((slot, header, self.source.losses(), self.started + 1));
            self.offered -= 1;
        }
        if self.returned < self.started {
            self.returned = self.read.queue.poll()?;
        }
        // One read serves all the frames that have come since the last was started.
        if let Some((slot, header, _, read_back)) = self.in_flight.back()
            && *read_back > self.started
            && self.returned == self.started
            && !self.awaits_more(header)
        {
            let last = BusAddr(self.read.frames.of(slot).0 + last_word(header.length.into()));
            self.read.queue.submit(last, self.read.scratch, 4)?;
            self.started += 1;
        }
        Ok(())
    }
}

impl FrameSource for Flushed {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.offered += 1;
        self.source.offer(slot)
    }

    fn start(&mut self) -> Result<(), Error> {
        self.source.start()
    }

    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Error> {
        if !self.has_flushed_one() {
            // After a failure none of them is handed over, so all losses count.
            self.collect(gpu).inspect_err(|_| self.in_flight.clear())?;
        }
        let is_flushed = self.has_flushed_one();
        let oldest = self.in_flight.pop_front_if(|_| is_flushed);
        Ok(oldest.map(|(slot, header, losses, _)| {
            self.losses = losses;
            (slot, header)
        }))
    }

    fn flush(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        self.source.flush(gpu)
    }

    fn under_way(&self) -> usize {
        let reading_back = usize::from(!self.in_flight.is_empty());
        self.source.under_way().max(reading_back)
    }

    fn drops_when_starved(&self) -> bool {
        self.source.drops_when_starved()
    }

    fn unready_at(&mut self, sequence: u64) -> Option<Instant> {
        self.source.unready_at(sequence)
    }

    fn count_late_losses(&mut self) -> Result<(), Error> {
        self.in_flight.clear();
        self.source.count_late_losses()
    }

    /// What is lost behind a frame that is not flushed yet may come after the last one wanted.
    fn losses(&self) -> Losses {
        if self.in_flight.is_empty() {
            self.source.losses()
        } else {
            self.losses
        }
    }
}
