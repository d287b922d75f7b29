//! Opening an NVIDIA GPU. That comes before a run starts, since only it can tell what its kernel declares.

use pcie::{Mapping, Size};

use crate::error::Error;
use crate::options::CudaOptions;
use crate::spec::Spec;

pub struct Cuda {
    pub name: String,
    pub gpu: Box<dyn ring::Gpu>,
    pub pool: Option<Mapping>,
    /// The size of its kernel's output, and of its parameters.
    pub kernel: Option<(Size, usize)>,
}

#[cfg(feature = "cuda")]
pub fn open(options: CudaOptions, spec: &Spec) -> Result<Cuda, Error> {
    let source = options
        .kernel
        .as_deref()
        .map(gpu_cuda::Source::read)
        .transpose()?;
    let mut gpu = gpu_cuda::Backend::open()?;
    let input_bytes = crate::spec::length(spec.config.stream.frame_size);
    let load = |(source, path): (_, std::path::PathBuf)| match gpu.load(
        &source,
        input_bytes,
        spec.verifies,
    ) {
        Ok((output_bytes, parameter_bytes)) => Ok((Size(output_bytes.into()), parameter_bytes)),
        Err(gpu_cuda::Error::Source(cause)) => Err(config::FileError::new(&path, cause).into()),
        Err(other) => Err(Error::from(other)),
    };
    Ok(Cuda {
        kernel: source.zip(options.kernel).map(load).transpose()?,
        name: gpu.device().name.clone(),
        gpu: Box::new(gpu),
        pool: options.pool,
    })
}

#[cfg(not(feature = "cuda"))]
pub fn open(_: CudaOptions, _: &Spec) -> Result<Cuda, Error> {
    Err(Error::NoCuda)
}
