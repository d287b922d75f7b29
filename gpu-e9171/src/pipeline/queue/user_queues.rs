//! Giving the command processor work with no system call. A job of amdgpu costs the CPU tens of
//! thousands of instructions, so each queue has one that lasts while work keeps coming.
//!
//! The CPU then does for each command buffer what amdgpu would for a job: it flushes the host data
//! path before, and afterwards invalidates it and looks for a page fault. In any doubt it has the job
//! end, and leaves the verdict to amdgpu. Where it cannot do all that, every job ends after one buffer.

use std::time::{Duration, Instant};

use pcie::{Le32, OutOfRange};
use ring::GpuError;

use super::user_program::{self, BUFFERS, UserProgram, position};
use crate::pipeline::control::Control;
use crate::registers::Registers;
use crate::{Gpu, Job};

/// A job that is this old ends with its next buffer, so that other programs get their turn.
const LIFETIME: Duration = Duration::from_millis(100);
/// One that is this old may have met amdgpu's timeout, which kills a kernel and lets the job go on.
const DOUBTFUL_AGE: Duration = Duration::from_millis(200);

struct Running {
    job: Job,
    /// When it reaches each of those ages.
    retires: Instant,
    expires: Instant,
    is_doubted: bool,
}

struct UserQueue {
    program: UserProgram,
    running: Option<Running>,
    /// Counts of buffers.
    posted: u64,
    finished: u64,
}

pub struct UserQueues {
    pub gpu: Gpu,
    pub control: Control,
    /// Without them, a job runs one buffer.
    registers: Option<Registers>,
    queues: Vec<UserQueue>,
}

impl UserQueues {
    /// Makes one for each size of command buffer, in words. Jobs can last only where the module `marks_faults` in the control block.
    pub fn new(
        mut gpu: Gpu,
        control: Control,
        sizes: &[usize],
        marks_faults: bool,
    ) -> Result<Self, GpuError> {
        let (mut programs, mut is_fit) = (Vec::new(), true);
        if !sizes.is_empty() {
            (programs, is_fit) = user_program::load(&mut gpu, &control, sizes)?;
            gpu.open_program_queues(sizes.len())?;
        }
        let registers = Registers::open(gpu.address).ok();
        let queue = |program| UserQueue {
            program,
            running: None,
            posted: 0,
            finished: 0,
        };
        Ok(Self {
            registers: registers.filter(|_| is_fit && marks_faults),
            queues: programs.into_iter().map(queue).collect(),
            gpu,
            control,
        })
    }

    /// Whether a job runs more than one buffer.
    pub fn have_lasting_jobs(&self) -> bool {
        self.registers.is_some()
    }

    /// Makes what one card has written to VRAM fit for a card to read, where jobs last.
    pub fn refresh_hdp(&self) -> Result<(), GpuError> {
        let Some(registers) = &self.registers else {
            return Ok(());
        };
        registers.flush_hdp()?;
        registers.wait_for_hdp()?;
        registers.invalidate_hdp()?;
        Ok(registers.wait_for_hdp()?)
    }

    /// Whether the queue has a job that has not ended.
    #[inline(always)]
    pub fn is_awake(&self, queue: usize) -> bool {
        let running = self.queues[queue].running.as_ref();
        running.is_some_and(|it| !self.gpu.has_ended(queue, it.job))
    }

    /// How many of its buffers have yet to be seen done.
    pub fn backlog(&self, queue: usize) -> u64 {
        self.queues[queue].posted - self.queues[queue].finished
    }

    pub fn has_room(&self, queue: usize) -> bool {
        self.backlog(queue) + 1 < BUFFERS.into()
    }

