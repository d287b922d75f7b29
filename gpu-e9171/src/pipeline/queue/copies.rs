//! A stream's copies, which need not wait for each other.
//!
//! Those that are added between two flushes share a batch. A long batch is a job for an SDMA engine.
//! A short one would be over before a job had begun, so a user queue gets it. Batches are reported
//! done in the order of their making, which is their ticket.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use ring::GpuError;

use super::progress::Progress;
use super::read_back::ReadBack;
use super::user_program::{BUFFER_WORDS, LINGER};
use super::user_queues::UserQueues;
use crate::{Command, Job, MAX_COMMANDS, MAX_JOBS, pm4};

/// Keeps a job far from amdgpu's timeout.
const MOST_JOB_BYTES: u64 = 16 << 20;
/// The command processor copies about so much in the time that SDMA needs with its job.
pub const MOST_SHORT_BYTES: u64 = 128 << 10;
/// From this size on, the next copy goes to another queue if one is idle.
const SHARE_BYTES: u64 = 32 << 10;
/// A scarce source's batch that waits for a user queue takes no more from this size on.
const TRICKLE_BYTES: u64 = 16 << 10;
/// Room is kept for the read-back.
const MOST_SHORT_COMMANDS: usize = BUFFER_WORDS / pm4::COPY_WORDS - 2;
/// One batch to run, and one to go on with. Beyond that, a batch had better grow.
const MOST_BACKLOG: u64 = 2;

/// Each has its own SDMA engine. One does not read while it writes, so two that each did both would
/// fall into step, and leave one direction of the link idle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    IntoVram,
    OutOfVram,
}

#[derive(Clone, Copy, Default)]
struct Batch {
    /// Without one, either engine will do.
    direction: Option<Direction>,
    commands: usize,
    weight: usize,
    bytes: u64,
    /// Whatever its bytes.
    is_long: bool,
}

impl Batch {
    fn is_short(self) -> bool {
        !self.is_long && self.bytes <= MOST_SHORT_BYTES && self.commands <= MOST_SHORT_COMMANDS
    }
}

#[derive(Clone, Copy)]
enum Engine {
    Sdma(usize),
    UserQueue(usize),
}

#[derive(Clone, Copy)]
enum Started {
    /// With its engine and its bytes.
    Job(Job, usize, u64),
    /// A user queue, and the number that it gave.
    Posted(usize, u64),
}

pub struct Copies {
    /// The user queues that are ours, and the one that was chosen last.
    queues: Range<usize>,
    latest: usize,
    most_bytes: u64,
    has_scarce_source: bool,
    read_back: Option<ReadBack>,
    /// Those of all waiting batches, and then those of the open one.
    commands: VecDeque<Command>,
    /// What an engine of either kind is being given.
    packets: Vec<u32>,
    job: Vec<Command>,
    open: Option<Batch>,
    waiting: VecDeque<Batch>,
    running: VecDeque<Started>,
    /// The bytes that each SDMA engine has to copy.
    loads: [u64; 2],
    made: u64,
    finished: u64,
    /// When SDMA last finished one.
    last_job: Option<Instant>,
    progress: Progress,
}

impl Copies {
    /// A batch grows to at most `most_bytes`, and ends with any `read_back`.
    pub fn new(
        queues: Range<usize>,
        most_bytes: u64,
        has_scarce_source: bool,
        read_back: Option<ReadBack>,
    ) -> Self {
        Self {
            latest: queues.start,
            queues,
            most_bytes: most_bytes.min(MOST_JOB_BYTES),
            has_scarce_source,
            read_back,
            commands: VecDeque::with_capacity(2 * MAX_COMMANDS),
            packets: Vec::with_capacity(BUFFER_WORDS),
            job: Vec::with_capacity(MAX_COMMANDS),
            open: None,
            waiting: VecDeque::with_capacity(MAX_JOBS),
            running: VecDeque::with_capacity(3 * MAX_JOBS),
            loads: [0; 2],
            made: 0,
            finished: 0,
            last_job: None,
            progress: Progress::new(Duration::ZERO),
        }
    }

