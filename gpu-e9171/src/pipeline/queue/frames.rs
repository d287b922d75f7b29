//! A frame's way through VRAM. With a kernel it has three stages, which work on different frames at
//! once: the copy that brings it there, the kernel, and the copy that brings its output back.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pcie::Le32;
use ring::{
    Delivery, GpuError, Header, Job, Location, QueueSettings, Slot, WIPE_BYTE, prefetch_parts,
};

use super::copies::{Copies, Direction, MOST_SHORT_BYTES};
use super::launches::{self, Launches};
use super::progress::JOB_LIMIT;
use super::read_back::ReadBack;
use super::user_program::BUFFER_WORDS;
use super::user_queues::UserQueues;
use crate::pipeline::buffers::Buffers;
use crate::pipeline::control::Control;
use crate::pipeline::kernel::Loaded;
use crate::{Buffer, Command, Gpu, Place};

/// A queue waits for each of its reads, so it takes several to keep a link busy.
const COPY_QUEUES: usize = 3;
/// Between two questions to amdgpu, while frames pass with no work that would tell of a reset.
const CHECK_INTERVAL: Duration = Duration::from_millis(1);

/// A frame in one of the stages, which is over when its `ticket` is done.
struct Staged {
    job: Job,
    /// In the last stage, the output's.
    header: Header,
    is_good: bool,
    ticket: u64,
}

/// The part of a frame whose copies began before it was whole, and the last one's ticket.
#[derive(Clone, Copy)]
struct Prefetched {
    slot: usize,
    part: Header,
    ticket: u64,
}

/// Copies a frame from and to the host's rings only where its slot has room there.
pub struct Frames {
    gpu: UserQueues,
    copies: Copies,
    buffers: Buffers,
    inbound: Buffer,
    outbound: Option<Buffer>,
    input: Buffer,
    output: Option<Buffer>,
    kernel: Option<Launches>,
    settings: QueueSettings,
    /// Whether long frames cross the link both ways. Those two copies are then stages even without a kernel.
    is_duplex: bool,
    /// Whether frames come directly, and stay in VRAM or go to the sink from where they are.
    needs_no_work: bool,
    /// Whether frames have been pushed that need no work, and when amdgpu was last asked about those.
    has_untouched: bool,
    checked: Instant,
    commands: Vec<Command>,
    prefetched: Option<Prefetched>,
    /// Those that wait for its copies. Batches run side by side, so none may touch that frame sooner.
    behind_prefetch: VecDeque<Staged>,
    /// Those that wait to be admitted.
    held: VecDeque<Staged>,
    arriving: VecDeque<Staged>,
    computing: VecDeque<Staged>,
    leaving: VecDeque<Staged>,
}

