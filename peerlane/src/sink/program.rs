//! The user's program, which borrows each result in turn.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ring::{FrameSink, Layout, Queue, Slot};

use super::interface::{Consumer, Sink};
use crate::devices::{Frames, Setup};
use crate::error::Error;
use crate::route::Path;
use crate::spec::per_slot;

/// Where the outbound ring's frames lie.
pub struct Results {
    pub layout: Layout,
    /// Of the ring.
    pub pool_offset: u64,
    /// The same frames as a dma-buf, where each slot has a place in VRAM.
    pub vram: Option<OwnedFd>,
}

/// The pipeline has one clone, and the program another.
#[derive(Clone)]
pub struct Program(Arc<Mutex<Exchange>>);

pub struct Exchange {
    pub results: Option<Results>,
    /// For the program to take, and to give back in their order.
    pub waiting: VecDeque<Slot>,
    pub returned: VecDeque<Slot>,
    /// Once set, frames pass unseen.
    pub is_closed: bool,
}

impl Program {
    pub fn new() -> Self {
        let exchange = Exchange {
            results: None,
            waiting: per_slot(),
            returned: per_slot(),
            is_closed: false,
        };
        Self(Arc::new(Mutex::new(exchange)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Exchange> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Program {
    fn attach(&self, setup: &mut Setup, _: &dyn Path, frames: &Frames) -> Result<Consumer, Error> {
        let vram = frames.vram.map(|it| setup.gpu.export(it)).transpose()?;
        self.lock().results = Some(Results {
            layout: setup.layout,
            pool_offset: frames.offset,
            vram,
        });
        Ok(Box::new(self.clone()))
    }
}

impl FrameSink for Program {
    type Error = Error;

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.lock().waiting.push_back(slot);
        Ok(())
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<Slot>, Error> {
        let Exchange {
            waiting,
            returned,
            is_closed,
            ..
        } = &mut *self.lock();
        Ok(returned
            .pop_front()
            .or_else(|| waiting.pop_front_if(|_| *is_closed)))
    }
}
