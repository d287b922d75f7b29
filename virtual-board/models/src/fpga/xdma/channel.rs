//! One engine in one direction: its run bit, its status, and how it reports progress.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use crate::fpga::axi_stream::AxiStream;
use crate::fpga::{Fpga, Way};
use crate::rule::{Checked, require};
use crate::sim::Task;
use crate::{bit, bytes, join};

/// Bits of the control register. One with the place of a status bit lets that be set.
pub const RUN: u32 = 1 << 0;
const FIXED_ADDRESS: u32 = 1 << 25;
const WRITE_BACK: u32 = 1 << 26;
pub const NO_RESULTS: u32 = 1 << 27;

/// Bits of the status. The first two are a descriptor's too, one place lower.
const STOPPED: u32 = 1 << 1;
const COMPLETED: u32 = 1 << 2;
pub const BAD_MAGIC: u32 = 1 << 4;
pub const BAD_LENGTH: u32 = 1 << 5;
const IDLE: u32 = 1 << 6;
pub const READ_REFUSED: u32 = 1 << 9;
pub const READ_FAILED: u32 = 1 << 10;
pub const FETCH_REFUSED: u32 = 1 << 19;
pub const FETCH_POISONED: u32 = 1 << 22;

#[derive(Clone, Copy)]
pub struct Descriptor {
    pub control: u32,
    pub len: usize,
    pub source: u64,
    pub destination: u64,
    pub next: u64,
}

impl Descriptor {
    pub fn is_last(self) -> bool {
        bit(self.control, 0)
    }
}

/// Registers that only keep what software writes.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub write_back: [u32; 2],
    pub first: [u32; 2],
    pub adjacent: u32,
    pub interrupt_mask: u32,
}

#[derive(Default)]
pub struct State {
    pub settings: Settings,
    pub control: u32,
    pub status: u32,
    pub completed: u32,
    pub credits: u32,
    /// One that could not be fetched has its status bit in its place.
    pub cache: VecDeque<Result<Descriptor, u32>>,
    /// Fetches and descriptors that are under way.
    pub begun: usize,
    /// The list is over, or an error has ended it.
    pub has_ended: bool,
    is_frozen: bool,
}

impl State {
    pub fn is_busy(&self) -> bool {
        self.begun > 0 || !self.cache.is_empty()
    }

    pub fn runs(&self) -> bool {
        self.control & RUN != 0 && !self.has_ended
    }

    fn log(&mut self, events: u32) {
        self.status |= events & self.control;
    }
}

pub struct Channel {
    pub way: Way,
    pub number: u32,
    /// A memory-mapped channel has none.
    pub stream: Option<Rc<AxiStream>>,
    pub state: RefCell<State>,
    engine: Cell<Option<Task>>,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "channel {} ({:?})", self.number, self.way)
    }
}

impl Channel {
    pub fn new(way: Way, number: u32, stream: Option<Rc<AxiStream>>) -> Self {
        Self {
            way,
            number,
            stream,
            state: RefCell::default(),
            engine: Cell::default(),
        }
    }

    pub fn reset(&self) {
        self.engine.take();
        self.state.take();
    }

    fn discard_work(&self) {
        self.engine.take();
        let mut state = self.state.borrow_mut();
        state.cache.clear();
        (state.begun, state.is_frozen) = (0, false);
    }

    /// Bus mastering is off. An engine with work left stands still until its run bit is cleared.
    pub fn freeze(&self) {
        let mut state = self.state.borrow_mut();
        if state.control & RUN == 0 {
            drop(state);
            self.discard_work();
        } else if state.is_busy() {
            self.engine.take();
            state.is_frozen = true;
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.state.borrow().is_frozen
    }
}

impl Fpga {
    pub(super) fn write_control(self: &Rc<Self>, channel: &Rc<Channel>, value: u32) -> Checked {
        require!(
            value & FIXED_ADDRESS == 0,
            "not modelled",
            "{channel} is to keep its card address fixed"
        );
        let mut state = channel.state.borrow_mut();
        let before = std::mem::replace(&mut state.control, value);
        if before & !value & RUN != 0 {
            state.credits = 0;
            state.cache.clear();
            if state.is_frozen {
                state.begun = 0;
                state.is_frozen = false;
            }
            if !state.is_busy() {
                state.log(IDLE);
            }
        } else if value & !before & RUN != 0 {
            require!(
                !state.is_busy() || self.is_stalled(),
                "XDMA control",
                "{channel} was set to run while it was still busy with its last list"
            );
            (state.status, state.completed, state.has_ended) = (0, 0, false);
            let Settings {
                first, adjacent, ..
            } = state.settings;
            drop(state);
            channel.discard_work();
            let (fpga, its) = (Rc::clone(self), Rc::clone(channel));
            channel.engine.set(Some(self.sim().start(async move {
                let fetch = fpga.follow_list(&its, join(first[0], first[1]), adjacent);
                futures::future::try_join(fetch, fpga.move_data(&its))
                    .await
                    .map(drop)
            })));
        }
        Ok(())
    }

    /// A fetch or a descriptor is no longer under way.
    pub(super) fn finish_step(&self, channel: &Channel) -> Checked {
        let mut state = channel.state.borrow_mut();
        state.begun -= 1;
        if state.control & RUN == 0 && !state.is_busy() {
            state.log(IDLE);
        }
        drop(state);
        self.changed.notify();
        self.update_interrupts()
    }

    /// The vendor's driver polls without the enable bit that PG195 asks for too.
    pub(super) fn complete(&self, channel: &Channel, descriptor: Descriptor) -> Checked {
        let events = descriptor.control << 1 & (STOPPED | COMPLETED);
        let mut state = channel.state.borrow_mut();
        state.completed = state.completed.wrapping_add(1);
        state.has_ended |= descriptor.is_last();
        state.log(events);
        drop(state);
        if events & COMPLETED != 0 {
            self.write_back(channel, false)?;
        }
        self.finish_step(channel)
    }

    fn write_back(&self, channel: &Channel, has_failed: bool) -> Checked {
        let state = channel.state.borrow();
        if state.control & WRITE_BACK == 0 {
            return Ok(());
        }
        let [low, high] = state.settings.write_back;
        require!(
            low % 4 == 0,
            "XDMA write-back",
            "{channel} has the address {:#x}",
            join(low, high)
        );
        let word = u32::from(has_failed) << 31 | state.completed & 0xff_ffff;
        self.dma.post(join(low, high), &bytes(&[word]))
    }

    /// Stops the engine. PG195 promises a write-back only for a descriptor that it has worked on.
    pub(super) async fn fail_channel<T>(&self, channel: &Channel, error: u32) -> Checked<T> {
        require!(
            channel.state.borrow().control & error != 0,
            "XDMA control",
            "{channel} met error {error:#x} with that bit clear, so it would go on with bad data"
        );
        if error & (READ_REFUSED | READ_FAILED) != 0 {
            self.write_back(channel, true)?;
        }
        channel.discard_work();
        {
            let mut state = channel.state.borrow_mut();
            state.log(error);
            state.has_ended = true;
        }
        self.changed.notify();
        self.update_interrupts()?;
        std::future::pending().await
    }
}
