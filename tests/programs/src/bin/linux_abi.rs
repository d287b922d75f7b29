//! Prints what our Rust believes about Linux's interfaces, for `tests/tests/gpu_abi.rs`.
//!
//! Each line is a value, a space, and a C expression that must have that value.
#![allow(dead_code)]

#[path = "../../../../gpu-e9171/src/abi.rs"]
mod amdgpu;
#[path = "../../../../platform/src/abi.rs"]
mod module;
#[path = "../../../../gpu-e9171/src/pm4.rs"]
mod pm4;
#[path = "../../../../gpu-e9171/src/sdma.rs"]
mod sdma;

use std::mem::offset_of;

use amdgpu::*;
use pcie::GpuAddr;
use ring::control::{ABORT, Alarm, BY_MODULE};

fn claim(value: impl std::fmt::Display, expression: &str) {
    println!("{value} {expression}");
}

fn claim_member(c_type: &str, member: &str, offset: usize, size: usize) {
    claim(offset, &format!("offsetof({c_type}, {member})"));
    claim(size, &format!("sizeof((({c_type} *)0)->{member})"));
}

/// The pattern makes it an error to leave a field out.
macro_rules! structs {
    ($($rust:path = $c:literal { $($field:ident)* })*) => {$({
        use $rust as Type;
        let Type { $($field),* } = Default::default();
        claim(size_of::<Type>(), concat!("sizeof(", $c, ")"));
        $(claim_member($c, stringify!($field), offset_of!(Type, $field), size_of_val(&$field));)*
    })*};
}

macro_rules! constants {
    ($prefix:literal, $module:ident: $($name:ident)*) => {
        $(claim($module::$name, concat!($prefix, stringify!($name)));)*
    };
}

fn amdgpu_numbers() {
    // Each number holds the size of its argument, which covers the unions.
    claim(GemClose::NUMBER, "DRM_IOCTL_GEM_CLOSE");
    claim(PrimeHandle::NUMBER, "DRM_IOCTL_PRIME_FD_TO_HANDLE");
    claim(PrimeExport::NUMBER, "DRM_IOCTL_PRIME_HANDLE_TO_FD");
    claim(CLOEXEC, "DRM_CLOEXEC");
    claim(RDWR, "DRM_RDWR");
    claim(GemCreate::NUMBER, "DRM_IOCTL_AMDGPU_GEM_CREATE");
    claim(GemMmap::NUMBER, "DRM_IOCTL_AMDGPU_GEM_MMAP");
    claim(GemOp::NUMBER, "DRM_IOCTL_AMDGPU_GEM_OP");
    claim(GemVa::NUMBER, "DRM_IOCTL_AMDGPU_GEM_VA");
    claim(Ctx::NUMBER, "DRM_IOCTL_AMDGPU_CTX");
    claim(Cs::NUMBER, "DRM_IOCTL_AMDGPU_CS");
    claim(WaitCs::NUMBER, "DRM_IOCTL_AMDGPU_WAIT_CS");
    claim(Info::NUMBER, "DRM_IOCTL_AMDGPU_INFO");
    constants!("AMDGPU_", amdgpu:
        GEM_DOMAIN_GTT GEM_DOMAIN_VRAM GEM_CREATE_VRAM_CLEARED GEM_OP_GET_GEM_CREATE_INFO
        VA_OP_MAP VM_PAGE_READABLE VM_PAGE_WRITEABLE CTX_OP_ALLOC_CTX CTX_OP_QUERY_STATE2
        CTX_OP_SET_STABLE_PSTATE CTX_STABLE_PSTATE_PEAK IB_FLAG_PRIVILEGED
        CTX_QUERY2_FLAGS_RESET CTX_QUERY2_FLAGS_VRAMLOST CTX_QUERY2_FLAGS_GUILTY
        CTX_QUERY2_FLAGS_RESET_IN_PROGRESS HW_IP_DMA CHUNK_ID_IB CHUNK_ID_FENCE
        CHUNK_ID_BO_HANDLES INFO_ACCEL_WORKING INFO_HW_IP_INFO INFO_GPUVM_FAULT
        VM_PAGE_EXECUTABLE HW_IP_COMPUTE INFO_DEV_INFO
    );
}

