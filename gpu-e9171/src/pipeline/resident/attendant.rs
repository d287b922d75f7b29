//! The thread that does a loop's privileged work, where the command processor may not.
//!
//! An empty job does all of it. amdgpu flushes the host data path before each job and invalidates it
//! afterwards, and takes any earlier page fault before it learns of the job's end.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pcie::{Le32, PciAddress};
use ring::control::{ATTEND, Block};

use crate::pipeline::queue::JOB_LIMIT;
use crate::{Error, Gpu};

const PAUSE: Duration = Duration::from_micros(20);

/// It ends when this is dropped.
pub struct Attendant {
    stop: Sender<()>,
    thread: Option<JoinHandle<Result<(), Error>>>,
}

impl Attendant {
    pub fn start(address: PciAddress, block: Block) -> Result<Self, Error> {
        // In an address space of its own, it can still serve the safe frame after a page fault.
        let mut gpu = Gpu::open(address)?;
        let (stop, stopped) = mpsc::channel();
        let serve = move || {
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                if block.0.load_ordered::<Le32>(ATTEND.into())? != Le32::ZERO {
                    gpu.finish(JOB_LIMIT)?;
                    block.0.store_ordered(ATTEND.into(), Le32::ZERO)?;
                }
            }
            Ok(())
        };
        let thread = thread::Builder::new().name("attendant".into()).spawn(serve);
        let thread = thread.map_err(|cause| Error::system("be given a thread", cause))?;
        Ok(Self {
            stop,
            thread: Some(thread),
        })
    }

    /// Fails if the thread has.
    pub fn check(&mut self) -> Result<(), Error> {
        let ended = self.thread.take_if(|it| it.is_finished());
        ended.and_then(|it| it.join().ok()).unwrap_or(Ok(()))
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        self.thread.take().map(JoinHandle::join);
    }
}
