//! A source that leaves its frames in card memory, for the QDMA or the GPU to fetch.

use std::collections::VecDeque;
use std::time::Instant;

use ring::{FrameSource, Header, Losses, Slot};

use super::Error;
use super::controls::{Controls, Patience};
use super::copier::CardCopier;
use super::overrun::{Overrun, Verdict};
use crate::design::{CardMemory, Port};

pub struct MemorySource {
    // Dropped in this order: the design stops before its copier does.
    controls: Controls,
    copier: Box<dyn CardCopier>,
    memory: CardMemory,
    length: u32,
    /// Of these, the first `fetching` are being filled, with the frames from `oldest` on.
    slots: VecDeque<Slot>,
    fetching: usize,
    oldest: u64,
    /// How many transfers the copier has been given.
    submitted: u64,
    /// Whether the source has overtaken us, so that we should go on from its newest frame.
    overtaken: bool,
    overrun: Overrun,
    losses: Losses,
    patience: Patience,
}

impl MemorySource {
    pub fn new(
        port: &Port,
        controls: Controls,
        copier: Box<dyn CardCopier>,
        memory: CardMemory,
        length: u32,
    ) -> Self {
        Self {
            controls,
            copier,
            memory,
            length,
            slots: VecDeque::new(),
            fetching: 0,
            oldest: 0,
            submitted: 0,
            overtaken: false,
            overrun: Overrun::new(memory.buffers(), port.acknowledge.is_some(), Instant::now()),
            losses: Losses::default(),
            patience: Patience::new(port.timeout),
        }
    }

    /// Hands over the oldest frame, whose transfer is over, unless the source got there first.
    fn complete(&mut self, now: Instant) -> Result<Option<(Slot, Header)>, Error> {
        let ready = self.controls.ready()?;
        match ready.map_or(Verdict::Whole, |ready| {
            self.overrun.judge(self.oldest, ready, now)
        }) {
            Verdict::Undecided => self.patience.renew(),
            Verdict::Torn => {
                // Those queued behind it go too, so that their slots keep their order.
                self.skip_to(self.oldest + self.fetching as u64)?;
                self.fetching = 0;
                self.overtaken = true;
            }
            Verdict::Whole => {
                let Some(slot) = self.slots.pop_front() else {
                    return Ok(None);
                };
                let header = Header {
                    sequence: self.oldest,
                    length: self.length,
                };
                self.fetching -= 1;
                self.oldest += 1;
                self.controls.acknowledge(self.oldest)?;
                self.losses.dropped = self.controls.mishaps()?;
                self.patience.renew();
                return Ok(Some((slot, header)));
            }
        }
        Ok(None)
    }

    /// Starts a transfer for each waiting frame that there is a slot for.
    fn fetch(&mut self) -> Result<(), Error> {
        if self.fetching == self.slots.len() {
            return Ok(());
        }
        let ready = self.controls.ready()?;
        if let Some(ready) = ready.filter(|_| self.fetching == 0)
            && (self.overtaken || self.overrun.has_reached(self.oldest, ready))
        {
            self.skip_to(ready.saturating_sub(1).max(self.oldest))?;
            self.overtaken = false;
        }
        for slot in self.slots.range(self.fetching..) {
            let frame = self.oldest + self.fetching as u64;
            if ready.is_some_and(|ready| frame >= ready) {
                break;
            }
            let card = self.memory.buffer_of(self.controls.number_of(frame));
            self.copier.submit(slot, card, self.length.into())?;
            self.submitted += 1;
            self.fetching += 1;
        }
        Ok(())
    }

    fn skip_to(&mut self, frame: u64) -> Result<(), Error> {
        self.losses.overwritten += frame - self.oldest;
        self.oldest = frame;
        self.controls.acknowledge(frame)
    }
}

impl FrameSource for MemorySource {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        self.controls.start()
    }

    fn poll(&mut self) -> Result<Option<(Slot, Header)>, Error> {
        let now = Instant::now();
        let unfinished = self.submitted - self.copier.poll()?;
        if unfinished < self.fetching as u64 {
            if let Some(filled) = self.complete(now)? {
                return Ok(Some(filled));
            }
            if self.overtaken && self.patience.is_spent(now) {
                return Err(Error::Overrun(self.patience.limit));
            }
        }
        // Transfers that were given up are still writing to the slots.
        if self.overtaken && unfinished > 0 {
            return Ok(None);
        }
        self.fetch()?;
        // While a transfer runs, the deadline is the copier's.
        if self.fetching == 0 && !self.slots.is_empty() && self.patience.is_spent(now) {
            return Err(Error::NoFrames(self.patience.limit));
        }
        Ok(None)
    }

    fn drops_when_starved(&self) -> bool {
        false
    }

    fn losses(&self) -> Losses {
        self.losses
    }
}
