//! Opening an NVIDIA GPU. That comes before a run starts, so that one which cannot take the kernel is refused early.

use std::path::{Path, PathBuf};

use compute::{Compiler, Kernel};
use pcie::{Mapping, Size};
use ring::Traces;

use crate::error::Error;
use crate::spec::Spec;

pub struct Cuda {
    pub name: String,
    pub gpu: Box<dyn ring::Gpu>,
    pub pool: Option<Mapping>,
    pub traces: Option<Traces>,
}

/// Opens a compiled file, or else compiles a source or a chain. Also gives the other files that it has read.
pub fn kernel(path: &Path) -> Result<(Kernel, Vec<PathBuf>), Error> {
    if !cfg!(feature = "cuda") {
        return Err(Error::NoCuda);
    } else if path.is_file() && config::read_start(path, Size(4))? == b"\x7fELF" {
        return Ok((Kernel::open(path)?, Vec::new()));
    }
    let compiled = Compiler::default().compile(path)?;
    log::debug!("clang: {}", compiled.warnings);
    Ok((compiled.kernel, compiled.inputs))
}

#[cfg(feature = "cuda")]
pub fn open(kernel: Option<&Kernel>, pool: Option<Mapping>, spec: &Spec) -> Result<Cuda, Error> {
    let mut gpu = gpu_cuda::Backend::open()?;
    let input_bytes = crate::spec::length(spec.config.stream.frame_size);
    let loop_verifies = (spec.kind == crate::report::Kind::Loop).then_some(spec.verifies);
    let load = |kernel: &Kernel| {
        gpu.load(kernel, input_bytes, loop_verifies)
            .map_err(|error| match error {
                gpu_cuda::Error::Kernel(cause) => {
                    config::FileError::new(kernel.path(), cause).into()
                }
                other => Error::from(other),
            })
    };
    Ok(Cuda {
        traces: kernel.map(load).transpose()?,
        name: gpu.device().name.clone(),
        gpu: Box::new(gpu),
        pool,
    })
}

#[cfg(not(feature = "cuda"))]
pub fn open(_: Option<&Kernel>, _: Option<Mapping>, _: &Spec) -> Result<Cuda, Error> {
    Err(Error::NoCuda)
}
