//! SDMA jobs in flight: their command buffers, their end, and whether to believe it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use pcie::{GpuAddr, Le32, Le64, Mapping, barrier};

use crate::command::{self, Command, MAX_COMMANDS};
use crate::drm::{Context, Drm, Handle, Submission};
use crate::memory::{AddressSpace, SpaceId};
use crate::sdma::Packet;
use crate::{Error, abi};

/// The most jobs in flight. At amdgpu's own limit, 32 by default, a submission would block.
pub const MAX_JOBS: usize = 16;

const SLOT_BYTES: usize = MAX_COMMANDS * size_of::<Packet>();
/// amdgpu wants the fence in a buffer of exactly one page.
const FENCE_BYTES: usize = 4096;
/// The kernel cannot wait for less than a tick, so the last of a wait is slept in these steps.
const SHORT_SLEEP: Duration = Duration::from_micros(200);

const CONTEXT_LOST: u64 = abi::CTX_QUERY2_FLAGS_RESET
    | abi::CTX_QUERY2_FLAGS_VRAMLOST
    | abi::CTX_QUERY2_FLAGS_GUILTY
    | abi::CTX_QUERY2_FLAGS_RESET_IN_PROGRESS;

/// A submitted job. Later jobs compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    space: SpaceId,
    number: u64,
}

/// Why nothing that this queue did or does can be trusted.
#[derive(Clone, Copy, Debug)]
enum Failure {
    PageFault { address: GpuAddr, status: u32 },
    Reset,
}

/// One scheduler queue, whose jobs run in order even if the kernel changes its engine.
#[derive(Debug)]
pub struct Queue {
    context: Context,
    space: SpaceId,
    /// [`MAX_JOBS`] command buffers, used in turn.
    slots: Mapping,
    slots_address: GpuAddr,
    next_slot: usize,
    /// Receives the number of each job as it ends.
    fence: Mapping,
    fence_handle: Handle,
    packets: Vec<Packet>,
    /// The number of the latest job. The kernel counts from 1.
    submitted: u64,
    /// Jobs up to this number have ended, and no failure was on record then.
    confirmed: u64,
    failure: Option<Failure>,
}

impl Queue {
    pub fn new(drm: &Drm, space: &mut AddressSpace) -> Result<Self, Error> {
        let context = drm
            .create_context()
            .map_err(|cause| Error::system("create a context", cause))?;
        let (slots_buffer, slots) = space.allocate_shared(drm, MAX_JOBS * SLOT_BYTES)?;
        let (fence_buffer, fence) = space.allocate_shared(drm, FENCE_BYTES)?;
        // amdgpu does not promise to clear system memory.
        fence.store(0, Le64::new(0))?;
        Ok(Self {
            context,
            space: space.id,
            slots,
            slots_address: slots_buffer.address,
            next_slot: 0,
            fence,
            fence_handle: fence_buffer.handle,
            packets: Vec::with_capacity(MAX_COMMANDS),
            submitted: 0,
            confirmed: 0,
            failure: None,
        })
    }

    pub fn has_room(&self) -> bool {
        self.submitted.saturating_sub(self.confirmed) < MAX_JOBS as u64
    }

    pub fn latest(&self) -> Job {
        Job {
            space: self.space,
            number: self.submitted,
        }
    }

    pub fn submit(
        &mut self,
        drm: &Drm,
        space: &AddressSpace,
        commands: &[Command],
    ) -> Result<Job, Error> {
        self.known_failure()?;
        if !self.has_room() {
            return Err(Error::QueueFull);
        }
        command::encode(self.space, commands, &mut self.packets)?;
        let start = self.next_slot * SLOT_BYTES;
        let words = self.packets.as_flattened();
        for (index, &word) in words.iter().enumerate() {
            self.slots.store(start + 4 * index, Le32::new(word))?;
        }
        // Neither the packets nor the caller's data may reach memory after the job starts.
        barrier();

        let submission = Submission {
            packets: GpuAddr(self.slots_address.0 + start as u64),
            packet_bytes: u32::try_from(size_of_val(words)).map_err(|_| Error::JobTooLong)?,
            fence: self.fence_handle,
            buffers: space.list(),
        };
        self.submitted = drm
            .submit(self.context, &submission)
            .map_err(|cause| self.explain("submit a job", cause))?;
        self.next_slot = (self.next_slot + 1) % MAX_JOBS;
        Ok(self.latest())
    }

    pub fn poll(&mut self, drm: &Drm, job: Job) -> Result<bool, Error> {
        if self.is_confirmed(job)? {
            return Ok(true);
        }
        // The fence in memory only says when to ask: it is written before the job's interrupts.
        let ended = self.fence.load::<Le64>(0)?.get() >= job.number;
        Ok(ended && self.confirm(drm, job, Duration::ZERO)?)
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
        if job.space != self.space {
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
            _ => Error::system(step, cause),
        }
    }

    fn known_failure(&self) -> Result<(), Error> {
        match self.failure {
            None => Ok(()),
            Some(Failure::Reset) => Err(Error::Reset),
            Some(Failure::PageFault { address, status }) => {
                Err(Error::PageFault { address, status })
            }
        }
    }
}
