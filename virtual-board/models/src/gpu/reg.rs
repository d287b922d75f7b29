//! Register numbers, in dwords, under the names that Linux's `asic_reg` headers use.

pub const COUNT: u32 = 0x1_0000;

pub const PCIE_DATA: u32 = 0x0f;
pub const SMC_IND_DATA_0: u32 = 0x81;
pub const SMC_IND_INDEX_1: u32 = 0x82;
pub const SMC_IND_DATA_7: u32 = 0x8f;
pub const SMC_IND_ACCESS_CNTL: u32 = 0x92;
pub const SMC_MESSAGE_0: u32 = 0x94;
pub const SMC_RESP_0: u32 = 0x95;
pub const SMC_MSG_ARG_0: u32 = 0xa4;
pub const SMC_IND_DATA_11: u32 = 0x1ad;
pub const SRBM_GFX_CNTL: u32 = 0x391;

pub const VM_CONTEXT0_CNTL: u32 = 0x504;
pub const VM_CONTEXT1_CNTL: u32 = 0x505;
pub const VM_CONTEXT1_CNTL2: u32 = 0x50d;
pub const VM_CONTEXT8_PAGE_TABLE_BASE_ADDR: u32 = 0x50e;
pub const VM_CONTEXT1_PROTECTION_FAULT_STATUS: u32 = 0x537;
pub const VM_CONTEXT1_PROTECTION_FAULT_ADDR: u32 = 0x53f;
pub const VM_CONTEXT1_PROTECTION_FAULT_DEFAULT_ADDR: u32 = 0x547;
pub const VM_CONTEXT0_PAGE_TABLE_BASE_ADDR: u32 = 0x54f;
pub const VM_CONTEXT0_PAGE_TABLE_START_ADDR: u32 = 0x557;
pub const VM_CONTEXT0_PAGE_TABLE_END_ADDR: u32 = 0x55f;
pub const VM_CONTEXT1_PAGE_TABLE_END_ADDR: u32 = 0x560;
pub const BIOS_SCRATCH_0: u32 = 0x5c9;
pub const BIOS_SCRATCH_4: u32 = 0x5cd;
pub const BIOS_SCRATCH_7: u32 = 0x5d0;
/// In BIOS_SCRATCH_7: the VBIOS has set the chip up.
pub const POSTED: u32 = 0x200;
pub const BIOS_SCRATCH_13: u32 = 0x5d6;
pub const BIOS_SCRATCH_14: u32 = 0x5d7;
pub const BIOS_SCRATCH_15: u32 = 0x5d8;

pub const MC_SHARED_CHMAP: u32 = 0x801;
pub const MC_VM_FB_LOCATION: u32 = 0x809;
pub const MC_ARB_DRAM_TIMING: u32 = 0x9dd;
pub const MC_ARB_DRAM_TIMING2: u32 = 0x9de;
pub const MC_ARB_CG: u32 = 0x9fa;
pub const MC_ARB_BURST_TIME: u32 = 0xa02;
pub const MC_SEQ_RAS_TIMING: u32 = 0xa28;
pub const MC_SEQ_CAS_TIMING: u32 = 0xa29;
pub const MC_SEQ_MISC_TIMING: u32 = 0xa2a;
pub const MC_SEQ_SUP_CNTL: u32 = 0xa32;
pub const MC_SEQ_SUP_PGM: u32 = 0xa33;
pub const MC_SEQ_MISC0: u32 = 0xa80;
pub const HDP_NONSURFACE_INFO: u32 = 0xb02;
pub const HDP_DEBUG0: u32 = 0xbcc;

pub const IH_VMID_0_LUT: u32 = 0xe00;
pub const IH_RB_CNTL: u32 = 0xe30;
pub const IH_RB_BASE: u32 = 0xe31;
pub const IH_RB_RPTR: u32 = 0xe32;
pub const IH_RB_WPTR: u32 = 0xe33;
pub const IH_RB_WPTR_ADDR_HI: u32 = 0xe34;
pub const IH_RB_WPTR_ADDR_LO: u32 = 0xe35;
pub const IH_DOORBELL_RPTR: u32 = 0xe42;

