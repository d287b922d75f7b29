//! A thread of the host in a card's place. It keeps the producer's side of a ring.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{sleep, yield_now};
use std::time::{Duration, Instant};

use pcie::Region;
use ring::control::{Abort, Block};
use ring::handshake::SourceHandshake;
use ring::{Cursor, EMPTY, FrameSource, Header, Losses, Queue, RingAt, Slot};

use super::fills::{Contents, Fills};
use super::interface::{Attached, Source};
use crate::devices::{Endpoint, Frames, Setup};
use crate::error::Error;
use crate::helpers::Helpers;
use crate::route::Path;
use crate::spec::{length, per_slot};
use crate::worker::{INTERVAL, LONGEST_SPIN, Worker, rest};

/// How often a loop is shown that the host is still there.
const RENEWAL: Duration = Duration::from_millis(100);
/// The longest sleep before a frame's time, and so how long a stop may take.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct HostSource {
    pub contents: Contents,
    /// Frames a second. It then drops those that find no slot, unless they come from a pipe.
    pub rate: Option<f64>,
}

struct Work {
    source: HostSource,
    ring: Cursor,
    slots: u64,
    length: u32,
    /// Whether the host has a core to spare.
    spins: bool,
    helpers: Helpers,
    /// A loop has none, and uses the ring's flags.
    handover: Option<Handover>,
    /// How many slots it has handed over.
    sent: u64,
    /// When it last handed frames over.
    moved: Instant,
}

/// A stream's slots change hands by numbers. A flag for each would pass between two cores four times.
struct Handover {
    /// How many slots it has been given.
    offered: Arc<AtomicU64>,
    /// The numbers of the frames in the next slots. It has room for a ringful.
    filled: SyncSender<Range<u64>>,
}

impl HostSource {
    fn thread(&self, setup: &Setup, ring: Cursor, handover: Option<Handover>) -> Worker {
        let (length, spins) = (
            length(setup.spec.config.stream.frame_size),
            setup.spec.is_cuda,
        );
        let work = Work {
            source: self.clone(),
            ring,
            slots: setup.layout.slots() as u64,
            length,
            spins,
            helpers: setup.spec.helpers.clone(),
            handover,
            sent: 0,
            moved: Instant::now(),
        };
        Worker::new(|stop, control| work.run(stop, control))
    }
}

impl Source for HostSource {
    fn attach(&self, setup: &mut Setup, _: &dyn Path, frames: &Frames) -> Result<Attached, Error> {
        let ring = Cursor::new(&frames.memory, &frames.memory, setup.layout);
        let (offered, (sender, filled)) = (Arc::default(), sync_channel(setup.layout.slots()));
        let handover = Handover {
            offered: Arc::clone(&offered),
            filled: sender,
        };
        let offers = Offers {
            thread: self.thread(setup, ring, Some(handover)),
            offered,
            untold: 0,
            filled,
            next: RefCell::new(0..0),
            length: length(setup.spec.config.stream.frame_size),
            slots: per_slot(),
            due: 0,
            lost: 0,
        };
        Ok((Box::new(offers), None))
    }

    fn handshake(
        &self,
        setup: &mut Setup,
        _: &dyn Path,
    ) -> Result<(SourceHandshake, Box<dyn Endpoint>), Error> {
        let (Frames { memory, at, .. }, layout) = (setup.host_ring(true)?, setup.layout);
        let input = setup.vram_ring(false, setup.spec.config.stream.frame_size)?;
        let thread = self.thread(setup, Cursor::new(&memory, &memory, layout), None);
        Ok((
            SourceHandshake::by_flags(
                RingAt {
                    at,
                    layout,
                    ..input
                },
                input,
            ),
            Box::new(thread),
        ))
    }
}

impl Work {
    /// How many seconds before its time it is for this frame.
    fn earliness(&self, began: Instant, sequence: u64) -> f64 {
        let early = |rate| sequence as f64 / rate - began.elapsed().as_secs_f64();
        self.source.rate.map_or(0.0, early)
    }

