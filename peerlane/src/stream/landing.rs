//! Holding a pushed frame back until it is really in VRAM.
//!
//! The QDMA reports a transfer by a write to DDR, which leaves the switch by another port than the
//! frame did and can arrive first. A read cannot pass the same requester's writes to the same
//! target. So the FPGA reads the newest frame's last word back, into scratch memory.

use std::collections::VecDeque;

use fpga_xilinx::MemoryQueue;
use pcie::{BusAddr, CardAddr};
use ring::{FrameSource, Header, Losses, Slot};

use super::Error;
use super::copier::BusFrames;
use super::geometry::per_slot;
use super::pump::Source;

pub struct Landing {
    source: Source,
    read_backs: MemoryQueue,
    frames: BusFrames,
    scratch: CardAddr,
    /// Each with the losses up to it, and the number of the read-back that follows it.
    in_flight: VecDeque<(Slot, Header, Losses, u64)>,
    /// How many read-backs have been started, and have returned.
    started: u64,
    returned: u64,
    losses: Losses,
}

impl Landing {
    pub fn new(
        source: Source,
        read_backs: MemoryQueue,
        frames: BusFrames,
        scratch: CardAddr,
    ) -> Self {
        Self {
            source,
            read_backs,
            frames,
            scratch,
            in_flight: per_slot(),
            started: 0,
            returned: 0,
            losses: Losses::default(),
        }
    }

    fn has_landed_one(&self) -> bool {
        let oldest = self.in_flight.front();
        oldest.is_some_and(|&(.., read_back)| read_back <= self.returned)
    }

    #[inline(never)]
    fn collect(&mut self) -> Result<(), Error> {
        let mut newest = None;
        while let Some((slot, header)) = self.source.poll()? {
            newest = Some(self.frames.of(&slot).0 + last_word(header.length.into()));
            self.in_flight
                .push_back((slot, header, self.source.losses(), self.started + 1));
        }
        if let Some(last) = newest {
            self.read_backs.submit(BusAddr(last), self.scratch, 4)?;
            self.started += 1;
        }
        self.returned = self.read_backs.poll()?;
        Ok(())
    }
}

/// The offset of the aligned word that holds the last of `len` bytes.
pub fn last_word(len: u64) -> u64 {
    len.saturating_sub(1) & !3
}

impl FrameSource for Landing {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.source.offer(slot)
    }

    fn start(&mut self) -> Result<(), Error> {
        self.source.start()
    }

    fn poll(&mut self) -> Result<Option<(Slot, Header)>, Error> {
        if !self.has_landed_one() {
            self.collect()?;
        }
        let has_landed = self.has_landed_one();
        let oldest = self.in_flight.pop_front_if(|_| has_landed);
        Ok(oldest.map(|(slot, header, losses, _)| {
            self.losses = losses;
            (slot, header)
        }))
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.source.flush()
    }

    fn under_way(&self) -> usize {
        let reading_back = usize::from(!self.in_flight.is_empty());
        self.source.under_way().max(reading_back)
    }

    fn drops_when_starved(&self) -> bool {
        self.source.drops_when_starved()
    }

    /// What is lost behind a frame that has not landed may come after the last one wanted.
    fn losses(&self) -> Losses {
        if self.in_flight.is_empty() {
            self.source.losses()
        } else {
            self.losses
        }
    }
}