pub const CC_BIF_BX_FUSESTRAP0: u32 = 0x14d7;
/// In CC_BIF_BX_FUSESTRAP0.
pub const BACO_CAPABLE: u32 = 2;
pub const BACO_CNTL: u32 = 0x14e5;
pub const CONFIG_MEMSIZE: u32 = 0x150a;
pub const HDP_MEM_COHERENCY_FLUSH_CNTL: u32 = 0x1520;
pub const GPU_HDP_FLUSH_REQ: u32 = 0x1537;
pub const GPU_HDP_FLUSH_DONE: u32 = 0x1538;

pub const GRBM_STATUS2: u32 = 0x2002;
pub const CP_MEC_CNTL: u32 = 0x208d;
pub const CP_ME_CNTL: u32 = 0x21b6;
pub const CC_GC_SHADER_ARRAY_CONFIG: u32 = 0x226f;
pub const CP_RB0_BASE: u32 = 0x3040;
pub const CP_RB0_CNTL: u32 = 0x3041;
pub const CP_RB0_RPTR_ADDR: u32 = 0x3043;
pub const CP_RB0_WPTR: u32 = 0x3045;
pub const CP_RB_WPTR_POLL_ADDR_LO: u32 = 0x3046;
pub const CP_ENDIAN_SWAP: u32 = 0x3050;
pub const CP_RB_DOORBELL_CONTROL: u32 = 0x3059;
pub const CP_INT_CNTL_RING0: u32 = 0x306a;
pub const CP_ME1_PIPE0_INT_CNTL: u32 = 0x3085;
pub const CP_RB0_BASE_HI: u32 = 0x30b1;

// Banked: one set for each compute queue.
pub const CP_MQD_BASE_ADDR: u32 = 0x3245;
pub const CP_HQD_ACTIVE: u32 = 0x3247;
pub const CP_HQD_PQ_BASE: u32 = 0x324d;
pub const CP_HQD_PQ_RPTR: u32 = 0x324f;
pub const CP_HQD_PQ_RPTR_REPORT_ADDR: u32 = 0x3250;
pub const CP_HQD_PQ_WPTR_POLL_ADDR: u32 = 0x3252;
pub const CP_HQD_PQ_DOORBELL_CONTROL: u32 = 0x3254;
pub const CP_HQD_PQ_WPTR: u32 = 0x3255;
pub const CP_HQD_PQ_CONTROL: u32 = 0x3256;
pub const CP_HQD_DEQUEUE_REQUEST: u32 = 0x325d;
pub const CP_HQD_EOP_DONES: u32 = 0x327a;

pub const SDMA0_CNTL: u32 = 0x3404;
pub const SDMA0_F32_CNTL: u32 = 0x3412;
pub const SDMA0_GFX_RB_CNTL: u32 = 0x3480;
pub const SDMA0_GFX_RB_BASE: u32 = 0x3481;
pub const SDMA0_GFX_RB_RPTR: u32 = 0x3483;
pub const SDMA0_GFX_RB_WPTR_POLL_CNTL: u32 = 0x3485;
pub const SDMA0_GFX_RB_WPTR_POLL_ADDR_HI: u32 = 0x3486;
pub const SDMA0_GFX_RB_RPTR_ADDR_HI: u32 = 0x3488;
pub const SDMA0_GFX_IB_CNTL: u32 = 0x348a;
pub const SDMA0_GFX_DOORBELL: u32 = 0x3492;
/// From a register of the first SDMA engine to the second's.
pub const SDMA_STRIDE: u32 = 0x200;

pub const RLC_SAFE_MODE: u32 = 0xec05;
pub const RLC_GPM_STAT: u32 = 0xec40;

/// The bits that ask the chip to swap bytes. Nobody knows whether it does, so they are refused.
pub fn swap_bits(register: u32) -> u32 {
    match register {
        CP_RB0_CNTL | CP_HQD_PQ_CONTROL => 0x6_0000,
        CP_RB0_RPTR_ADDR | CP_ENDIAN_SWAP => 3,
        IH_RB_CNTL => 0xc_0000,
        HDP_NONSURFACE_INFO => 0x60,
        _ => match register & !SDMA_STRIDE {
            SDMA0_CNTL => 0x18,
            SDMA0_GFX_RB_CNTL => 0x2200,
            SDMA0_GFX_IB_CNTL => 0x10,
            SDMA0_GFX_RB_WPTR_POLL_CNTL => 2,
            _ => 0,
        },
    }
}