impl Frames {
    pub fn new(
        mut gpu: Gpu,
        (buffers, control): (Buffers, Control),
        kernel: Option<Loaded>,
        settings: QueueSettings,
    ) -> Result<Self, GpuError> {
        let (layout, all) = (settings.layout, settings.layout.frames_size().0);
        let find = |at: Option<Location>| at.map(|it| buffers.buffer(it)).transpose();
        let (input, output) = (buffers.buffer(settings.input)?, find(settings.output)?);
        let outbound = find(settings.outbound)?;
        let read_back = match settings.delivery {
            Delivery::Pulled(at, word) => Some(ReadBack::new(
                &mut gpu,
                buffers.place(at)?,
                Le32::new(word),
            )?),
            _ => None,
        };
        if settings.wipes {
            gpu.fill(input, WIPE_BYTE)?;
        }
        let reads_back = outbound.is_some_and(|it| it.size() >= layout.size());
        let has_copies = settings.delivery != Delivery::Pushed || reads_back;
        let mut queues = Vec::from_iter(kernel.as_ref().map(launches::buffer_words));
        let first = queues.len();
        queues.extend(
            [BUFFER_WORDS; COPY_QUEUES]
                .into_iter()
                .filter(|_| has_copies),
        );
        let mut gpu = UserQueues::new(gpu, control, &queues, settings.marks_faults)?;
        let rings = (input, output.filter(|_| outbound.is_some()));
        let kernel = kernel
            .map(|it| Launches::new(&mut gpu, it, layout, rings))
            .transpose()?;
        gpu.gpu.balance()?;
        let end = if gpu.have_lasting_jobs() {
            queues.len()
        } else {
            first
        };
        let is_long = layout.stride().0 > MOST_SHORT_BYTES;
        let is_duplex = is_long && reads_back && settings.delivery == Delivery::Copied;
        // Where the GPU fetches the frames, each engine needs a job to go on with.
        let most_bytes = match (is_duplex, read_back.is_some()) {
            (true, _) => all / 8,
            (_, true) => all / 4,
            _ => all / 2,
        };
        let is_direct = settings.delivery != Delivery::Copied;
        // Without lasting jobs, it takes one to see to the host data path.
        let is_in_place = output.is_none()
            && !reads_back
            && (outbound.is_none() || gpu.have_lasting_jobs() || read_back.is_some());
        let needs_no_work = is_direct && is_in_place && kernel.is_none() && !settings.wipes;
        let stage = || VecDeque::with_capacity(layout.slots());
        Ok(Self {
            gpu,
            copies: Copies::new(
                first..end,
                most_bytes,
                settings.has_scarce_source,
                read_back,
            ),
            inbound: buffers.buffer(settings.inbound)?,
            outbound,
            input,
            output,
            buffers,
            kernel,
            settings,
            is_duplex,
            needs_no_work,
            has_untouched: false,
            checked: Instant::now(),
            commands: Vec::new(),
            prefetched: None,
            behind_prefetch: stage(),
            held: VecDeque::new(),
            arriving: stage(),
            computing: stage(),
            leaving: stage(),
        })
    }

    fn in_vram(&self, input: &Slot) -> Place {
        self.input.at(input.offset_among_frames())
    }

    /// Where its output goes in the host's memory.
    fn room(&self, job: &Job) -> Option<Place> {
        let slot = job.output.as_ref().filter(|slot| slot.has_room())?;
        Some(self.outbound?.at(slot.frame_offset()))
    }

    /// Ends a stage's commands, and gives their ticket. Without any that is 0, which is always done.
    #[inline]
    fn add_commands(&mut self, direction: Direction) -> Result<u64, GpuError> {
        match self.commands.is_empty() {
            true => Ok(0),
            false => self.add_to_batch(direction),
        }
    }

    #[inline(never)]
    fn add_to_batch(&mut self, direction: Direction) -> Result<u64, GpuError> {
        let direction = self.is_duplex.then_some(direction);
        let ticket = self.copies.add(&mut self.gpu, &self.commands, direction);
        self.commands.clear();
        ticket
    }

    /// Copies what is new of `part`, if that is at `least` so much and no other frame is being prefetched.
    #[inline(never)]
    fn copy_part(&mut self, input: &Slot, part: Header, least: u64) -> Result<(), GpuError> {
        let slot = input.index();
        let done = match self.prefetched {
            Some(it) if (it.slot, it.part.sequence) != (slot, part.sequence) => return Ok(()),
            it => it.map_or(0, |it| it.part.length.into()),
        };
        let len = u64::from(part.length).saturating_sub(done);
        if len >= least {
            let (from, to) = (self.inbound.at(input.frame_offset()), self.in_vram(input));
            let command = copy(from.plus(done), to.plus(done), len);
            let whole = self.settings.layout.stride().0;
            let ticket = self.copies.add_part(&mut self.gpu, command, whole)?;
            self.prefetched = Some(Prefetched { slot, part, ticket });
        }
        Ok(())
    }

    /// Lets the frames behind a prefetch go on, once that is over.
    #[inline(never)]
    fn follow_prefetch(
        &mut self,
        Prefetched { slot, part, ticket }: Prefetched,
    ) -> Result<(), GpuError> {
        if self.copies.is_done(&mut self.gpu, ticket)? {
            while let Some(it) = self.behind_prefetch.pop_front() {
                self.prefetched = None;
                let is_in_vram = (it.job.input.index(), it.header) == (slot, part);
                self.arrive(it, is_in_vram)?;
            }
        }
        Ok(())
    }

