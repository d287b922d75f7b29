//! An open GPU.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use pcie::{PciAddress, Size};

use crate::drm::Drm;
use crate::memory::AddressSpace;
use crate::queue::Queue;
use crate::{Buffer, Command, Error, Job, discover};

/// A GPU address space with one ordered queue of SDMA jobs.
///
/// After a page fault or a reset, jobs and checks fail for good: drop it and open another.
/// Dropping it waits for unfinished jobs, at most until amdgpu's job timeout.
#[derive(Debug)]
pub struct Gpu {
    drm: Drm,
    space: AddressSpace,
    queue: Queue,
}

impl Gpu {
    /// Opens the GPU at `address`, or says what stands in the way.
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        let big_endian = cfg!(target_endian = "big");
        let path = discover::render_node(Path::new("/sys"), address, big_endian)?;
        let file = File::options().read(true).write(true).open(&path);
        let drm = Drm(file.map_err(|cause| Error::Open { path, cause })?);

        let asking = |cause| Error::system("ask about the copy engines", cause);
        let sdma = drm.sdma_info().map_err(asking)?;
        discover::check_sdma(address, &sdma, drm.acceleration_works().map_err(asking)?)?;

        let mut space = AddressSpace::new();
        let queue = Queue::new(&drm, &mut space)?;
        Ok(Self { drm, space, queue })
    }

    /// Allocates zeroed VRAM.
    pub fn allocate_vram(&mut self, size: Size) -> Result<Buffer, Error> {
        self.space.allocate_vram(&self.drm, size)
    }

    /// Makes a whole dma-buf available. The GPU keeps its own reference to it.
    pub fn import(&mut self, dma_buf: impl AsFd) -> Result<Buffer, Error> {
        self.space.import(&self.drm, dma_buf.as_fd())
    }

    /// Gives a buffer as a dma-buf, for another device to pin.
    pub fn export(&self, buffer: Buffer) -> Result<OwnedFd, Error> {
        if buffer.space != self.space.id {
            return Err(Error::Foreign);
        }
        self.drm
            .export(buffer.handle)
            .map_err(|cause| Error::system("export a buffer", cause))
    }

    /// Whether fewer than [`MAX_JOBS`](crate::MAX_JOBS) jobs have yet to be seen done.
    pub fn has_room(&self) -> bool {
        self.queue.has_room()
    }

    /// Checks `commands` and queues them behind all earlier jobs, without waiting for those.
    pub fn submit(&mut self, commands: &[Command]) -> Result<Job, Error> {
        self.queue.submit(&self.drm, &self.space, commands)
    }

    /// Whether `job` and all before it are done, with no fault or reset on record.
    ///
    /// While the job runs this makes no system call, so it cannot tell a slow job from one that a
    /// reset discarded; [`wait`](Self::wait) and [`check`](Self::check) can.
    pub fn poll(&mut self, job: Job) -> Result<bool, Error> {
        self.queue.poll(&self.drm, job)
    }

    /// Like [`poll`](Self::poll), but sleeps for up to `limit`.
    pub fn wait(&mut self, job: Job, limit: Duration) -> Result<bool, Error> {
        self.queue.wait(&self.drm, job, limit)
    }

    /// Waits for all jobs, and for the record of any fault in them.
    ///
    /// A fault is recorded by an interrupt, which can lag behind the end of its job. So this runs
    /// one more, empty job, whose interrupt queues behind it.
    pub fn finish(&mut self, limit: Duration) -> Result<(), Error> {
        let start = Instant::now();
        if self.wait(self.queue.latest(), limit)? {
            let last = self.submit(&[])?;
            if self.wait(last, limit.saturating_sub(start.elapsed()))? {
                return Ok(());
            }
        }
        Err(Error::Timeout(limit))
    }

    /// Fails if a page fault or a reset is on record.
    pub fn check(&mut self) -> Result<(), Error> {
        self.queue.check(&self.drm)
    }
}

/// The render node.
impl AsFd for Gpu {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.drm.as_fd()
    }
}
