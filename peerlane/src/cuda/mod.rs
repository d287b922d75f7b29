//! The same ring and loop on a workstation's NVIDIA GPU, with host threads in the FPGA's place.
//!
//! ```no_run,standalone_crate
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use peerlane::cuda::{Options, Run};
//! use std::ops::ControlFlow;
//!
//! let kernel = Some("kernels/filter.cl".into());
//! let run = Run::prepare(Options { kernel, frames: Some(1000), ..Options::default() })?;
//! println!("{:?}", run.stream(|_| ControlFlow::Continue(()))?.counts);
//! # Ok(())
//! # }
//! ```

pub mod bench;
mod card;
mod looping;
mod pool;
mod sink;
mod source;
mod stream;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use gpu_cuda::{Device, Error as GpuError};
use gpu_cuda::{Gpu, Loaded, Shape, Source};
use pcie::{Mapping, Size};

use self::source::Frames;
use crate::config::{self, FileError};
use crate::design::Overrun;
use crate::kernel;
use crate::stream::geometry::check_frame_size;
use crate::stream::loaded::length;
use crate::stream::verify::Reference;
use crate::stream::{Error, Expected, Parameters};

/// How long the GPU may take over one frame.
const FRAME_LIMIT: Duration = Duration::from_secs(5);

/// What one run is to do.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The bytes in a frame, if not 1 MiB.
    pub frame_size: Option<Size>,
    /// Ends the run after this many frames. Without it, `input` is sent once.
    pub frames: Option<u64>,
    /// The frames to send, over and over, in place of a counter.
    pub input: Option<PathBuf>,
    /// Has the source make so many frames a second, and drop those that find no slot.
    pub frame_rate: Option<f64>,
    /// The caller's own buffer for the rings. It is registered with CUDA, and overwritten.
    pub pool: Option<Mapping>,
    /// A kernel's OpenCL C source.
    pub kernel: Option<PathBuf>,
    /// What the source is known to send.
    pub verify: Option<Expected>,
    /// Saves the good frames, end to end.
    pub output: Option<PathBuf>,
    /// What a loop does when frames come too fast.
    pub overrun: Overrun,
}

/// An open GPU with its kernel, ready to [`stream`](Self::stream) or to [`keep_loop`](Self::keep_loop).
pub struct Run {
    options: Options,
    frame_size: Size,
    frames: Frames,
    gpu: Gpu,
    kernel: Option<(Loaded, Parameters)>,
}

impl Run {
    /// Reads the files, opens the best GPU and compiles the kernel. No existing file is changed.
    ///
    /// The driver starts threads, so block any signals that they are not to take before this.
    pub fn prepare(mut options: Options) -> Result<Self, Error> {
        let frame_size = options
            .frame_size
            .unwrap_or(config::Stream::default().frame_size);
        check_frame_size(frame_size)?;
        let mut frames = Frames::Counter;
        if let Some(path) = &options.input {
            let file = open_input(path, frame_size, options.output.as_deref())?;
            options.frames.get_or_insert(file.frames);
            frames = Frames::File(file);
        }
        let read = |path| Ok::<_, FileError>((path, read_source(path)?));
        let source = options.kernel.as_deref().map(read).transpose()?;

        let gpu = Gpu::open()?;
        let kernel = source.map(|(path, source)| {
            load(
                &gpu,
                path,
                source,
                length(frame_size),
                options.verify.is_some(),
            )
        });
        let kernel = kernel.transpose()?.map(|loaded| {
            let parameters = Parameters::of_length(loaded.default_parameters.len());
            (loaded, parameters)
        });
        Ok(Self {
            options,
            frame_size,
            frames,
            gpu,
            kernel,
        })
    }

    /// The GPU that was chosen.
    pub fn device(&self) -> &Device {
        self.gpu.device()
    }

    /// The bytes in an input frame.
    pub fn frame_size(&self) -> Size {
        self.frame_size
    }

    /// Sets its kernel's parameters, before the run or during it, from any thread.
    pub fn parameters(&self) -> Option<Parameters> {
        self.kernel.as_ref().map(|(_, it)| it.clone())
    }
}

fn open_input(path: &Path, frame_size: Size, output: Option<&Path>) -> Result<Reference, Error> {
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let why = match Reference::open(path, frame_size) {
        Ok(_) if output.and_then(identity) == identity(path) => {
            "it is also the output; choose another name for that".to_owned()
        }
        Err(Error::BadFile { why, .. }) => why,
        opened => return opened,
    };
    let (path, role) = (path.to_owned(), "input");
    Err(Error::BadFile { path, role, why })
}

fn read_source(path: &Path) -> Result<Source, FileError> {
    Ok(Source {
        name: kernel::escaped(path),
        folder: Path::new(".").join(path).with_file_name(""),
        text: kernel::read_source(path)?,
    })
}

fn load(
    gpu: &Gpu,
    path: &Path,
    source: Source,
    input_bytes: u32,
    verifies: bool,
) -> Result<Loaded, Error> {
    let fault = |cause| Error::from(FileError::new(path, cause));
    let blame = |error| match error {
        GpuError::Source(cause) => fault(cause),
        other => other.into(),
    };
    let compiled = gpu_cuda::Kernel::compile(gpu, source).map_err(blame)?;
    let launch = kernel::Launch::parse(compiled.launch.as_deref()).map_err(fault)?;
    let state_bytes = kernel::state_bytes(compiled.state_bytes.as_deref()).map_err(fault)?;
    let shape = Shape {
        input_bytes,
        output_bytes: launch.output_bytes(input_bytes).map_err(fault)?,
        groups: launch.items(input_bytes).div_ceil(compiled.group_size()),
        verifies,
    };
    check_frame_size(Size(shape.output_bytes.into()))?;
    compiled.load(shape, state_bytes).map_err(blame)
}

impl From<GpuError> for Error {
    fn from(error: GpuError) -> Self {
        match error {
            GpuError::KernelFault { code, sequence } => Self::KernelFault { code, sequence },
            other => Self::Cuda(other),
        }
    }
}