fn amdgpu_layouts() {
    structs! {
        GemClose = "struct drm_gem_close" { handle pad }
        PrimeHandle = "struct drm_prime_handle" { handle flags fd }
        GemCreateIn = "struct drm_amdgpu_gem_create_in" { bo_size alignment domains domain_flags }
        GemHandle = "struct drm_amdgpu_gem_create_out" { handle _pad }
        GemHandle = "struct drm_amdgpu_gem_mmap_in" { handle _pad }
        GemMmapOut = "struct drm_amdgpu_gem_mmap_out" { addr_ptr }
        GemOp = "struct drm_amdgpu_gem_op" { handle op value }
        GemVa = "struct drm_amdgpu_gem_va" {
            handle _pad operation flags va_address offset_in_bo map_size
        }
        CtxIn = "struct drm_amdgpu_ctx_in" { op flags ctx_id priority }
        CtxAlloc = "typeof((union drm_amdgpu_ctx_out){}.alloc)" { ctx_id _pad }
        CtxState = "typeof((union drm_amdgpu_ctx_out){}.state)" { flags hangs reset_status }
        CsIn = "struct drm_amdgpu_cs_in" { ctx_id bo_list_handle num_chunks flags chunks }
        CsOut = "struct drm_amdgpu_cs_out" { handle }
        CsChunk = "struct drm_amdgpu_cs_chunk" { chunk_id length_dw chunk_data }
        CsChunkIb = "struct drm_amdgpu_cs_chunk_ib" {
            _pad flags va_start ib_bytes ip_type ip_instance ring
        }
        CsChunkFence = "struct drm_amdgpu_cs_chunk_fence" { handle offset }
        BoListIn = "struct drm_amdgpu_bo_list_in" {
            operation list_handle bo_number bo_info_size bo_info_ptr
        }
        BoListEntry = "struct drm_amdgpu_bo_list_entry" { bo_handle bo_priority }
        WaitCsIn = "struct drm_amdgpu_wait_cs_in" { handle timeout ip_type ip_instance ring ctx_id }
        WaitCsOut = "struct drm_amdgpu_wait_cs_out" { status }
        Info = "struct drm_amdgpu_info" { return_pointer return_size query read_mmr_reg }
        InfoHwIp = "struct drm_amdgpu_info_hw_ip" {
            hw_ip_version_major hw_ip_version_minor capabilities_flags ib_start_alignment
            ib_size_alignment available_rings ip_discovery_version
        }
        InfoGpuvmFault = "struct drm_amdgpu_info_gpuvm_fault" { addr status vmhub }
    }
    let clock = offset_of!(InfoDevice, gpu_counter_freq);
    claim_member(
        "struct drm_amdgpu_info_device",
        "gpu_counter_freq",
        clock,
        4,
    );
    let first_argument = offset_of!(Info, read_mmr_reg);
    claim_member(
        "struct drm_amdgpu_info",
        "query_hw_ip.type",
        first_argument,
        4,
    );
}

