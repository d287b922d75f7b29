//! The XDMA: finding, starting and stopping its channels.

mod cyclic;
mod registers;
mod ring;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pcie::{BusAddr, OutOfRange};

use crate::bar::{Condition, IDENTIFIER, RegisterAccess, field, halves};
use crate::cyclic::{Cycle, CyclicRing};
use crate::drain::{self, Backlog};
use crate::engine::{Engine, Ring};
use crate::error::Error;
use crate::fault::{Faults, describe};
use crate::name::{Direction, QueueName};
use crate::region::{Buffers, DmaRegion};
use registers::*;
use ring::{ChannelRing, Circle};

const LONGEST_DESCRIPTOR: u32 = (1 << 28) - 1;
/// An ST channel's receive buffers are a multiple of this.
const GRANULE: u32 = 64;

pub struct Xdma {
    bar: Box<dyn RegisterAccess>,
    /// Those that the design was built with.
    channels: Vec<QueueName>,
    /// The credit mode bits of those whose errors are ours: they have been started.
    started: AtomicU32,
}

impl Xdma {
    pub fn open(bar: Box<dyn RegisterAccess>) -> Result<Self, Error> {
        let mut channels = Vec::new();
        for (direction, magic) in [(Direction::ToCard, 0x1fc0), (Direction::FromCard, 0x1fc1)] {
            for id in 0..CHANNELS {
                let it = bar.read(Register::Identifier.of(QueueName::new(id, direction, false)))?;
                if (field(it, 31, 16), field(it, 11, 8)) != (magic, id) {
                    break;
                }
                channels.push(QueueName::new(id, direction, field(it, 15, 15) == 1));
            }
        }
        let xdma = Self {
            bar,
            channels,
            started: AtomicU32::new(0),
        };
        // A killed owner's channels still run, and would resume with bus mastering.
        for &channel in &xdma.channels {
            xdma.stop(channel)?;
            xdma.write(Register::InterruptMask, channel, 0)?;
            // It would finish the descriptor that it has begun, into memory that is no longer its own.
            let writes = !channel.streaming && channel.direction == Direction::FromCard;
            if writes && xdma.read(Register::Status, channel)? & BUSY != 0 {
                return Err(Error::LeftBusy(channel));
            }
        }
        log::debug!("XDMA with {} channels", xdma.channels.len());
        Ok(xdma)
    }

    fn read(&self, register: Register, channel: QueueName) -> Result<u32, OutOfRange> {
        self.bar.read(register.of(channel))
    }

    fn write(&self, register: Register, channel: QueueName, value: u32) -> Result<(), OutOfRange> {
        self.bar.write(register.of(channel), value)
    }

    /// It then waits for its first credits.
    fn run(&self, circle: Circle, write_back: BusAddr) -> Result<(), Error> {
        let channel = circle.channel;
        // A descriptor that an earlier owner left half done has to end first.
        drain::wait(channel, || self.backlog(channel))?;
        self.read(Register::TakeStatus, channel)?;
        self.bar.write(CREDIT_MODE_SET, credit_mode_bit(channel))?;
        for (register, address) in [
            (Register::WriteBack, write_back),
            (Register::FirstDescriptor, circle.at),
        ] {
            let [low, high] = halves(address.0);
            self.write(register, channel, low)?;
            self.bar.write(register.of(channel) + 4, high)?;
        }
        self.write(Register::FirstAdjacent, channel, circle.adjacent(0))?;
        self.started.fetch_or(credit_mode_bit(channel), Relaxed);
        let control = RUN | NOTE_COMPLETED | ERRORS | WRITE_BACK;
        Ok(self.write(Register::Control, channel, control)?)
    }
}

impl Engine for Xdma {
    fn bar(&self) -> &dyn RegisterAccess {
        &*self.bar
    }

    fn check_name(&self, queue: QueueName) -> Result<(), Error> {
        let all = self.channels.iter();
        let count = all.filter(|it| it.direction == queue.direction).count();
        let count = count.try_into().unwrap_or(CHANNELS);
        match self.channels.contains(&queue) {
            true => Ok(()),
            false if queue.id >= count => Err(Error::NoSuchQueue { queue, count }),
            false => Err(Error::NoSuchEngine(queue)),
        }
    }

