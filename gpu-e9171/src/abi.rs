//! The parts of Linux's `drm.h` and `amdgpu_drm.h` that we use, under the same names.
//!
//! Where a result overlays its request, the type is a real union: on a big-endian host a `u32`
//! is not the low half of the `u64` beneath it.

use nix::sys::ioctl::ioctl_num_type;
use nix::{request_code_readwrite, request_code_write};

pub const CLOEXEC: u32 = nix::libc::O_CLOEXEC.cast_unsigned();
pub const RDWR: u32 = nix::libc::O_RDWR.cast_unsigned();
pub const GEM_DOMAIN_GTT: u64 = 2;
pub const GEM_DOMAIN_VRAM: u64 = 4;
pub const GEM_CREATE_VRAM_CLEARED: u64 = 8;
pub const GEM_OP_GET_GEM_CREATE_INFO: u32 = 0;
pub const VA_OP_MAP: u32 = 1;
pub const VM_PAGE_READABLE: u32 = 2;
pub const VM_PAGE_WRITEABLE: u32 = 4;
pub const VM_PAGE_EXECUTABLE: u32 = 8;
pub const CTX_OP_ALLOC_CTX: u32 = 1;
pub const CTX_OP_QUERY_STATE2: u32 = 4;
pub const CTX_OP_SET_STABLE_PSTATE: u32 = 6;
pub const CTX_STABLE_PSTATE_PEAK: u32 = 4;
pub const CTX_QUERY2_FLAGS_RESET: u64 = 1;
pub const CTX_QUERY2_FLAGS_VRAMLOST: u64 = 2;
pub const CTX_QUERY2_FLAGS_GUILTY: u64 = 4;
pub const CTX_QUERY2_FLAGS_RESET_IN_PROGRESS: u64 = 0x20;
pub const HW_IP_COMPUTE: u32 = 1;
pub const HW_IP_DMA: u32 = 2;
pub const IB_FLAG_PRIVILEGED: u32 = 1 << 30;
pub const CHUNK_ID_IB: u32 = 1;
pub const CHUNK_ID_FENCE: u32 = 2;
pub const CHUNK_ID_BO_HANDLES: u32 = 6;
pub const INFO_ACCEL_WORKING: u32 = 0;
pub const INFO_HW_IP_INFO: u32 = 2;
pub const INFO_DEV_INFO: u32 = 0x16;
pub const INFO_GPUVM_FAULT: u32 = 0x23;

/// The argument of an ioctl.
pub trait Request: Copy {
    const NUMBER: ioctl_num_type;
}

macro_rules! requests {
    ($($argument:ty = $encode:ident($number:literal);)*) => {$(
        impl Request for $argument {
            const NUMBER: ioctl_num_type = $encode!(b'd', $number, size_of::<Self>());
        }
    )*};
}

requests! {
    GemClose = request_code_write(0x09);
    PrimeExport = request_code_readwrite(0x2d);
    PrimeHandle = request_code_readwrite(0x2e);
    GemCreate = request_code_readwrite(0x40);
    GemMmap = request_code_readwrite(0x41);
    Ctx = request_code_readwrite(0x42);
    Cs = request_code_readwrite(0x44);
    Info = request_code_write(0x45);
    GemVa = request_code_write(0x48);
    WaitCs = request_code_readwrite(0x49);
    GemOp = request_code_readwrite(0x50);
}

/// The same structure as for an import, under the export's number.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct PrimeExport(pub PrimeHandle);

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}

structs! {
    GemClose { handle: u32, pad: u32 }
    PrimeHandle { handle: u32, flags: u32, fd: i32 }
    GemCreateIn { bo_size: u64, alignment: u64, domains: u64, domain_flags: u64 }
    GemHandle { handle: u32, _pad: u32 }
    GemMmapOut { addr_ptr: u64 }
    GemOp { handle: u32, op: u32, value: u64 }
    GemVa {
        handle: u32, _pad: u32, operation: u32, flags: u32,
        va_address: u64, offset_in_bo: u64, map_size: u64,
    }
    CtxIn { op: u32, flags: u32, ctx_id: u32, priority: i32 }
    CtxAlloc { ctx_id: u32, _pad: u32 }
    CtxState { flags: u64, hangs: u32, reset_status: u32 }
    CsIn { ctx_id: u32, bo_list_handle: u32, num_chunks: u32, flags: u32, chunks: u64 }
    CsOut { handle: u64 }
    CsChunk { chunk_id: u32, length_dw: u32, chunk_data: u64 }
    CsChunkIb {
        _pad: u32, flags: u32, va_start: u64, ib_bytes: u32,
        ip_type: u32, ip_instance: u32, ring: u32,
    }
    CsChunkFence { handle: u32, offset: u32 }
    BoListIn { operation: u32, list_handle: u32, bo_number: u32, bo_info_size: u32, bo_info_ptr: u64 }
    BoListEntry { bo_handle: u32, bo_priority: u32 }
    WaitCsIn { handle: u64, timeout: u64, ip_type: u32, ip_instance: u32, ring: u32, ctx_id: u32 }
    WaitCsOut { status: u64 }
    // `read_mmr_reg` is the widest of the query's alternative arguments.
    Info { return_pointer: u64, return_size: u32, query: u32, read_mmr_reg: [u32; 4] }
    InfoHwIp {
        hw_ip_version_major: u32, hw_ip_version_minor: u32, capabilities_flags: u64,
        ib_start_alignment: u32, ib_size_alignment: u32,
        available_rings: u32, ip_discovery_version: u32,
    }
    // The start of a longer answer.
    InfoDevice { _earlier: [u32; 7], gpu_counter_freq: u32 }
    InfoGpuvmFault { addr: u64, status: u32, vmhub: u32 }
}

macro_rules! unions {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub union $name { $(pub $field: $type),* }
    )*};
}

// `input` is always as wide as its union, so setting it leaves no byte undefined.
unions! {
    GemCreate { input: GemCreateIn, out: GemHandle }
    GemMmap { input: GemHandle, out: GemMmapOut }
    Ctx { input: CtxIn, alloc: CtxAlloc, state: CtxState }
    Cs { input: CsIn, out: CsOut }
    WaitCs { input: WaitCsIn, out: WaitCsOut }
}
