//! Saving a stream's frames in a thread, so that a slow disk holds up no device while slots are left.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use ring::{FrameSink, Queue, Slot, Timeout};

use super::destination::Destination;
use crate::error::Error;
use crate::worker::Worker;

/// Linux takes no more in one call.
const MOST_IN_A_WRITE: usize = nix::libc::UIO_MAXIOV as usize;

pub struct Writer {
    /// Slots go to the thread and come back in batches, since waking it is dear.
    unsent: Vec<Slot>,
    returned: std::vec::IntoIter<Slot>,
    /// Dropped before the worker, which it wakes.
    unsaved: Option<Sender<Vec<Slot>>>,
    saved: Receiver<Vec<Slot>>,
    worker: Worker,
    output: Arc<dyn Destination>,
    /// How many slots the thread has.
    pending: usize,
    timeout: Timeout,
}

/// Each write gives a batch back, which is empty if a pipe is full. Once it is to `stop`, it
/// still saves what it can without waiting for a reader.
fn save(
    output: &dyn Destination,
    (unsaved, saved): (Receiver<Vec<Slot>>, Sender<Vec<Slot>>),
    stop: &AtomicBool,
) -> Result<(), Error> {
    let mut slots = Vec::new();
    loop {
        if slots.is_empty() {
            let Ok(batch) = unsaved.recv() else {
                return Ok(());
            };
            slots = batch;
        }
        slots.extend(unsaved.try_iter().flatten());
        let frames = slots.iter().take(MOST_IN_A_WRITE).map(|it| {
            let header = it.header()?;
            Ok((it.room()?.part(0, header.length as usize)?, header.sequence))
        });
        let (frames, sequences): (Vec<_>, Vec<_>) = frames.collect::<Result<_, Error>>()?;
        let count = output.take(&frames, &sequences)?;
        if count == 0 && stop.load(Ordering::Acquire) {
            return Ok(());
        }
        drop(saved.send(slots.drain(..count).collect()));
    }
}

impl Writer {
    /// It fails if one write takes longer than `limit`.
    pub fn new(output: Arc<dyn Destination>, limit: Duration) -> Result<Self, Error> {
        let [(unsaved, given), (taken, saved)] = [(); 2].map(|()| channel());
        let shared = Arc::clone(&output);
        let mut worker = Worker::new(move |stop, _| save(&*shared, (given, taken), stop));
        worker.start(None)?;
        Ok(Self {
            unsent: Vec::new(),
            returned: Default::default(),
            unsaved: Some(unsaved),
            saved,
            worker,
            output,
            pending: 0,
            timeout: Timeout::new(limit),
        })
    }

    /// If the thread has failed, `poll` says why.
    fn send(&mut self) {
        if let Some(thread) = self.unsaved.as_ref().filter(|_| !self.unsent.is_empty()) {
            self.pending += self.unsent.len();
            drop(thread.send(std::mem::take(&mut self.unsent)));
            // On our core it would wait until we next sleep.
            std::thread::yield_now();
        }
    }
}

impl FrameSink for Writer {
    type Error = Error;

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.unsent.push(slot);
        Ok(())
    }

    fn flush(&mut self, _: &mut dyn Queue) -> Result<(), Error> {
        self.send();
        Ok(())
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<Slot>, Error> {
        while self.returned.len() == 0 && self.pending > 0 {
            match self.saved.try_recv() {
                Ok(batch) => {
                    self.pending -= batch.len();
                    self.returned = batch.into_iter();
                    self.timeout.renew();
                }
                Err(TryRecvError::Disconnected) => return self.worker.stop().map(|()| None),
                Err(TryRecvError::Empty) if self.timeout.has_expired(Instant::now()) => {
                    return Err(self.output.stalled(self.timeout.limit));
                }
                Err(TryRecvError::Empty) => break,
            }
        }
        Ok(self.returned.next())
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.send();
        self.unsaved = None;
        self.worker.stop().and(self.output.finish())
    }
}

/// Takes frames, and drops them.
pub struct Discard(pub VecDeque<Slot>);

impl FrameSink for Discard {
    type Error = Error;

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.0.push_back(slot);
        Ok(())
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<Slot>, Error> {
        Ok(self.0.pop_front())
    }
}