    /// Begins the first stage, which may be the only one.
    #[inline(never)]
    fn arrive(&mut self, mut it: Staged, is_in_vram: bool) -> Result<(), GpuError> {
        let (header, arrived) = (it.header, self.in_vram(&it.job.input));
        if !is_in_vram && it.job.input.has_room() {
            let from = self.inbound.at(it.job.input.frame_offset());
            self.commands
                .push(copy(from, arrived, header.length.into()));
        }
        if self.kernel.is_none() && !self.is_duplex {
            return self.leave(it);
        }
        // It is the frame in VRAM that the CPU verifies, since that is what the kernel gets.
        let copy_at = self.settings.input_copy_at;
        let to_verify = copy_at.and_then(|at| Some(self.room(&it.job)?.plus(at)));
        self.commands
            .extend(to_verify.map(|to| copy(arrived, to, header.length.into())));
        it.ticket = self.add_commands(Direction::IntoVram)?;
        match to_verify {
            Some(_) => self.held.push_back(it),
            None => self.arriving.push_back(it),
        }
        Ok(())
    }

    /// Begins the last stage, behind any commands that are open.
    #[inline]
    fn leave(&mut self, mut it: Staged) -> Result<(), GpuError> {
        let (arrived, len) = (self.in_vram(&it.job.input), u64::from(it.header.length));
        if let Some(slot) = it.job.output.as_ref().filter(|_| it.is_good) {
            let mut for_sink = self.output.map(|it| it.at(slot.offset_among_frames()));
            let mut frame = arrived;
            if let Some((kernel, output)) = self.kernel.as_ref().zip(for_sink) {
                (frame, for_sink) = (output, None);
                it.header.length = kernel.loaded.output_bytes;
            }
            for to in for_sink.into_iter().chain(self.room(&it.job)) {
                self.commands.push(copy(frame, to, it.header.length.into()));
                frame = to;
            }
        }
        if self.settings.wipes {
            let (at, byte, len) = (arrived, WIPE_BYTE, len.next_multiple_of(4));
            self.commands.push(Command::Fill { at, byte, len });
        }
        let is_pushed = self.settings.delivery == Delivery::Pushed;
        let is_untouched = is_pushed && self.kernel.is_none() && self.commands.is_empty();
        if is_untouched && !self.gpu.have_lasting_jobs() {
            // amdgpu sees to the host data path, even for a job that does nothing.
            self.commands.push(copy(arrived, arrived, 0));
        }
        it.ticket = self.add_commands(Direction::OutOfVram)?;
        self.has_untouched |= is_untouched;
        self.leaving.push_back(it);
        Ok(())
    }

    #[inline(never)]
    fn vouch_for_untouched(&mut self) -> Result<(), GpuError> {
        if self.outbound.is_some() {
            self.gpu.refresh_hdp()?;
        }
        if self.checked.elapsed() > CHECK_INTERVAL {
            self.gpu.gpu.check()?;
            self.checked = Instant::now();
        }
        Ok(())
    }

    /// Moves the frames that the kernel has finished on to the last stage.
    #[inline(never)]
    fn collect(&mut self) -> Result<(), GpuError> {
        while let Some((kernel, oldest)) = self.kernel.as_mut().zip(self.computing.front())
            && kernel.is_done(&mut self.gpu, oldest.ticket)?
            && let Some(it) = self.computing.pop_front()
        {
            self.leave(it)?;
        }
        Ok(())
    }

