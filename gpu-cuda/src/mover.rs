//! A frame's trip through VRAM, on the GPU's copy engines.
//!
//! Each copy costs microseconds however small it is, so frames in neighbouring slots go as one.
//! A frame waits for company only while the engines have other work.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pcie::{GpuAddr, Le32};
use ring::{Header, Layout, Trip};

use crate::driver::{Event, Stream};
use crate::{Error, Gpu, Loaded, Pinned};

/// A batch is at most this share of the ring, so that the rest can be filled meanwhile.
const BATCHES_IN_A_RING: usize = 4;
/// With one batch running and one behind it, the link has no gap.
const ENOUGH_BATCHES: usize = 2;

struct Batch {
    frames: usize,
    done: Event,
}

/// Takes frames from a ring in pinned memory into VRAM, through a kernel, and out to another.
pub struct Mover {
    gpu: Gpu,
    layout: Layout,
    inbound: Pinned,
    outbound: Option<Pinned>,
    /// One frame for each slot.
    arrivals: GpuAddr,
    compute: Option<Compute>,
    stream: Stream,
    events: Vec<Event>,
    /// Oldest first: those that are over, those in `batches`, and those that wait for a flush.
    trips: VecDeque<(Trip, Header)>,
    over: usize,
    batches: VecDeque<Batch>,
    waiting: usize,
    /// Since when the oldest batch has been the oldest.
    since: Instant,
    limit: Duration,
}

struct Compute {
    kernel: Loaded,
    output: GpuAddr,
    /// A word for each inbound slot.
    errors: Pinned,
    input_copy_at: Option<usize>,
}

#[allow(
    clippy::cast_possible_truncation,
    reason = "a layout's offsets were usize"
)]
fn offset(bytes: u64) -> usize {
    bytes as usize
}

impl Mover {
    /// For two rings of `layout`. Without `outbound`, frames stay in VRAM. Each may take `limit`.
    pub fn new(
        gpu: &Gpu,
        layout: Layout,
        (inbound, outbound): (Pinned, Option<Pinned>),
        limit: Duration,
    ) -> Result<Self, Error> {
        Ok(Self {
            gpu: gpu.clone(),
            layout,
            inbound,
            outbound,
            arrivals: gpu.allocate(offset(layout.frames_size().0))?,
            compute: None,
            stream: gpu.stream()?,
            events: Vec::new(),
            trips: VecDeque::with_capacity(layout.slots()),
            over: 0,
            batches: VecDeque::with_capacity(layout.slots()),
            waiting: 0,
            since: Instant::now(),
            limit,
        })
    }

    /// Runs `kernel` on every frame. An outbound slot gets its output, and at `input_copy_at` the
    /// input as it lay in VRAM.
    pub fn compute(&mut self, kernel: Loaded, input_copy_at: Option<usize>) -> Result<(), Error> {
        let parameters = kernel.default_parameters.clone();
        self.compute = Some(Compute {
            output: self.gpu.allocate(kernel.shape.output_bytes as usize)?,
            errors: self.gpu.allocate_pinned(4 * self.layout.slots())?,
            kernel,
            input_copy_at,
        });
        self.set_parameters(&parameters)
    }

    /// For all frames that are flushed from now on. Bytes of another length change nothing.
    pub fn set_parameters(&mut self, bytes: &[u8]) -> Result<(), Error> {
        match self.compute.as_ref().map(|compute| &compute.kernel) {
            Some(kernel) if !bytes.is_empty() && bytes.len() == kernel.default_parameters.len() => {
                self.gpu.write(self.stream, bytes, kernel.parameters)
            }
            _ => Ok(()),
        }
    }

