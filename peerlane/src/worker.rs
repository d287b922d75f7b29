//! A thread that takes a card's place.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ring::control::Block;

use crate::error::Error;

/// How long it sleeps at a time.
pub const INTERVAL: Duration = Duration::from_micros(200);
/// For how long one that has a core to spare does without sleep.
pub const LONGEST_SPIN: Duration = Duration::from_millis(1);

/// Waits a little for a ring, which has not moved `since` then.
pub fn rest(spins: bool, since: Instant) {
    match spins && since.elapsed() < LONGEST_SPIN {
        true => thread::yield_now(),
        false => thread::sleep(INTERVAL),
    }
}

type Work = dyn FnOnce(&AtomicBool, Option<Block>) -> Result<(), Error> + Send;

/// A thread that, once started, works until it fails or is stopped.
pub struct Worker {
    work: Option<Box<Work>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<(), Error>>>,
}

impl Worker {
    /// `work` is given the word that says to stop, and a loop's control block.
    pub fn new(
        work: impl FnOnce(&AtomicBool, Option<Block>) -> Result<(), Error> + Send + 'static,
    ) -> Self {
        Self {
            work: Some(Box::new(work)),
            stop: Arc::default(),
            thread: None,
        }
    }

    pub fn start(&mut self, control: Option<Block>) -> Result<(), Error> {
        if let Some(work) = self.work.take() {
            let stop = Arc::clone(&self.stop);
            let thread = thread::Builder::new().spawn(move || work(&stop, control));
            self.thread = Some(thread.map_err(Error::Host)?);
        }
        Ok(())
    }

    /// If so, all that it wrote can be seen, which `is_finished` alone does not promise.
    pub fn has_ended(&self) -> bool {
        let has_ended =
            self.work.is_none() && self.thread.as_ref().is_none_or(JoinHandle::is_finished);
        if has_ended {
            fence(Ordering::Acquire);
        }
        has_ended
    }

    pub fn stop(&mut self) -> Result<(), Error> {
        self.stop.store(true, Ordering::Release);
        let ended = self.thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            log::debug!("stopping a thread: {error}");
        }
    }
}
