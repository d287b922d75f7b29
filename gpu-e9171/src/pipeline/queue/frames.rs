//! A frame's way through VRAM, as copies for the SDMA engines, around any kernel.

use std::collections::VecDeque;

use pcie::Le32;
use ring::{Delivery, GpuError, Header, Job, Location, QueueSettings, WIPE_BYTE};

use super::jobs::{JOB_LIMIT, Jobs};
use super::launches::Launches;
use super::read_back::ReadBack;
use crate::pipeline::buffers::Buffers;
use crate::pipeline::kernel::Loaded;
use crate::{Buffer, Command, Gpu, Place};

/// The most that one job can wipe.
const WIPE_STEP: u32 = 128 << 20;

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
        for offset in (0..all)
            .step_by(WIPE_STEP as usize)
            .filter(|_| settings.wipes)
        {
            gpu.submit(&Vec::from_iter(wipe(
                input.at(offset),
                (all - offset).min(WIPE_STEP.into()),
            )))?;
            gpu.finish(JOB_LIMIT)?;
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
            running: VecDeque::with_capacity(layout.slots()),
        })
    }

    /// Queues all of a frame's work, and gives the ticket of the last. The header becomes the output's.
    #[inline(never)]
    fn queue(&mut self, Job { input, output }: &Job, header: &mut Header) -> Result<u64, GpuError> {
        let copy = |from, to, len| Command::Copy { from, to, len };
        let (arrived, len) = (
            self.input.at(input.offset_among_frames()),
            header.length.into(),
        );
        let mut result = arrived;
        let outbound = output
            .as_ref()
            .zip(self.outbound)
            .filter(|(slot, _)| slot.has_room());
        let room = outbound.map(|(slot, ring)| ring.at(slot.frame_offset()));
        let commands = &mut self.commands;
        commands.clear();
        if input.has_room() {
            commands.push(copy(self.inbound.at(input.frame_offset()), arrived, len));
        }
        if let Some(frames) = self.output {
            result = frames.at(output.as_ref().unwrap_or(input).offset_among_frames());
            if let Some(kernel) = &mut self.kernel {
                let input_copy = room.zip(self.settings.input_copy_at);
                commands.extend(input_copy.map(|(room, at)| copy(arrived, room.plus(at), len)));
                let places = [self.inbound.at(input.header_offset()), arrived, result];
                kernel.queue(&mut self.jobs, commands, places, input.index())?;
                header.length = kernel.loaded.output_bytes;
            } else {
                commands.push(copy(arrived, result, len));
            }
        }
        if let Some(room) = room {
            commands.push(copy(result, room, header.length.into()));
        }
        if self.settings.wipes {
            commands.extend(wipe(arrived, len));
        }
        self.jobs.add(commands)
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

impl ring::Queue for Frames {
    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        let mut header = job.input.header()?;
        let stays = job.output.is_none() && self.output.is_none() && !self.settings.wipes;
        let ticket = match stays && !job.input.has_room() {
            true => None,
            false => Some(self.queue(&job, &mut header)?),
        };
        self.owes_check |= ticket.is_none() && matches!(self.settings.delivery, Delivery::Pushed);
        self.running.push_back(Running {
            job,
            header,
            ticket,
        });
        Ok(())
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
        self.jobs.add(&[Command::Copy { from, to, len }])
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