    /// How many of the waiting trips can go as one, and whether no later one could join them.
    fn next_batch(&self) -> (usize, bool) {
        let most = match self.compute {
            Some(_) => 1,
            None => self.layout.slots().div_ceil(BATCHES_IN_A_RING),
        };
        let (first, _) = &self.trips[self.trips.len() - self.waiting];
        // Slots are used in turn, so only the end of a ring parts two trips.
        let last_index = first
            .output
            .iter()
            .fold(first.input.index(), |it, slot| it.max(slot.index()));
        let most = most.min(self.layout.slots() - last_index);
        (self.waiting.min(most), self.waiting >= most)
    }

    fn queue(&self, frames: usize) -> Result<(), Error> {
        let (first, stream) = (self.trips.len() - self.waiting, self.stream);
        let (Trip { input, output }, header) = &self.trips[first];
        let last = self.trips[first + frames - 1].1;
        let len = (frames - 1) * offset(self.layout.stride().0) + last.length as usize;
        let arrival = GpuAddr(self.arrivals.0 + input.offset_among_frames());
        let (gpu, from) = (&self.gpu, (&self.inbound, offset(input.frame_offset())));
        gpu.upload(stream, from, arrival, len)?;

        let room = self.outbound.as_ref().zip(output.as_ref());
        let download = |from, at, len| match room {
            Some((ring, slot)) => {
                gpu.download(stream, from, (ring, offset(slot.frame_offset()) + at), len)
            }
            None => Ok(()),
        };
        let Some(Compute {
            kernel,
            output,
            errors,
            input_copy_at,
        }) = &self.compute
        else {
            return download(arrival, 0, len);
        };
        input_copy_at.map_or(Ok(()), |at| download(arrival, at, len))?;
        let error = errors.at(4 * input.index() as u64);
        let job = [
            arrival.0,
            output.0,
            kernel.parameters.0,
            kernel.state.0,
            header.sequence,
            error,
        ];
        gpu.launch(
            stream,
            kernel.once,
            [kernel.shape.groups, kernel.group_size],
            false,
            &job,
        )?;
        download(*output, 0, kernel.shape.output_bytes as usize)
    }

    fn retire_batch(&mut self) -> Result<(), Error> {
        let Some(&Batch { frames, done }) = self.batches.front() else {
            return Ok(());
        };
        // The clock first, or a process that was stopped in between would blame the GPU.
        let now = Instant::now();
        if self.gpu.has_happened(done)? {
            self.batches.pop_front();
            self.events.push(done);
            (self.over, self.since) = (frames, Instant::now());
        } else if now - self.since > self.limit {
            return Err(Error::Hung(self.limit));
        }
        Ok(())
    }
}

impl ring::Gpu for Mover {
    type Error = Error;

    fn submit(&mut self, trip: Trip) -> Result<(), Error> {
        let header = trip.input.header()?;
        self.trips.push_back((trip, header));
        self.waiting += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        while self.waiting > 0 {
            let (frames, is_full) = self.next_batch();
            if !is_full && self.batches.len() >= ENOUGH_BATCHES {
                break;
            }
            let done = self.events.pop().map_or_else(|| self.gpu.event(), Ok)?;
            self.queue(frames)?;
            self.gpu.record(self.stream, done)?;
            if self.batches.is_empty() {
                self.since = Instant::now();
            }
            self.batches.push_back(Batch { frames, done });
            self.waiting -= frames;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Trip>, Error> {
        if self.over == 0 {
            self.retire_batch()?;
        }
        let Some((mut trip, mut header)) = self.trips.pop_front_if(|_| self.over > 0) else {
            return Ok(None);
        };
        self.over -= 1;
        if let Some(Compute { kernel, errors, .. }) = &self.compute {
            let (code, sequence) = (
                errors.memory().load::<Le32>(4 * trip.input.index())?.get(),
                header.sequence,
            );
            if code != 0 {
                return Err(Error::KernelFault { code, sequence });
            }
            header.length = kernel.shape.output_bytes;
        }
        trip.input.consume()?;
        if let Some(output) = &mut trip.output {
            output.publish(header)?;
        }
        Ok(Some(trip))
    }

    /// An event reports the faults of all that came before it.
    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}
