//! Why a file cannot be launched.

use super::limits::{DISPATCH_PACKET_AT, LARGEST_GROUP, MOST_SCRATCH_BYTES};

const REBUILD: &str = "build it from its source with `peerlane compile`";

/// What is wrong with a code object.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum CodeError {
    #[error("this is not a compiled kernel; {REBUILD}")]
    NotElf,
    #[error("this is code for a CPU, not for an AMD GPU; {REBUILD}")]
    NotForGpu,
    /// It is for the GPU with this `EF_AMDGPU_MACH`.
    #[error("it was built for {}, and the E9171 is gfx803; {REBUILD}", gpu_name(*.0))]
    OtherGpu(u32),
    #[error("it is not an amdhsa code object of version 4 to 6; {REBUILD}")]
    OtherFormat,
    #[error("it has not been linked; {REBUILD}")]
    NotLinked,
    #[error("it is truncated or damaged; copy it again as a binary file, or {REBUILD}")]
    Truncated,
    #[error("it is damaged: {0}; {REBUILD}")]
    Damaged(&'static str),
    #[error("its code and constants take more than 16 MiB; make its tables smaller")]
    TooLarge,
    #[error("it has the undefined symbol `{0}`; define it in the source")]
    Undefined(String),
    #[error(
        "it needs relocations, as a constant that holds a pointer does; store an index instead"
    )]
    Relocations,
    #[error("it holds no kernel; mark one function `kernel`")]
    NoKernel,
    #[error("it holds several kernels ({0}); list them as the steps of a chain")]
    SeveralKernels(String),
    #[error(
        "the kernel needs {0} bytes of private memory for each work-item, and {MOST_SCRATCH_BYTES} \
         is the most; make its arrays smaller, or give it a buffer"
    )]
    Scratch(u32),
    #[error("the kernel calls a function recursively, which OpenCL C does not allow")]
    Recursion,
    #[error("the kernel needs {0}, which only ROCm provides; remove any trap, and {REBUILD}")]
    NeedsRuntime(String),
    #[error(
        "the kernel's arguments take {0} bytes, and {DISPATCH_PACKET_AT} is the most; {REBUILD}"
    )]
    TooManyArguments(u32),
    #[error(
        "its work-groups are {0:?}; use reqd_work_group_size(N, 1, 1) with N up to {LARGEST_GROUP}, or a chain"
    )]
    GroupShape([u32; 3]),
}

/// By the table of `EF_AMDGPU_MACH` values in LLVM's AMDGPU user guide.
fn gpu_name(machine: u32) -> String {
    const FROM_0X20: &str = "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 \
        908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a \
        940 1100 1013 1150 1103 1036 1101 1102 1200 - 1151 941 942 - 1201 950";
    let index = (machine as usize).wrapping_sub(0x20);
    match FROM_0X20.split_whitespace().nth(index) {
        None | Some("-") => format!("AMD GPU number {machine:#x}"),
        Some(number) => format!("gfx{number}"),
    }
}
