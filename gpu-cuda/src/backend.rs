//! Setting the GPU up for a run.

use compute::Kernel;
use pcie::Size;
use ring::{GpuError, Import, Location, LoopSettings, Queue, QueueSettings, Resident, Traces};

use crate::buffers::Buffers;
use crate::callers::Shape;
use crate::driver::{Context, FRAME_LIMIT, Stream};
use crate::kernel::Loaded;
use crate::queue::Batches;
use crate::{Device, Error, resident};

/// The best GPU of this machine, behind [`ring::Gpu`].
pub struct Backend {
    gpu: Context,
    stream: Stream,
    buffers: Buffers,
    kernel: Option<Loaded>,
}

impl Backend {
    /// Opens it. The driver starts threads, so block any signals that they are not to take first.
    pub fn open() -> Result<Self, Error> {
        let gpu = Context::open()?;
        Ok(Self {
            stream: gpu.stream()?,
            gpu,
            buffers: Buffers::default(),
            kernel: None,
        })
    }

    /// Its attributes.
    pub fn device(&self) -> &Device {
        self.gpu.device()
    }

    /// Loads a kernel for frames of `input_bytes`: for a stream, or for a loop that verifies or does not.
    pub fn load(
        &mut self,
        kernel: &Kernel,
        input_bytes: u32,
        loop_verifies: Option<bool>,
    ) -> Result<Traces, Error> {
        let shape = Shape::of(kernel, input_bytes, loop_verifies)?;
        let (loaded, traces) = Loaded::new(&self.gpu, self.stream, kernel, shape)?;
        self.kernel = Some(loaded);
        Ok(traces)
    }
}

impl ring::Gpu for Backend {
    fn allocate(&mut self, size: Size) -> Result<Location, GpuError> {
        let address = self
            .gpu
            .allocate(usize::try_from(size.0).unwrap_or(usize::MAX))?;
        Ok(self.buffers.add(address))
    }

    fn import(&mut self, memory: Import) -> Result<Location, GpuError> {
        match memory {
            Import::Host(host) => Ok(self.buffers.add(self.gpu.pin(host)?)),
            Import::DmaBuf(_) => Err(GpuError::Unsupported("import a dma-buf")),
        }
    }

    fn write(&mut self, to: Location, bytes: &[u8]) -> Result<(), GpuError> {
        self.gpu
            .write(self.stream, bytes.to_vec(), self.buffers.address(to)?)?;
        Ok(self.gpu.wait(self.stream, FRAME_LIMIT)?)
    }

    fn queue(self: Box<Self>, settings: QueueSettings) -> Result<Box<dyn Queue>, GpuError> {
        if self.kernel.as_ref().is_some_and(|it| it.shape.is_loop()) {
            return Err(GpuError::Unsupported("stream with a loop's kernel"));
        }
        Ok(Box::new(Batches::new(
            self.gpu,
            self.stream,
            &self.buffers,
            self.kernel,
            settings,
        )?))
    }

    fn resident(self: Box<Self>, settings: &LoopSettings) -> Result<Resident, GpuError> {
        let kernel = self
            .kernel
            .filter(|it| it.shape.is_loop())
            .ok_or(GpuError::Unsupported("loop without a loop's kernel"))?;
        resident::launch(self.gpu, self.stream, &self.buffers, &kernel, settings)
    }
}