fn module_interface() {
    constants!("PEERLANE_", module:
        BARS BAR_SHIFT GET_INFO EXPORT ENABLE_DMA DISABLE_DMA EXPORT_BAR PIN OPEN_CARD GUARD
        EXPORT_READ_ONLY GUARD_MAX_MS JOB_TIMEOUT MARK_FAULTS ARM STOP FLUSHED MOST_WRITES
    );
    structs! {
        module::Info = "struct peerlane_info" { pool_size bar_size }
        module::Export = "struct peerlane_export" { offset size bus_address flags fd }
        module::ExportBar = "struct peerlane_export_bar" { offset size bus_address bar fd }
        module::Pin = "struct peerlane_pin" {
            bus_address size fd peer_bus peer_devfn peer_bar flags
        }
        module::Card = "struct peerlane_card" { fd bus devfn flags }
        module::Guard = "struct peerlane_guard" { drm_fd fd abort heartbeat limit_ms flags }
        module::Write = "struct peerlane_write" { offset fd bar value flags }
        module::Failsafe = "struct peerlane_failsafe" {
            writes limit_us count sink_count fd abort pulse flags
        }
    }
    claim(BY_MODULE - ABORT, "PEERLANE_ABORT_BYTE");
    claim(Alarm::Now as u8, "PEERLANE_ABORT_NOW");
    claim(Alarm::Hung as u8, "PEERLANE_ABORT_HUNG");
    claim(Alarm::Stalled as u8, "PEERLANE_ABORT_STALLED");
    claim(Alarm::Reset as u8, "PEERLANE_ABORT_RESET");
}

/// `copy_packet` and the others are built from the driver's field macros.
fn sdma_packets() {
    let (from, to) = (GpuAddr(0xa_1234_5671), GpuAddr(0x5_89ab_cdec));
    let copy = |len| {
        let call = format!("copy_packet({}, {}, {len})", from.0, to.0);
        (sdma::copy(from, to, len), call)
    };
    let fence = (
        sdma::fence(to, 0xf1e2_d3c4),
        format!("fence_packet({}, 0xf1e2d3c4)", to.0),
    );
    let fill = (
        sdma::fill(to, 0xa5, 4100),
        format!("fill_packet({}, 0xa5a5a5a5, 4100)", to.0),
    );
    let idle = (sdma::IDLE, "idle_packet()".to_owned());
    for (packet, call) in [copy(1), copy(4097), copy(sdma::MAX_COPY), fence, fill, idle] {
        for (index, word) in packet.iter().enumerate() {
            claim(word, &format!("{call}.word[{index}]"));
        }
    }
}

