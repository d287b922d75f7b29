//! Setting the GPU up for a run.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use compute::Kernel;
use pcie::{Le32, Mapping, PciAddress, Size};
use ring::control::Block;
use ring::{GpuError, Import, Location, LoopSettings, Queue, QueueSettings, Resident, Traces};

use super::buffers::Buffers;
use super::control::Control;
use super::kernel::Loaded;
use super::queue::{Frames, JOB_LIMIT};
use super::resident;
use crate::{Command, Error, Gpu, Step};

/// `MEMORY_CLIENT_RW` in the fault status.
const FAULT_IS_WRITE: u32 = 1 << 24;

/// A [`Gpu`] behind [`ring::Gpu`].
pub struct Backend {
    gpu: Gpu,
    buffers: Buffers,
    control: Control,
    kernel: Option<Loaded>,
}

impl Backend {
    /// Opens the GPU at `address`. Its heartbeat goes to the `control` block, which is given as a
    /// dma-buf and as the CPU sees it, and which a watchdog gives `timeout`.
    pub fn open(
        address: PciAddress,
        (dma_buf, control): (BorrowedFd, &Mapping),
        timeout: Duration,
    ) -> Result<Self, GpuError> {
        let mut gpu = Gpu::open(address)?;
        Ok(Self {
            control: Control {
                buffer: gpu.import(dma_buf)?,
                block: Block(control.clone()),
                timeout,
            },
            gpu,
            buffers: Buffers::default(),
            kernel: None,
        })
    }

    /// Loads a kernel for frames of `input_bytes`.
    pub fn load(&mut self, kernel: &Kernel, input_bytes: u32) -> Result<Traces, GpuError> {
        let loaded = Loaded::new(&mut self.gpu, kernel, input_bytes)?;
        let (kernel, guarded) = (kernel.clone(), loaded.guarded.clone());
        let blame = move |error: &GpuError| match error {
            GpuError::Driver(cause) => match *cause.downcast_ref()? {
                Error::PageFault { address, status } => {
                    kernel.blame(&guarded, address, status & FAULT_IS_WRITE != 0)
                }
                _ => None,
            },
            _ => None,
        };
        Ok(Traces {
            printed: self.kernel.insert(loaded).printed.clone(),
            blame: Box::new(blame),
        })
    }

    fn perform(&mut self, step: Step) -> Result<(), GpuError> {
        let program = self.gpu.assemble(&[step])?;
        self.gpu.run(program)?;
        Ok(self.gpu.finish(JOB_LIMIT)?)
    }
}

/// The render node.
impl AsFd for Backend {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.gpu.as_fd()
    }
}

impl ring::Gpu for Backend {
    fn allocate(&mut self, size: Size) -> Result<Location, GpuError> {
        Ok(self.buffers.add(self.gpu.allocate_vram(size)?))
    }

    fn import(&mut self, memory: Import) -> Result<Location, GpuError> {
        match memory {
            Import::DmaBuf(dma_buf) => Ok(self.buffers.add_imported(self.gpu.import(dma_buf)?)),
            Import::Host(_) => Err(GpuError::Unsupported("reach a process's memory")),
        }
    }

    fn export(&self, buffer: Location) -> Result<OwnedFd, GpuError> {
        Ok(self.gpu.export(self.buffers.share(buffer)?)?)
    }

    fn map(&self, buffer: Location) -> Result<Mapping, GpuError> {
        Ok(self.gpu.map(self.buffers.buffer(buffer)?)?)
    }

    fn write(&mut self, to: Location, bytes: &[u8]) -> Result<(), GpuError> {
        Ok(self.gpu.write(self.buffers.place(to)?, bytes)?)
    }

    fn copy(&mut self, pairs: &[[Location; 2]], len: u64) -> Result<(), GpuError> {
        let mut commands = Vec::new();
        for pair in pairs {
            let [from, to] = pair.map(|it| self.buffers.place(it));
            commands.push(Command::Copy {
                from: from?,
                to: to?,
                len,
            });
        }
        self.gpu.submit(&commands)?;
        Ok(self.gpu.finish(JOB_LIMIT)?)
    }

    fn read_word(&mut self, at: Location) -> Result<u32, GpuError> {
        let (answer, mapping) = self.gpu.allocate_shared(Size(4))?;
        mapping.store(0, Le32::new(u32::MAX))?;
        let (from, to) = (self.buffers.place(at)?, answer.at(0));
        self.perform(Step::Copy { from, to, len: 4 })?;
        Ok(mapping.load::<Le32>(0)?.get())
    }

    fn write_word(&mut self, at: Location, value: u32) -> Result<(), GpuError> {
        let at = self.buffers.place(at)?;
        self.perform(Step::Write { at, value })
    }

    fn queue(self: Box<Self>, settings: QueueSettings) -> Result<Box<dyn Queue>, GpuError> {
        Ok(Box::new(Frames::new(
            self.gpu,
            (self.buffers, self.control),
            self.kernel,
            settings,
        )?))
    }

    fn resident(self: Box<Self>, settings: &LoopSettings) -> Result<Resident, GpuError> {
        let kernel = self
            .kernel
            .ok_or(GpuError::Unsupported("loop without a kernel"))?;
        resident::launch(self.gpu, (self.buffers, self.control), kernel, settings)
    }
}
