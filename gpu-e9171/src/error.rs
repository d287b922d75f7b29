//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use pcie::{GpuAddr, OutOfRange, PciAddress, Size};

use crate::{Label, MAX_COMMANDS, MAX_JOBS};

/// Why the GPU cannot be opened, or a job cannot be run or trusted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel knows no such function.
    #[error("there is no PCI function {0}; `lspci -D` lists them")]
    NoDevice(PciAddress),
    /// The function is not an AMD GPU.
    #[error("{0} is not an AMD GPU; `lspci -D -d 1002:` lists AMD's functions")]
    NotAmdGpu(PciAddress),
    /// The GPU's copy engine takes other packets.
    #[error(
        "the GPU at {address} has SDMA version {sdma}, and only version 3 is supported; \
         use a Polaris card such as the Radeon E9171"
    )]
    OtherChip {
        /// The GPU.
        address: PciAddress,
        /// Its engine's major version.
        sdma: u32,
    },
    /// The driver is not in the kernel.
    #[error("amdgpu is not loaded; run `peerlane apply`, then `modprobe amdgpu`")]
    NotLoaded,
    /// The driver is the stock one, on a big-endian host.
    #[error(
        "this kernel's amdgpu lacks the byte-order patches, without which the GPU cannot start on \
         a big-endian CPU; build the kernel with the patches in Peerlane's \
         bsp-layer/recipes-kernel/linux/files/amdgpu-byte-order"
    )]
    Unpatched,
    /// Another driver has the GPU, or `driver_override` names one.
    #[error(
        "the GPU at {address} is reserved for {driver}, not amdgpu; run `peerlane apply`, \
         or unbind it and clear its driver_override"
    )]
    Reserved {
        /// The GPU.
        address: PciAddress,
        /// The other driver.
        driver: String,
    },
    /// The driver is loaded but has no render node for the GPU.
    #[error(
        "amdgpu is loaded but did not start the GPU at {0}; the first amdgpu error in `dmesg` says \
         why (-12: its BARs do not fit, run `peerlane plan` and `peerlane apply`; \
         -2: its firmware is not installed)"
    )]
    ProbeFailed(PciAddress),
    /// The driver started, but its copy engines did not.
    #[error(
        "the GPU at {0} has no working SDMA ring; look for failed ring or IB tests in `dmesg`, and \
         load amdgpu with the options in Peerlane's amdgpu.conf"
    )]
    NoSdma(PciAddress),
    /// The compute rings did not start, or belong to another generation.
    #[error(
        "the GPU at {0} has no working gfx8 compute ring, so it cannot run kernels; look for \
         failed ring tests in `dmesg`, and load amdgpu with the options in Peerlane's amdgpu.conf"
    )]
    NoCompute(PciAddress),
    /// The render node cannot be opened.
    #[error("cannot open {}: {cause}; run as root or in the group that owns it", path.display())]
    Open {
        /// The render node.
        path: PathBuf,
        /// The kernel's answer.
        cause: io::Error,
    },
    /// There is not that much VRAM, or none was asked for.
    #[error("cannot allocate {0} of VRAM; ask for at least a byte and no more than is free")]
    NoVram(Size),
    /// The exporter refused to map its memory for the GPU.
    #[error(
        "the GPU cannot reach this buffer directly, and a swiotlb bounce buffer would give wrong \
         bytes; keep the pool below 2 GiB and its bus address below 1 TiB"
    )]
    Unreachable,
    /// A command leaves its buffer.
    #[error("{len} bytes at offset {offset:#x} do not fit a GPU buffer of {size}")]
    OutOfBounds {
        /// Where the range starts.
        offset: u64,
        /// Its length.
        len: u64,
        /// The buffer's length.
        size: Size,
    },
    /// A copy would overwrite its own source.
    #[error("a copy's source and destination overlap; copy through another buffer")]
    Overlap,
    /// A flag is not on a word boundary.
    #[error("a flag's offset must be a multiple of 4")]
    MisalignedFlag,
    /// A step's address or length is not aligned.
    #[error("{what} must be a multiple of {to} bytes")]
    Misaligned {
        /// Which.
        what: &'static str,
        /// The alignment that it needs.
        to: u64,
    },
    /// A jump has no target, or two.
    #[error("a program must hold {0:?} exactly once")]
    BadLabel(Label),
    /// The program does not fit the packet that calls it.
    #[error("a program has more than 4 MiB of packets between two jumps; split it")]
    ProgramTooLong,
    /// A buffer or job was given to a [`Gpu`](crate::Gpu) that did not make it.
    #[error("this buffer or job belongs to another opening of the GPU; make it again")]
    Foreign,
    /// The job does not fit a command buffer.
    #[error("a job holds {MAX_COMMANDS} commands, counting each 2 MiB of a copy; split it")]
    JobTooLong,
    /// Every command buffer is in use.
    #[error("{MAX_JOBS} GPU jobs are in flight; wait for the oldest before submitting more")]
    QueueFull,
    /// Jobs were still running when the time was up.
    #[error("the GPU did not finish within {0:?}; if it hangs, amdgpu resets it after 10 s")]
    Timeout(Duration),
    /// The GPU touched an address that is not mapped.
    #[error(
        "GPU page fault at {address} (status {status:#x}), so copied data may be wrong; \
         see `dmesg`, check the indices of any kernel that ran, and start again"
    )]
    PageFault {
        /// The page.
        address: GpuAddr,
        /// `VM_CONTEXT1_PROTECTION_FAULT_STATUS`.
        status: u32,
    },
    /// The GPU was reset.
    #[error("the GPU was reset, which lost its jobs and VRAM; see `dmesg`, and start again")]
    Reset,
    /// amdgpu ended a kernel without resetting the GPU.
    #[error(
        "a kernel ran into amdgpu's job timeout and was killed; look for a loop in it that never \
         ends, and start again"
    )]
    KernelKilled,
    /// A command buffer was accessed out of bounds.
    #[error(transparent)]
    Mapping(#[from] OutOfRange),
    /// Any other failure of a system call.
    #[error("amdgpu cannot {step}: {cause}")]
    System {
        /// What was being done.
        step: &'static str,
        /// The kernel's answer.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn system(step: &'static str, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        Self::System { step, cause }
    }
}
