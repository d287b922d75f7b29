//! A frame's way through VRAM, on the GPU's copy engines.
//!
//! Each copy costs microseconds however small it is, so frames in neighbouring slots go as one.
//! A frame waits for company only while the engines have other work.

use std::collections::VecDeque;
use std::time::Instant;

use pcie::{GpuAddr, Le32, Mapping};
use ring::{GpuError, Header, Job, Layout, QueueSettings};

use crate::Error;
use crate::buffers::Buffers;
use crate::driver::{Context, Event, FRAME_LIMIT, Stream};
use crate::kernel::Loaded;

/// A batch is at most this share of the ring, so that the rest can be filled meanwhile.
const BATCHES_IN_A_RING: usize = 4;
/// With one batch running and one behind it, the link has no gap.
const ENOUGH_BATCHES: usize = 2;

struct Batch {
    frames: usize,
    done: Event,
}

/// Takes frames from a ring in pinned memory into VRAM, through a kernel, and out to another.
pub struct Batches {
    gpu: Context,
    layout: Layout,
    inbound: Mapping,
    outbound: Option<Mapping>,
    /// One frame for each slot.
    input: GpuAddr,
    compute: Option<Compute>,
    stream: Stream,
    events: Vec<Event>,
    /// Oldest first: those that are over, those in `batches`, and those that wait for a flush.
    jobs: VecDeque<(Job, Header)>,
    over: usize,
    batches: VecDeque<Batch>,
    waiting: usize,
    /// Since when the oldest batch has been the oldest.
    since: Instant,
}

struct Compute {
    kernel: Loaded,
    /// Frames go one at a time, so one is enough.
    output: GpuAddr,
    /// A word for each inbound slot.
    errors: (Mapping, GpuAddr),
    input_copy_at: Option<u64>,
}

fn offset(bytes: u64) -> usize {
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

impl Batches {
    pub fn new(
        gpu: Context,
        stream: Stream,
        buffers: &Buffers,
        kernel: Option<Loaded>,
        settings: QueueSettings,
    ) -> Result<Self, GpuError> {
        let slots = settings.layout.slots();
        let compute = |(kernel, output)| {
            Ok::<_, GpuError>(Compute {
                kernel,
                output: buffers.address(output)?,
                errors: gpu.allocate_pinned(4 * slots)?,
                input_copy_at: settings.input_copy_at,
            })
        };
        Ok(Self {
            compute: kernel.zip(settings.output).map(compute).transpose()?,
            gpu,
            layout: settings.layout,
            inbound: buffers.host(settings.inbound)?,
            outbound: settings.outbound.map(|it| buffers.host(it)).transpose()?,
            input: buffers.address(settings.input)?,
            stream,
            events: Vec::new(),
            jobs: VecDeque::with_capacity(slots),
            over: 0,
            batches: VecDeque::with_capacity(slots),
            waiting: 0,
            since: Instant::now(),
        })
    }

    /// How many of the waiting jobs can go as one, and whether no later one could join them.
    fn next_batch(&self) -> (usize, bool) {
        let most = match self.compute {
            Some(_) => 1,
            None => self.layout.slots().div_ceil(BATCHES_IN_A_RING),
        };
        let (first, _) = &self.jobs[self.jobs.len() - self.waiting];
        // Slots are used in turn, so only the end of a ring parts two jobs.
        let last_index = first
            .output
            .iter()
            .fold(first.input.index(), |it, slot| it.max(slot.index()));
        let most = most.min(self.layout.slots() - last_index);
        (self.waiting.min(most), self.waiting >= most)
    }

    fn queue(&self, frames: usize) -> Result<(), Error> {
        let (first, stream) = (self.jobs.len() - self.waiting, self.stream);
        let (Job { input, output }, header) = &self.jobs[first];
        let last = self.jobs[first + frames - 1].1;
        let len = (frames - 1) * offset(self.layout.stride().0) + last.length as usize;
        let (gpu, arrived) = (
            &self.gpu,
            GpuAddr(self.input.0 + input.offset_among_frames()),
        );
        gpu.upload(
            stream,
            &*self.inbound.view(offset(input.frame_offset()), len)?,
            arrived,
        )?;
        let download = |from, at, len| match self.outbound.as_ref().zip(output.as_ref()) {
            Some((ring, slot)) => gpu.download(
                stream,
                from,
                &*ring.view(offset(slot.frame_offset() + at), len)?,
            ),
            None => Ok(()),
        };
        let Some(it @ Compute { kernel, .. }) = &self.compute else {
            return download(arrived, 0, len);
        };
        it.input_copy_at
            .map_or(Ok(()), |at| download(arrived, at, len))?;
        let error = it.errors.1.0 + 4 * input.index() as u64;
        let fields = [
            arrived.0,
            it.output.0,
            kernel.parameters.0,
            kernel.state.0,
            header.sequence,
            error,
        ];
        let size = [kernel.shape.groups, kernel.group_size];
        gpu.launch(stream, kernel.once, size, false, &fields)?;
        download(it.output, 0, kernel.shape.output_bytes as usize)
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
        } else if now - self.since > FRAME_LIMIT {
            return Err(Error::Hung(FRAME_LIMIT));
        }
        Ok(())
    }
}

impl ring::Queue for Batches {
    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        let header = job.input.header()?;
        self.jobs.push_back((job, header));
        self.waiting += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<(), GpuError> {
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

    fn poll(&mut self) -> Result<Option<Job>, GpuError> {
        if self.over == 0 {
            self.retire_batch()?;
        }
        let Some((mut job, mut header)) = self.jobs.pop_front_if(|_| self.over > 0) else {
            return Ok(None);
        };
        self.over -= 1;
        if let Some(Compute { kernel, errors, .. }) = &self.compute {
            let (code, sequence) = (
                errors.0.load::<Le32>(4 * job.input.index())?.get(),
                header.sequence,
            );
            if code != 0 {
                return Err(GpuError::KernelFault { code, sequence });
            }
            header.length = kernel.shape.output_bytes;
        }
        job.input.consume()?;
        if let Some(output) = &mut job.output {
            output.publish(header)?;
        }
        Ok(Some(job))
    }

    fn set_parameters(&mut self, bytes: Vec<u8>) -> Result<(), GpuError> {
        let mut kernels = self.compute.iter().map(|it| &it.kernel);
        Ok(kernels.try_for_each(|it| self.gpu.write(self.stream, &bytes, it.parameters))?)
    }

    /// An event reports the faults of all that came before it.
    fn finish(&mut self, _failed: bool) -> Result<(), GpuError> {
        Ok(())
    }
}
