//! The loop that passes slots from device to device. It knows nothing of the route.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ring::{FrameSink, FrameSource, Gpu, Ring, Slot, Trip};

use super::geometry::per_slot;
use super::inspect::Inspector;
use super::pace::{Load, Pace};
use super::{Counts, Error};

/// While the CPU deals with a whole ring of small frames at once, the source runs out of slots.
const FRAMES_PER_TURN: u64 = 256;

pub type Source = Box<dyn FrameSource<Error = Error>>;

/// The devices, in the order in which they are stopped.
pub struct Movers {
    pub source: Source,
    pub sink: Option<Box<dyn FrameSink<Error = Error>>>,
    pub gpu: Box<dyn Gpu<Error = Error>>,
}

/// What is to follow a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// Another, at once.
    Moved,
    /// A [`rest`](Pump::rest).
    Idle,
    /// The last frame has left.
    Done,
}

pub struct Pump {
    movers: Movers,
    inbound: Ring,
    /// Absent when frames stay in VRAM.
    outbound: Option<Ring>,
    inspector: Inspector,
    /// Full inbound slots that wait for an outbound one.
    arrived: VecDeque<Slot>,
    /// Full outbound slots that wait for inspection.
    returned: VecDeque<Slot>,
    /// Good ones that wait to be borrowed, and how many are either here or borrowed.
    lendable: VecDeque<Slot>,
    on_loan: usize,
    /// How many frames to take from the source. Stopping early lowers it to `received`.
    wanted: u64,
    /// Without spare slots, some sources would count drops that come after our last frame.
    offers_spares: bool,
    offered: u64,
    received: u64,
    frames: u64,
    in_gpu: usize,
    in_sink: usize,
    /// The kernel's fault, held back until the good frames before it have left.
    fault: Option<Error>,
    pace: Pace,
    began: Instant,
}

impl Pump {
    pub fn new(
        movers: Movers,
        (inbound, outbound): (Ring, Option<Ring>),
        inspector: Inspector,
        frames: Option<u64>,
        pace: Pace,
    ) -> Self {
        Self {
            offers_spares: movers.source.drops_when_starved() && frames != Some(0),
            movers,
            inbound,
            outbound,
            inspector,
            arrived: per_slot(),
            returned: per_slot(),
            lendable: per_slot(),
            on_loan: 0,
            wanted: frames.unwrap_or(u64::MAX),
            offered: 0,
            received: 0,
            frames: 0,
            in_gpu: 0,
            in_sink: 0,
            fault: None,
            pace,
            began: Instant::now(),
        }
    }

    pub fn counts(&self) -> Counts {
        let losses = self.movers.source.losses();
        let rejected = self.movers.sink.as_ref().map_or(0, |sink| sink.rejected());
        Counts {
            frames: self.frames,
            // The source's count of drops and the gaps in the pattern are the same frames.
            lost: losses.overwritten + losses.dropped.max(self.inspector.skipped()),
            corrupt: self.inspector.corrupt() + rejected,
        }
    }

    /// Whether it is doing more than waiting for the source's next frame.
    pub fn holds_frames(&self) -> bool {
        self.backlog() > 0 || self.received > self.frames || !self.has_passed_all_on()
    }

    /// Moves frames until the last has left, and says how long that took.
    #[cfg(any(test, feature = "cuda"))]
    pub fn run(
        &mut self,
        mut watch: impl FnMut(Counts) -> ControlFlow<()>,
    ) -> (Duration, Result<(), Error>) {
        let result = self
            .start()
            .and_then(|()| self.turn_until_done(|pump| Ok(watch(pump.counts()))));
        self.finish(result)
    }

    pub fn start(&mut self) -> Result<(), Error> {
        self.began = Instant::now();
        self.offer_slots()?;
        self.movers.source.start()
    }

    /// Has no deadline of its own: each device fails when it keeps a slot too long.
    pub fn turn_until_done(
        &mut self,
        mut watch: impl FnMut(&mut Self) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        loop {
            if watch(self)?.is_break() {
                self.stop();
            }
            match self.turn()? {
                Turn::Moved => {}
                Turn::Idle => self.rest(Duration::MAX),
                Turn::Done => return Ok(()),
            }
        }
    }

    /// Takes back what every device has finished with, and gives it all that is ready for it.
    pub fn turn(&mut self) -> Result<Turn, Error> {
        let (now, received) = (Instant::now(), self.received);
        let mut moved = self.serve_sink()? | self.collect_trips()? | self.serve_source()?;
        if self.start_trips()? {
            moved = true;
            // A frame that has come directly and stays needs nothing more of the GPU.
            if self.collect_trips()? && self.received < self.wanted {
                self.refill_source()?;
            }
        }
        // Every device has its work before the CPU spends time on a frame.
        moved |= self.inspect()?;
        if self.frames == self.wanted && self.has_passed_all_on() {
            return Ok(Turn::Done);
        }
        let backlog = self.backlog();
        let is_busy = backlog + self.in_gpu + self.in_sink > 0;
        let again = self.pace.note(now, moved, Load { backlog, is_busy });
        let has_more = self.received - received == FRAMES_PER_TURN || !self.returned.is_empty();
        Ok(match again || has_more {
            true => Turn::Moved,
            false => Turn::Idle,
        })
    }

    /// Waits until another turn is worth while, but no longer than `limit`.
    pub fn rest(&self, limit: Duration) {
        self.pace.rest(limit);
    }

