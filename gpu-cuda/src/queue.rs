//! A frame's way through VRAM, on the GPU's copy engines.
//!
//! Each copy and launch costs microseconds however small it is, so frames in neighbouring slots go
//! as one batch. A frame waits for company only while the GPU has other work.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pcie::GpuAddr;
use ring::{GpuError, Header, Job, Layout, QueueSettings};

use crate::Error;
use crate::buffers::Buffers;
use crate::callers::MOST_IN_A_BATCH;
use crate::driver::{Context, Event, FRAME_LIMIT, Rows, Stream};
use crate::kernel::Loaded;
use crate::launches::{Frames, Launches};

/// A batch is at most this share of the ring, so that the rest can be filled meanwhile.
pub const BATCHES_IN_A_RING: usize = 4;
/// One batch can arrive while a second is computed on and a third leaves.
const STREAMS: usize = 3;
/// Once the driver's queue is full, a launch waits with no deadline.
const MOST_BATCHES: usize = 8;
/// [`FRAME_LIMIT`] holds for a whole batch, so a slow kernel gets only so much work at once.
const BATCH_TIME: Duration = Duration::from_secs(1);
/// Up to here the launches around a kernel reach the host's rings sooner than two copies are queued.
const LARGEST_DIRECT: usize = 256 << 10;

struct Batch {
    /// 0 for the copy of held inputs.
    frames: usize,
    done: Event,
    queued: Instant,
}

/// The first of the waiting jobs, while the host verifies their inputs. No batch follows their copy.
struct Held {
    frames: Frames,
    admitted: usize,
}

/// Takes frames from a ring in pinned memory into VRAM, through a kernel, and out to another.
pub struct Batches {
    gpu: Context,
    layout: Layout,
    inbound: GpuAddr,
    outbound: Option<GpuAddr>,
    /// One frame for each slot.
    vram: GpuAddr,
    launches: Option<Launches>,
    input_copy_at: Option<u64>,
    most_frames: usize,
    /// How many fit in [`BATCH_TIME`], going by the last batch and its wait.
    timely_frames: usize,
    /// The next batch's is the first.
    streams: [Stream; STREAMS],
    events: Vec<Event>,
    /// Oldest first: those that are over, those in `batches`, and those that wait.
    jobs: VecDeque<(Job, Header)>,
    over: usize,
    batches: VecDeque<Batch>,
    waiting: usize,
    held: Option<Held>,
    /// Since when the oldest batch has been the oldest.
    since: Instant,
}

impl Batches {
    pub fn new(
        gpu: Context,
        stream: Stream,
        buffers: &Buffers,
        kernel: Option<Loaded>,
        settings: QueueSettings,
    ) -> Result<Self, GpuError> {
        let (layout, slots) = (settings.layout, settings.layout.slots());
        // A kernel's batch has more stages, each of which holds one.
        let with_kernel = slots.div_ceil(2 * BATCHES_IN_A_RING).min(MOST_IN_A_BATCH);
        let most_frames =
            (kernel.as_ref()).map_or(slots.div_ceil(BATCHES_IN_A_RING), |_| with_kernel);
        let launches = kernel.map(|it| Launches::new(&gpu, it, layout, most_frames));
        Ok(Self {
            launches: launches.transpose()?,
            streams: [stream, gpu.stream()?, gpu.stream()?],
            gpu,
            layout,
            inbound: buffers.address(settings.inbound)?,
            outbound: settings
                .outbound
                .map(|it| buffers.address(it))
                .transpose()?,
            vram: buffers.address(settings.input)?,
            input_copy_at: settings.input_copy_at,
            most_frames,
            timely_frames: 1,
            events: Vec::new(),
            jobs: VecDeque::with_capacity(slots),
            over: 0,
            batches: VecDeque::with_capacity(slots),
            waiting: 0,
            held: None,
            since: Instant::now(),
        })
    }

