//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use pcie::{GpuAddr, OutOfRange, PciAddress, Size};

use crate::{MAX_COMMANDS, MAX_JOBS};

/// Why the GPU cannot be opened, or a job cannot be run or trusted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("there is no PCI function {0}; `lspci -D` lists them")]
    NoDevice(PciAddress),
    #[error("{0} is not an AMD GPU; `lspci -D -d 1002:` lists AMD's functions")]
    NotAmdGpu(PciAddress),
    #[error(
        "the GPU at {address} has SDMA version {sdma}, and only version 3 is supported; \
         use a Polaris card such as the Radeon E9171"
    )]
    OtherChip { address: PciAddress, sdma: u32 },
    #[error("amdgpu is not loaded; run `peerlane apply`, then `modprobe amdgpu`")]
    NotLoaded,
    #[error(
        "the running amdgpu lacks the byte-order patches, without which the GPU cannot start on \
         a big-endian CPU; build Linux with the patches in Peerlane's \
         bsp-layer/recipes-kernel/linux/files/amdgpu-byte-order"
    )]
    Unpatched,
    #[error(
        "the GPU at {address} is reserved for {driver}, not amdgpu; run `peerlane apply`, \
         or unbind it and clear its driver_override"
    )]
    Reserved { address: PciAddress, driver: String },
    #[error(
        "amdgpu is loaded but did not start the GPU at {0}; the first amdgpu error in `dmesg` says \
         why (-12: its BARs do not fit, run `peerlane plan` and `peerlane apply`; \
         -2: its firmware is not installed)"
    )]
    ProbeFailed(PciAddress),
    #[error(
        "the GPU at {0} has no working SDMA ring; look for failed ring or IB tests in `dmesg`, and \
         load amdgpu with the options in Peerlane's amdgpu.conf"
    )]
    NoSdma(PciAddress),
    #[error(
        "the GPU at {0} has no working gfx8 compute ring, so it cannot run kernels; look for \
         failed ring tests in `dmesg`, and load amdgpu with the options in Peerlane's amdgpu.conf"
    )]
    NoCompute(PciAddress),
    #[error("cannot open {}: {cause}; run as root or in the group that owns it", path.display())]
    Open { path: PathBuf, cause: io::Error },
    #[error(
        "the running amdgpu would hold the clocks in a way that a reset does not survive; build \
         Linux with the patches in amdgpu-clocks, or write `high` to {0}"
    )]
    UnpatchedClocks(String),
    #[error(
        "a loop works the GPU's privileged registers; build Linux with the patch in \
         amdgpu-privileged, and run as root or with CAP_SYS_RAWIO"
    )]
    Unprivileged,
    #[error(
        "this GPU cannot run a loop, since its command processor {0}; use `peerlane stream \
         --kernel`, and send us the report of `peerlane selftest`"
    )]
    Unfit(&'static str),
    #[error("cannot allocate {0} of VRAM; ask for at least a byte and no more than is free")]
    NoVram(Size),
    #[error(
        "the GPU cannot reach this buffer directly, and a swiotlb bounce buffer would give wrong \
         bytes; keep the pool below 2 GiB and its bus address below 1 TiB"
    )]
    Unreachable,
    #[error("{len} bytes at offset {offset:#x} do not fit a GPU buffer of {size}")]
    OutOfBounds { offset: u64, len: u64, size: Size },
    #[error("a copy's source and destination overlap; copy through another buffer")]
    Overlap,
    #[error("a flag's offset must be a multiple of 4")]
    MisalignedFlag,
    #[error("{what} must be a multiple of {to} bytes")]
    Misaligned { what: &'static str, to: u64 },
    #[error("a program must hold Label({0}) exactly once")]
    BadLabel(u32),
    #[error("a program has more than 4 MiB of packets between two jumps; split it")]
    ProgramTooLong,
    #[error("this buffer or job belongs to another opening of the GPU; make it again")]
    Foreign,
    #[error("a job holds {MAX_COMMANDS} commands, counting each 2 MiB of a copy; split it")]
    JobTooLong,
    #[error("{MAX_JOBS} GPU jobs are in flight; wait for the oldest before submitting more")]
    QueueFull,
    #[error("the GPU did not finish within {0:?}; if it hangs, amdgpu resets it after 10 s")]
    Timeout(Duration),
    #[error(
        "GPU page fault at {address} (status {status:#x}), so copied data may be wrong; \
         see `dmesg`, check the indices of any kernel that ran, and start again"
    )]
    PageFault {
        address: GpuAddr,
        /// `VM_CONTEXT1_PROTECTION_FAULT_STATUS`.
        status: u32,
    },
    #[error("the GPU was reset, which lost its jobs and VRAM; see `dmesg`, and start again")]
    Reset,
    /// amdgpu ended a kernel without resetting the GPU.
    #[error(
        "a kernel ran into amdgpu's job timeout and was killed; look for a loop in it that never \
         ends, and start again"
    )]
    KernelKilled,
    #[error(transparent)]
    Mapping(#[from] OutOfRange),
    #[error("amdgpu cannot {step}: {cause}")]
    System {
        step: &'static str,
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn system(step: &'static str, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        Self::System { step, cause }
    }
}
