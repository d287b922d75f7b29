//! A source that sends its frames as packets, to an ST queue.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fpga_xilinx::ReceiveQueue;
use ring::{FrameSource, Header, Limits, Losses, Queue, Slot, Timeout};

use super::arrivals::Arrivals;
use super::requests::Requests;
use crate::devices::{BusFrames, Controls};
use crate::error::Error;
use crate::spec::per_slot;

/// How long after its first slot a queue that had none may still be given a frame that was waiting.
const CATCHING_UP: Duration = Duration::from_millis(1);

/// The fewest frames of `length` bytes that so many `dropped` packets can have belonged to.
pub fn frames_hit(dropped: u32, length: u32, packet_size: u32) -> u64 {
    let per_frame = length.div_ceil(packet_size.max(1));
    dropped.div_ceil(per_frame.max(1)).into()
}

/// Posts each slot as a row of buffers, so that a frame's packets land end to end.
pub struct PacketSource {
    controls: Controls,
    /// Before the queue, which has to take in what they have asked for.
    requests: Option<Requests>,
    is_started: bool,
    queue: ReceiveQueue,
    packet_size: u32,
    frames: BusFrames,
    length: u32,
    /// Of these, the first `filled` hold a frame.
    slots: VecDeque<Slot>,
    filled: usize,
    /// The bytes that the next has received.
    received: u64,
    /// When it was last given a slot while it had none, if no frame has come since.
    relieved: Option<Instant>,
    sequence: u64,
    /// The frames that the design has dropped, and those that the QDMA has dropped packets of.
    dropped: u64,
    hit: u64,
    arrivals: Arrivals,
    /// For a pause between two frames, and for one within a frame.
    timeouts: [Timeout; 2],
}

impl PacketSource {
    pub fn new(
        limits: Limits,
        controls: Controls,
        (queue, requests): (ReceiveQueue, Option<Requests>),
        packet_size: u32,
        frames: BusFrames,
        length: u32,
    ) -> Self {
        Self {
            arrivals: Arrivals::new(limits),
            timeouts: [limits.silence, limits.source].map(Timeout::new),
            controls,
            requests,
            is_started: false,
            queue,
            packet_size,
            frames,
            length,
            slots: per_slot(),
            filled: 0,
            received: 0,
            relieved: None,
            sequence: 0,
            dropped: 0,
            hit: 0,
        }
    }

    /// Takes in all packets that have arrived. One look at the registers serves their frames.
    #[inline(never)]
    fn collect(&mut self) -> Result<(), Error> {
        let now = Instant::now();
        let length = u64::from(self.length);
        while let Some(packet) = self.queue.poll()? {
            self.timeouts.iter_mut().for_each(Timeout::renew);
            // Lengths are all that marks a frame's end, so after a wrong one nothing can be placed.
            let due = (length - self.received).min(self.packet_size.into());
            if u64::from(packet.len) != due {
                self.queue.check()?;
                return Err(Error::Framing {
                    found: packet.len,
                    due,
                });
            }
            self.received += due;
            if self.received == length {
                self.received = 0;
                self.filled += 1;
            }
        }
        self.relieved =
            (self.relieved).filter(|&then| self.filled == 0 && now - then < CATCHING_UP);
        self.arrivals.note(self.sequence + self.filled as u64, now);
        let timeout = &mut self.timeouts[usize::from(self.received > 0)];
        if self.filled > 0 {
            // Nothing tells where in the batch a packet is missing, so none of it may go on.
            self.queue.check()?;
            self.dropped = self.controls.errors()?;
        } else if !self.slots.is_empty() && timeout.has_expired(now) {
            return Err(Error::NoPackets(
                timeout.limit,
                self.controls.describe(),
                self.queue.faults(),
            ));
        }
        Ok(())
    }
}

impl FrameSource for PacketSource {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.queue
            .stage(self.frames.of(&slot), self.length.into())?;
        if self.slots.is_empty() {
            self.relieved = Some(Instant::now());
        }
        self.slots.push_back(slot);
        Ok(())
    }

    fn flush(&mut self, _: &mut dyn Queue) -> Result<(), Error> {
        self.queue.flush()?;
        let counts = [self.filled, self.slots.len()].map(|it| self.sequence + it as u64);
        let requests = self.requests.as_mut().filter(|_| self.is_started);
        requests.map_or(Ok(()), |it| it.make(&self.controls, counts))
    }

    fn start(&mut self) -> Result<(), Error> {
        self.queue.flush()?;
        self.arrivals.note(0, Instant::now());
        self.is_started = true;
        self.controls.start()
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Error> {
        if self.filled == 0
            && let Err(error) = self.collect()
        {
            self.filled = 0;
            self.hit = frames_hit(self.queue.dropped_packets(), self.length, self.packet_size);
            return Err(error);
        }
        let Some(slot) = self.slots.pop_front_if(|_| self.filled > 0) else {
            return Ok(None);
        };
        let header = Header {
            sequence: self.sequence,
            length: self.length,
        };
        self.filled -= 1;
        self.sequence += 1;
        Ok(Some((slot, header)))
    }

    fn arriving(&self) -> Option<(&Slot, Header)> {
        let slot = self.slots.front().filter(|_| self.filled == 0)?;
        let (sequence, length) = (self.sequence, self.received.try_into().ok()?);
        Some((slot, Header { sequence, length }))
    }

    /// The design does not tell, but one that found no slot most likely has a frame waiting.
    fn under_way(&self) -> usize {
        let open = self
            .requests
            .as_ref()
            .map(|it| it.open(self.sequence + self.filled as u64));
        open.map_or(self.relieved.iter().count(), |it| {
            it.try_into().unwrap_or(usize::MAX)
        })
    }

    fn drops_when_starved(&self) -> bool {
        self.requests.is_none()
    }

    fn unready_at(&mut self, sequence: u64) -> Option<Instant> {
        self.arrivals.unready_at(sequence)
    }

    fn count_late_losses(&mut self) -> Result<(), Error> {
        self.controls.errors().map(|it| self.dropped = it)
    }

    fn losses(&self) -> Losses {
        Losses {
            overwritten: 0,
            dropped: self.dropped + self.hit,
        }
    }
}