    fn first_waiting(&self) -> usize {
        self.jobs.len() - self.waiting
    }

    /// Those whose inputs have come back, and have yet to be admitted.
    fn held_jobs(&self) -> impl Iterator<Item = &Job> {
        let held = self.held.as_ref().filter(|_| self.batches.is_empty());
        let places = held.map_or(0..0, |it| it.admitted..it.frames.sequences.len());
        places.map(|it| &self.jobs[self.first_waiting() + it].0)
    }

    /// How many of the waiting jobs can go as one, and whether no later one could join them.
    fn next_batch(&self) -> (usize, bool) {
        let (first, _) = &self.jobs[self.first_waiting()];
        // Slots are used in turn, so only the end of a ring parts two jobs.
        let last_index = first
            .output
            .iter()
            .fold(first.input.index(), |it, slot| it.max(slot.index()));
        let most = self.most_frames.min(self.timely_frames);
        let most = most.min(self.layout.slots() - last_index);
        (self.waiting.min(most), self.waiting >= most)
    }

    fn rows(&self, count: usize, bytes: u32) -> Rows {
        Rows {
            count,
            bytes: bytes as usize,
            pitch: usize::try_from(self.layout.stride().0).unwrap_or(usize::MAX),
        }
    }

    /// Where the first waiting frame's outbound slot lies, if it has one.
    fn outbound_slot(&self) -> Option<GpuAddr> {
        let (job, _) = &self.jobs[self.first_waiting()];
        let (ring, slot) = self.outbound.zip(job.output.as_ref())?;
        Some(GpuAddr(ring.0 + slot.frame_offset()))
    }

    /// Copies the first `bytes` of each frame to `at` in its outbound slot, if it has yet to get there.
    fn download(&self, frames: &Frames, bytes: u32, at: u64) -> Result<(), Error> {
        let Some(slot) = self.outbound_slot().filter(|_| !frames.is_direct) else {
            return Ok(());
        };
        let rows = self.rows(frames.sequences.len(), bytes);
        (self.gpu).copy(frames.stream, frames.outputs, GpuAddr(slot.0 + at), rows)
    }

    /// Sends so many waiting frames off. They take the same way whether or not they are verified.
    fn start_batch(&mut self, count: usize) -> Result<(), Error> {
        let jobs = self.jobs.range(self.first_waiting()..).take(count);
        let (job, Header { length, .. }) = &self.jobs[self.first_waiting()];
        let host = GpuAddr(self.inbound.0 + job.input.frame_offset());
        let vram = GpuAddr(self.vram.0 + job.input.offset_among_frames());
        let (length, rows) = (*length, self.rows(count, *length));
        // The copy engines are faster only where both ways of the link are busy.
        let is_alone = self.batches.is_empty() && self.waiting == 1;
        let is_direct = self.launches.as_ref().is_some_and(|it| {
            is_alone || count * length.max(it.kernel.shape.output_bytes) as usize <= LARGEST_DIRECT
        });
        let frames = Frames {
            stream: self.streams[0],
            first_slot: job.input.index(),
            inputs: if is_direct { host } else { vram },
            outputs: self.outbound_slot().filter(|_| is_direct).unwrap_or(vram),
            is_direct,
            sequences: jobs.map(|(_, header)| header.sequence).collect(),
            skipped: 0,
        };
        if !is_direct {
            self.streams.rotate_left(1);
            self.gpu.copy(frames.stream, host, vram, rows)?;
        }
        let Some(launches) = &mut self.launches else {
            self.download(&frames, length, 0)?;
            return self.end_batch(frames.stream, count);
        };
        launches.take(&self.gpu, &frames)?;
        let Some(at) = self.input_copy_at else {
            return self.compute(&frames);
        };
        launches.show(&self.gpu, &frames, if is_direct { at } else { 0 })?;
        self.download(&frames, length, at)?;
        self.end_batch(frames.stream, 0)?;
        self.held = Some(Held {
            frames,
            admitted: 0,
        });
        Ok(())
    }

