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
    /// None for the copy of a held job's input.
    frames: usize,
    done: Event,
}

/// Takes frames from a ring in pinned memory into VRAM, through a kernel, and out to another.
pub struct Batches {
    gpu: Context,
    layout: Layout,
    inbound: Mapping,
    outbound: Option<Mapping>,
    /// One frame for each slot, unless there is a kernel.
    input: GpuAddr,
    compute: Option<Compute>,
    stream: Stream,
    events: Vec<Event>,
    /// Those that wait to be admitted, and for how many of them the input has come back.
    held: VecDeque<Job>,
    copied: usize,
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
    /// Those of the first two held jobs, so that one can travel while the host verifies the other.
    inputs: [GpuAddr; 2],
    /// The next frame's, which is clear, and the one after's.
    outputs: [GpuAddr; 2],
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
        let compute = |kernel: Loaded| {
            let second = |bytes: u32| gpu.allocate_guarded(bytes as usize);
            Ok::<_, GpuError>(Compute {
                inputs: [kernel.input, second(kernel.shape.input_bytes)?],
                outputs: [kernel.output, second(kernel.shape.output_bytes)?],
                kernel,
                errors: gpu.allocate_pinned(4 * slots)?,
                input_copy_at: settings.input_copy_at,
            })
        };
        Ok(Self {
            compute: kernel.map(compute).transpose()?,
            gpu,
            layout: settings.layout,
            inbound: buffers.host(settings.inbound)?,
            outbound: settings.outbound.map(|it| buffers.host(it)).transpose()?,
            input: buffers.address(settings.input)?,
            stream,
            events: Vec::new(),
            held: VecDeque::new(),
            copied: 0,
            jobs: VecDeque::with_capacity(slots),
            over: 0,
            batches: VecDeque::with_capacity(slots),
            waiting: 0,
            since: Instant::now(),
        })
    }

    /// How many of the waiting jobs can go as one, and whether no later one could join them.
    fn next_batch(&self) -> (usize, bool) {
        let most = self.layout.slots().div_ceil(BATCHES_IN_A_RING);
        let (first, _) = &self.jobs[self.jobs.len() - self.waiting];
        // Slots are used in turn, so only the end of a ring parts two jobs.
        let last_index = first
            .output
            .iter()
            .fold(first.input.index(), |it, slot| it.max(slot.index()));
        let most = most.min(self.layout.slots() - last_index);
        (self.waiting.min(most), self.waiting >= most)
    }

    fn upload(&self, job: &Job, to: GpuAddr, len: usize) -> Result<(), Error> {
        let from = self.inbound.view(offset(job.input.frame_offset()), len)?;
        self.gpu.upload(self.stream, &from, to)
    }

    /// To `at` in the job's outbound slot, if it has one.
    fn download(&self, from: GpuAddr, job: &Job, at: u64, len: usize) -> Result<(), Error> {
        let Some((ring, slot)) = self.outbound.as_ref().zip(job.output.as_ref()) else {
            return Ok(());
        };
        let to = ring.view(offset(slot.frame_offset() + at), len)?;
        self.gpu.download(self.stream, from, &to)
    }

    /// Sends the held job at this `place` to its input, if it has one. It takes the same way
    /// whether or not it is verified, and what is verified is the very memory that the kernel reads.
    fn feed(&mut self, place: usize) -> Result<(), GpuError> {
        let Some(it) = &self.compute else {
            return Ok(());
        };
        let Some((job, &input)) = self.held.get(place).zip(it.inputs.get(place)) else {
            return Ok(());
        };
        let len = it.kernel.shape.input_bytes as usize;
        self.upload(job, input, len)?;
        let Some(at) = it.input_copy_at else {
            return self.compute(true);
        };
        self.download(input, job, at, len)?;
        Ok(self.end_batch(0)?)
    }

    /// Queues the kernel and the copy of its output.
    fn launch(&self, it: &Compute, job: &Job, sequence: u64) -> Result<(), Error> {
        let (kernel, [output, next]) = (&it.kernel, it.outputs);
        let error = it.errors.1.0 + 4 * job.input.index() as u64;
        let fields = [
            it.inputs[0].0,
            output.0,
            kernel.parameters.0,
            kernel.state.0,
            next.0,
            sequence,
            error,
        ];
        let size = [kernel.shape.blocks(), kernel.group_size];
        self.gpu
            .launch(self.stream, kernel.once, size, false, &fields)?;
        self.download(output, job, 0, kernel.shape.output_bytes as usize)
    }

    /// Lets the first held job go on, as a batch of its own.
    fn compute(&mut self, is_good: bool) -> Result<(), GpuError> {
        let Some(job) = self.held.pop_front() else {
            return Ok(());
        };
        let header = job.input.header()?;
        if let Some(it) = self.compute.as_ref().filter(|_| is_good) {
            self.launch(it, &job, header.sequence)?;
            self.compute.iter_mut().for_each(|it| it.outputs.reverse());
        }
        self.compute.iter_mut().for_each(|it| it.inputs.reverse());
        self.jobs.push_back((job, header));
        Ok(self.end_batch(1)?)
    }

    fn end_batch(&mut self, frames: usize) -> Result<(), Error> {
        let done = self.events.pop().map_or_else(|| self.gpu.event(), Ok)?;
        self.gpu.record(self.stream, done)?;
        if self.batches.is_empty() {
            self.since = Instant::now();
        }
        self.batches.push_back(Batch { frames, done });
        Ok(())
    }

    fn retire_batch(&mut self) -> Result<bool, Error> {
        let Some(&Batch { frames, done }) = self.batches.front() else {
            return Ok(false);
        };
        // The clock first, or a process that was stopped in between would blame the GPU.
        let now = Instant::now();
        let is_over = self.gpu.has_happened(done)?;
        if is_over {
            self.batches.pop_front();
            self.events.push(done);
            self.copied += usize::from(frames == 0);
            (self.over, self.since) = (frames, Instant::now());
        } else if now - self.since > FRAME_LIMIT {
            return Err(Error::Hung(FRAME_LIMIT));
        }
        Ok(is_over)
    }
}

