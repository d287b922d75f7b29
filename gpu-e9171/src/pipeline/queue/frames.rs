//! A frame's way through VRAM, as copies for the SDMA engines, around any kernel.

use std::collections::VecDeque;

use pcie::Le32;
use ring::{Delivery, GpuError, Header, Job, Location, QueueSettings, Slot, WIPE_BYTE};

use super::jobs::{JOB_LIMIT, Jobs};
use super::launches::Launches;
use super::read_back::ReadBack;
use crate::pipeline::buffers::Buffers;
use crate::pipeline::kernel::Loaded;
use crate::{Buffer, Command, Gpu, Place};

struct Running {
    job: Job,
    /// The output's.
    header: Header,
    /// A frame that came directly and stays in VRAM needs no work.
    ticket: Option<u64>,
}

/// Copies a frame from and to the host's rings only where its slot has room there.
pub struct Frames {
    jobs: Jobs,
    buffers: Buffers,
    inbound: Buffer,
    outbound: Option<Buffer>,
    input: Buffer,
    output: Option<Buffer>,
    kernel: Option<Launches>,
    settings: QueueSettings,
    /// Whether frames have arrived with no job that would tell of a reset.
    owes_check: bool,
    commands: Vec<Command>,
    /// Those that wait to be admitted, each with the ticket of its input's copy.
    held: VecDeque<(Job, u64)>,
    running: VecDeque<Running>,
}

impl Frames {
    pub fn new(
        mut gpu: Gpu,
        buffers: Buffers,
        kernel: Option<Loaded>,
        settings: QueueSettings,
    ) -> Result<Self, GpuError> {
        let (layout, all) = (settings.layout, settings.layout.frames_size().0);
        let find = |at: Option<Location>| at.map(|it| buffers.buffer(it)).transpose();
        let input = buffers.buffer(settings.input)?;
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
        let kernel = kernel
            .map(|it| Launches::new(&mut gpu, it, layout))
            .transpose()?;
        if kernel.is_none() {
            gpu.balance()?;
        }
        // Where the GPU fetches the frames, each engine needs a job to go on with.
        let shared_bytes = all / if read_back.is_some() { 4 } else { 2 };
        Ok(Self {
            jobs: Jobs::new(gpu, kernel.is_none().then_some(shared_bytes), read_back),
            inbound: buffers.buffer(settings.inbound)?,
            outbound: find(settings.outbound)?,
            input,
            output: find(settings.output)?,
            buffers,
            kernel,
            settings,
            owes_check: false,
            commands: Vec::new(),
            held: VecDeque::new(),
            running: VecDeque::with_capacity(layout.slots()),
        })
    }

    /// Where a frame lies in VRAM, and where in the host's memory if it has to be fetched from there.
    fn places(&self, input: &Slot) -> (Place, Option<Place>) {
        let in_host = input
            .has_room()
            .then(|| self.inbound.at(input.frame_offset()));
        (self.input.at(input.offset_among_frames()), in_host)
    }

    /// Where its output goes in the host's memory.
    fn room(&self, job: &Job) -> Option<Place> {
        let slot = job.output.as_ref().filter(|slot| slot.has_room())?;
        Some(self.outbound?.at(slot.frame_offset()))
    }

    /// Queues a frame's work, and gives the ticket of the last. The header becomes the output's.
    #[inline(never)]
    fn queue(&mut self, job: &Job, header: &mut Header, is_good: bool) -> Result<u64, GpuError> {
        let ((arrived, in_host), room) = (self.places(&job.input), self.room(job));
        // A frame that was held is in VRAM already, and it is that copy which has been verified.
        let in_host = in_host.filter(|_| self.settings.input_copy_at.is_none());
        let (mut frame, len) = (in_host.unwrap_or(arrived), u64::from(header.length));
        let commands = &mut self.commands;
        commands.clear();
        if is_good {
            if let Some(kernel) = &mut self.kernel {
                let places = [self.inbound.at(job.input.header_offset()), frame];
                frame = kernel.queue(&mut self.jobs, commands, places, job.input.index())?;
                header.length = kernel.loaded.output_bytes;
            } else if let Some(from) = in_host {
                commands.push(copy(from, arrived, len));
                frame = arrived;
            }
            let for_sink = self.output.zip(job.output.as_ref());
            let for_sink = for_sink.map(|(ring, slot)| ring.at(slot.offset_among_frames()));
            for to in for_sink.into_iter().chain(room) {
                commands.push(copy(frame, to, header.length.into()));
                frame = to;
            }
        }
        if self.settings.wipes {
            let (at, byte, len) = (arrived, WIPE_BYTE, len.next_multiple_of(4));
            commands.push(Command::Fill { at, byte, len });
        }
        self.jobs.add(commands)
    }