    /// Takes no more frames from the source. Those that have arrived are still seen through.
    pub fn stop(&mut self) {
        self.wanted = self.wanted.min(self.received);
    }

    /// Lets more frames come, in a run that began with none wanted.
    pub fn want(&mut self, more: u64) {
        self.wanted = self.wanted.saturating_add(more);
    }

    /// The oldest good frame, if the inspector lends them. The run cannot end without its slot.
    pub fn borrow(&mut self) -> Option<Slot> {
        self.lendable.pop_front()
    }

    /// Sends a borrowed frame on, in the next turn. Frames must come back in their order.
    pub fn give_back(&mut self, slot: Slot) -> Result<(), Error> {
        self.on_loan -= 1;
        self.pass_on(slot, true)
    }

    /// Ends a run whose turns had this `result`, and says how long it took.
    pub fn finish(&mut self, result: Result<(), Error>) -> (Duration, Result<(), Error>) {
        let result = result.and_then(|()| self.movers.gpu.finish());
        let result = self.fault.take().map_or(result, Err);
        (
            self.began.elapsed(),
            result.and_then(|()| self.inspector.finish()),
        )
    }

    fn backlog(&self) -> usize {
        match self.received < self.wanted {
            true => self.movers.source.under_way(),
            false => 0,
        }
    }

    fn has_passed_all_on(&self) -> bool {
        self.on_loan == 0 && self.movers.sink.as_ref().is_none_or(|it| it.is_drained())
    }

    fn offer_slots(&mut self) -> Result<(), Error> {
        while (self.offers_spares || self.offered < self.wanted)
            && let Some(slot) = self.inbound.take()
        {
            self.inspector.prepare(&slot)?;
            self.movers.source.offer(slot)?;
            self.offered += 1;
        }
        Ok(())
    }

    fn serve_source(&mut self) -> Result<bool, Error> {
        let before = self.received;
        if before >= self.wanted {
            return Ok(false);
        }
        while self.received < self.wanted.min(before + FRAMES_PER_TURN)
            && let Some((mut slot, header)) = self.movers.source.poll()?
        {
            slot.publish(header)?;
            self.arrived.push_back(slot);
            self.received += 1;
        }
        Ok(self.refill_source()? || self.received > before)
    }

    fn refill_source(&mut self) -> Result<bool, Error> {
        let before = self.offered;
        self.offer_slots()?;
        self.movers.source.flush()?;
        Ok(self.offered > before)
    }

    fn finished_trip(&mut self) -> Result<Option<Trip>, Error> {
        if self.fault.is_some() {
            return Ok(None);
        }
        match self.movers.gpu.poll() {
            Err(fault @ Error::KernelFault { .. }) => {
                self.fault = Some(fault);
                self.wanted = self.frames + self.returned.len() as u64;
                self.arrived.clear();
                Ok(None)
            }
            polled => polled,
        }
    }

    fn collect_trips(&mut self) -> Result<bool, Error> {
        let before = self.in_gpu;
        while let Some(Trip { input, output }) = self.finished_trip()? {
            self.inbound.recycle(input)?;
            match output {
                Some(slot) => self.returned.push_back(slot),
                None => self.frames += 1,
            }
            self.in_gpu -= 1;
        }
        Ok(self.in_gpu < before)
    }

    fn start_trips(&mut self) -> Result<bool, Error> {
        let before = self.in_gpu;
        while let Some(input) = self.arrived.pop_front() {
            let output = self.outbound.as_mut().and_then(Ring::take);
            if let Some(slot) = &output {
                self.inspector.prepare(slot)?;
            } else if self.outbound.is_some() {
                self.arrived.push_front(input);
                break;
            }
            self.movers.gpu.submit(Trip { input, output })?;
            self.in_gpu += 1;
        }
        self.movers.gpu.flush()?;
        Ok(self.in_gpu > before)
    }

    fn inspect(&mut self) -> Result<bool, Error> {
        if self.returned.is_empty() {
            return Ok(false);
        }
        let dropped = self.movers.source.losses().dropped;
        for _ in 0..self.inspector.frames_per_turn() {
            let Some(slot) = self.returned.pop_front() else {
                break;
            };
            let good = self.inspector.accept(&slot, dropped)?;
            self.frames += 1;
            if good && self.inspector.lends() {
                self.lendable.push_back(slot);
                self.on_loan += 1;
            } else {
                self.pass_on(slot, good)?;
            }
        }
        self.movers.sink.iter_mut().try_for_each(|it| it.flush())?;
        Ok(true)
    }

    fn pass_on(&mut self, mut slot: Slot, good: bool) -> Result<(), Error> {
        if let Some(sink) = self.movers.sink.as_mut().filter(|_| good) {
            sink.submit(slot)?;
            self.in_sink += 1;
        } else if let Some(outbound) = &mut self.outbound {
            slot.consume()?;
            outbound.recycle(slot)?;
        }
        Ok(())
    }

    fn serve_sink(&mut self) -> Result<bool, Error> {
        let (Some(sink), Some(outbound)) = (&mut self.movers.sink, &mut self.outbound) else {
            return Ok(false);
        };
        let before = self.in_sink;
        while let Some(slot) = sink.poll()? {
            outbound.recycle(slot)?;
            self.in_sink -= 1;
        }
        sink.flush()?;
        Ok(self.in_sink < before)
    }
}

#[cfg(test)]
mod tests;