    /// Gives packets to a queue that has room, and a number to ask [`is_done`](Self::is_done) about.
    pub fn post(&mut self, queue: usize, packets: &[u32]) -> Result<u64, GpuError> {
        let it = &mut self.queues[queue];
        it.program.fill(it.posted, packets)?;
        it.posted += 1;
        if let Some(registers) = &self.registers {
            // For the packets, and for any frame that a card has written.
            registers.flush_hdp()?;
            registers.wait_for_hdp()?;
        }
        it.program.post(it.posted)?;
        self.registers.iter().try_for_each(Registers::flush_hdp)?;
        let number = it.posted;
        if !self.is_awake(queue) {
            self.renew(queue)?;
        }
        Ok(number)
    }

    /// Whether [`is_done`](Self::is_done) has more to do than to say no.
    #[inline(always)]
    pub fn has_news(&self, queue: usize, number: u64) -> bool {
        let finished = self.queues[queue].finished;
        finished >= number || self.reported(queue).ok() != Some(finished) || !self.is_awake(queue)
    }

    /// Whether those packets have run, and the GPU is known to be sound.
    #[inline]
    pub fn is_done(&mut self, queue: usize, number: u64) -> Result<bool, GpuError> {
        let finished = self.queues[queue].finished;
        if finished < number {
            let reported = self.reported(queue)?;
            if reported > finished {
                self.vouch(queue, reported)?;
            }
            if self.queues[queue].finished < number && !self.is_awake(queue) {
                self.renew(queue)?;
            }
        }
        Ok(self.queues[queue].finished >= number)
    }

    /// How many buffers the queue says are done.
    #[inline(always)]
    fn reported(&self, queue: usize) -> Result<u64, OutOfRange> {
        let (it, ring) = (&self.queues[queue], u32::from(BUFFERS));
        let done: Le32 = self.control.block.0.load(it.program.done.into())?;
        let more = done.get().wrapping_sub(position(it.finished)) % ring;
        Ok(it.posted.min(it.finished + u64::from(more)))
    }

    /// Believes that a job has done so many buffers, unless there is doubt.
    #[inline(never)]
    fn vouch(&mut self, queue: usize, reported: u64) -> Result<(), GpuError> {
        let Some(registers) = &self.registers else {
            return Ok(());
        };
        let (now, block) = (Instant::now(), &self.control.block);
        registers.invalidate_hdp()?;
        // The module sets its word before amdgpu clears the status, so one of the two shows a fault.
        let is_unsound =
            registers.has_page_fault()? | block.take_page_fault()? | block.is_aborted()?;
        let is_old = |it: &Running| now > it.retires;
        if is_unsound || self.queues[queue].running.as_ref().is_some_and(is_old) {
            for it in &mut self.queues {
                if let Some(job) = it.running.as_mut().filter(|it| is_unsound || is_old(it)) {
                    job.is_doubted |= is_unsound || now > job.expires;
                    it.program.set_ending(true)?;
                    registers.flush_hdp()?;
                }
            }
        }
        let it = &mut self.queues[queue];
        if it.running.as_ref().is_some_and(|job| !job.is_doubted) {
            it.finished = reported;
        }
        Ok(())
    }

    /// Takes amdgpu's verdict on a job that has ended, and starts another if there is work.
    #[inline(never)]
    fn renew(&mut self, queue: usize) -> Result<(), GpuError> {
        if let Some(running) = &self.queues[queue].running {
            if !self.gpu.poll(running.job)? {
                return Ok(());
            }
            self.queues[queue].running = None;
            self.queues[queue].finished = self.reported(queue)?;
        }
        let it = &mut self.queues[queue];
        if it.finished < it.posted {
            let now = Instant::now();
            it.program.set_ending(self.registers.is_none())?;
            it.running = Some(Running {
                job: self.gpu.run_on(queue, it.program.entry)?,
                retires: now + LIFETIME,
                expires: now + DOUBTFUL_AGE,
                is_doubted: false,
            });
            // A worker of amdgpu starts the job. On our core it would wait until we next sleep.
            std::thread::yield_now();
        }
        Ok(())
    }
}
