//! A frame's trip through VRAM, as one job for the E9171's SDMA engine, or two around a kernel.

use std::collections::VecDeque;

use gpu_e9171::{Buffer, Command};
use ring::{EMPTY, FULL, HEADER_BYTES, Header, Layout, Trip};

use super::Error;
use super::compute::{Compute, Places};
use super::inspect::WIPE_BYTE;
use super::lane::{Lane, VramFrames};
use super::sdma::{Sdma, Ticket};

struct Running {
    trip: Trip,
    /// What the output's must be.
    header: Header,
    ticket: Ticket,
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
    running: VecDeque<Running>,
}

impl Vram {
    pub fn new(
        sdma: &Sdma,
        layout: Layout,
        (inbound, outbound): (&Lane, Option<&Lane>),
        serves_sink: bool,
        compute: Option<Compute>,
    ) -> Result<Self, Error> {
        let allocate = || VramFrames::allocate(sdma, layout);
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
            running: VecDeque::new(),
        })
    }

    /// Wipes every arriving frame's place, now and after each trip.
    pub fn keep_wiped(&mut self, layout: Layout) -> Result<(), Error> {
        self.wipes = true;
        let stride = layout.stride().0;
        (0..layout.slots() as u64)
            .try_for_each(|slot| self.sdma.run(&self.wipe(slot * stride, stride)))
    }

    /// Writes one word, and doubles it until it covers `len` bytes.
    fn wipe(&self, offset: u64, len: u64) -> Vec<Command> {
        let at = |done| self.arrivals.0.at(offset + done);
        let first = Command::Flag {
            at: at(0),
            value: u32::from_le_bytes([WIPE_BYTE; 4]),
        };
        let steps = (2..u64::BITS).map(|power| 1 << power);
        let copies = steps
            .take_while(|&done| done < len)
            .map(|done| Command::Copy {
                from: at(0),
                to: at(done),
                len: done.min(len - done),
            });
        [first].into_iter().chain(copies).collect()
    }

    /// Queues all of a trip's work, and gives its last job.
    fn queue(&mut self, Trip { input, output }: &Trip, header: Header) -> Result<Ticket, Error> {
        let copy = |from, to, len| Command::Copy { from, to, len };
        let (mut frame, len) = (self.arrivals.of(input), header.length.into());
        let mut output_len = len;
        let outbound = output.as_ref().zip(self.outbound);
        let room = outbound.filter(|(slot, _)| slot.has_room());
        let room = room.map(|(slot, lane)| lane.at(slot.frame_offset()));
        let departure = self
            .departures
            .map(|it| it.of(output.as_ref().unwrap_or(input)));
        let header_in = self.inbound.at(input.header_offset());

        let mut commands = Vec::new();
        if input.has_room() {
            commands.push(copy(self.inbound.at(input.frame_offset()), frame, len));
        }
        if let Some(departure) = departure {
            if let Some(compute) = &mut self.compute {
                let places = Places {
                    header: header_in,
                    input: frame,
                    output: departure,
                    room,
                };
                commands = compute.queue(&self.sdma, commands, places, input.index())?;
                output_len = compute.output_bytes().into();
            } else {
                commands.push(copy(frame, departure, len));
            }
            frame = departure;
        }
        commands.extend(room.map(|room| copy(frame, room, output_len)));
        if let Some((output, outbound)) = outbound {
            let header_out = outbound.at(output.header_offset());
            commands.push(copy(header_in, header_out, HEADER_BYTES));
            commands.extend(self.compute.as_ref().map(|compute| Command::Flag {
                at: header_out,
                value: compute.output_bytes(),
            }));
            commands.push(Command::Flag {
                at: outbound.at(output.flag_offset()),
                value: FULL,
            });
        }
        if self.wipes {
            commands.extend(self.wipe(input.offset_among_frames(), len));
        }
        commands.push(Command::Flag {
            at: self.inbound.at(input.flag_offset()),
            value: EMPTY,
        });
        self.sdma.submit(commands)
    }
}

impl ring::Gpu for Vram {
    type Error = Error;

    fn submit(&mut self, trip: Trip) -> Result<(), Error> {
        let mut header = trip.input.header()?;
        let ticket = self.queue(&trip, header)?;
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

    fn poll(&mut self) -> Result<Option<Trip>, Error> {
        let Some(oldest) = self.running.front() else {
            return Ok(None);
        };
        if !self.sdma.is_done(oldest.ticket)? {
            return Ok(None);
        }
        if let Some(compute) = &self.compute {
            compute.check(oldest.trip.input.index(), oldest.header.sequence)?;
        }
        if let Some(output) = &oldest.trip.output {
            let found = output.header()?;
            if found != oldest.header {
                return Err(Error::WrongFrame {
                    found: found.sequence,
                    due: oldest.header.sequence,
                });
            }
        }
        Ok(self.running.pop_front().map(|done| done.trip))
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.sdma.finish()
    }
}
