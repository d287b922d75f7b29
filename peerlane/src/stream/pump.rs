//! The loop that passes slots from device to device. It knows nothing of the route.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::Size;
use ring::{FrameSink, FrameSource, Gpu, Ring, Slot, Trip};

use super::inspect::Inspector;
use super::{Counts, Error};

const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(1);

pub type Source = Box<dyn FrameSource<Error = Error>>;

/// The devices, in the order in which they are stopped.
pub struct Movers {
    pub source: Source,
    pub sink: Option<Box<dyn FrameSink<Error = Error>>>,
    pub gpu: Box<dyn Gpu<Error = Error>>,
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
    /// How many frames to take from the source. Stopping early lowers it to `received`.
    wanted: u64,
    offered: u64,
    received: u64,
    frames: u64,
    /// The kernel's fault, held back until the good frames before it have left.
    fault: Option<Error>,
    shortest_nap: Duration,
}

impl Pump {
    pub fn new(
        movers: Movers,
        (inbound, outbound): (Ring, Option<Ring>),
        inspector: Inspector,
        frames: Option<u64>,
        frame_size: Size,
    ) -> Self {
        Self {
            movers,
            inbound,
            outbound,
            inspector,
            arrived: VecDeque::new(),
            returned: VecDeque::new(),
            wanted: frames.unwrap_or(u64::MAX),
            offered: 0,
            received: 0,
            frames: 0,
            fault: None,
            // A tenth of a frame's time on a Gen2 x1 link.
            shortest_nap: Duration::from_nanos(frame_size.0 / 4).clamp(SHORTEST_NAP, LONGEST_NAP),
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

    /// Moves frames until the last has left, and says how long that took.
    pub fn run(
        &mut self,
        watch: impl FnMut(Counts) -> ControlFlow<()>,
    ) -> (Duration, Result<(), Error>) {
        let began = Instant::now();
        let result = self.turn_until_done(watch);
        let result = self.fault.take().map_or(result, Err);
        (
            began.elapsed(),
            result.and_then(|()| self.inspector.finish()),
        )
    }

    /// Has no deadline of its own: each device fails when it keeps a slot too long.
    fn turn_until_done(
        &mut self,
        mut watch: impl FnMut(Counts) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.offer_slots()?;
        self.movers.source.start()?;
        let mut idle = Duration::ZERO;
        loop {
            if watch(self.counts()).is_break() {
                self.wanted = self.wanted.min(self.received);
            }
            // Every device gets its work before the CPU spends time on a frame.
            let moved = self.serve_sink()? | self.serve_source()? | self.serve_gpu()?;
            if moved | self.inspect_one()? {
                idle = Duration::ZERO;
            } else if self.is_done() {
                return self.movers.gpu.finish();
            } else {
                let nap = (idle / 8).clamp(self.shortest_nap, LONGEST_NAP);
                sleep(nap);
                idle += nap;
            }
        }
    }

    fn is_done(&self) -> bool {
        self.frames == self.wanted
            && self
                .movers
                .sink
                .as_ref()
                .is_none_or(|sink| sink.is_drained())
    }

    fn offer_slots(&mut self) -> Result<(), Error> {
        // Without spare slots, such a source would count drops that come after our last frame.
        let spares = self.movers.source.drops_when_starved();
        while (spares || self.offered < self.wanted)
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
        if self.received < self.wanted {
            self.offer_slots()?;
        }
        while self.received < self.wanted
            && let Some((mut slot, header)) = self.movers.source.poll()?
        {
            slot.publish(header)?;
            self.arrived.push_back(slot);
            self.received += 1;
        }
        Ok(self.received > before)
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

    fn serve_gpu(&mut self) -> Result<bool, Error> {
        let mut moved = false;
        while let Some(Trip { input, output }) = self.finished_trip()? {
            self.inbound.recycle(input)?;
            match output {
                Some(slot) => self.returned.push_back(slot),
                None => self.frames += 1,
            }
            moved = true;
        }
        while let Some(input) = self.arrived.pop_front() {
            let output = self.outbound.as_mut().and_then(Ring::take);
            if let Some(slot) = &output {
                self.inspector.prepare(slot)?;
            } else if self.outbound.is_some() {
                self.arrived.push_front(input);
                break;
            }
            self.movers.gpu.submit(Trip { input, output })?;
        }
        Ok(moved)
    }

    fn inspect_one(&mut self) -> Result<bool, Error> {
        let Some(mut slot) = self.returned.pop_front() else {
            return Ok(false);
        };
        let good = self
            .inspector
            .accept(&slot, self.movers.source.losses().dropped)?;
        self.frames += 1;
        if let Some(sink) = self.movers.sink.as_mut().filter(|_| good) {
            sink.submit(slot)?;
        } else if let Some(outbound) = &mut self.outbound {
            slot.consume()?;
            outbound.recycle(slot)?;
        }
        Ok(true)
    }

    fn serve_sink(&mut self) -> Result<bool, Error> {
        let (Some(sink), Some(outbound)) = (&mut self.movers.sink, &mut self.outbound) else {
            return Ok(false);
        };
        let mut moved = false;
        while let Some(slot) = sink.poll()? {
            outbound.recycle(slot)?;
            moved = true;
        }
        Ok(moved)
    }
}

#[cfg(test)]
mod tests;
