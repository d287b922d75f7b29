//! A frame's trip through VRAM, as copies for the E9171's SDMA engines, around any kernel.

use std::collections::VecDeque;

use gpu_e9171::{Buffer, Command, Place};
use ring::{Header, Layout, Trip};

use super::Error;
use super::compute::{Compute, Places};
use super::inspect::WIPE_BYTE;
use super::lane::{Lane, VramFrames};
use super::sdma::{Sdma, Ticket};
use crate::config::Route;

/// The most that one job can wipe.
const WIPE_STEP: u32 = 128 << 20;

struct Running {
    trip: Trip,
    /// The output's.
    header: Header,
    /// A frame that came directly and stays in VRAM needs no job.
    ticket: Option<Ticket>,
}

/// Copies a frame from and to the pool only where its slot has room there.
pub struct Vram {
    sdma: Sdma,
    inbound: Buffer,
    outbound: Option<Buffer>,
    /// One frame for each inbound slot.
    pub arrivals: VramFrames,
    /// One for each outbound slot, where the sink is served from VRAM or a kernel runs.
    pub departures: Option<VramFrames>,
    compute: Option<Compute>,
    wipes: bool,
    /// Whether frames arrive with no job that would tell of a reset, and whether some just have.
    is_pushed: bool,
    owes_check: bool,
    commands: Vec<Command>,
    running: VecDeque<Running>,
}

impl Vram {
    pub fn new(
        sdma: &Sdma,
        layout: Layout,
        (inbound, outbound): (&Lane, Option<&Lane>),
        route: Route,
        has_sink: bool,
        compute: Option<Compute>,
    ) -> Result<Self, Error> {
        let allocate = || VramFrames::allocate(sdma, layout);
        let serves_sink = has_sink && route != Route::Bounce;
        if compute.is_none() {
            // Where the GPU fetches the frames, each engine needs a job to go on with.
            let jobs = if route == Route::DirectPull { 4 } else { 2 };
            sdma.overlap(layout.frames_size().0 / jobs);
        }
        Ok(Self {
            sdma: sdma.clone(),
            inbound: inbound.imported,
            outbound: outbound.map(|lane| lane.imported),
            arrivals: allocate()?,
            departures: (serves_sink || compute.is_some())
                .then(allocate)
                .transpose()?,
            compute,
            wipes: false,
            is_pushed: route == Route::DirectPush,
            owes_check: false,
            commands: Vec::new(),
            running: VecDeque::with_capacity(layout.slots()),
        })
    }

    /// Wipes every arriving frame's place, now and after each trip.
    pub fn keep_wiped(&mut self, layout: Layout) -> Result<(), Error> {
        self.wipes = true;
        let all = layout.frames_size().0;
        (0..all).step_by(WIPE_STEP as usize).try_for_each(|offset| {
            let len = (all - offset).min(WIPE_STEP.into());
            let commands = wipe(self.arrivals.0.at(offset), len);
            self.sdma.run(&Vec::from_iter(commands))
        })
    }

    /// Queues all of a trip's work, and gives its last job.
    #[inline(never)]
    fn queue(&mut self, trip: &Trip, header: Header) -> Result<Ticket, Error> {
        let Trip { input, output } = trip;
        let copy = |from, to, len| Command::Copy { from, to, len };
        let (arrival, len) = (self.arrivals.of(input), header.length.into());
        let (mut frame, mut output_len) = (arrival, len);
        let outbound = output.as_ref().zip(self.outbound);
        let room = outbound.filter(|(slot, _)| slot.has_room());
        let room = room.map(|(slot, lane)| lane.at(slot.frame_offset()));

        let commands = &mut self.commands;
        commands.clear();
        if input.has_room() {
            commands.push(copy(self.inbound.at(input.frame_offset()), frame, len));
        }
        if let Some(departures) = self.departures {
            let departure = departures.of(output.as_ref().unwrap_or(input));
            if let Some(compute) = &mut self.compute {
                let places = Places {
                    header: self.inbound.at(input.header_offset()),
                    input: frame,
                    output: departure,
                    room,
                };
                compute.queue(&self.sdma, commands, places, input.index())?;
                output_len = compute.output_bytes().into();
            } else {
                commands.push(copy(frame, departure, len));
            }
            frame = departure;
        }
        if let Some(room) = room {
            commands.push(copy(frame, room, output_len));
        }
        if self.wipes {
            commands.extend(wipe(arrival, len));
        }
        self.sdma.add(commands)
    }
}

/// Writes one word, and doubles it until it covers `len` bytes.
fn wipe(at: Place, len: u64) -> impl Iterator<Item = Command> {
    let value = u32::from_le_bytes([WIPE_BYTE; 4]);
    let steps = (2..u64::BITS).map(|power| 1 << power);
    let copies = steps
        .take_while(move |&done| done < len)
        .map(move |done| Command::Copy {
            from: at,
            to: at.plus(done),
            len: done.min(len - done),
        });
    [Command::Flag { at, value }].into_iter().chain(copies)
}

impl ring::Gpu for Vram {
    type Error = Error;

    fn submit(&mut self, trip: Trip) -> Result<(), Error> {
        let mut header = trip.input.header()?;
        let stays = trip.output.is_none() && self.departures.is_none() && !self.wipes;
        let ticket = match stays && !trip.input.has_room() {
            true => None,
            false => Some(self.queue(&trip, header)?),
        };
        self.owes_check |= ticket.is_none() && self.is_pushed;
        header.length = self
            .compute
            .as_ref()
            .map_or(header.length, Compute::output_bytes);
        self.running.push_back(Running {
            trip,
            header,
            ticket,
        });
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.owes_check) {
            self.sdma.gpu().check()?;
        }
        self.sdma.flush()
    }

    fn poll(&mut self) -> Result<Option<Trip>, Error> {
        let Some(oldest) = self.running.front_mut() else {
            return Ok(None);
        };
        let is_done = |ticket| self.sdma.is_done(ticket);
        if !oldest.ticket.map_or(Ok(!self.owes_check), is_done)? {
            return Ok(None);
        }
        if let Some(compute) = &self.compute {
            compute.check(oldest.trip.input.index(), oldest.header.sequence)?;
        }
        if let Some(output) = &mut oldest.trip.output {
            output.publish(oldest.header)?;
        }
        oldest.trip.input.consume()?;
        Ok(self.running.pop_front().map(|done| done.trip))
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.sdma.finish()
    }
}
