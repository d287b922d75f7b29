//! An open GPU.

use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use compute::BUFFER_ALIGNMENT;
use compute::gcn::CodeObject;
use pcie::{Mapping, PciAddress, Size};

use crate::command::CommandBuffers;
use crate::drm::{Drm, Engine};
use crate::memory::{self, AddressSpace};
use crate::program::{Blocks, Linked};
use crate::queue::Queue;
use crate::shader::Scratch;
use crate::{Buffer, Command, Error, Job, Place, Program, Shader, Step, discover, step};

/// Longer than amdgpu waits before it resets a hung copy engine.
const COPY_LIMIT: Duration = Duration::from_secs(15);
/// How much [`Gpu::read`] and [`Gpu::write`] move at a time, through a shared buffer.
const STAGING_BYTES: usize = 256 << 10;
/// How much one job fills.
const FILL_BYTES: u32 = 128 << 20;

/// A GPU address space with ordered queues: two of copy jobs, and at least one of programs.
///
/// After a page fault or a reset, jobs and checks fail for good: drop it and open another.
/// Dropping it waits for unfinished jobs, at most until amdgpu's job timeout.
#[derive(Debug)]
pub struct Gpu {
    drm: Drm,
    space: AddressSpace,
    pub(crate) address: PciAddress,
    /// One for each of the GPU's copy engines.
    copies: [(Queue, CommandBuffers); 2],
    programs: Vec<Queue>,
    staging: Option<(Buffer, Mapping)>,
}

impl Gpu {
    /// Opens the GPU at `address`, or says what stands in the way.
    pub fn open(address: PciAddress) -> Result<Self, Error> {
        let big_endian = cfg!(target_endian = "big");
        let path = discover::render_node(Path::new("/sys"), address, big_endian)?;
        let file = File::options().read(true).write(true).open(&path);
        let drm = Drm(file.map_err(|cause| Error::Open { path, cause })?);

        let asking = |cause| Error::system("ask about the copy engines", cause);
        let sdma = drm.engine_info(Engine::Sdma).map_err(asking)?;
        discover::check_sdma(address, &sdma, drm.acceleration_works().map_err(asking)?)?;

        let mut space = AddressSpace::new();
        let mut copier = || {
            let queue = Queue::new(&drm, &mut space, Engine::Sdma)?;
            Ok::<_, Error>((queue, CommandBuffers::new(&drm, &mut space)?))
        };
        Ok(Self {
            address,
            copies: [copier()?, copier()?],
            programs: vec![Queue::new(&drm, &mut space, Engine::Compute)?],
            staging: None,
            drm,
            space,
        })
    }

    /// Allocates VRAM. amdgpu is asked to clear it, but after a GPU reset does not always.
    pub fn allocate_vram(&mut self, size: Size) -> Result<Buffer, Error> {
        self.space.allocate_vram(&self.drm, size, memory::DATA)
    }

    /// Allocates VRAM that is sure to be zero, behind all earlier copy jobs.
    pub fn allocate_zeroed_vram(&mut self, size: Size) -> Result<Buffer, Error> {
        let buffer = self.allocate_vram(size)?;
        self.fill(buffer, 0).map(|()| buffer)
    }

    /// Allocates zeroed VRAM for a kernel, in whole words and far from all other memory. It ends
    /// as near to an unmapped page as its alignment allows, so that an overrun faults.
    pub(crate) fn allocate_guarded(&mut self, bytes: u64) -> Result<Buffer, Error> {
        let size = Size(bytes.max(1).next_multiple_of(4));
        let padded = size.0.next_multiple_of(BUFFER_ALIGNMENT);
        self.space.leave_guard();
        let pages = self.allocate_zeroed_vram(Size(padded.next_multiple_of(memory::PAGE.0)))?;
        self.space.leave_guard();
        let address = pages.at(pages.size.0 - padded).address();
        Ok(Buffer {
            address,
            size,
            ..pages
        })
    }

