//! Jobs in flight on one engine: their end, and whether to believe it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use pcie::{GpuAddr, Le64, Mapping, barrier};

use crate::drm::{Context, Drm, Engine, Handle, Ib};
use crate::memory::{AddressSpace, SpaceId};
use crate::{Error, MAX_JOBS, abi};

/// amdgpu wants the fence in a buffer of exactly one page.
const FENCE_BYTES: usize = 4096;
/// Linux cannot wait for less than a tick, so the last of a wait is slept in these steps.
const SHORT_SLEEP: Duration = Duration::from_micros(200);

const CONTEXT_LOST: u64 = abi::CTX_QUERY2_FLAGS_RESET
    | abi::CTX_QUERY2_FLAGS_VRAMLOST
    | abi::CTX_QUERY2_FLAGS_GUILTY
    | abi::CTX_QUERY2_FLAGS_RESET_IN_PROGRESS;

/// A submitted job. Later jobs of the same kind compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    space: SpaceId,
    context: Context,
    number: u64,
}

/// Why nothing that this queue did or does can be trusted.
#[derive(Clone, Copy, Debug)]
enum Failure {
    PageFault { address: GpuAddr, status: u32 },
    Reset,
    KernelKilled,
}

/// One scheduler queue, whose jobs run in order even if amdgpu changes its engine.
#[derive(Debug)]
pub struct Queue {
    context: Context,
    space: SpaceId,
    /// Receives the number of each job as it ends.
    fence: Mapping,
    fence_handle: Handle,
    /// The number of the latest job. amdgpu counts from 1.
    submitted: u64,
    /// Jobs up to this number have ended, and no failure was on record then.
    confirmed: u64,
    failure: Option<Failure>,
}

impl Queue {
    pub fn new(drm: &Drm, space: &mut AddressSpace, engine: Engine) -> Result<Self, Error> {
        let context = drm
            .create_context(engine)
            .map_err(|cause| Error::system("create a context", cause))?;
        let (fence_buffer, fence) = space.allocate_shared(drm, FENCE_BYTES)?;
        Ok(Self {
            context,
            space: space.id,
            fence,
            fence_handle: fence_buffer.handle,
            submitted: 0,
            confirmed: 0,
            failure: None,
        })
    }

    pub fn has_room(&self) -> bool {
        self.submitted.saturating_sub(self.confirmed) < MAX_JOBS as u64
    }

    pub fn owns(&self, job: Job) -> bool {
        job.context == self.context
    }

    pub fn latest(&self) -> Job {
        Job {
            space: self.space,
            context: self.context,
            number: self.submitted,
        }
    }

    /// Fails unless a job can be submitted.
    pub fn ready(&self) -> Result<(), Error> {
        self.known_failure()?;
        self.has_room().then_some(()).ok_or(Error::QueueFull)
    }

    pub fn submit(
        &mut self,
        drm: &Drm,
        buffers: &[abi::BoListEntry],
        packets: Ib,
    ) -> Result<Job, Error> {
        self.ready()?;
        // Neither the packets nor the caller's data may reach memory after the job starts.
        barrier();
        self.submitted = drm
            .submit(self.context, packets, self.fence_handle, buffers)
            .map_err(|cause| match cause {
                Errno::EPERM if packets.flags & abi::IB_FLAG_PRIVILEGED != 0 => Error::Unprivileged,
                _ => self.explain("submit a job", cause),
            })?;
        Ok(self.latest())
    }

    /// The fence in memory only says when to ask: it is written before the job's interrupts.
    fn ended(&self) -> u64 {
        let number = self.fence.load(0).map_or(0, Le64::get);
        number.min(self.submitted)
    }

    pub fn has_ended(&self, job: Job) -> bool {
        self.owns(job) && self.ended() >= job.number
    }

    pub fn poll(&mut self, drm: &Drm, job: Job) -> Result<bool, Error> {
        if self.is_confirmed(job)? {
            return Ok(true);
        }
        // Asking about the newest job that has ended answers for all before it.
        let number = self.ended();
        Ok(number >= job.number && self.confirm(drm, Job { number, ..job }, Duration::ZERO)?)
    }

    pub fn wait(&mut self, drm: &Drm, job: Job, limit: Duration) -> Result<bool, Error> {
        let start = Instant::now();
        let left = || limit.saturating_sub(start.elapsed());
        while !self.is_confirmed(job)? && !self.confirm(drm, job, left())? {
            if left().is_zero() {
                return self.check(drm).map(|()| false);
            }
            sleep(left().min(SHORT_SLEEP));
        }
        Ok(true)
    }

    pub fn check(&mut self, drm: &Drm) -> Result<(), Error> {
        self.known_failure()?;
        let fault = drm
            .last_fault()
            .map_err(|cause| self.explain("ask for page faults", cause))?;
        let flags = drm
            .context_flags(self.context)
            .map_err(|cause| self.explain("ask for resets", cause))?;
        if fault.status != 0 {
            self.failure = Some(Failure::PageFault {
                address: GpuAddr(fault.addr),
                status: fault.status,
            });
        } else if flags & CONTEXT_LOST != 0 {
            self.failure = Some(Failure::Reset);
        }
        self.known_failure()
    }

    fn is_confirmed(&self, job: Job) -> Result<bool, Error> {
        self.known_failure()?;
        if job.space != self.space || !self.owns(job) {
            return Err(Error::Foreign);
        }
        Ok(job.number <= self.confirmed)
    }

    /// A job that faults goes on with a dummy page and reports success, so its end proves nothing.
    fn confirm(&mut self, drm: &Drm, job: Job, limit: Duration) -> Result<bool, Error> {
        let ended = drm
            .wait(self.context, job.number, limit)
            .map_err(|cause| self.explain("wait for a job", cause))?;
        if ended {
            // Killing a kernel is no reset, and only its own job tells of it.
            if self.context.engine == Engine::Compute {
                for earlier in self.confirmed + 1..job.number {
                    drm.wait(self.context, earlier, Duration::ZERO)
                        .map_err(|cause| self.explain("wait for a job", cause))?;
                }
            }
            self.check(drm)?;
            self.confirmed = job.number;
            // The caller's reads of the job's results must not be moved ahead of this.
            barrier();
        }
        Ok(ended)
    }

    fn explain(&mut self, step: &'static str, cause: Errno) -> Error {
        match cause {
            // The job that hung, and those that the reset cancelled.
            Errno::ETIME | Errno::ECANCELED => {
                self.failure = Some(Failure::Reset);
                Error::Reset
            }
            Errno::ENODATA => {
                self.failure = Some(Failure::KernelKilled);
                Error::KernelKilled
            }
            _ => Error::system(step, cause),
        }
    }

    pub fn known_failure(&self) -> Result<(), Error> {
        match self.failure {
            None => Ok(()),
            Some(Failure::Reset) => Err(Error::Reset),
            Some(Failure::KernelKilled) => Err(Error::KernelKilled),
            Some(Failure::PageFault { address, status }) => {
                Err(Error::PageFault { address, status })
            }
        }
    }
}
