//! The board's pump, between a host thread and an NVIDIA GPU.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use gpu_cuda::{Gpu, Mover};
use pcie::Size;
use ring::{EMPTY, FULL, FrameSource, Header, Losses, Ring, Slot, Trip};

use super::card::{Card, Cursor};
use super::pool::Pool;
use super::source::{Frames, Producer};
use super::{FRAME_LIMIT, Run};
use crate::config::Route;
use crate::stream::geometry::input_copy_at;
use crate::stream::inspect::Inspector;
use crate::stream::loaded::length;
use crate::stream::pace::Pace;
use crate::stream::pump::{Movers, Pump};
use crate::stream::{self, Counts, Error, Parameters, Report};

pub const MOST_SLOTS: u32 = 256;

/// The pump's view of a card that keeps its own records, as the QDMA keeps descriptors.
pub struct Feed {
    offers: Cursor,
    arrivals: Cursor,
    slots: VecDeque<Slot>,
    due: u64,
    lost: u64,
    /// With its rate, until it is started.
    producer: Option<(Producer, Option<f64>)>,
    card: Option<Card>,
}

impl Feed {
    pub fn new(
        pool: &Pool,
        frames: Frames,
        frame_size: Size,
        rate: Option<f64>,
    ) -> Result<Self, Error> {
        // No slot is the card's until it is offered.
        let ring = Cursor::new(pool.inbound.memory(), pool.layout)?.with_own_records(FULL)?;
        Ok(Self {
            offers: ring.clone(),
            arrivals: ring.clone(),
            slots: VecDeque::with_capacity(pool.layout.slots()),
            due: 0,
            lost: 0,
            producer: Some((Producer::new(ring, frames, length(frame_size)), rate)),
            card: None,
        })
    }
}

impl FrameSource for Feed {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.slots.push_back(slot);
        Ok(self.offers.hand_over(EMPTY)?)
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.card.as_mut().map_or(Ok(()), Card::check)
    }

    fn start(&mut self) -> Result<(), Error> {
        let card = self.producer.take().map(|(it, rate)| it.start(rate, None));
        self.card = card.transpose()?;
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<(Slot, Header)>, Error> {
        if self.slots.is_empty() || !self.arrivals.has(FULL)? {
            return Ok(None);
        }
        let header = self.arrivals.header()?;
        self.arrivals.advance();
        self.lost += header.sequence - self.due;
        self.due = header.sequence + 1;
        Ok(self.slots.pop_front().map(|slot| (slot, header)))
    }

    fn drops_when_starved(&self) -> bool {
        false
    }

    fn losses(&self) -> Losses {
        Losses {
            overwritten: self.lost,
            dropped: 0,
        }
    }
}

/// Gives the mover its new parameters, and the pump its kind of error.
pub struct Trips(Mover, Option<Parameters>);

impl Trips {
    pub fn new(gpu: &Gpu, pool: &Pool) -> Result<Self, Error> {
        let rings = (pool.inbound.clone(), pool.outbound.clone());
        Ok(Self(
            Mover::new(gpu, pool.layout, rings, FRAME_LIMIT)?,
            None,
        ))
    }
}

impl ring::Gpu for Trips {
    type Error = Error;

    fn submit(&mut self, trip: Trip) -> Result<(), Error> {
        Ok(self.0.submit(trip)?)
    }

    fn flush(&mut self) -> Result<(), Error> {
        if let Some(bytes) = self.1.as_ref().and_then(|it| it.replace(None)) {
            self.0.set_parameters(&bytes)?;
        }
        Ok(self.0.flush()?)
    }

    fn poll(&mut self) -> Result<Option<Trip>, Error> {
        Ok(self.0.poll()?)
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(self.0.finish()?)
    }
}

pub fn pump(
    pool: &Pool,
    feed: Feed,
    trips: Trips,
    inspector: Inspector,
    frames: Option<u64>,
) -> Result<Pump, Error> {
    let ring = |memory: &gpu_cuda::Pinned| Ring::new(memory.memory(), pool.layout);
    let rings = (
        ring(&pool.inbound)?,
        pool.outbound.as_ref().map(ring).transpose()?,
    );
    let movers = Movers {
        source: Box::new(feed),
        sink: None,
        gpu: Box::new(trips),
    };
    Ok(Pump::new(
        movers,
        rings,
        inspector,
        frames,
        Pace::spinning(),
    ))
}

impl Run {
    /// Moves frames into VRAM, and back if they are verified or saved, until the last, a failure,
    /// or until `watch` breaks. An `Err` means that the stream did not start.
    pub fn stream(self, watch: impl FnMut(Counts) -> ControlFlow<()>) -> Result<Report, Error> {
        let Self {
            options,
            frame_size,
            frames,
            gpu,
            kernel,
        } = self;
        let inspection = stream::Options {
            verify: options.verify,
            output: options.output,
            ..stream::Options::default()
        };
        let mut inspector = Inspector::open(&inspection, frame_size)?;
        let output = kernel
            .as_ref()
            .map(|(it, _)| Size(it.shape.output_bytes.into()));
        output.inspect(|&output| inspector.follow_kernel(output));
        let copy_at = output.map(input_copy_at);
        let room = Size(copy_at.unwrap_or(0) + frame_size.0);

        let pool = Pool::new(
            &gpu,
            options.pool,
            room,
            MOST_SLOTS,
            inspector.wants_frames(),
        )?;
        let mut trips = Trips::new(&gpu, &pool)?;
        if let Some((loaded, parameters)) = kernel {
            let copy_at = copy_at.filter(|_| inspector.verifies());
            trips
                .0
                .compute(loaded, copy_at.and_then(|at| at.try_into().ok()))?;
            trips.1 = Some(parameters);
        }
        let feed = Feed::new(&pool, frames, frame_size, options.frame_rate)?;
        let mut pump = pump(&pool, feed, trips, inspector, options.frames)?;
        let (elapsed, result) = pump.run(watch);
        Ok(Report {
            route: Route::Bounce,
            slots: pool.layout.slots(),
            counts: pump.counts(),
            elapsed,
            failure: result.err(),
        })
    }
}