/// Each packet's first words. Linux's headers lack the fields of COPY_DATA and of a branch.
fn pm4_packets() {
    constants!("mm", pm4:
        COMPUTE_START_X COMPUTE_PGM_LO COMPUTE_PGM_RSRC1 COMPUTE_RESOURCE_LIMITS COMPUTE_USER_DATA_0
        VM_CONTEXT1_CNTL VM_CONTEXT1_PROTECTION_FAULT_STATUS HDP_MEM_COHERENCY_FLUSH_CNTL
    );
    let at = GpuAddr(0x5_89ab_cde8);
    let to = pm4::Target {
        address: at,
        words: 24,
        is_privileged: true,
    };
    let condition = pm4::Condition {
        mask: 0xf0,
        compare: pm4::Compare::AtLeast,
        reference: 7,
    };
    let packets: [(_, &[&str]); _] = [
        (vec![pm4::NOP], &["PACKET3(PACKET3_NOP, 0x3fff)"]),
        (
            pm4::set_registers(pm4::COMPUTE_PGM_LO, &[1, 2]),
            &[
                "PACKET3_COMPUTE(PACKET3_SET_SH_REG, 2)",
                "mmCOMPUTE_PGM_LO - PACKET3_SET_SH_REG_START",
            ],
        ),
        (
            pm4::dispatch(9, false),
            &[
                "PACKET3_COMPUTE(PACKET3_DISPATCH_DIRECT, 3)",
                "9",
                "1",
                "1",
                "INITIATOR",
            ],
        ),
        (
            pm4::wait_for_shaders(),
            &[
                "PACKET3(PACKET3_EVENT_WRITE, 0)",
                "EVENT_TYPE(CS_PARTIAL_FLUSH) | EVENT_INDEX(4)",
            ],
        ),
        (
            pm4::flush(pm4::INVALIDATE_ALL),
            &["PACKET3(PACKET3_ACQUIRE_MEM, 5)", "INVALIDATE_ALL"],
        ),
        (
            pm4::flush(pm4::WRITE_BACK),
            &["PACKET3(PACKET3_ACQUIRE_MEM, 5)", "WRITE_BACK"],
        ),
        (
            pm4::release(at, 1),
            &[
                "PACKET3(PACKET3_RELEASE_MEM, 5)",
                "EOP_TCL1_ACTION_EN | EOP_TC_ACTION_EN | EOP_TC_WB_ACTION_EN | EVENT_TYPE(CACHE_FLUSH_AND_INV_TS_EVENT) | EVENT_INDEX(5)",
                "DATA_SEL(1) | INT_SEL(0)",
            ],
        ),
        (
            pm4::write(at, 1).into(),
            &[
                "PACKET3(PACKET3_WRITE_DATA, 3)",
                "WRITE_DATA_DST_SEL(5) | WR_CONFIRM",
            ],
        ),
        (
            pm4::fill(7, at, 8).into(),
            &[
                "PACKET3(PACKET3_DMA_DATA, 5)",
                "PACKET3_DMA_DATA_CP_SYNC | PACKET3_DMA_DATA_SRC_SEL(2)",
                "7",
            ],
        ),
        (
            pm4::signal(at, 1),
            &[
                "PACKET3(PACKET3_RELEASE_MEM, 5)",
                "EVENT_TYPE(BOTTOM_OF_PIPE_TS) | EVENT_INDEX(5)",
                "DATA_SEL(1) | INT_SEL(0)",
            ],
        ),
        (pm4::skipped(1), &["PACKET3(PACKET3_NOP, 0x3fff)"]),
        (pm4::skipped(9), &["PACKET3(PACKET3_NOP, 7)"]),
        (
            pm4::copy(at, at, 8).into(),
            &["PACKET3(PACKET3_DMA_DATA, 5)", "PACKET3_DMA_DATA_CP_SYNC"],
        ),
        (
            pm4::copy_register(1, at),
            &["PACKET3(PACKET3_COPY_DATA, 4)"],
        ),
        (
            pm4::flush_hdp(),
            &[
                "PACKET3(PACKET3_WAIT_REG_MEM, 5)",
                "WAIT_REG_MEM_OPERATION(1) | WAIT_REG_MEM_FUNCTION(3)",
                "mmGPU_HDP_FLUSH_REQ",
                "mmGPU_HDP_FLUSH_DONE",
                "GPU_HDP_FLUSH_DONE__CP9_MASK",
            ],
        ),
        (
            pm4::invalidate_hdp(),
            &[
                "PACKET3(PACKET3_WRITE_DATA, 3)",
                "WRITE_DATA_DST_SEL(0) | WR_CONFIRM",
                "mmHDP_DEBUG0",
            ],
        ),
        (
            pm4::wait(at, condition),
            &["PACKET3(PACKET3_WAIT_REG_MEM, 5)"],
        ),
        (pm4::jump(to), &["PACKET3(PACKET3_INDIRECT_BUFFER, 2)"]),
        (
            pm4::Branch::on_word(at, condition).packet(to, to),
            &["PACKET3(PACKET3_INDIRECT_BUFFER, 12)"],
        ),
    ];
    let partial = "INITIATOR | COMPUTE_DISPATCH_INITIATOR__PARTIAL_TG_EN_MASK";
    claim(pm4::dispatch(9, true)[4], partial);
    for (packet, expressions) in packets {
        for (word, expression) in packet.iter().zip(expressions) {
            claim(word, &format!("(uint32_t)({expression})"));
        }
    }
}

fn main() {
    let big_endian = u8::from(cfg!(target_endian = "big"));
    claim(big_endian, "__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__");
    amdgpu_numbers();
    amdgpu_layouts();
    module_interface();
    sdma_packets();
    pm4_packets();
}