    /// Waits for a frame's time if it is `early`, and otherwise for a slot.
    fn rest(&self, early: f64) {
        let is_dense = (self.source.rate).is_some_and(|it| it * LONGEST_SPIN.as_secs_f64() >= 1.0);
        if early <= 0.0 {
            rest(self.spins, self.moved);
        } else if !(self.spins && is_dense) {
            let early = Duration::try_from_secs_f64(early).unwrap_or(LONGEST_SLEEP);
            sleep(early.clamp(INTERVAL, LONGEST_SLEEP));
        }
    }

    /// Whether the slot `ahead` is empty. So many before it are `filling`, and still look so.
    fn has_room(&self, ahead: &Cursor, filling: u64) -> Result<bool, Error> {
        Ok(match &self.handover {
            Some(it) => self.sent + filling < it.offered.load(Ordering::Acquire),
            None => filling < self.slots && ahead.has(EMPTY)?,
        })
    }

    fn publish(&mut self, numbers: Range<u64>) -> Result<(), Error> {
        let length = self.length;
        self.sent += numbers.end - numbers.start;
        for sequence in numbers.clone() {
            match self.handover {
                Some(_) => self.ring.advance(),
                None => self.ring.publish(Header { sequence, length })?,
            }
        }
        if let Some(handover) = &self.handover {
            // It fails only once the run is over.
            let _ = handover.filled.send(numbers);
        }
        self.moved = Instant::now();
        Ok(())
    }

    /// Sends frames for as long as it has any and `goes_on`.
    fn send(&mut self, goes_on: impl FnMut() -> bool) -> Result<(), Error> {
        match self.source.contents.clone() {
            Contents::File(mut pipe) if pipe.frames.is_none() => self.send_in_turn(
                |frame, goes_on| Ok(pipe.read_next(frame, goes_on)?.then_some(0)),
                goes_on,
            ),
            Contents::Network(it) => {
                self.send_in_turn(|frame, goes_on| it.read_next(frame, goes_on), goes_on)
            }
            contents => self.send_stored(contents, goes_on),
        }
    }

