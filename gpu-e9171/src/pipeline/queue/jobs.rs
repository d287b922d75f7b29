//! The GPU's copies and kernels as one queue.
//!
//! A job costs the CPU tens of thousands of instructions, so the copies that are added between two
//! flushes share jobs. Jobs are reported done in the order of their making, which is their ticket.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ring::{GpuError, Timeout};

use super::read_back::ReadBack;
use crate::{Command, Gpu, Job, MAX_COMMANDS, MAX_JOBS, Program};

/// Longer than amdgpu's 10 s, after which it resets the GPU and tells us so.
pub const JOB_LIMIT: Duration = Duration::from_secs(15);
/// A job that is this late may never end, so we start asking after the GPU's health.
const OVERDUE: Duration = Duration::from_millis(200);
/// Keeps a shared job far from amdgpu's timeout.
const MOST_SHARED_BYTES: u64 = 16 << 20;

/// The size of a job of copies.
#[derive(Clone, Copy, Default)]
struct Batch {
    commands: usize,
    weight: usize,
    bytes: u64,
}

#[derive(Clone, Copy)]
enum Work {
    Copies(Batch),
    Kernel(Program),
}

pub struct Jobs {
    pub gpu: Gpu,
    /// The most bytes in a job that frames share. Without it they share none, and keep their order.
    shared_bytes: Option<u64>,
    read_back: Option<ReadBack>,
    /// Those of all waiting jobs, and then those of the open one.
    commands: Vec<Command>,
    open: Option<Batch>,
    waiting: VecDeque<Work>,
    /// Each with its copy engine.
    running: VecDeque<(Job, Work, usize)>,
    /// The bytes that each engine has to copy.
    loads: [u64; 2],
    made: u64,
    finished: u64,
    overdue: Timeout,
    timeout: Timeout,
}

impl Jobs {
    /// With `shared_bytes`, what is added need not wait for what was added before: it shares jobs
    /// of up to that size, and both engines run them. Every job of copies ends with any `read_back`.
    pub fn new(gpu: Gpu, shared_bytes: Option<u64>, read_back: Option<ReadBack>) -> Self {
        Self {
            gpu,
            shared_bytes: shared_bytes.map(|bytes| bytes.min(MOST_SHARED_BYTES)),
            read_back,
            commands: Vec::with_capacity(2 * MAX_COMMANDS),
            open: None,
            waiting: VecDeque::with_capacity(MAX_JOBS),
            running: VecDeque::with_capacity(3 * MAX_JOBS),
            loads: [0; 2],
            made: 0,
            finished: 0,
            overdue: Timeout::new(OVERDUE),
            timeout: Timeout::new(JOB_LIMIT),
        }
    }

    /// Adds a kernel, which may take as long as `limit`.
    pub fn add_kernel(&mut self, program: Program, limit: Duration) -> Result<(), GpuError> {
        self.timeout.limit = JOB_LIMIT + limit;
        self.flush()?;
        self.waiting.push_back(Work::Kernel(program));
        self.made += 1;
        self.launch()
    }

    /// Whether the job is over and the GPU is known to be sound.
    #[inline]
    pub fn is_done(&mut self, ticket: u64) -> Result<bool, GpuError> {
        while self.finished < ticket && self.retire_oldest()? {}
        Ok(self.finished >= ticket)
    }

    /// Adds commands that run in their order, however many are queued already.
    pub fn add(&mut self, commands: &[Command]) -> Result<u64, GpuError> {
        let weight: usize = commands.iter().map(Command::weight).sum();
        let bytes: u64 = commands.iter().map(Command::bytes).sum();
        if self.open.is_some_and(|open| {
            // One is kept for the read-back.
            open.weight + weight >= MAX_COMMANDS
                || self
                    .shared_bytes
                    .is_none_or(|most| open.bytes + bytes > most)
        }) {
            self.flush()?;
        }
        self.made += u64::from(self.open.is_none());
        let open = self.open.get_or_insert_default();
        open.bytes += bytes;
        for command in commands {
            if let Some(last) = self.commands.last_mut().filter(|_| open.commands > 0)
                && let before = last.weight()
                && last.absorb(command)
            {
                open.weight += last.weight() - before;
            } else {
                self.commands.push(*command);
                open.commands += 1;
                open.weight += command.weight();
            }
        }
        Ok(self.made)
    }

    /// Starts all that has been added.
    pub fn flush(&mut self) -> Result<(), GpuError> {
        self.waiting.extend(self.open.take().map(Work::Copies));
        self.launch()
    }

    fn launch(&mut self) -> Result<(), GpuError> {
        let has_room = |gpu: &Gpu| gpu.has_room() && gpu.has_room_to_run();
        while let Some(work) = self.waiting.pop_front_if(|_| has_room(&self.gpu)) {
            // Each engine keeps its own order, but has to be told of the other's.
            let is_kernel = |work: &Work| matches!(work, Work::Kernel(_));
            let before = self.running.back();
            let before = before.filter(|(_, was, _)| is_kernel(was) != is_kernel(&work));
            let after = before.map(|&(job, ..)| job);
            let engine = usize::from(self.shared_bytes.is_some() && self.loads[1] < self.loads[0]);
            let job = match work {
                Work::Kernel(program) => self.gpu.run(program, after),
                Work::Copies(batch) => {
                    self.loads[engine] += batch.bytes;
                    let mut count = batch.commands;
                    if let Some(read_back) = &self.read_back {
                        let number = self.finished + self.running.len() as u64;
                        self.commands.insert(count, read_back.ask(number)?);
                        count += 1;
                    }
                    let commands = self.commands.drain(..count);
                    match (after, engine) {
                        (Some(after), _) => self.gpu.submit_after(commands.as_slice(), after),
                        (None, 0) => self.gpu.submit(commands.as_slice()),
                        (None, _) => self.gpu.submit_beside(commands.as_slice()),
                    }
                }
            };
            self.running.push_back((job?, work, engine));
            // A worker of amdgpu starts the job. On our core it would wait until we next sleep.
            std::thread::yield_now();
        }
        Ok(())
    }

    #[inline(never)]
    fn retire_oldest(&mut self) -> Result<bool, GpuError> {
        let Some(&(oldest, work, engine)) = self.running.front() else {
            return Ok(false);
        };
        let now = Instant::now();
        if !self.gpu.poll(oldest)? {
            if self.overdue.has_expired(now) {
                self.gpu.check()?;
            }
            if self.timeout.has_expired(now) {
                return Err(GpuError::Hung(self.timeout.limit));
            }
            return Ok(false);
        }
        if let Work::Copies(batch) = work {
            self.read_back
                .iter()
                .try_for_each(|it| it.check(self.finished))?;
            self.loads[engine] -= batch.bytes;
        }
        self.running.pop_front();
        self.finished += 1;
        self.overdue.renew();
        self.timeout.renew();
        self.launch()?;
        Ok(true)
    }
}
