//! A card's side of a ring, as docs/ring.md specifies it, and a thread to keep it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::thread::{self, JoinHandle};

use pcie::{Le32, Le64, Mapping, OutOfRange, View};
use ring::{Header, LENGTH, Layout, RECORD, SEQUENCE};

use super::GpuError;
use crate::stream::Error;

/// One party's place in a ring.
#[derive(Clone)]
pub struct Cursor {
    records: Mapping,
    frames: Mapping,
    stride: usize,
    slots: usize,
    slot: usize,
}

impl Cursor {
    /// At the first slot of the ring in `memory`.
    pub fn new(memory: &Mapping, layout: Layout) -> Result<Self, Error> {
        let [first, stride] =
            [layout.first_frame(), layout.stride().0].map(|it| usize::try_from(it).unwrap_or(0));
        Ok(Self {
            records: memory.part(0, first)?,
            frames: memory.part(first, stride * layout.slots())?,
            stride,
            slots: layout.slots(),
            slot: 0,
        })
    }

    /// The same frames, with records of their own that all have this flag.
    pub fn with_own_records(mut self, flag: u32) -> Result<Self, Error> {
        self.records = Mapping::anonymous(self.records.len()).map_err(GpuError::Memory)?;
        (0..self.slots).try_for_each(|_| self.hand_over(flag))?;
        Ok(self)
    }

    /// A word of the slot's record.
    pub fn word(&self, offset: usize) -> Result<u32, OutOfRange> {
        self.records
            .load(RECORD * self.slot + offset)
            .map(Le32::get)
    }

    /// Nothing that follows is read before the flag.
    pub fn has(&self, flag: u32) -> Result<bool, OutOfRange> {
        let found = self.word(0)?;
        fence(Ordering::Acquire);
        Ok(found == flag)
    }

    pub fn header(&self) -> Result<Header, OutOfRange> {
        Ok(Header {
            length: self.word(LENGTH)?,
            sequence: self
                .records
                .load::<Le64>(RECORD * self.slot + SEQUENCE)?
                .get(),
        })
    }

    pub fn set_header(&self, Header { sequence, length }: Header) -> Result<(), OutOfRange> {
        let record = RECORD * self.slot;
        self.records.store(record + LENGTH, Le32::new(length))?;
        self.records.store(record + SEQUENCE, Le64::new(sequence))
    }

    pub fn frame(&self, len: usize) -> Result<View<'_>, OutOfRange> {
        self.frames.view(self.stride * self.slot, len)
    }

    /// Sets the flag after all that came before, and goes to the next slot.
    pub fn hand_over(&mut self, flag: u32) -> Result<(), OutOfRange> {
        fence(Ordering::Release);
        self.records.store(RECORD * self.slot, Le32::new(flag))?;
        self.advance();
        Ok(())
    }

    pub fn advance(&mut self) {
        self.slot = if self.slot + 1 == self.slots {
            0
        } else {
            self.slot + 1
        };
    }
}

/// A thread that works until it fails or is stopped.
pub struct Card {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<(), Error>>>,
}

impl Card {
    /// `work` is given the word that says to stop.
    pub fn start(
        work: impl FnOnce(&AtomicBool) -> Result<(), Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let stop = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&stop);
        let thread = thread::Builder::new().spawn(move || work(&seen));
        let thread = Some(thread.map_err(GpuError::Memory)?);
        Ok(Self { stop, thread })
    }

    /// Fails if the thread has.
    pub fn check(&mut self) -> Result<(), Error> {
        match self.thread.as_ref().is_some_and(JoinHandle::is_finished) {
            true => self.stop(),
            false => Ok(()),
        }
    }

    pub fn stop(&mut self) -> Result<(), Error> {
        self.stop.store(true, Ordering::Release);
        let ended = self.thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            log::debug!("stopping a card's thread: {error}");
        }
    }
}
