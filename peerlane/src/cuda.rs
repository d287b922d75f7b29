//! A workstation's NVIDIA GPU, with host threads in the FPGA's place. It needs the feature `cuda`.
//!
//! ```no_run,standalone_crate
//! use peerlane::{Gpu, Options, Pipeline, cuda};
//! use std::ops::ControlFlow;
//!
//! let gpu = Gpu::Cuda(cuda::Options { kernel: Some("kernels/filter.cl".into()), pool: None });
//! let options = Options { gpu, frames: Some(1000), ..Options::default() };
//! let report = Pipeline::prepare(Default::default(), options)?.run(|_| ControlFlow::Continue(()))?;
//! println!("{:?}", report.counts);
//! # Ok::<(), peerlane::Error>(())
//! ```

pub use crate::options::CudaOptions as Options;
