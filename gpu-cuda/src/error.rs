//! What can go wrong with an NVIDIA GPU.

use std::io;
use std::time::Duration;

use pcie::OutOfRange;

/// A cause, with its fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(
        "there is no NVIDIA driver here: libcuda.so.1 cannot be loaded; install it, \
         or add its folder to LD_LIBRARY_PATH"
    )]
    NoDriver,
    #[error("the NVIDIA driver is for CUDA {0}.{1}; install one for 12.5 or later")]
    OldDriver(i32, i32),
    #[error("the NVIDIA driver finds no GPU; see nvidia-smi, and check CUDA_VISIBLE_DEVICES")]
    NoGpu,
    #[error("no NVIDIA GPU here can keep a ring: {0}")]
    Unsuitable(String),
    #[error(
        "kernels need NVRTC, and libnvrtc.so cannot be loaded; install the CUDA toolkit, \
         12.5 or later, or add its folder to LD_LIBRARY_PATH"
    )]
    NoNvrtc,
    #[error("NVRTC is version {0}.{1}; install the CUDA toolkit, 12.5 or later")]
    OldNvrtc(i32, i32),
    #[error(
        "NVRTC is from CUDA {nvrtc}, whose code a driver for CUDA {driver} cannot run; update the \
         driver, or put the folder of a CUDA {driver} toolkit first in LD_LIBRARY_PATH"
    )]
    NewNvrtc { nvrtc: i32, driver: i32 },
    #[error("CUDA could not {action}: {cause}")]
    Call { action: &'static str, cause: String },
    #[error(
        "CUDA could not pin the pool: {0}; it must be RAM that can be pinned, \
         such as a file in /dev/shm"
    )]
    Pin(String),
    #[error("the host is short of memory: {0}")]
    Memory(#[from] io::Error),
    #[error("{0}")]
    Kernel(String),
    #[error(
        "{0} drives a display, so its driver would end the loop within seconds; \
         use another GPU, or `peerlane stream --kernel`"
    )]
    Watchdog(String),
    #[error(
        "the GPU did not finish a frame in {0:?}; look in the kernel for a loop that never ends"
    )]
    Hung(Duration),
    #[error("the GPU ended the loop, because this process stood still for {0:?}")]
    LeaseExpired(Duration),
    #[error("frame {0} came back from the GPU changed")]
    WrongAnswer(u32),
    #[error(transparent)]
    Access(#[from] OutOfRange),
}

impl From<Error> for ring::GpuError {
    fn from(error: Error) -> Self {
        Self::Driver(error.into())
    }
}
