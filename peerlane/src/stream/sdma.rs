//! The GPU's copies and kernels as one queue, shared by every mover that needs it.
//!
//! A job costs the CPU tens of thousands of instructions, so the copies that are added between two
//! flushes share jobs. Jobs are reported done in the order of their making.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use gpu_e9171::{Command, Gpu, Job, MAX_COMMANDS, MAX_JOBS, Program};
use pcie::PciAddress;

use super::Error;
use super::controls::Patience;
use super::witness::Witness;

/// Longer than amdgpu's 10 s, after which it resets the GPU and tells us so.
pub const JOB_LIMIT: Duration = Duration::from_secs(15);
/// A job that is this late may never end, so we start asking after the GPU's health.
const OVERDUE: Duration = Duration::from_millis(200);
/// Keeps a shared job far from amdgpu's timeout.
const MOST_SHARED_BYTES: u64 = 16 << 20;

/// A job's place in the queue.
#[derive(Clone, Copy)]
pub struct Ticket(u64);

#[derive(Clone)]
pub struct Sdma(Rc<RefCell<Jobs>>);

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

struct Jobs {
    gpu: Gpu,
    /// The most bytes in a job that frames share. Without it they share none, and keep their order.
    shared_bytes: Option<u64>,
    witness: Option<Witness>,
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
    overdue: Patience,
    patience: Patience,
}

impl Sdma {
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        Ok(Self(Rc::new(RefCell::new(Jobs {
            gpu: Gpu::open(address)?,
            shared_bytes: None,
            witness: None,
            commands: Vec::with_capacity(2 * MAX_COMMANDS),
            open: None,
            waiting: VecDeque::with_capacity(MAX_JOBS),
            running: VecDeque::with_capacity(3 * MAX_JOBS),
            loads: [0; 2],
            made: 0,
            finished: 0,
            overdue: Patience::new(OVERDUE),
            patience: Patience::new(JOB_LIMIT),
        }))))
    }

    /// For making buffers. Let go of it within the statement.
    pub fn gpu(&self) -> RefMut<'_, Gpu> {
        RefMut::map(self.0.borrow_mut(), |jobs| &mut jobs.gpu)
    }

    /// From now on, what is added need not wait for what was added before: it shares jobs, and both
    /// engines run them. Such a job copies up to `bytes`.
    pub fn overlap(&self, bytes: u64) {
        self.0.borrow_mut().shared_bytes = Some(bytes.min(MOST_SHARED_BYTES));
    }

    /// Every job of copies that is added from now on ends with it. None may have been added yet.
    pub fn call(&self, witness: Witness) {
        self.0.borrow_mut().witness = Some(witness);
    }

    /// Adds commands that run in their order, however many are queued already.
    pub fn add(&self, commands: &[Command]) -> Result<Ticket, Error> {
        self.0.borrow_mut().add(commands)
    }

    /// Adds a kernel, which may take as long as `limit`.
    pub fn add_kernel(&self, program: Program, limit: Duration) -> Result<(), Error> {
        let mut jobs = self.0.borrow_mut();
        jobs.patience.limit = JOB_LIMIT + limit;
        jobs.flush()?;
        jobs.waiting.push_back(Work::Kernel(program));
        jobs.made += 1;
        jobs.launch()
    }

    /// Starts all that has been added.
    pub fn flush(&self) -> Result<(), Error> {
        self.0.borrow_mut().flush()
    }

    /// Whether the job is over and the GPU is known to be sound.
    #[inline]
    pub fn is_done(&self, Ticket(number): Ticket) -> Result<bool, Error> {
        let mut jobs = self.0.borrow_mut();
        while jobs.finished < number && jobs.retire_oldest()? {}
        Ok(jobs.finished >= number)
    }

    /// Runs one job on an idle queue, and waits for it.
    pub fn run(&self, commands: &[Command]) -> Result<(), Error> {
        self.gpu().submit(commands)?;
        self.finish()
    }

    /// Waits for any report of a fault that is still on its way.
    pub fn finish(&self) -> Result<(), Error> {
        Ok(self.gpu().finish(JOB_LIMIT)?)
    }
}

impl Jobs {
    fn add(&mut self, commands: &[Command]) -> Result<Ticket, Error> {
        let weight: usize = commands.iter().map(Command::weight).sum();
        let bytes: u64 = commands.iter().map(Command::bytes).sum();
        if self.open.is_some_and(|open| {
            // One is kept for the witness.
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
        Ok(Ticket(self.made))
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.waiting.extend(self.open.take().map(Work::Copies));
        self.launch()
    }

    fn launch(&mut self) -> Result<(), Error> {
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
                    if let Some(witness) = &self.witness {
                        let number = self.finished + self.running.len() as u64;
                        self.commands.insert(count, witness.ask(number)?);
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
    fn retire_oldest(&mut self) -> Result<bool, Error> {
        let Some(&(oldest, work, engine)) = self.running.front() else {
            return Ok(false);
        };
        let now = Instant::now();
        if !self.gpu.poll(oldest)? {
            if self.overdue.is_spent(now) {
                self.gpu.check()?;
            }
            if self.patience.is_spent(now) {
                return Err(Error::GpuHung(self.patience.limit));
            }
            return Ok(false);
        }
        if let Work::Copies(batch) = work {
            self.witness
                .iter()
                .try_for_each(|it| it.check(self.finished))?;
            self.loads[engine] -= batch.bytes;
        }
        self.running.pop_front();
        self.finished += 1;
        self.overdue.renew();
        self.patience.renew();
        self.launch()?;
        Ok(true)
    }
}
