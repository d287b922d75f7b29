//! A source that leaves its frames in card memory, for the DMA engine or the GPU to fetch.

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

/// At the design's registers.
#[derive(Clone, Copy)]
struct Look {
    ready: Option<u64>,
    /// When it began. The clock takes as long as the rest, so it is read only if it could matter.
    time: Option<Instant>,
}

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
    /// The last one, if it came after the copier was asked and in this poll.
    look: Option<Look>,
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
            look: None,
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
    #[inline(always)]
    fn look(&mut self) -> Result<Look, Error> {
        if let Some(look) = self.look {
            return Ok(look);
        }
        if self.fetching == 0 || self.arrivals.is_kept || self.overrun.needs_times() {
            return self.look_in_time();
        }
        let ready = self.read_counts()?;
        match ready.is_some_and(|it| self.overrun.is_full(self.oldest, it)) {
            true => self.look_in_time(),
            false => Ok(*self.look.insert(Look { ready, time: None })),
        }
    }

    #[inline(never)]
    fn look_in_time(&mut self) -> Result<Look, Error> {
        let now = Instant::now();
        let ready = self.read_counts()?;
        // Without a count, a frame is as old as its fetch.
        self.arrivals.note(ready.unwrap_or(self.submitted), now);
        ready
            .iter()
            .for_each(|&it| self.overrun.note(it, now, Instant::now));
        let time = Some(now);
        Ok(*self.look.insert(Look { ready, time }))
    }

    #[inline(always)]
    fn read_counts(&mut self) -> Result<Option<u64>, Error> {
        if self.has_fetched_one() {
            self.losses.dropped = self.controls.errors()?;
        }
        self.controls.ready()
    }

    /// Hands over the oldest frame, whose transfer is over, unless the source got there first.
    #[inline(never)]
    fn complete(&mut self) -> Result<Option<(Slot, Header)>, Error> {
        let Look { ready, time } = self.look()?;
        self.silence.renew();
        match (ready, time) {
            (Some(ready), Some(now)) if !self.is_whole(ready, now)? => return Ok(None),
            (Some(ready), None) => self.overrun.note_whole(self.oldest, ready),
            _ => {}
        }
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
        Ok(Some((slot, header)))
    }

    #[inline(never)]
    fn is_whole(&mut self, ready: u64, now: Instant) -> Result<bool, Error> {
        let verdict = self.overrun.judge(self.oldest, ready, now);
        if verdict == Verdict::Torn {
            // Those queued behind it go too, so that their slots keep their order.
            self.skip_to(self.oldest + self.fetching as u64);
            self.fetching = 0;
            self.overtaken = true;
            self.torn_in_a_row += 1;
            if self.losing.has_expired(now) && self.torn_in_a_row > FEW_TRIES {
                return Err(Error::Overrun(self.losing.limit));
            }
        }
        Ok(verdict == Verdict::Whole)
    }

    /// Starts a transfer for each waiting frame that there is a slot for.
    #[inline(never)]
    fn fetch(&mut self, gpu: &mut dyn Queue, Look { ready, time }: Look) -> Result<(), Error> {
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
        while let Some(slot) = self.slots.get(self.fetching)
            && let frame = self.oldest + self.fetching as u64
            && ready.is_none_or(|ready| frame < ready)
        {
            let card = self.memory.buffer_of(self.controls.number_of(frame));
            self.copier.stage(gpu, slot, card, self.length.into())?;
            self.submitted += 1;
            self.fetching += 1;
        }
        // While a transfer runs, the deadline is the copier's.
        if let Some(now) = time.filter(|_| self.fetching == 0) {
            if self.silence.has_expired(now) {
                return Err(Error::NoFrames(
                    self.silence.limit,
                    self.controls.describe(),
                ));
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
        // After a look, the source gets its buffers back before the copier is asked again.
        if !self.has_fetched_one() && self.look.is_none() {
            self.finished = self.copier.poll(gpu)?;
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
        // Even with no slot for them, it matters when frames come: for their deadline, and for how
        // long one has to be held back.
        let look = self.look()?;
        self.look = None;
        match self.fetching > 0 && look.ready == Some(self.oldest + self.fetching as u64) {
            true => Ok(()),
            false => self.fetch(gpu, look),
        }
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

    fn is_transferring(&self) -> bool {
        self.unfinished() > 0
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