    /// Queues only the copy of the frame that the CPU is to verify.
    #[inline(never)]
    fn hold(&mut self, job: Job, to: Place) -> Result<(), GpuError> {
        let ((arrived, in_host), len) =
            (self.places(&job.input), job.input.header()?.length.into());
        self.commands.clear();
        self.commands
            .extend(in_host.map(|from| copy(from, arrived, len)));
        self.commands.push(copy(arrived, to, len));
        self.held.push_back((job, self.jobs.add(&self.commands)?));
        Ok(())
    }

    #[inline]
    fn start(&mut self, job: Job, is_good: bool) -> Result<(), GpuError> {
        let mut header = job.input.header()?;
        let stays = job.output.is_none() && self.kernel.is_none() && !self.settings.wipes;
        let ticket = match stays && !job.input.has_room() {
            true => None,
            false => Some(self.queue(&job, &mut header, is_good)?),
        };
        self.owes_check |= ticket.is_none() && matches!(self.settings.delivery, Delivery::Pushed);
        self.running.push_back(Running {
            job,
            header,
            ticket,
        });
        Ok(())
    }
}

fn copy(from: Place, to: Place, len: u64) -> Command {
    Command::Copy { from, to, len }
}

impl ring::Queue for Frames {
    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        let copy_at = self.settings.input_copy_at;
        match copy_at.and_then(|at| Some(self.room(&job)?.plus(at))) {
            Some(to) => self.hold(job, to),
            None => self.start(job, true),
        }
    }

    fn held(&mut self) -> Result<Option<&Job>, GpuError> {
        match self.held.front() {
            Some((job, ticket)) if self.jobs.is_done(*ticket)? => Ok(Some(job)),
            _ => Ok(None),
        }
    }

    fn admit(&mut self, is_good: bool) -> Result<(), GpuError> {
        let oldest = self.held.pop_front();
        oldest.map_or(Ok(()), |(job, _)| self.start(job, is_good))
    }

    fn flush(&mut self) -> Result<(), GpuError> {
        if std::mem::take(&mut self.owes_check) {
            self.jobs.gpu.check()?;
        }
        self.jobs.flush()
    }

    fn poll(&mut self) -> Result<Option<Job>, GpuError> {
        let Some(Running {
            job,
            header,
            ticket,
        }) = self.running.front_mut()
        else {
            return Ok(None);
        };
        if !ticket.map_or(Ok(!self.owes_check), |it| self.jobs.is_done(it))? {
            return Ok(None);
        }
        if let Some(kernel) = &self.kernel {
            kernel.check(job.input.index(), header.sequence)?;
        }
        if let Some(output) = &mut job.output {
            output.publish(*header)?;
        }
        job.input.consume()?;
        Ok(self.running.pop_front().map(|done| done.job))
    }

    fn set_parameters(&mut self, bytes: Vec<u8>) -> Result<(), GpuError> {
        if let Some(kernel) = &mut self.kernel {
            kernel.parameters = Some(bytes);
        }
        Ok(())
    }

    fn copy(&mut self, from: Location, to: Location, len: u64) -> Result<u64, GpuError> {
        let (from, to) = (self.buffers.place(from)?, self.buffers.place(to)?);
        self.jobs.add(&[copy(from, to, len)])
    }

    fn has_copied(&mut self, ticket: u64) -> Result<bool, GpuError> {
        self.jobs.is_done(ticket)
    }

    fn finish(&mut self, failed: bool) -> Result<(), GpuError> {
        let finished = if failed {
            Ok(())
        } else {
            self.jobs.gpu.finish(JOB_LIMIT)
        };
        self.kernel
            .iter()
            .try_for_each(|it| it.loaded.check_watchdog())?;
        Ok(finished?)
    }
}