    /// Moves those that have arrived on to the kernel, or without one to the last stage.
    #[inline(never)]
    fn launch(&mut self) -> Result<(), GpuError> {
        while let Some(oldest) = self.arriving.front()
            && (self.kernel.is_none() || self.gpu.has_room(launches::QUEUE))
            && self.copies.is_done(&mut self.gpu, oldest.ticket)?
            && let Some(mut it) = self.arriving.pop_front()
        {
            let Some(kernel) = &mut self.kernel else {
                self.leave(it)?;
                continue;
            };
            it.ticket = match it.is_good {
                true => kernel.queue(&mut self.gpu, it.job.input.index(), it.header.sequence)?,
                false => 0,
            };
            self.computing.push_back(it);
        }
        Ok(())
    }
}

fn copy(from: Place, to: Place, len: u64) -> Command {
    Command::Copy { from, to, len }
}

impl ring::Queue for Frames {
    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        let it = Staged {
            header: job.input.header()?,
            job,
            is_good: true,
            ticket: 0,
        };
        if self.needs_no_work {
            self.has_untouched |= self.settings.delivery == Delivery::Pushed;
            self.leaving.push_back(it);
            Ok(())
        } else if self.prefetched.is_some() {
            self.copy_part(&it.job.input, it.header, 1)?;
            self.behind_prefetch.push_back(it);
            Ok(())
        } else {
            self.arrive(it, false)
        }
    }

    fn prefetch(&mut self, input: &Slot, part: Header) -> Result<(), GpuError> {
        self.prefetched
            .map_or(Ok(()), |it| self.follow_prefetch(it))?;
        let room = self.settings.layout.stride().0;
        // Parts are reported in whole descriptors, so they may be a little short.
        self.copy_part(input, part, room / (prefetch_parts(room) + 1))
    }

    fn held(&mut self) -> Result<Option<&Job>, GpuError> {
        match self.held.front() {
            Some(it) if self.copies.is_done(&mut self.gpu, it.ticket)? => Ok(Some(&it.job)),
            _ => Ok(None),
        }
    }

    fn admit(&mut self, is_good: bool) -> Result<(), GpuError> {
        let oldest = self.held.pop_front();
        self.arriving
            .extend(oldest.map(|it| Staged { is_good, ..it }));
        Ok(())
    }

    fn flush(&mut self) -> Result<(), GpuError> {
        if !self.arriving.is_empty() {
            self.launch()?;
        }
        self.copies.flush(&mut self.gpu)
    }

    fn poll(&mut self) -> Result<Option<Job>, GpuError> {
        self.prefetched
            .map_or(Ok(()), |it| self.follow_prefetch(it))?;
        if !self.computing.is_empty() {
            self.collect()?;
        }
        if std::mem::take(&mut self.has_untouched) {
            self.vouch_for_untouched()?;
        }
        let Some(oldest) = self.leaving.front_mut() else {
            return Ok(None);
        };
        if !self.copies.is_done(&mut self.gpu, oldest.ticket)? {
            return Ok(None);
        }
        let Staged { job, header, .. } = oldest;
        if let Some(kernel) = &self.kernel {
            kernel.check(job.input.index(), header.sequence)?;
        }
        if let Some(output) = &mut job.output {
            output.publish(*header)?;
        }
        job.input.consume()?;
        Ok(self.leaving.pop_front().map(|done| done.job))
    }

    fn set_parameters(&mut self, bytes: Vec<u8>) -> Result<(), GpuError> {
        if let Some(kernel) = &mut self.kernel {
            kernel.parameters = Some(bytes);
        }
        Ok(())
    }

    fn copy(&mut self, from: Location, to: Location, len: u64) -> Result<u64, GpuError> {
        let (from, to) = (self.buffers.place(from)?, self.buffers.place(to)?);
        self.copies.add(&mut self.gpu, &[copy(from, to, len)], None)
    }

    fn has_copied(&mut self, ticket: u64) -> Result<bool, GpuError> {
        self.copies.is_done(&mut self.gpu, ticket)
    }

    fn finish(&mut self, failed: bool) -> Result<(), GpuError> {
        let finished = if failed {
            Ok(())
        } else {
            self.gpu.gpu.finish(JOB_LIMIT)
        };
        if self.kernel.is_some() {
            self.gpu.control.check_watchdog()?;
        }
        Ok(finished?)
    }
}