    /// Sets every byte of a buffer, behind all earlier copy jobs, and waits.
    pub(crate) fn fill(&mut self, buffer: Buffer, byte: u8) -> Result<(), Error> {
        for done in (0..buffer.size.0).step_by(FILL_BYTES as usize) {
            let (at, len) = (
                buffer.at(done),
                (buffer.size.0 - done).min(FILL_BYTES.into()),
            );
            self.now(Command::Fill { at, byte, len })?;
        }
        Ok(())
    }

    /// Allocates zeroed system memory that the CPU shares with the GPU.
    pub fn allocate_shared(&mut self, size: Size) -> Result<(Buffer, Mapping), Error> {
        let len = usize::try_from(size.0).unwrap_or(usize::MAX);
        self.space.allocate_shared(&self.drm, len)
    }

    /// Maps a buffer for the CPU. VRAM is reached through the BAR.
    pub(crate) fn map(&self, buffer: Buffer) -> Result<Mapping, Error> {
        buffer.map(&self.drm)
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

    /// Copies bytes to the GPU, behind all earlier copy jobs, and waits. It is meant for setting up.
    pub fn write(&mut self, to: Place, bytes: &[u8]) -> Result<(), Error> {
        to.resolve(self.space.id, bytes.len() as u64)?;
        let (staging, mapping) = self.staging()?;
        let offsets = (0..).step_by(STAGING_BYTES);
        for (done, part) in offsets.zip(bytes.chunks(STAGING_BYTES)) {
            mapping.write_bytes(0, part)?;
            self.copy_now(staging.at(0), to.plus(done), part.len() as u64)?;
        }
        Ok(())
    }

    /// The reverse of [`write`](Self::write).
    pub fn read(&mut self, from: Place, bytes: &mut [u8]) -> Result<(), Error> {
        let (staging, mapping) = self.staging()?;
        let offsets = (0..).step_by(STAGING_BYTES);
        for (done, part) in offsets.zip(bytes.chunks_mut(STAGING_BYTES)) {
            self.copy_now(from.plus(done), staging.at(0), part.len() as u64)?;
            mapping.read_bytes(0, part)?;
        }
        Ok(())
    }

    /// The rate of the clock that [`Step::Timestamp`] reads.
    pub fn clock_hz(&self) -> Result<u64, Error> {
        let info = self.drm.device_info();
        let info = info.map_err(|cause| Error::system("ask for the clock's rate", cause))?;
        Ok(u64::from(info.gpu_counter_freq) * 1000)
    }

    /// Holds the highest clocks until this `Gpu` is dropped or its process ends, however it does.
    ///
    /// A level that the user has forced stays: amdgpu would not give it back, but go to `auto`.
    pub fn hold_clocks_high(&self) -> Result<(), Error> {
        let address = self.address;
        let file = format!("/sys/bus/pci/devices/{address}/power_dpm_force_performance_level");
        let is_at = |level| fs::read_to_string(&file).is_ok_and(|it| it.trim() == level);
        // Without power management there is no such file, and the clocks never change.
        if !is_at("auto") {
            return Ok(());
        }
        let context = self.drm.create_context(Engine::Compute);
        let held = context.and_then(|it| self.drm.hold_peak_clocks(it));
        held.map_err(|cause| Error::system("hold the clocks high", cause))?;
        match is_at("profile_peak") {
            true => Err(Error::UnpatchedClocks(file)),
            false => Ok(()),
        }
    }

    /// Puts the code of a kernel or a shader into VRAM, with any scratch memory that it needs.
    pub fn load(&mut self, code: &CodeObject) -> Result<Shader, Error> {
        let size = Size(code.image().len() as u64);
        let buffer = self.space.allocate_vram(&self.drm, size, memory::CODE)?;
        self.write(buffer.at(0), code.image())?;
        let scratch = Some(Scratch::of(code.entry().1).size()).filter(|it| it.0 > 0);
        let scratch = scratch.map(|it| self.allocate_vram(it)).transpose()?;
        Ok(Shader::new(code, buffer, scratch))
    }

    /// Checks `steps` and puts their packets into VRAM, where they last as long as this `Gpu`.
    pub fn assemble(&mut self, steps: &[Step]) -> Result<Program, Error> {
        self.link(steps).map(|it| it.whole())
    }

    /// Checks a step that is no jump, and appends its packets.
    #[inline(always)]
    pub(crate) fn encode(&self, step: Step, words: &mut Vec<u32>) -> Result<(), Error> {
        // A stream has some of the first two for each frame.
        match step {
            Step::Write { at, value } => step::encode_write(self.space.id, at, value, words),
            Step::Copy { from, to, len } => {
                step::encode_copy(self.space.id, [from, to], len, words)
            }
            _ => step::encode(self.space.id, step, words),
        }
    }

    pub(crate) fn link(&mut self, steps: &[Step]) -> Result<Linked, Error> {
        let info = self.drm.engine_info(Engine::Compute);
        let info = info.map_err(|cause| Error::system("ask about the compute rings", cause))?;
        // A job for an engine with no working ring would crash Linux.
        if info.available_rings == 0 || info.hw_ip_version_major != 8 {
            return Err(Error::NoCompute(self.address));
        }
        let blocks = Blocks::new(self.space.id, steps)?;
        // A driver without the patch would ignore the flag, and the job would hang.
        if blocks.is_privileged
            && !Path::new("/sys/module/amdgpu/parameters/privileged_ibs").exists()
        {
            return Err(Error::Unprivileged);
        }
        let buffer = self
            .space
            .allocate_vram(&self.drm, blocks.size(), memory::CODE)?;
        let (linked, bytes) = blocks.link(buffer)?;
        self.write(buffer.at(0), &bytes).map(|()| linked)
    }

    /// Whether fewer than [`MAX_JOBS`](crate::MAX_JOBS) copy jobs of each queue have yet to be seen done.
    pub fn has_room(&self) -> bool {
        self.copies.iter().all(|(queue, _)| queue.has_room())
    }

    /// Checks `commands` and queues them behind all earlier copy jobs, without waiting for those.
    pub fn submit(&mut self, commands: &[Command]) -> Result<Job, Error> {
        self.submit_to(0, commands)
    }

    /// The same for either queue of copies. They run beside each other, and are not ordered. An
    /// engine reads or writes at any one time, so it takes two to fill a link.
    pub(crate) fn submit_to(&mut self, queue: usize, commands: &[Command]) -> Result<Job, Error> {
        self.submit_copies(queue, commands, false)
    }

    /// Waits for all jobs, which then count as foreign, and sees to it that the two queues of copies
    /// get an engine each. Call it when all buffers have been made.
    ///
    /// amdgpu moves an idle queue to the engine with the fewest queues and jobs, and a busy one stays.
    /// It counts every queue that was ever used, so ours could end up together. Spare ones even that
    /// out, and two new ones take over.
    pub fn balance(&mut self) -> Result<(), Error> {
        let mut queue = || Queue::new(&self.drm, &mut self.space, Engine::Sdma);
        let (new, spares) = (
            [queue()?, queue()?],
            [queue()?, queue()?, queue()?, queue()?],
        );
        // Page tables are filled in by a queue that also moves, so that is done first.
        self.submit_copies(0, &[], true)?;
        self.finish(COPY_LIMIT)?;
        let (_, buffers) = &mut self.copies[0];
        for mut queue in spares {
            let packets = buffers.fill(&[])?;
            let job = queue.submit(&self.drm, buffers.touched_by(&[]), packets)?;
            if !queue.wait(&self.drm, job, COPY_LIMIT)? {
                return Err(Error::Timeout(COPY_LIMIT));
            }
        }
        [self.copies[0].0, self.copies[1].0] = new;
        Ok(())
    }

    /// Queues a program behind all earlier ones. It is not ordered with copies.
    pub fn run(&mut self, program: Program) -> Result<Job, Error> {
        self.run_on(0, program)
    }

    /// Sees to it that there are so many queues of programs, which run beside each other.
    pub(crate) fn open_program_queues(&mut self, count: usize) -> Result<(), Error> {
        for _ in self.programs.len()..count {
            let queue = Queue::new(&self.drm, &mut self.space, Engine::Compute)?;
            self.programs.push(queue);
        }
        Ok(())
    }

    pub(crate) fn run_on(&mut self, queue: usize, program: Program) -> Result<Job, Error> {
        let packets = program.entry(self.space.id)?;
        self.programs[queue].submit(&self.drm, self.space.list(), packets)
    }

    /// Whether a program on this `queue` has ended, well or not. It makes no system call.
    #[inline]
    pub(crate) fn has_ended(&self, queue: usize, job: Job) -> bool {
        self.programs.get(queue).is_some_and(|it| it.has_ended(job))
    }

    /// Whether `job` and all before it in its queue are done, with no fault or reset on record.
    ///
    /// While the job runs this makes no system call, so it cannot tell a slow job from one that a
    /// reset discarded; [`wait`](Self::wait) and [`check`](Self::check) can.
    pub fn poll(&mut self, job: Job) -> Result<bool, Error> {
        let (queue, drm) = self.queue_of(job)?;
        queue.poll(drm, job)
    }

    /// Like [`poll`](Self::poll), but sleeps for up to `limit`.
    pub fn wait(&mut self, job: Job, limit: Duration) -> Result<bool, Error> {
        let (queue, drm) = self.queue_of(job)?;
        queue.wait(drm, job, limit)
    }

    /// Waits for all jobs, and for the record of any fault in them.
    ///
    /// A fault is recorded by an interrupt, which can lag behind the end of its job. So this runs
    /// one more, empty job, whose interrupt queues behind it.
    pub fn finish(&mut self, limit: Duration) -> Result<(), Error> {
        let start = Instant::now();
        let left = || limit.saturating_sub(start.elapsed());
        let wait = |gpu: &mut Self, job| {
            let done = gpu.wait(job, left())?;
            done.then_some(()).ok_or(Error::Timeout(limit))
        };
        for job in Vec::from_iter(self.queues().map(Queue::latest)) {
            wait(self, job)?;
        }
        let last = self.submit(&[])?;
        wait(self, last)
    }

    /// Fails if a page fault or a reset is on record.
    pub fn check(&mut self) -> Result<(), Error> {
        self.known_failure()?;
        self.copies[0].0.check(&self.drm)
    }

    fn staging(&mut self) -> Result<(Buffer, Mapping), Error> {
        let staging = match self.staging.take() {
            Some(staging) => staging,
            None => self.space.allocate_shared(&self.drm, STAGING_BYTES)?,
        };
        Ok(self.staging.insert(staging).clone())
    }

    fn copy_now(&mut self, from: Place, to: Place, len: u64) -> Result<(), Error> {
        self.now(Command::Copy { from, to, len })
    }

    fn now(&mut self, command: Command) -> Result<(), Error> {
        let job = self.submit(&[command])?;
        let done = self.wait(job, COPY_LIMIT)?;
        done.then_some(()).ok_or(Error::Timeout(COPY_LIMIT))
    }

    fn queues(&self) -> impl Iterator<Item = &Queue> {
        let copies = self.copies.iter().map(|(queue, _)| queue);
        self.programs.iter().chain(copies)
    }

    fn queue_of(&mut self, job: Job) -> Result<(&mut Queue, &Drm), Error> {
        let copies = self.copies.iter_mut().map(|(queue, _)| queue);
        let queue = self
            .programs
            .iter_mut()
            .chain(copies)
            .find(|it| it.owns(job));
        Ok((queue.ok_or(Error::Foreign)?, &self.drm))
    }

    fn known_failure(&self) -> Result<(), Error> {
        self.queues().try_for_each(Queue::known_failure)
    }

    fn submit_copies(
        &mut self,
        engine: usize,
        commands: &[Command],
        lists_all: bool,
    ) -> Result<Job, Error> {
        self.known_failure()?;
        let (queue, buffers) = &mut self.copies[engine];
        queue.ready()?;
        let packets = buffers.fill(commands)?;
        let list = match lists_all {
            true => self.space.list(),
            false => buffers.touched_by(commands),
        };
        let job = queue.submit(&self.drm, list, packets)?;
        buffers.advance();
        Ok(job)
    }
}

/// The render node.
impl AsFd for Gpu {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.drm.0.as_fd()
    }
}
