//! A source that leaves its frames in card memory, for the QDMA or the GPU to fetch.

use std::collections::VecDeque;
use std::time::Instant;

use config::design::{CardMemory, RegisterMap};
use ring::{FrameSource, Header, Limits, Losses, Queue, Slot, Timeout};

use super::arrivals::Arrivals;
use super::overrun::{Overrun, Verdict};
use crate::devices::Controls;
use crate::error::Error;
use crate::route::CardCopier;
use crate::spec::per_slot;

/// So many fetches in a row may be torn only because the process was stopped.
const FEW_TRIES: u32 = 3;

pub struct MemorySource {
    controls: Controls,
    copier: CardCopier,
    memory: CardMemory,
    length: u32,
    /// Of these, the first `fetching` are being filled, with the frames from `oldest` on.
    slots: VecDeque<Slot>,
    fetching: usize,
    oldest: u64,
    acknowledged: u64,
    /// How many transfers the copier has been given, and had finished when it was last asked.
    submitted: u64,
    finished: u64,
    /// The design's count and when it was asked for, if that was after the copier and in this poll.
    ready: Option<(Option<u64>, Instant)>,
    has_counter: bool,
    /// Whether the source has overtaken us, so that we should go on from its newest frame.
    overtaken: bool,
    overrun: Overrun,
    losses: Losses,
    arrivals: Arrivals,
    silence: Timeout,
    losing: Timeout,
    torn_in_a_row: u32,
}

impl MemorySource {
    pub fn new(
        map: &RegisterMap,
        limits: Limits,
        controls: Controls,
        copier: CardCopier,
        memory: CardMemory,
        length: u32,
    ) -> Self {
        Self {
            controls,
            copier,
            memory,
            length,
            slots: per_slot(),
            fetching: 0,
            oldest: 0,
            acknowledged: 0,
            submitted: 0,
            finished: 0,
            ready: None,
            has_counter: map.ready.is_some(),
            overtaken: false,
            overrun: Overrun::new(memory.buffers(), map.acknowledge.is_some(), limits.source),
            losses: Losses::default(),
            arrivals: Arrivals::new(limits),
            silence: Timeout::new(limits.silence),
            losing: Timeout::new(limits.source),
            torn_in_a_row: 0,
        }
    }

    fn unfinished(&self) -> u64 {
        self.submitted - self.finished
    }

    fn has_fetched_one(&self) -> bool {
        self.unfinished() < self.fetching as u64
    }

    /// One look at the design's registers serves all the frames that were fetched before it.
    fn ready(&mut self) -> Result<(Option<u64>, Instant), Error> {
        self.ready.map_or_else(|| self.look(), Ok)
    }

    #[inline(never)]
    fn look(&mut self) -> Result<(Option<u64>, Instant), Error> {
        let now = Instant::now();
        if self.has_fetched_one() {
            self.losses.dropped = self.controls.errors()?;
        }
        let ready = self.controls.ready()?;
        // Without a count, a frame is as old as its fetch.
        self.arrivals.note(ready.unwrap_or(self.submitted), now);
        ready
            .iter()
            .for_each(|&it| self.overrun.note(it, now, Instant::now));
        Ok(*self.ready.insert((ready, now)))
    }

    /// Hands over the oldest frame, whose transfer is over, unless the source got there first.
    fn complete(&mut self) -> Result<Option<(Slot, Header)>, Error> {
        let (ready, now) = self.ready()?;
        self.silence.renew();
        match ready.map_or(Verdict::Whole, |ready| {
            self.overrun.judge(self.oldest, ready, now)
        }) {
            Verdict::Undecided => {}
            Verdict::Torn => {
                // Those queued behind it go too, so that their slots keep their order.
                self.skip_to(self.oldest + self.fetching as u64);
                self.fetching = 0;
                self.overtaken = true;
                self.torn_in_a_row += 1;
                if self.losing.has_expired(now) && self.torn_in_a_row > FEW_TRIES {
                    return Err(Error::Overrun(self.losing.limit));
                }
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
                self.losing.renew();
                self.torn_in_a_row = 0;
                return Ok(Some((slot, header)));
            }
        }
        Ok(None)
    }

