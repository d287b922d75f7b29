//! Setting the GPU up for a run.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use compute::Kernel;
use pcie::{Mapping, PciAddress, Size};
use ring::{GpuError, Import, Location, LoopSettings, Queue, QueueSettings, Resident};

use super::buffers::Buffers;
use super::kernel::Loaded;
use super::queue::{Frames, JOB_LIMIT};
use super::resident;
use crate::{Command, Gpu};

/// A [`Gpu`] behind [`ring::Gpu`].
pub struct Backend {
    gpu: Gpu,
    buffers: Buffers,
    kernel: Option<Loaded>,
}

impl Backend {
    /// Opens the GPU at `address`.
    pub fn open(address: PciAddress) -> Result<Self, GpuError> {
        Ok(Self {
            gpu: Gpu::open(address)?,
            buffers: Buffers::default(),
            kernel: None,
        })
    }

    /// Loads a kernel for frames of `input_bytes`. Its heartbeat goes to the `control` block, which
    /// is given as a dma-buf and as the CPU sees it, and which a watchdog gives `timeout`.
    pub fn load(
        &mut self,
        kernel: &Kernel,
        input_bytes: u32,
        control: (BorrowedFd, &Mapping),
        timeout: Duration,
    ) -> Result<(), GpuError> {
        self.kernel = Some(Loaded::new(
            &mut self.gpu,
            kernel,
            input_bytes,
            control,
            timeout,
        )?);
        Ok(())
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

    fn queue(self: Box<Self>, settings: QueueSettings) -> Result<Box<dyn Queue>, GpuError> {
        Ok(Box::new(Frames::new(
            self.gpu,
            self.buffers,
            self.kernel,
            settings,
        )?))
    }

    fn resident(self: Box<Self>, settings: &LoopSettings) -> Result<Resident, GpuError> {
        let kernel = self
            .kernel
            .ok_or(GpuError::Unsupported("loop without a kernel"))?;
        resident::launch(self.gpu, self.buffers, kernel, settings)
    }
}
