//! A user's kernel on the GPU.

use pcie::GpuAddr;

use crate::driver::Function;
use crate::source::Alone;
use crate::{Error, Gpu, Shape, Source};

/// A kernel that has compiled, and what it declares.
pub struct Kernel {
    gpu: Gpu,
    source: Source,
    alone: Alone,
    /// The bytes of its `PEERLANE_LAUNCH`.
    pub launch: Option<Vec<u8>>,
    /// Those of its `PEERLANE_PARAMETERS`.
    pub parameters: Option<Vec<u8>>,
    /// Those of the size of its `PEERLANE_STATE`.
    pub state_bytes: Option<Vec<u8>>,
}

/// A kernel that is built for one size of frame, with its parameters and its state.
pub struct Loaded {
    pub(crate) once: Function,
    pub(crate) resident: Function,
    pub(crate) group_size: u32,
    pub(crate) parameters: GpuAddr,
    pub(crate) state: GpuAddr,
    /// What it is built for.
    pub shape: Shape,
    /// What its first frame gets, unless it is given others.
    pub default_parameters: Vec<u8>,
}

impl Kernel {
    /// Compiles it for `gpu`.
    pub fn compile(gpu: &Gpu, source: Source) -> Result<Self, Error> {
        let alone = source.alone(gpu.device().capability)?;
        let module = gpu.load(&alone.code)?;
        Ok(Self {
            launch: gpu.constant(module, c"peerlane_launch")?,
            parameters: gpu.constant(module, c"peerlane_parameters")?,
            state_bytes: gpu.constant(module, c"peerlane_state_bytes")?,
            gpu: gpu.clone(),
            source,
            alone,
        })
    }

    /// The work-items in a group.
    pub fn group_size(&self) -> u32 {
        self.alone.group_size
    }

    /// Compiles it again, into the code that calls it.
    pub fn load(self, shape: Shape, state_bytes: u32) -> Result<Loaded, Error> {
        let (gpu, default_parameters) = (&self.gpu, self.parameters.unwrap_or_default());
        let declared = [default_parameters.len(), state_bytes as usize];
        let capability = gpu.device().capability;
        let code = self
            .source
            .with_callers(capability, &self.alone, shape, declared)?;
        let module = gpu.load(&code)?;
        Ok(Loaded {
            once: gpu.function(module, c"pl_once")?,
            resident: gpu.function(module, c"pl_resident")?,
            group_size: self.alone.group_size,
            parameters: gpu.allocate(declared[0])?,
            state: gpu.allocate(declared[1])?,
            shape,
            default_parameters,
        })
    }
}