    fn buffers_for(&self, queue: QueueName, size: u32) -> Result<Buffers, Error> {
        let granule = if queue.receives_packets() { GRANULE } else { 1 };
        let rule = "an XDMA takes them into buffers that are a multiple of 64 bytes; \
                    if each frame is one packet, leave packet_size out";
        match (1..=LONGEST_DESCRIPTOR).contains(&size) && size.is_multiple_of(granule) {
            true => Ok(Buffers { size, granule }),
            false => Err(Error::PacketSize { queue, size, rule }),
        }
    }

    fn start(
        &self,
        queue: QueueName,
        region: &DmaRegion,
        _: Option<Buffers>,
    ) -> Result<Box<dyn Ring>, Error> {
        let ring = ChannelRing::new(queue, region)?;
        self.run(Circle::in_region(queue, region), ring.write_back_at)?;
        Ok(Box::new(ring))
    }

    fn lay_out(&self, cycle: &Cycle, at: BusAddr) -> Result<CyclicRing, Error> {
        let size = cycle.packet_size().unwrap_or(LONGEST_DESCRIPTOR);
        cyclic::lay_out(cycle, at, self.buffers_for(cycle.name(), size)?)
    }

    fn start_cyclic(&self, ring: &CyclicRing) -> Result<(), Error> {
        let (circle, shape) = (cyclic::circle(&ring.cycle, ring.at, ring.shape), ring.shape);
        self.run(circle, BusAddr(ring.at.0 + cyclic::write_back(ring)))?;
        match shape.posted * shape.per_frame {
            0 => Ok(()),
            credits => Ok(self.write(Register::Credits, circle.channel, credits)?),
        }
    }

    /// A receiving channel is busy for as long as it runs and has a buffer, so then only its count tells.
    fn backlog(&self, queue: QueueName) -> Result<Backlog, Error> {
        let [control, status, completed] =
            [Register::Control, Register::Status, Register::Completed]
                .map(|it| self.read(it, queue));
        let (control, status) = (control?, status?);
        Ok(Backlog {
            counts: [status, completed?, 0],
            is_any: None,
            is_drained: status & BUSY == 0
                || control & RUN != 0 && queue.receives_packets()
                || status == u32::MAX,
        })
    }

    fn stop(&self, queue: QueueName) -> Result<(), Error> {
        self.write(Register::Control, queue, ERRORS)?;
        if self.started.load(Relaxed) & credit_mode_bit(queue) != 0 {
            drain::wait(queue, || self.backlog(queue))?;
        }
        Ok(self.bar.write(CREDIT_MODE_CLEAR, credit_mode_bit(queue))?)
    }

    fn stop_write(&self, queue: QueueName) -> Option<(usize, u32)> {
        Some((Register::Control.of(queue), ERRORS))
    }

    fn is_running(&self, queue: QueueName) -> bool {
        let control = self.read(Register::Control, queue);
        control.is_ok_and(|it| it & RUN != 0 && it != u32::MAX)
    }

    /// Without a channel, it only shows that the card answers. One that is started later has its write-back.
    fn intact(&self, queue: Option<QueueName>) -> Condition {
        let (offset, mask) = queue.map_or((IDENTIFIER, 1 << 31), |it| {
            (Register::Status.of(it), ERRORS)
        });
        Condition {
            offset: offset as u64,
            mask,
            value: 0,
        }
    }

    /// They stay until the channel is started again, so whoever holds a spoilt frame still finds them.
    fn faults(&self) -> Result<Faults, Error> {
        let (started, mut found) = (self.started.load(Relaxed), Vec::new());
        let channels = self.channels.iter().copied();
        for channel in channels.filter(|&it| started & credit_mode_bit(it) != 0) {
            match self.read(Register::Status, channel)? {
                u32::MAX => return Ok(Faults::unanswered()),
                status if status & ERRORS == 0 => {}
                status => {
                    let names = error_names(channel.direction);
                    found.push(describe(format!("{channel} has status"), status, &names));
                }
            }
        }
        Ok(Faults::new(found, None))
    }

    fn state(&self, queue: QueueName) -> Result<String, Error> {
        let [completed, credits, control, status] = [
            Register::Completed,
            Register::Credits,
            Register::Control,
            Register::Status,
        ]
        .map(|it| self.read(it, queue));
        Ok(format!(
            "it has finished {} descriptors and has credits for {} more; {}; {}",
            completed?,
            credits?,
            describe("control", control?, &[(0, "running")]),
            describe("status", status?, &[(0, "busy")]),
        ))
    }
}