    /// Whether the batch is over and the GPU is known to be sound.
    #[inline(always)]
    pub fn is_done(&mut self, gpu: &mut UserQueues, ticket: u64) -> Result<bool, GpuError> {
        // Most looks find nothing, and the sooner they are over, the sooner one finds something.
        let is_quiet = |it: &Started| match *it {
            Started::Posted(queue, number) => !gpu.has_news(queue, number),
            Started::Job(..) => false,
        };
        if self.finished >= ticket {
            Ok(true)
        } else if self.running.front().is_some_and(is_quiet) && self.progress.counts_miss() {
            Ok(false)
        } else {
            self.retire_until(gpu, ticket)
        }
    }

    #[inline(never)]
    fn retire_until(&mut self, gpu: &mut UserQueues, ticket: u64) -> Result<bool, GpuError> {
        while self.finished < ticket && self.retire_oldest(gpu)? {}
        Ok(self.finished >= ticket)
    }

    /// Adds commands that run in their order, however many are queued already. There must be some.
    #[inline(always)]
    pub fn add(
        &mut self,
        gpu: &mut UserQueues,
        commands: &[Command],
        direction: Option<Direction>,
    ) -> Result<u64, GpuError> {
        let weight: usize = commands.iter().map(Command::weight).sum();
        let bytes: u64 = commands.iter().map(Command::bytes).sum();
        if self
            .open
            .is_some_and(|it| it.direction != direction || self.is_full(gpu, it, weight, bytes))
        {
            self.waiting.extend(self.open.take());
            self.flush(gpu)?;
        }
        self.made += u64::from(self.open.is_none());
        let open = self.open.get_or_insert_default();
        open.direction = direction;
        open.bytes += bytes;
        for command in commands {
            if let Some(last) = self.commands.back_mut().filter(|_| open.commands > 0)
                && let before = last.weight()
                && last.absorb(command)
            {
                open.weight += last.weight() - before;
            } else {
                self.commands.push_back(*command);
                open.commands += 1;
                open.weight += command.weight();
            }
        }
        Ok(self.made)
    }

    /// Adds a part of a copy of `whole` bytes. SDMA gets a long one's, since a user queue has only one
    /// read under way, and that waits behind the writes of the card that is still sending.
    pub fn add_part(
        &mut self,
        gpu: &mut UserQueues,
        part: Command,
        whole: u64,
    ) -> Result<u64, GpuError> {
        let ticket = self.add(gpu, &[part], None)?;
        self.open
            .iter_mut()
            .for_each(|it| it.is_long |= whole > MOST_SHORT_BYTES);
        Ok(ticket)
    }

    /// Whether a batch is to start without more commands, of this `weight` and so many `bytes`.
    #[inline]
    fn is_full(&self, gpu: &UserQueues, batch: Batch, weight: usize, bytes: u64) -> bool {
        let has_idle_queue = || self.queues.clone().any(|it| gpu.backlog(it) == 0);
        // One command is kept for the read-back.
        batch.weight + weight >= MAX_COMMANDS
            || batch.bytes + bytes > self.most_bytes
            || batch.is_short()
                && batch.bytes >= SHARE_BYTES
                && !self.has_jobs()
                && has_idle_queue()
    }

    fn has_jobs(&self) -> bool {
        self.loads != [0; 2]
    }

    /// Starts all that there is room for. The rest follows as batches end.
    #[inline(always)]
    pub fn flush(&mut self, gpu: &mut UserQueues) -> Result<(), GpuError> {
        match self.commands.is_empty() {
            true => Ok(()),
            false => self.start_all(gpu),
        }
    }

    #[inline(never)]
    fn start_all(&mut self, gpu: &mut UserQueues) -> Result<(), GpuError> {
        while let Some(batch) = self.waiting.front().copied().or(self.open)
            && let Some(engine) = self.choose(gpu, batch)
        {
            self.start(gpu, batch, engine)?;
            self.waiting.pop_front().or_else(|| self.open.take());
        }
        // A job would keep the CPU from a scarce source, and SDMA's many reads would hold up its
        // descriptors. Any other source fills the link, and then only SDMA keeps up.
        let may_grow = self.has_jobs() || !self.has_scarce_source;
        let is_enough = |it: &mut Batch| !may_grow && it.is_short() && it.bytes >= TRICKLE_BYTES;
        if let Some(batch) = self.open.take_if(is_enough) {
            self.waiting.push_back(batch);
        }
        Ok(())
    }