    /// Starts a transfer for each waiting frame that there is a slot for.
    fn fetch(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        // Even with no slot for them, it matters when frames come: for their deadline, and for how
        // long one has to be held back.
        let (ready, now) = self.ready()?;
        // Transfers that were given up are still writing to the slots.
        if self.fetching == self.slots.len() || self.overtaken && self.unfinished() > 0 {
            return Ok(());
        }
        if let Some(ready) = ready.filter(|_| self.fetching == 0)
            && (self.overtaken || self.overrun.has_reached(self.oldest, ready))
        {
            self.skip_to(ready.saturating_sub(1).max(self.oldest));
            self.overtaken = false;
        }
        for slot in self.slots.range(self.fetching..) {
            let frame = self.oldest + self.fetching as u64;
            if ready.is_some_and(|ready| frame >= ready) {
                break;
            }
            let card = self.memory.buffer_of(self.controls.number_of(frame));
            self.copier.stage(gpu, slot, card, self.length.into())?;
            self.submitted += 1;
            self.fetching += 1;
        }
        // While a transfer runs, the deadline is the copier's.
        if self.fetching == 0 {
            if self.silence.has_expired(now) {
                return Err(Error::NoFrames(self.silence.limit));
            }
            self.overrun.note_empty(now);
        }
        self.copier.flush(gpu)
    }

    fn skip_to(&mut self, frame: u64) {
        self.losses.overwritten += frame - self.oldest;
        self.oldest = frame;
    }
}

impl FrameSource for MemorySource {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        self.arrivals.note(0, Instant::now());
        self.overrun.start();
        self.controls.start()
    }

    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Error> {
        if !self.has_fetched_one() {
            let before = std::mem::replace(&mut self.finished, self.copier.poll(gpu)?);
            self.ready = self.ready.filter(|_| self.finished == before);
        }
        match self.has_fetched_one() {
            true => self.complete(),
            false => Ok(None),
        }
    }

    fn arriving(&self) -> Option<(&Slot, Header)> {
        // Otherwise the oldest transfer is another frame's.
        let is_oldest = self.fetching > 0 && self.unfinished() == self.fetching as u64;
        let slot = self.slots.front().filter(|_| is_oldest)?;
        let length = u32::try_from(self.copier.engine.progress()).ok()?;
        let (sequence, length) = (self.oldest, length.min(self.length));
        Some((slot, Header { sequence, length }))
    }

    fn flush(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        // First, since the source can write the next frame while we start a fetch.
        let frames = self.overrun.acknowledgement(self.oldest);
        if self.acknowledged < frames {
            self.acknowledged = frames;
            self.controls.acknowledge(frames)?;
        }
        self.fetch(gpu)?;
        self.ready = None;
        Ok(())
    }

    /// The later we look at a source that overwrites, the more frames we must take for torn. One
    /// that waits for us is writing its next.
    fn under_way(&self) -> usize {
        let unfinished = usize::try_from(self.unfinished()).unwrap_or(usize::MAX);
        match !self.has_counter || self.overrun.is_waiting() {
            true => unfinished.max((self.has_counter || self.has_fetched_one()).into()),
            false => unfinished.min(1),
        }
    }

    fn unready_at(&mut self, sequence: u64) -> Option<Instant> {
        self.arrivals.unready_at(sequence)
    }

    fn count_late_losses(&mut self) -> Result<(), Error> {
        self.losses.dropped = self.controls.errors()?;
        if let Some(ready) = self.controls.ready()?
            && self.overrun.has_reached(self.oldest, ready)
        {
            self.skip_to(ready + 1 - self.memory.buffers());
        }
        Ok(())
    }

    fn losses(&self) -> Losses {
        self.losses
    }
}