impl ring::Queue for Batches {
    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        if self.compute.is_some() {
            self.held.push_back(job);
            return self.feed(self.held.len() - 1);
        }
        let header = job.input.header()?;
        self.jobs.push_back((job, header));
        self.waiting += 1;
        Ok(())
    }

    fn held(&mut self) -> Result<Option<&Job>, GpuError> {
        Ok(self.held.front().filter(|_| self.copied > 0))
    }

    fn admit(&mut self, is_good: bool) -> Result<(), GpuError> {
        if self.copied == 0 {
            return Ok(());
        }
        self.copied -= 1;
        self.compute(is_good)?;
        self.feed(1)
    }

    fn flush(&mut self) -> Result<(), GpuError> {
        while self.waiting > 0 {
            let (frames, is_full) = self.next_batch();
            if !is_full && self.batches.len() >= ENOUGH_BATCHES {
                break;
            }
            let first = self.jobs.len() - self.waiting;
            let last = self.jobs[first + frames - 1].1;
            let len = (frames - 1) * offset(self.layout.stride().0) + last.length as usize;
            let job = &self.jobs[first].0;
            let vram = GpuAddr(self.input.0 + job.input.offset_among_frames());
            self.upload(job, vram, len)?;
            self.download(vram, job, 0, len)?;
            self.end_batch(frames)?;
            self.waiting -= frames;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Job>, GpuError> {
        while self.over == 0 && self.retire_batch()? {}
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
        if let Some(Compute { kernel, .. }) = &self.compute {
            self.gpu.write(self.stream, bytes, kernel.parameters)?;
        }
        Ok(())
    }

    /// An event reports the faults of all that came before it.
    fn finish(&mut self, _failed: bool) -> Result<(), GpuError> {
        Ok(())
    }
}