    /// `read_next` fills a frame and says how many were lost before it, unless there are no more.
    fn send_in_turn(
        &mut self,
        mut read_next: impl FnMut(&Region, &mut dyn FnMut() -> bool) -> Result<Option<u64>, Error>,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<(), Error> {
        let (began, mut sequence) = (Instant::now(), 0);
        while goes_on() {
            let early = self.earliness(began, sequence);
            if early > 0.0 || !self.has_room(&self.ring, 0)? {
                self.rest(early);
            } else if let Some(lost) =
                read_next(&*self.ring.frame(self.length as usize)?, &mut goes_on)?
            {
                sequence = lost.saturating_add(sequence).min(u64::MAX - 1);
                self.publish(sequence..sequence + 1)?;
                sequence += 1;
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Any of these frames can be had at any time, so many are filled at once.
    fn send_stored(
        &mut self,
        contents: Contents,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<(), Error> {
        let slots = usize::try_from(self.slots).unwrap_or(1);
        let mut fills = Fills::new(contents, slots, self.length as usize, self.helpers.clone());
        // The GPU can start on one part of the ring while the next is filled.
        let most = fills.most_frames().min(self.slots.div_ceil(4));
        // Frames that the GPU reads as soon as they are written can halve the pace of their writers. So
        // a stream with no rate lets them gather, for as long as more are being filled.
        let gathers = self.handover.is_some() && self.source.rate.is_none();
        let least = if gathers { self.slots / 4 } else { 0 };
        let (began, mut sequence) = (Instant::now(), 0);
        // The first slot that no fill has, and how many are being filled.
        let (mut ahead, mut filling) = (self.ring.clone(), 0);
        while goes_on() {
            while let Some(numbers) = fills.take_finished(least)? {
                filling -= numbers.end - numbers.start;
                self.publish(numbers)?;
            }
            let early = self.earliness(began, sequence);
            if early <= 0.0 && self.has_room(&ahead, filling)? {
                let (slots, first) = (ahead.clone(), sequence);
                while sequence - first < most
                    && self.earliness(began, sequence) <= 0.0
                    && self.has_room(&ahead, filling)?
                {
                    ahead.advance();
                    (sequence, filling) = (sequence + 1, filling + 1);
                }
                fills.start(slots, first..sequence);
            } else if early <= 0.0 && self.source.rate.is_some() {
                sequence += 1;
            } else if fills.is_empty() {
                self.rest(early);
            } else {
                yield_now();
            }
        }
        Ok(())
    }

    /// In a loop it keeps renewing the lease, and ends the loop once its last frame has been taken.
    fn run(mut self, stop: &AtomicBool, control: Option<Block>) -> Result<(), Error> {
        let Some(control) = control else {
            return self.send(|| !stop.load(Ordering::Acquire));
        };
        let mut renewed = Instant::now();
        let mut goes_on = || {
            if renewed.elapsed() > RENEWAL && control.renew().is_ok() {
                renewed = Instant::now();
            }
            !stop.load(Ordering::Acquire)
        };
        let sent = self.send(&mut goes_on);
        while !self.ring.is_drained()? {
            // The loop has ended before it came to whatever is wrong with the input.
            if !goes_on() {
                return Ok(());
            }
            sleep(INTERVAL);
        }
        control.abort(Abort::Finish)?;
        sent
    }
}

impl Endpoint for Worker {
    fn start(&mut self, control: &Block) -> Result<(), Error> {
        Worker::start(self, Some(control.clone()))
    }

    fn finish(&mut self, _: u64) -> Result<[u64; 2], Error> {
        self.stop().map(|()| [0; 2])
    }
}

/// The CPU's side of a [`Handover`].
struct Offers {
    thread: Worker,
    offered: Arc<AtomicU64>,
    /// The slots that `offered` has yet to count.
    untold: u64,
    filled: Receiver<Range<u64>>,
    /// What is left of the last numbers that came.
    next: RefCell<Range<u64>>,
    length: u32,
    slots: VecDeque<Slot>,
    due: u64,
    lost: u64,
}

impl Offers {
    fn tell(&mut self) {
        if self.untold > 0 {
            (self.offered).fetch_add(take(&mut self.untold), Ordering::Release);
        }
    }

    fn has_frame(&mut self) -> bool {
        let next = self.next.get_mut();
        next.start < next.end || self.filled.try_recv().map(|it| *next = it).is_ok()
    }
}

impl FrameSource for Offers {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        self.untold += 1;
        Ok(())
    }

    fn flush(&mut self, _: &mut dyn Queue) -> Result<(), Error> {
        self.tell();
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        self.tell();
        self.thread.start(None)
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Error> {
        if !self.has_frame() {
            return Ok(None);
        }
        let (next, length) = (self.next.get_mut().next(), self.length);
        Ok(next.and_then(|sequence| {
            self.lost += sequence - self.due;
            self.due = sequence + 1;
            Some((self.slots.pop_front()?, Header { sequence, length }))
        }))
    }

    fn wait(&self, limit: Duration) -> bool {
        let mut next = self.next.borrow_mut();
        next.is_empty()
            && self.filled.recv_timeout(limit).map(|it| *next = it)
                != Err(RecvTimeoutError::Disconnected)
    }

    fn end(&mut self) -> Option<Result<(), Error>> {
        (self.thread.has_ended() && !self.has_frame()).then(|| self.thread.stop())
    }

    fn losses(&self) -> Losses {
        Losses {
            overwritten: self.lost,
            dropped: 0,
        }
    }
}
