//! A thread of the host in a card's place. It keeps the producer's side of a ring.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{sleep, yield_now};
use std::time::{Duration, Instant};

use pcie::Mapping;
use ring::control::{Abort, Block};
use ring::handshake::SourceHandshake;
use ring::{Cursor, EMPTY, FULL, FrameSource, Header, Losses, Queue, RECORD, RingAt, Slot};

use super::fills::{Contents, Fills};
use super::interface::{Producer, Source};
use crate::devices::{Endpoint, Frames, Setup};
use crate::error::Error;
use crate::files::FrameFile;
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
    helpers: usize,
    /// Tells a stream's CPU of new frames.
    wake: Option<SyncSender<()>>,
    /// When it last handed frames over.
    moved: Instant,
}

impl HostSource {
    fn thread(&self, setup: &Setup, ring: Cursor, wake: Option<SyncSender<()>>) -> Worker {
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
            helpers: setup.spec.helpers,
            wake,
            moved: Instant::now(),
        };
        Worker::new(|stop, control| work.run(stop, control))
    }
}

impl Source for HostSource {
    fn attach(&self, setup: &mut Setup, _: &dyn Path, frames: &Frames) -> Result<Producer, Error> {
        // It has records of its own, as the QDMA has descriptors, and no slot until one is offered.
        let records = Mapping::anonymous(RECORD * setup.layout.slots()).map_err(Error::Host)?;
        let mut ring = Cursor::new(&records, &frames.memory, setup.layout);
        (0..setup.layout.slots()).try_for_each(|_| ring.hand_over(FULL))?;
        let (wake, woken) = sync_channel(1);
        Ok(Box::new(Offers {
            thread: self.thread(setup, ring.clone(), Some(wake)),
            woken,
            offers: ring.clone(),
            input: ring,
            slots: per_slot(),
            due: 0,
            lost: 0,
        }))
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

    fn publish(&mut self, numbers: Range<u64>) -> Result<(), Error> {
        let length = self.length;
        for sequence in numbers {
            self.ring.publish(Header { sequence, length })?;
        }
        // One that is not yet taken is as good as another.
        self.wake.iter().for_each(|it| _ = it.try_send(()));
        self.moved = Instant::now();
        Ok(())
    }

    /// Sends frames for as long as it has any and `goes_on`.
    fn send(&mut self, goes_on: impl FnMut() -> bool) -> Result<(), Error> {
        match self.source.contents.clone() {
            Contents::File(pipe) if pipe.frames.is_none() => self.send_piped(pipe, goes_on),
            contents => self.send_stored(contents, goes_on),
        }
    }

    fn send_piped(
        &mut self,
        mut pipe: FrameFile,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<(), Error> {
        let (began, mut sequence) = (Instant::now(), 0);
        while goes_on() {
            let early = self.earliness(began, sequence);
            if early > 0.0 || !self.ring.has(EMPTY)? {
                self.rest(early);
            } else if pipe.read_next(&*self.ring.frame(self.length as usize)?, &mut goes_on)? {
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
        let mut fills = Fills::new(contents, slots, self.length as usize, self.helpers)?;
        // The GPU can start on one part of the ring while the next is filled.
        let most = fills.most_frames().min(self.slots.div_ceil(4));
        let (began, mut sequence) = (Instant::now(), 0);
        // The first slot that no fill has, and how many are being filled. Those still look empty.
        let (mut ahead, mut filling) = (self.ring.clone(), 0);
        while goes_on() {
            while let Some(numbers) = fills.take_finished()? {
                filling -= numbers.end - numbers.start;
                self.publish(numbers)?;
            }
            let early = self.earliness(began, sequence);
            if early <= 0.0 && filling < self.slots && ahead.has(EMPTY)? {
                let (slots, first) = (ahead.clone(), sequence);
                while sequence - first < most
                    && filling < self.slots
                    && self.earliness(began, sequence) <= 0.0
                    && ahead.has(EMPTY)?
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

/// The CPU's side of the thread's ring.
struct Offers {
    thread: Worker,
    woken: Receiver<()>,
    offers: Cursor,
    input: Cursor,
    slots: VecDeque<Slot>,
    due: u64,
    lost: u64,
}

impl FrameSource for Offers {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        Ok(self.offers.hand_over(EMPTY)?)
    }

    fn start(&mut self) -> Result<(), Error> {
        self.thread.start(None)
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Error> {
        if self.slots.is_empty() || !self.input.has(FULL)? {
            return Ok(None);
        }
        let header = self.input.header()?;
        self.input.advance();
        self.lost += header.sequence - self.due;
        self.due = header.sequence + 1;
        Ok(self.slots.pop_front().map(|slot| (slot, header)))
    }

    fn wait(&self, limit: Duration) -> bool {
        self.woken.recv_timeout(limit) != Err(RecvTimeoutError::Disconnected)
    }

    fn end(&mut self) -> Option<Result<(), Error>> {
        let is_drained = || self.slots.is_empty() || self.input.has(FULL) != Ok(true);
        (self.thread.has_ended() && is_drained()).then(|| self.thread.stop())
    }

    fn losses(&self) -> Losses {
        Losses {
            overwritten: self.lost,
            dropped: 0,
        }
    }
}
