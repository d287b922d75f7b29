//! Holding a pushed frame back until it is really in VRAM.
//!
//! The QDMA reports a transfer by a write to DDR, which leaves the switch by another port than the
//! frame did and can arrive first. A read cannot pass the same requester's writes to the same
//! target. So the FPGA reads the frame's last word back, into scratch memory.

use std::collections::VecDeque;

use fpga_qdma::MemoryQueue;
use pcie::{BusAddr, CardAddr};
use ring::{FrameSource, Header, Losses, Slot};

use super::Error;
use super::copier::BusFrames;
use super::pump::Source;

pub struct Landing {
    source: Source,
    read_backs: MemoryQueue,
    frames: BusFrames,
    scratch: CardAddr,
    /// Each with the losses up to it.
    in_flight: VecDeque<(Slot, Header, Losses)>,
    landed: u64,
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
            in_flight: VecDeque::new(),
            landed: 0,
            losses: Losses::default(),
        }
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
        while let Some((slot, header)) = self.source.poll()? {
            let last = BusAddr(self.frames.of(&slot).0 + last_word(header.length.into()));
            self.read_backs.submit(last, self.scratch, 4)?;
            self.in_flight
                .push_back((slot, header, self.source.losses()));
        }
        let read_back = self.read_backs.poll()?;
        let oldest = self.in_flight.pop_front_if(|_| read_back > self.landed);
        Ok(oldest.map(|(slot, header, losses)| {
            self.landed += 1;
            self.losses = losses;
            (slot, header)
        }))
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