    fn compute(&mut self, frames: &Frames) -> Result<(), Error> {
        if let Some(launches) = &mut self.launches {
            launches.run(&self.gpu, frames)?;
            let bytes = launches.kernel.shape.output_bytes;
            self.download(frames, bytes, 0)?;
        }
        self.end_batch(frames.stream, frames.sequences.len())
    }

    fn end_batch(&mut self, stream: Stream, frames: usize) -> Result<(), Error> {
        let done = self.events.pop().map_or_else(|| self.gpu.event(), Ok)?;
        self.gpu.record(stream, done)?;
        let queued = Instant::now();
        if self.batches.is_empty() {
            self.since = queued;
        }
        self.batches.push_back(Batch {
            frames,
            done,
            queued,
        });
        self.waiting -= frames;
        Ok(())
    }

    fn retire_batch(&mut self) -> Result<bool, Error> {
        let Some(&Batch {
            frames,
            done,
            queued,
        }) = self.batches.front()
        else {
            return Ok(false);
        };
        // The clock first, or a process that was stopped in between would blame the GPU.
        let now = Instant::now();
        let is_over = self.gpu.has_happened(done)?;
        if is_over {
            self.batches.pop_front();
            self.events.push(done);
            if frames > 0 {
                let timely =
                    frames as u128 * BATCH_TIME.as_nanos() / queued.elapsed().as_nanos().max(1);
                self.timely_frames = usize::try_from(timely).unwrap_or(usize::MAX).max(1);
            }
            (self.over, self.since) = (frames, Instant::now());
        } else if now - self.since > FRAME_LIMIT {
            return Err(Error::Hung(FRAME_LIMIT));
        }
        Ok(is_over)
    }
}

impl ring::Queue for Batches {
    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        let header = job.input.header()?;
        self.jobs.push_back((job, header));
        self.waiting += 1;
        Ok(())
    }

    fn held(&mut self) -> Result<Option<&Job>, GpuError> {
        Ok(self.held_jobs().next())
    }

    fn all_held(&self) -> Vec<&Job> {
        self.held_jobs().collect()
    }

    fn admit(&mut self, is_good: bool) -> Result<(), GpuError> {
        if let Some(held) = self.held.as_mut().filter(|_| self.batches.is_empty()) {
            held.frames.skipped |= u64::from(!is_good) << held.admitted;
            held.admitted += 1;
        }
        let whole = self
            .held
            .take_if(|it| it.admitted == it.frames.sequences.len());
        Ok(whole.map_or(Ok(()), |it| self.compute(&it.frames))?)
    }

    fn flush(&mut self) -> Result<(), GpuError> {
        while self.waiting > 0 && self.held.is_none() && self.batches.len() < MOST_BATCHES {
            let (frames, is_full) = self.next_batch();
            // With one batch behind the running one, the link has no gap.
            if !is_full && self.batches.len() >= 2 {
                break;
            }
            self.start_batch(frames)?;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Job>, GpuError> {
        while self.over == 0 && self.retire_batch()? {}
        let Some((mut job, mut header)) = self.jobs.pop_front_if(|_| self.over > 0) else {
            return Ok(None);
        };
        self.over -= 1;
        if let Some(launches) = &self.launches {
            launches.check(job.input.index(), header.sequence)?;
            header.length = launches.kernel.shape.output_bytes;
        }
        job.input.consume()?;
        if let Some(output) = &mut job.output {
            output.publish(header)?;
        }
        Ok(Some(job))
    }

    fn set_parameters(&mut self, bytes: Vec<u8>) -> Result<(), GpuError> {
        if let Some(launches) = &mut self.launches {
            launches.parameters = Some(bytes);
        }
        Ok(())
    }

    /// An event reports the faults of all that came before it.
    fn finish(&mut self, _failed: bool) -> Result<(), GpuError> {
        Ok(())
    }
}