    /// The engine for a batch, if it has room.
    #[inline]
    fn choose(&self, gpu: &UserQueues, batch: Batch) -> Option<Engine> {
        // amdgpu and the module would take new work for progress, and put off their reset.
        if self.progress.is_stuck {
            return None;
        }
        if batch.is_short() && !self.has_jobs() {
            // Those that are awake take turns, so that one which has hung is found.
            let mut turn = self.latest;
            let mut best = (u64::MAX, turn);
            for _ in self.queues.clone() {
                turn = if turn + 1 < self.queues.end {
                    turn + 1
                } else {
                    self.queues.start
                };
                let backlog = 2 * gpu.backlog(turn);
                if backlog < best.0 {
                    let rank = backlog + u64::from(!gpu.is_awake(turn));
                    best = if rank < best.0 { (rank, turn) } else { best };
                }
            }
            // A user queue's job is dearer to start, which pays only if more batches follow.
            let is_frequent = best.0 == 0
                || !self.running.is_empty()
                || self.last_job.is_some_and(|it| it.elapsed() < LINGER);
            if is_frequent && !self.queues.is_empty() {
                return (best.0 < 2 * MOST_BACKLOG).then_some(Engine::UserQueue(best.1));
            }
        } else if batch.is_short() && self.waiting.is_empty() {
            // Behind a job it would be reported no sooner, so it may as well grow.
            return None;
        }
        let less_loaded = usize::from(self.loads[1] < self.loads[0]);
        let engine = batch.direction.map_or(less_loaded, |it| it as usize);
        gpu.gpu.has_room().then_some(Engine::Sdma(engine))
    }

    /// Starts the oldest batch that has not been. One that is refused stays as it was, since a safe
    /// frame may yet be added behind it.
    #[inline]
    fn start(
        &mut self,
        gpu: &mut UserQueues,
        batch: Batch,
        engine: Engine,
    ) -> Result<(), GpuError> {
        let number = self.finished + self.running.len() as u64;
        let commands = (0..batch.commands).map(|it| &self.commands[it]);
        let started = match engine {
            Engine::UserQueue(queue) => {
                self.packets.clear();
                for &command in commands {
                    gpu.gpu.encode(command.into(), &mut self.packets)?;
                }
                if let Some(read_back) = &self.read_back {
                    gpu.gpu
                        .encode(read_back.ask(number)?.into(), &mut self.packets)?;
                }
                self.latest = queue;
                Started::Posted(queue, gpu.post(queue, &self.packets)?)
            }
            Engine::Sdma(engine) => {
                self.job.clear();
                self.job.extend(commands);
                if let Some(read_back) = &self.read_back {
                    self.job.push(read_back.ask(number)?);
                }
                let job = gpu.gpu.submit_to(engine, &self.job)?;
                self.loads[engine] += batch.bytes;
                // A worker of amdgpu starts the job. On our core it would wait until we next sleep.
                std::thread::yield_now();
                Started::Job(job, engine, batch.bytes)
            }
        };
        (0..batch.commands).for_each(|_| _ = self.commands.pop_front());
        self.running.push_back(started);
        Ok(())
    }

    #[inline]
    fn retire_oldest(&mut self, gpu: &mut UserQueues) -> Result<bool, GpuError> {
        let Some(&oldest) = self.running.front() else {
            return Ok(false);
        };
        let is_done = match oldest {
            Started::Job(job, ..) => gpu.gpu.poll(job)?,
            Started::Posted(queue, number) => gpu.is_done(queue, number)?,
        };
        if self.progress.note(&mut gpu.gpu, is_done)? {
            self.retire(gpu, oldest)?;
        }
        Ok(is_done)
    }

    #[inline]
    fn retire(&mut self, gpu: &mut UserQueues, oldest: Started) -> Result<(), GpuError> {
        self.read_back
            .iter()
            .try_for_each(|it| it.check(self.finished))?;
        if let Started::Job(_, engine, bytes) = oldest {
            self.loads[engine] -= bytes;
            self.last_job = Some(Instant::now());
        }
        self.running.pop_front();
        self.finished += 1;
        self.flush(gpu)
    }
}
