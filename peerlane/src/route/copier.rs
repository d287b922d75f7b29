//! Copying between slots and card memory, which the DMA engine or the GPU can do.

use std::collections::VecDeque;
use std::time::Instant;

use pcie::CardAddr;
use ring::{Queue, Slot};

use super::safe_frame::SafeFrame;
use crate::error::Error;
use crate::spec::per_slot;

/// A frame is reported no sooner than the rest of its run, so a run is kept short.
const LONGEST_RUN: u64 = 32 << 10;

/// Copies in one direction, in order. It fails when a copy takes too long.
pub trait Engine: Send {
    /// Queues a copy to or from `offset` among a ring's frames.
    fn stage(
        &mut self,
        gpu: &mut dyn Queue,
        offset: u64,
        card: CardAddr,
        len: u64,
    ) -> Result<(), Error>;

    /// Starts all that are queued. What it has no room for follows in its polls.
    fn flush(&mut self, gpu: &mut dyn Queue) -> Result<(), Error>;

    /// How many copies have finished so far.
    fn poll(&mut self, gpu: &mut dyn Queue) -> Result<u64, Error>;

    /// How many bytes of the next one had been copied then, at least.
    fn progress(&self) -> u64 {
        0
    }

    /// Lets its copies to the card end, and stores the safe frame there, all before `end`.
    fn store(
        &mut self,
        gpu: &mut dyn Queue,
        frame: &SafeFrame,
        card: CardAddr,
        end: Instant,
    ) -> Result<(), Error>;
}

/// Frames that lie end to end, both in their ring and on the card.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    card: CardAddr,
    len: u64,
    frames: u64,
}

/// Gives an engine one copy for each run of frames.
pub struct CardCopier {
    pub engine: Box<dyn Engine>,
    /// Otherwise each frame is a run.
    pub joins_frames: bool,
    open: Option<Extent>,
    /// The frames in each of the engine's unfinished copies.
    running: VecDeque<u64>,
    copies_done: u64,
    frames_done: u64,
}

impl CardCopier {
    pub fn new(engine: impl Engine + 'static) -> Self {
        Self {
            engine: Box::new(engine),
            joins_frames: true,
            open: None,
            running: per_slot(),
            copies_done: 0,
            frames_done: 0,
        }
    }

    #[inline]
    pub fn stage(
        &mut self,
        gpu: &mut dyn Queue,
        slot: &Slot,
        card: CardAddr,
        len: u64,
    ) -> Result<(), Error> {
        let offset = slot.offset_among_frames();
        if let Some(run) = &mut self.open
            && self.joins_frames
            && run.offset + run.len == offset
            && run.card.checked_add(run.len) == Some(card)
            && run.len + len <= LONGEST_RUN
        {
            run.len += len;
            run.frames += 1;
            return Ok(());
        }
        self.close(gpu)?;
        self.open = Some(Extent {
            offset,
            card,
            len,
            frames: 1,
        });
        Ok(())
    }

    #[inline]
    pub fn flush(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        if self.open.is_none() {
            return Ok(());
        }
        self.close(gpu)?;
        self.engine.flush(gpu)
    }

    /// How many frames have been copied so far.
    #[inline]
    pub fn poll(&mut self, gpu: &mut dyn Queue) -> Result<u64, Error> {
        if self.running.is_empty() {
            return Ok(self.frames_done);
        }
        let done = self.engine.poll(gpu)?;
        while let Some(frames) = self.running.pop_front_if(|_| self.copies_done < done) {
            self.copies_done += 1;
            self.frames_done += frames;
        }
        Ok(self.frames_done)
    }

    #[inline]
    fn close(&mut self, gpu: &mut dyn Queue) -> Result<(), Error> {
        let Some(run) = self.open.take() else {
            return Ok(());
        };
        self.running.push_back(run.frames);
        self.engine.stage(gpu, run.offset, run.card, run.len)
    }
}
