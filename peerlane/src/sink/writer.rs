//! Saving a stream's frames in a thread, so that a slow disk holds up no device while slots are left.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::time::{Duration, Instant};

use ring::{FrameSink, Queue, Slot, Timeout};

use crate::error::Error;
use crate::files::Output;
use crate::spec::{MOST_SLOTS, per_slot};
use crate::worker::Worker;

pub struct Writer {
    /// Dropped before the worker, which it wakes.
    unsaved: Option<SyncSender<Slot>>,
    saved: Receiver<Slot>,
    worker: Worker,
    output: Arc<Output>,
    /// How many slots the thread has.
    pending: usize,
    /// How often a write has returned, and that count at the last look.
    writes: (Arc<AtomicU64>, u64),
    timeout: Timeout,
}

/// Once it is to `stop`, it still saves what it can without waiting for a reader.
fn save(
    output: &Output,
    (unsaved, saved): (Receiver<Slot>, SyncSender<Slot>),
    writes: &AtomicU64,
    stop: &AtomicBool,
) -> Result<(), Error> {
    let mut slots: VecDeque<Slot> = per_slot();
    loop {
        if slots.is_empty() {
            let Ok(slot) = unsaved.recv() else {
                return Ok(());
            };
            slots.push_back(slot);
        }
        slots.extend(unsaved.try_iter());
        let frames =
            (slots.iter()).map(|it| Ok(it.room()?.part(0, it.header()?.length as usize)?));
        let count = output.append(&frames.collect::<Result<Vec<_>, Error>>()?)?;
        writes.fetch_add(1, Ordering::Relaxed);
        if count == 0 && stop.load(Ordering::Acquire) {
            return Ok(());
        }
        slots.drain(..count).for_each(|it| drop(saved.send(it)));
    }
}

impl Writer {
    /// It fails if one write takes longer than `limit`.
    pub fn new(output: Arc<Output>, limit: Duration) -> Result<Self, Error> {
        let [(unsaved, given), (taken, saved)] =
            [(); 2].map(|()| sync_channel(MOST_SLOTS as usize));
        let writes = Arc::<AtomicU64>::default();
        let shared = (Arc::clone(&output), Arc::clone(&writes));
        let mut worker =
            Worker::new(move |stop, _| save(&shared.0, (given, taken), &shared.1, stop));
        worker.start(None)?;
        Ok(Self {
            unsaved: Some(unsaved),
            saved,
            worker,
            output,
            pending: 0,
            writes: (writes, 0),
            timeout: Timeout::new(limit),
        })
    }
}

impl FrameSink for Writer {
    type Error = Error;

    /// If the thread has failed, `poll` says why.
    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.pending += 1;
        drop(self.unsaved.as_ref().map(|it| it.send(slot)));
        Ok(())
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<Slot>, Error> {
        if self.pending == 0 {
            self.timeout.renew();
            return Ok(None);
        }
        match self.saved.try_recv() {
            Ok(slot) => {
                self.pending -= 1;
                Ok(Some(slot))
            }
            Err(TryRecvError::Disconnected) => self.worker.stop().map(|()| None),
            Err(TryRecvError::Empty) => {
                let writes = self.writes.0.load(Ordering::Relaxed);
                if std::mem::replace(&mut self.writes.1, writes) != writes {
                    self.timeout.renew();
                }
                match self.timeout.has_expired(Instant::now()) {
                    true => Err(self.output.stalled(self.timeout.limit)),
                    false => Ok(None),
                }
            }
        }
    }

    fn finish(&mut self) -> Result<(), Error> {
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
