//! The GPU's copies and kernels as one ordered queue, shared by every mover that needs it.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use gpu_e9171::{Command, Gpu, Job, Program};
use pcie::PciAddress;

use super::Error;
use super::controls::Patience;

/// Longer than amdgpu's 10 s, after which it resets the GPU and tells us so.
pub const JOB_LIMIT: Duration = Duration::from_secs(15);
/// A job that is this late may never end, so we start asking after the GPU's health.
const OVERDUE: Duration = Duration::from_millis(200);

/// A job's place in the queue.
#[derive(Clone, Copy)]
pub struct Ticket(u64);

#[derive(Clone)]
pub struct Sdma(Rc<RefCell<Jobs>>);

enum Work {
    Copies(Vec<Command>),
    Kernel(Program),
}

struct Jobs {
    gpu: Gpu,
    waiting: VecDeque<Work>,
    /// Each with whether it is a kernel.
    running: VecDeque<(Job, bool)>,
    submitted: u64,
    finished: u64,
    overdue: Patience,
    patience: Patience,
}

impl Sdma {
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        Ok(Self(Rc::new(RefCell::new(Jobs {
            gpu: Gpu::open(address)?,
            waiting: VecDeque::new(),
            running: VecDeque::new(),
            submitted: 0,
            finished: 0,
            overdue: Patience::new(OVERDUE),
            patience: Patience::new(JOB_LIMIT),
        }))))
    }

    /// For making buffers. Let go of it within the statement.
    pub fn gpu(&self) -> RefMut<'_, Gpu> {
        RefMut::map(self.0.borrow_mut(), |jobs| &mut jobs.gpu)
    }

    /// Queues a job behind all others, however many there are.
    pub fn submit(&self, commands: Vec<Command>) -> Result<Ticket, Error> {
        self.queue(Work::Copies(commands))
    }

    /// The same for a kernel, which may take as long as `limit`.
    pub fn submit_kernel(&self, program: Program, limit: Duration) -> Result<Ticket, Error> {
        self.0.borrow_mut().patience.limit = JOB_LIMIT + limit;
        self.queue(Work::Kernel(program))
    }

    fn queue(&self, work: Work) -> Result<Ticket, Error> {
        let mut jobs = self.0.borrow_mut();
        jobs.waiting.push_back(work);
        jobs.submitted += 1;
        jobs.launch()?;
        Ok(Ticket(jobs.submitted))
    }

    /// Whether the job is over and the GPU is known to be sound.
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
    fn launch(&mut self) -> Result<(), Error> {
        let has_room = |gpu: &Gpu| gpu.has_room() && gpu.has_room_to_run();
        while let Some(work) = self.waiting.pop_front_if(|_| has_room(&self.gpu)) {
            // Each engine keeps its own order, but has to be told of the other's.
            let is_kernel = matches!(work, Work::Kernel(_));
            let before = self.running.back().filter(|(_, was)| *was != is_kernel);
            let job = match (work, before.map(|&(job, _)| job)) {
                (Work::Kernel(program), after) => self.gpu.run(program, after),
                (Work::Copies(commands), Some(after)) => self.gpu.submit_after(&commands, after),
                (Work::Copies(commands), None) => self.gpu.submit(&commands),
            };
            self.running.push_back((job?, is_kernel));
        }
        Ok(())
    }

    fn retire_oldest(&mut self) -> Result<bool, Error> {
        let Some(&(oldest, _)) = self.running.front() else {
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
        self.running.pop_front();
        self.finished += 1;
        self.overdue.renew();
        self.patience.renew();
        self.launch()?;
        Ok(true)
    }
}
