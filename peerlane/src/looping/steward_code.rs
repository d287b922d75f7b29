//! Generated from `steward.cl` by `scripts/embed-kernel`. Do not edit it.

#[rustfmt::skip]
pub const ADMIT: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "admit",
    group_size: 64,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x000011c0, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0104, 0x0000008c, 0x00000009, 0x00000000,
    ],
    code: &[
        0xc0060082, 0x00000000, // s_load_dwordx2 s[2:3], s[4:5], 0x0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc0020001, 0x000000f0, // s_load_dword s0, s[2:3], 0xf0
        0x8006ff02, 0x000000f0, // s_add_u32 s6, s2, 0xf0
        0x82078003,             // s_addc_u32 s7, s3, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf068100,             // s_cmp_eq_u32 s0, 1
        0xbf850002,             // s_cbranch_scc1 2
        0xbf880001,             // s_cbranch_execz 1
        0xbf82006d,             // s_branch 109
        0xc0020381, 0x00000108, // s_load_dword s14, s[2:3], 0x108
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7d98000e,             // v_cmp_gt_u32_e32 vcc, s14, v0
        0xbe80206a,             // s_and_saveexec_b64 s[0:1], vcc
        0xbf880066,             // s_cbranch_execz 102
        0xc00203c1, 0x0000010c, // s_load_dword s15, s[2:3], 0x10c
        0xc0020101, 0x00000084, // s_load_dword s4, s[2:3], 0x84
        0xc0020301, 0x0000007c, // s_load_dword s12, s[2:3], 0x7c
        0xc0020481, 0x00000038, // s_load_dword s18, s[2:3], 0x38
        0xc0060201, 0x000000d8, // s_load_dwordx2 s[8:9], s[2:3], 0xd8
        0xbe8b0080,             // s_mov_b32 s11, 0
        0x7e080300,             // v_mov_b32_e32 v4, v0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x8f0d8104,             // s_lshr_b32 s13, s4, 1
        0x7e020c0d,             // v_cvt_f32_u32_e32 v1, s13
        0x81840d80,             // s_sub_i32 s4, 0, s13
        0x7e024701,             // v_rcp_iflag_f32_e32 v1, v1
        0x0a0202ff, 0x4f7ffffe, // v_mul_f32_e32 v1, 0x4f7ffffe, v1
        0x7e020f01,             // v_cvt_u32_f32_e32 v1, v1
        0xd2850002, 0x00020204, // v_mul_lo_u32 v2, s4, v1
        0xbe840180,             // s_mov_b64 s[4:5], 0
        0xd2860002, 0x00020501, // v_mul_hi_u32 v2, v1, v2
        0x32020501,             // v_add_u32_e32 v1, vcc, v1, v2
        0xd2860001, 0x00020212, // v_mul_hi_u32 v1, s18, v1
        0x7e040280,             // v_mov_b32_e32 v2, 0
        0x7e140501,             // v_readfirstlane_b32 s10, v1
        0x920a0d0a,             // s_mul_i32 s10, s10, s13
        0x818a0a12,             // s_sub_i32 s10, s18, s10
        0x81900d0a,             // s_sub_i32 s16, s10, s13
        0xbf090d0a,             // s_cmp_ge_u32 s10, s13
        0x850a0a10,             // s_cselect_b32 s10, s16, s10
        0x81900d0a,             // s_sub_i32 s16, s10, s13
        0xbf090d0a,             // s_cmp_ge_u32 s10, s13
        0x850a0a10,             // s_cselect_b32 s10, s16, s10
        0x920a0e0a,             // s_mul_i32 s10, s10, s14
        0x8e0a810a,             // s_lshl_b32 s10, s10, 1
        0x8e8a820a,             // s_lshl_b64 s[10:11], s[10:11], 2
        0x80100a08,             // s_add_u32 s16, s8, s10
        0x82080b09,             // s_addc_u32 s8, s9, s11
        0x8e11820c,             // s_lshl_b32 s17, s12, 2
        0xbf0a0d12,             // s_cmp_lt_u32 s18, s13
        0x7e060208,             // v_mov_b32_e32 v3, s8
        0x8512888a,             // s_cselect_b32 s18, 10, 8
        0x8008b002,             // s_add_u32 s8, s2, 48
        0x82098003,             // s_addc_u32 s9, s3, 0
        0xbf820006,             // s_branch 6
        0x87fe0a7e,             // s_or_b64 exec, exec, s[10:11]
        0x320808c0,             // v_add_u32_e32 v4, vcc, 64, v4
        0x7d96080e,             // v_cmp_le_u32_e32 vcc, s14, v4
        0x8784046a,             // s_or_b64 s[4:5], vcc, s[4:5]
        0x89fe047e,             // s_andn2_b64 exec, exec, s[4:5]
        0xbf88002e,             // s_cbranch_execz 46
        0x24020881,             // v_lshlrev_b32_e32 v1, 1, v4
        0xd28f0005, 0x00020282, // v_lshlrev_b64 v[5:6], 2, v[1:2]
        0x320a0a10,             // v_add_u32_e32 v5, vcc, s16, v5
        0x380c0d03,             // v_addc_u32_e32 v6, vcc, v3, v6, vcc
        0xdc500000, 0x01000005, // flat_load_dword v1, v[5:6]
        0xd2850005, 0x0002080f, // v_mul_lo_u32 v5, s15, v4
        0x340a0a11,             // v_sub_u32_e32 v5, vcc, s17, v5
        0x1c0a0a0f,             // v_min_u32_e32 v5, s15, v5
        0x240a0a84,             // v_lshlrev_b32_e32 v5, 4, v5
        0x280a0a12,             // v_or_b32_e32 v5, s18, v5
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x260c02ff, 0x000fffff, // v_and_b32_e32 v6, 0xfffff, v1
        0x7d9a0b06,             // v_cmp_ne_u32_e32 vcc, v6, v5
        0xbe8a206a,             // s_and_saveexec_b64 s[10:11], vcc
        0xbf88ffe7,             // s_cbranch_execz 65511
        0x26020284,             // v_and_b32_e32 v1, 4, v1
        0x7d940280,             // v_cmp_eq_u32_e32 vcc, 0, v1
        0xbe8c017e,             // s_mov_b64 s[12:13], exec
        0xbe930080,             // s_mov_b32 s19, 0
        0xd1000001, 0x01a90a86, // v_cndmask_b32_e64 v1, 6, 5, vcc
        0xbe94110c,             // s_ff1_i32_b64 s20, s[12:13]
        0xd2890015, 0x00002901, // v_readlane_b32 s21, v1, s20
        0x84931513,             // s_max_u32 s19, s19, s21
        0x8e941481,             // s_lshl_b64 s[20:21], 1, s20
        0x898c140c,             // s_andn2_b64 s[12:13], s[12:13], s[20:21]
        0xbf85fff9,             // s_cbranch_scc1 65529
        0xd28c0001, 0x0001007e, // v_mbcnt_lo_u32_b32 v1, exec_lo, 0
        0xd28d0001, 0x0002027f, // v_mbcnt_hi_u32_b32 v1, exec_hi, v1
        0x7d940280,             // v_cmp_eq_u32_e32 vcc, 0, v1
        0xbe8c206a,             // s_and_saveexec_b64 s[12:13], vcc
        0x888c0c7e,             // s_xor_b64 s[12:13], exec, s[12:13]
        0xbf88ffd2,             // s_cbranch_execz 65490
        0x7e0a0208,             // v_mov_b32_e32 v5, s8
        0x7e0c0209,             // v_mov_b32_e32 v6, s9
        0x7e020213,             // v_mov_b32_e32 v1, s19
        0xdd1c0000, 0x00000105, // flat_atomic_umax v[5:6], v1
        0xbf82ffcc,             // s_branch 65484
        0x87fe007e,             // s_or_b64 exec, exec, s[0:1]
        0x7d940080,             // v_cmp_eq_u32_e32 vcc, 0, v0
        0xbe80206a,             // s_and_saveexec_b64 s[0:1], vcc
        0xbf8803e7,             // s_cbranch_execz 999
        0x8000ff02, 0x00000110, // s_add_u32 s0, s2, 0x110
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x8008ff02, 0x00000120, // s_add_u32 s8, s2, 0x120
        0x82098003,             // s_addc_u32 s9, s3, 0
        0x7e040208,             // v_mov_b32_e32 v2, s8
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e060209,             // v_mov_b32_e32 v3, s9
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0xdc540000, 0x03000002, // flat_load_dwordx2 v[3:4], v[2:3]
        0xdc500000, 0x09000000, // flat_load_dword v9, v[0:1]
        0xc0020001, 0x00000040, // s_load_dword s0, s[2:3], 0x40
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0x7e020503,             // v_readfirstlane_b32 s1, v3
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7e080509,             // v_readfirstlane_b32 s4, v9
        0x81040104,             // s_add_i32 s4, s4, s1
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x81960400,             // s_sub_i32 s22, s0, s4
        0x8004b002,             // s_add_u32 s4, s2, 48
        0x82058003,             // s_addc_u32 s5, s3, 0
        0x7e000204,             // v_mov_b32_e32 v0, s4
        0x7e020205,             // v_mov_b32_e32 v1, s5
        0xdc500000, 0x00000000, // flat_load_dword v0, v[0:1]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7d9a0080,             // v_cmp_ne_u32_e32 vcc, 0, v0
        0xbf860004,             // s_cbranch_vccz 4
        0xbe9001c1,             // s_mov_b64 s[16:17], -1
        0xbe8a0180,             // s_mov_b64 s[10:11], 0
        0xbe970083,             // s_mov_b32 s23, 3
        0xbf8201be,             // s_branch 446
        0xc0020603, 0x00000000, // s_load_dword s24, s[6:7], 0x0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf048218,             // s_cmp_lt_i32 s24, 2
        0xbf85008f,             // s_cbranch_scc1 143
        0xbf068218,             // s_cmp_eq_u32 s24, 2
        0xbe800180,             // s_mov_b64 s[0:1], 0
        0xbf84008e,             // s_cbranch_scc0 142
        0xbf028016,             // s_cmp_gt_i32 s22, 0
        0xbf840091,             // s_cbranch_scc0 145
        0xc0020301, 0x00000100, // s_load_dword s12, s[2:3], 0x100
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf080c16,             // s_cmp_gt_u32 s22, s12
        0x858a80c1,             // s_cselect_b64 s[10:11], -1, 0
        0x86ea0a7e,             // s_and_b64 vcc, exec, s[10:11]
        0xbf870005,             // s_cbranch_vccnz 5
        0xc0020281, 0x00000104, // s_load_dword s10, s[2:3], 0x104
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf06800a,             // s_cmp_eq_u32 s10, 0
        0x858a80c1,             // s_cselect_b64 s[10:11], -1, 0
        0x89ea0a7e,             // s_andn2_b64 vcc, exec, s[10:11]
        0xbf870008,             // s_cbranch_vccnz 8
        0x800aff02, 0x00000198, // s_add_u32 s10, s2, 0x198
        0x820b8003,             // s_addc_u32 s11, s3, 0
        0x7e00020a,             // v_mov_b32_e32 v0, s10
        0x7e040283,             // v_mov_b32_e32 v2, 3
        0x7e02020b,             // v_mov_b32_e32 v1, s11
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0xbf0a0c16,             // s_cmp_lt_u32 s22, s12
        0xbe8c0180,             // s_mov_b64 s[12:13], 0
        0xbf85007a,             // s_cbranch_scc1 122
        0x800eff02, 0x00000198, // s_add_u32 s14, s2, 0x198
        0x820f8003,             // s_addc_u32 s15, s3, 0
        0x7e00020e,             // v_mov_b32_e32 v0, s14
        0x7e02020f,             // v_mov_b32_e32 v1, s15
        0xdc500000, 0x00000000, // flat_load_dword v0, v[0:1]
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7d880082,             // v_cmp_gt_i32_e32 vcc, 2, v0
        0x7e320500,             // v_readfirstlane_b32 s25, v0
        0xbf870074,             // s_cbranch_vccnz 116
        0xbf028219,             // s_cmp_gt_i32 s25, 2
        0xbe920180,             // s_mov_b64 s[18:19], 0
        0xbf840074,             // s_cbranch_scc0 116
        0xbf068319,             // s_cmp_eq_u32 s25, 3
        0xbf840078,             // s_cbranch_scc0 120
        0xc0020501, 0x00000084, // s_load_dword s20, s[2:3], 0x84
        0xc0020701, 0x000001a0, // s_load_dword s28, s[2:3], 0x1a0
        0xc00205c1, 0x000000fc, // s_load_dword s23, s[2:3], 0xfc
        0x8115c116,             // s_add_i32 s21, s22, -1
        0x7e0a0208,             // v_mov_b32_e32 v5, s8
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e000c14,             // v_cvt_f32_u32_e32 v0, s20
        0x818a1480,             // s_sub_i32 s10, 0, s20
        0x7e0c0209,             // v_mov_b32_e32 v6, s9
        0x7e004700,             // v_rcp_iflag_f32_e32 v0, v0
        0x0a0000ff, 0x4f7ffffe, // v_mul_f32_e32 v0, 0x4f7ffffe, v0
        0x7e000f00,             // v_cvt_u32_f32_e32 v0, v0
        0xd2850001, 0x0002000a, // v_mul_lo_u32 v1, s10, v0
        0xc0060281, 0x00000158, // s_load_dwordx2 s[10:11], s[2:3], 0x158
        0xd2860001, 0x00020300, // v_mul_hi_u32 v1, v0, v1
        0x32000300,             // v_add_u32_e32 v0, vcc, v0, v1
        0xd2860000, 0x00020015, // v_mul_hi_u32 v0, s21, v0
        0x7e340500,             // v_readfirstlane_b32 s26, v0
        0x921a141a,             // s_mul_i32 s26, s26, s20
        0x819a1a15,             // s_sub_i32 s26, s21, s26
        0x819b141a,             // s_sub_i32 s27, s26, s20
        0xbf09141a,             // s_cmp_ge_u32 s26, s20
        0x851a1a1b,             // s_cselect_b32 s26, s27, s26
        0x819b141a,             // s_sub_i32 s27, s26, s20
        0xbf09141a,             // s_cmp_ge_u32 s26, s20
        0x85141a1b,             // s_cselect_b32 s20, s27, s26
        0x819d1415,             // s_sub_i32 s29, s21, s20
        0x8014ff02, 0x00000158, // s_add_u32 s20, s2, 0x158
        0x82158003,             // s_addc_u32 s21, s3, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x800a1d0a,             // s_add_u32 s10, s10, s29
        0x820b800b,             // s_addc_u32 s11, s11, 0
        0x849e8117,             // s_max_u32 s30, s23, 1
        0x7e000c1e,             // v_cvt_f32_u32_e32 v0, s30
        0x801aff02, 0x000001a0, // s_add_u32 s26, s2, 0x1a0
        0x821b8003,             // s_addc_u32 s27, s3, 0
        0x81971e80,             // s_sub_i32 s23, 0, s30
        0x7e004700,             // v_rcp_iflag_f32_e32 v0, v0
        0x0a0000ff, 0x4f7ffffe, // v_mul_f32_e32 v0, 0x4f7ffffe, v0
        0x7e000f00,             // v_cvt_u32_f32_e32 v0, v0
        0xd2850001, 0x00020017, // v_mul_lo_u32 v1, s23, v0
        0xbe970081,             // s_mov_b32 s23, 1
        0xd2860001, 0x00020300, // v_mul_hi_u32 v1, v0, v1
        0x32040300,             // v_add_u32_e32 v2, vcc, v0, v1
        0xd2860007, 0x0002041d, // v_mul_hi_u32 v7, s29, v2
        0x3200061d,             // v_add_u32_e32 v0, vcc, s29, v3
        0x38020880,             // v_addc_u32_e32 v1, vcc, 0, v4, vcc
        0x7e3e0507,             // v_readfirstlane_b32 s31, v7
        0x921f1e1f,             // s_mul_i32 s31, s31, s30
        0x819d1f1d,             // s_sub_i32 s29, s29, s31
        0x819f1e1d,             // s_sub_i32 s31, s29, s30
        0xbf091e1d,             // s_cmp_ge_u32 s29, s30
        0x851d1d1f,             // s_cselect_b32 s29, s31, s29
        0x819f1e1d,             // s_sub_i32 s31, s29, s30
        0xbf091e1d,             // s_cmp_ge_u32 s29, s30
        0x851d1d1f,             // s_cselect_b32 s29, s31, s29
        0x811d1c1d,             // s_add_i32 s29, s29, s28
        0xd2860002, 0x0002041d, // v_mul_hi_u32 v2, s29, v2
        0xdc740000, 0x00000005, // flat_store_dwordx2 v[5:6], v[0:1]
        0x7e0a0214,             // v_mov_b32_e32 v5, s20
        0x7e0e020a,             // v_mov_b32_e32 v7, s10
        0xd2850002, 0x00003d02, // v_mul_lo_u32 v2, v2, s30
        0x7e0c0215,             // v_mov_b32_e32 v6, s21
        0x7e10020b,             // v_mov_b32_e32 v8, s11
        0xdc740000, 0x00000705, // flat_store_dwordx2 v[5:6], v[7:8]
        0x3404041d,             // v_sub_u32_e32 v2, vcc, s29, v2
        0x360e041e,             // v_subrev_u32_e32 v7, vcc, s30, v2
        0x7d96041e,             // v_cmp_le_u32_e32 vcc, s30, v2
        0x00040f02,             // v_cndmask_b32_e32 v2, v2, v7, vcc
        0x360e041e,             // v_subrev_u32_e32 v7, vcc, s30, v2
        0x7e0a021a,             // v_mov_b32_e32 v5, s26
        0x7d96041e,             // v_cmp_le_u32_e32 vcc, s30, v2
        0x7e0c021b,             // v_mov_b32_e32 v6, s27
        0x00040f02,             // v_cndmask_b32_e32 v2, v2, v7, vcc
        0xdc700000, 0x00000205, // flat_store_dword v[5:6], v2
        0xbe8a0180,             // s_mov_b64 s[10:11], 0
        0xbf82001a,             // s_branch 26
        0xbe8001c1,             // s_mov_b64 s[0:1], -1
        0xbf820082,             // s_branch 130
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbe970080,             // s_mov_b32 s23, 0
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0xbf82007c,             // s_branch 124
        0xbe8c01c1,             // s_mov_b64 s[12:13], -1
        0xbf82006f,             // s_branch 111
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbe970080,             // s_mov_b32 s23, 0
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0x7e020304,             // v_mov_b32_e32 v1, v4
        0xbf820069,             // s_branch 105
        0xbe9201c1,             // s_mov_b64 s[18:19], -1
        0xbe940180,             // s_mov_b64 s[20:21], 0
        0xbf820009,             // s_branch 9
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbe970080,             // s_mov_b32 s23, 0
        0x7e020304,             // v_mov_b32_e32 v1, v4
        0xbe940180,             // s_mov_b64 s[20:21], 0
        0xbf820003,             // s_branch 3
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbe970080,             // s_mov_b32 s23, 0
        0xbe94010a,             // s_mov_b64 s[20:21], s[10:11]
        0x86ea127e,             // s_and_b64 vcc, exec, s[18:19]
        0xbf860003,             // s_cbranch_vccz 3
        0xbf078019,             // s_cmp_lg_u32 s25, 0
        0xbe9001c1,             // s_mov_b64 s[16:17], -1
        0x859480c1,             // s_cselect_b64 s[20:21], -1, 0
        0x89ea147e,             // s_andn2_b64 vcc, exec, s[20:21]
        0xbf870010,             // s_cbranch_vccnz 16
        0x80109002,             // s_add_u32 s16, s2, 16
        0x82118003,             // s_addc_u32 s17, s3, 0
        0x7e0a0210,             // v_mov_b32_e32 v5, s16
        0x7e0c0211,             // v_mov_b32_e32 v6, s17
        0x8010ff02, 0x00000170, // s_add_u32 s16, s2, 0x170
        0x82118003,             // s_addc_u32 s17, s3, 0
        0x7e140210,             // v_mov_b32_e32 v10, s16
        0x7e160211,             // v_mov_b32_e32 v11, s17
        0xdc540000, 0x07000005, // flat_load_dwordx2 v[7:8], v[5:6]
        0xdc540000, 0x0500000a, // flat_load_dwordx2 v[5:6], v[10:11]
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0xbe9201c1,             // s_mov_b64 s[18:19], -1
        0xbf820001,             // s_branch 1
        0xbe920180,             // s_mov_b64 s[18:19], 0
        0x89ea107e,             // s_andn2_b64 vcc, exec, s[16:17]
        0xbf870017,             // s_cbranch_vccnz 23
        0x80109002,             // s_add_u32 s16, s2, 16
        0x82118003,             // s_addc_u32 s17, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7e0a0210,             // v_mov_b32_e32 v5, s16
        0x7e0c0211,             // v_mov_b32_e32 v6, s17
        0xdc540000, 0x07000005, // flat_load_dwordx2 v[7:8], v[5:6]
        0x7e0a020e,             // v_mov_b32_e32 v5, s14
        0x7e040281,             // v_mov_b32_e32 v2, 1
        0x7e0c020f,             // v_mov_b32_e32 v6, s15
        0x8010ff02, 0x00000170, // s_add_u32 s16, s2, 0x170
        0xdc700000, 0x00000205, // flat_store_dword v[5:6], v2
        0x82118003,             // s_addc_u32 s17, s3, 0
        0x7e0a0210,             // v_mov_b32_e32 v5, s16
        0x7e0c0211,             // v_mov_b32_e32 v6, s17
        0xbe9201c1,             // s_mov_b64 s[18:19], -1
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0xdc740000, 0x00000705, // flat_store_dwordx2 v[5:6], v[7:8]
        0x7e0a0307,             // v_mov_b32_e32 v5, v7
        0x7e0c0308,             // v_mov_b32_e32 v6, v8
        0x89ea127e,             // s_andn2_b64 vcc, exec, s[18:19]
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0xbf870029,             // s_cbranch_vccnz 41
        0xc0060281, 0x000000e8, // s_load_dwordx2 s[10:11], s[2:3], 0xe8
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x34000b07,             // v_sub_u32_e32 v0, vcc, v7, v5
        0x3a020d08,             // v_subb_u32_e32 v1, vcc, v8, v6, vcc
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xd0eb000a, 0x0002000a, // v_cmp_le_u64_e64 s[10:11], s[10:11], v[0:1]
        0x86ea0a7e,             // s_and_b64 vcc, exec, s[10:11]
        0xbf870014,             // s_cbranch_vccnz 20
        0x32040616,             // v_add_u32_e32 v2, vcc, s22, v3
        0x380e0880,             // v_addc_u32_e32 v7, vcc, 0, v4, vcc
        0xd285000a, 0x00020f00, // v_mul_lo_u32 v10, v0, v7
        0xd1e80a07, 0x02020500, // v_mad_u64_u32 v[7:8], s[10:11], v0, v2, 0
        0xc0060281, 0x00000000, // s_load_dwordx2 s[10:11], s[2:3], 0x0
        0xd2850002, 0x00020501, // v_mul_lo_u32 v2, v1, v2
        0x3210110a,             // v_add_u32_e32 v8, vcc, v10, v8
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e02020b,             // v_mov_b32_e32 v1, s11
        0x36000a0a,             // v_subrev_u32_e32 v0, vcc, s10, v5
        0x3a020306,             // v_subb_u32_e32 v1, vcc, v6, v1, vcc
        0xd28f0000, 0x00020081, // v_lshlrev_b64 v[0:1], 1, v[0:1]
        0x32101102,             // v_add_u32_e32 v8, vcc, v2, v8
        0xd0ee000a, 0x00020107, // v_cmp_ge_u64_e64 s[10:11], v[7:8], v[0:1]
        0x89ea0a7e,             // s_andn2_b64 vcc, exec, s[10:11]
        0xbf8702c1,             // s_cbranch_vccnz 705
        0x7e00020e,             // v_mov_b32_e32 v0, s14
        0x7e040282,             // v_mov_b32_e32 v2, 2
        0x7e02020f,             // v_mov_b32_e32 v1, s15
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbe970080,             // s_mov_b32 s23, 0
        0xbf82ff95,             // s_branch 65429
        0x86ea0c7e,             // s_and_b64 vcc, exec, s[12:13]
        0xbf86000a,             // s_cbranch_vccz 10
        0x7e000204,             // v_mov_b32_e32 v0, s4
        0x7e040285,             // v_mov_b32_e32 v2, 5
        0x7e020205,             // v_mov_b32_e32 v1, s5
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe9001c1,             // s_mov_b64 s[16:17], -1
        0xbe8a0180,             // s_mov_b64 s[10:11], 0
        0xbe970083,             // s_mov_b32 s23, 3
        0x7e020304,             // v_mov_b32_e32 v1, v4
        0x89ea007e,             // s_andn2_b64 vcc, exec, s[0:1]
        0xbf8700a2,             // s_cbranch_vccnz 162
        0xbf078018,             // s_cmp_lg_u32 s24, 0
        0xbe970080,             // s_mov_b32 s23, 0
        0xbf840003,             // s_cbranch_scc0 3
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbf82009a,             // s_branch 154
        0xc0020001, 0x00000038, // s_load_dword s0, s[2:3], 0x38
        0xc0060281, 0x00000070, // s_load_dwordx2 s[10:11], s[2:3], 0x70
        0xbe810080,             // s_mov_b32 s1, 0
        0x7dd40680,             // v_cmp_eq_u64_e32 vcc, 0, v[3:4]
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x8e808600,             // s_lshl_b64 s[0:1], s[0:1], 6
        0x800a000a,             // s_add_u32 s10, s10, s0
        0x820b010b,             // s_addc_u32 s11, s11, s1
        0xbe800180,             // s_mov_b64 s[0:1], 0
        0xbf87000f,             // s_cbranch_vccnz 15
        0x800c880a,             // s_add_u32 s12, s10, 8
        0x820d800b,             // s_addc_u32 s13, s11, 0
        0x7e00020c,             // v_mov_b32_e32 v0, s12
        0x7e02020d,             // v_mov_b32_e32 v1, s13
        0xdc540000, 0x00000000, // flat_load_dwordx2 v[0:1], v[0:1]
        0x800cff02, 0x00000128, // s_add_u32 s12, s2, 0x128
        0x820d8003,             // s_addc_u32 s13, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7e02020c,             // v_mov_b32_e32 v1, s12
        0x7e04020d,             // v_mov_b32_e32 v2, s13
        0xdc540000, 0x05000001, // flat_load_dwordx2 v[5:6], v[1:2]
        0xbf820001,             // s_branch 1
        0xbe8001c1,             // s_mov_b64 s[0:1], -1
        0x89ea007e,             // s_andn2_b64 vcc, exec, s[0:1]
        0xbf870011,             // s_cbranch_vccnz 17
        0x8000ff02, 0x00000128, // s_add_u32 s0, s2, 0x128
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x800c880a,             // s_add_u32 s12, s10, 8
        0x820d800b,             // s_addc_u32 s13, s11, 0
        0x7e00020c,             // v_mov_b32_e32 v0, s12
        0x7e02020d,             // v_mov_b32_e32 v1, s13
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc540000, 0x05000000, // flat_load_dwordx2 v[5:6], v[0:1]
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000500, // flat_store_dwordx2 v[0:1], v[5:6]
        0x7e000305,             // v_mov_b32_e32 v0, v5
        0x7e020306,             // v_mov_b32_e32 v1, v6
        0x8000840a,             // s_add_u32 s0, s10, 4
        0x8201800b,             // s_addc_u32 s1, s11, 0
        0x7e040201,             // v_mov_b32_e32 v2, s1
        0x7e020200,             // v_mov_b32_e32 v1, s0
        0xdc500000, 0x01000001, // flat_load_dword v1, v[1:2]
        0xc0020001, 0x0000007c, // s_load_dword s0, s[2:3], 0x7c
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0x32040b03,             // v_add_u32_e32 v2, vcc, v3, v5
        0x34000500,             // v_sub_u32_e32 v0, vcc, v0, v2
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x8e008200,             // s_lshl_b32 s0, s0, 2
        0x7d880080,             // v_cmp_gt_i32_e32 vcc, 0, v0
        0xbe8a01c1,             // s_mov_b64 s[10:11], -1
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xd0cd0000, 0x00020200, // v_cmp_ne_u32_e64 s[0:1], s0, v1
        0x87806a00,             // s_or_b64 s[0:1], s[0:1], vcc
        0x89ea007e,             // s_andn2_b64 vcc, exec, s[0:1]
        0xbf860046,             // s_cbranch_vccz 70
        0xc0020401, 0x000001a0, // s_load_dword s16, s[2:3], 0x1a0
        0xc0020301, 0x000000fc, // s_load_dword s12, s[2:3], 0xfc
        0x8000ff02, 0x00000158, // s_add_u32 s0, s2, 0x158
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x260e00ff, 0x7fffffff, // v_and_b32_e32 v7, 0x7fffffff, v0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x8491810c,             // s_max_u32 s17, s12, 1
        0x7e020c11,             // v_cvt_f32_u32_e32 v1, s17
        0x800cff02, 0x000001a0, // s_add_u32 s12, s2, 0x1a0
        0x820d8003,             // s_addc_u32 s13, s3, 0
        0x818e1180,             // s_sub_i32 s14, 0, s17
        0x7e024701,             // v_rcp_iflag_f32_e32 v1, v1
        0x0a0202ff, 0x4f7ffffe, // v_mul_f32_e32 v1, 0x4f7ffffe, v1
        0x7e0a0f01,             // v_cvt_u32_f32_e32 v5, v1
        0xd2850001, 0x00020a0e, // v_mul_lo_u32 v1, s14, v5
        0xc0060381, 0x00000158, // s_load_dwordx2 s[14:15], s[2:3], 0x158
        0xd2860006, 0x00020305, // v_mul_hi_u32 v6, v5, v1
        0x7e040201,             // v_mov_b32_e32 v2, s1
        0x7e020200,             // v_mov_b32_e32 v1, s0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e10020f,             // v_mov_b32_e32 v8, s15
        0x32140d05,             // v_add_u32_e32 v10, vcc, v5, v6
        0xd286000b, 0x00021500, // v_mul_hi_u32 v11, v0, v10
        0x320a0e0e,             // v_add_u32_e32 v5, vcc, s14, v7
        0x380c1080,             // v_addc_u32_e32 v6, vcc, 0, v8, vcc
        0x7e00050b,             // v_readfirstlane_b32 s0, v11
        0x92001100,             // s_mul_i32 s0, s0, s17
        0x36000000,             // v_subrev_u32_e32 v0, vcc, s0, v0
        0xdc740000, 0x00000501, // flat_store_dwordx2 v[1:2], v[5:6]
        0x36020011,             // v_subrev_u32_e32 v1, vcc, s17, v0
        0x7d960011,             // v_cmp_le_u32_e32 vcc, s17, v0
        0x00000300,             // v_cndmask_b32_e32 v0, v0, v1, vcc
        0x36020011,             // v_subrev_u32_e32 v1, vcc, s17, v0
        0x7d960011,             // v_cmp_le_u32_e32 vcc, s17, v0
        0x00000300,             // v_cndmask_b32_e32 v0, v0, v1, vcc
        0x32040010,             // v_add_u32_e32 v2, vcc, s16, v0
        0xd2860005, 0x00021502, // v_mul_hi_u32 v5, v2, v10
        0x32000707,             // v_add_u32_e32 v0, vcc, v7, v3
        0x38020880,             // v_addc_u32_e32 v1, vcc, 0, v4, vcc
        0xd2850007, 0x00002305, // v_mul_lo_u32 v7, v5, s17
        0x7e0a0208,             // v_mov_b32_e32 v5, s8
        0x7e0c0209,             // v_mov_b32_e32 v6, s9
        0xdc740000, 0x00000005, // flat_store_dwordx2 v[5:6], v[0:1]
        0x34040f02,             // v_sub_u32_e32 v2, vcc, v2, v7
        0x360a0411,             // v_subrev_u32_e32 v5, vcc, s17, v2
        0x7d960411,             // v_cmp_le_u32_e32 vcc, s17, v2
        0x00040b02,             // v_cndmask_b32_e32 v2, v2, v5, vcc
        0x360a0411,             // v_subrev_u32_e32 v5, vcc, s17, v2
        0x7d960411,             // v_cmp_le_u32_e32 vcc, s17, v2
        0x00040b02,             // v_cndmask_b32_e32 v2, v2, v5, vcc
        0x7e0a020c,             // v_mov_b32_e32 v5, s12
        0x7e0c020d,             // v_mov_b32_e32 v6, s13
        0xdc700000, 0x00000205, // flat_store_dword v[5:6], v2
        0xbe800180,             // s_mov_b64 s[0:1], 0
        0xbf820001,             // s_branch 1
        0xbe8001c1,             // s_mov_b64 s[0:1], -1
        0x89ea007e,             // s_andn2_b64 vcc, exec, s[0:1]
        0xbe900180,             // s_mov_b64 s[16:17], 0
        0xbf87000a,             // s_cbranch_vccnz 10
        0x7e000204,             // v_mov_b32_e32 v0, s4
        0x7e040285,             // v_mov_b32_e32 v2, 5
        0x7e020205,             // v_mov_b32_e32 v1, s5
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe9001c1,             // s_mov_b64 s[16:17], -1
        0xbe8a0180,             // s_mov_b64 s[10:11], 0
        0xbe970083,             // s_mov_b32 s23, 3
        0x7e020304,             // v_mov_b32_e32 v1, v4
        0x7e080301,             // v_mov_b32_e32 v4, v1
        0x7e060300,             // v_mov_b32_e32 v3, v0
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0x7e020304,             // v_mov_b32_e32 v1, v4
        0x7e080301,             // v_mov_b32_e32 v4, v1
        0x7e060300,             // v_mov_b32_e32 v3, v0
        0x8008ff02, 0x00000068, // s_add_u32 s8, s2, 0x68
        0x82098003,             // s_addc_u32 s9, s3, 0
        0x86ea107e,             // s_and_b64 vcc, exec, s[16:17]
        0xbf870159,             // s_cbranch_vccnz 345
        0xc0020301, 0x00000114, // s_load_dword s12, s[2:3], 0x114
        0xc0060001, 0x00000160, // s_load_dwordx2 s[0:1], s[2:3], 0x160
        0xc0020341, 0x00000044, // s_load_dword s13, s[2:3], 0x44
        0x800eff02, 0x00000160, // s_add_u32 s14, s2, 0x160
        0x820f8003,             // s_addc_u32 s15, s3, 0
        0x7e00020e,             // v_mov_b32_e32 v0, s14
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x810c000c,             // s_add_i32 s12, s12, s0
        0x818c0c0d,             // s_sub_i32 s12, s13, s12
        0x800c0c00,             // s_add_u32 s12, s0, s12
        0x820d8001,             // s_addc_u32 s13, s1, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7e0a020c,             // v_mov_b32_e32 v5, s12
        0x7e02020f,             // v_mov_b32_e32 v1, s15
        0x7e0c020d,             // v_mov_b32_e32 v6, s13
        0x89ea0a7e,             // s_andn2_b64 vcc, exec, s[10:11]
        0xdc740000, 0x00000500, // flat_store_dwordx2 v[0:1], v[5:6]
        0xbf87000a,             // s_cbranch_vccnz 10
        0xc0020001, 0x000000f8, // s_load_dword s0, s[2:3], 0xf8
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf068000,             // s_cmp_eq_u32 s0, 0
        0xbf850005,             // s_cbranch_scc1 5
        0xc0020001, 0x000000fc, // s_load_dword s0, s[2:3], 0xfc
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf078000,             // s_cmp_lg_u32 s0, 0
        0xbf84006f,             // s_cbranch_scc0 111
        0x8000ff02, 0x000000f4, // s_add_u32 s0, s2, 0xf4
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0xdc500000, 0x00000000, // flat_load_dword v0, v[0:1]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7d9a0081,             // v_cmp_ne_u32_e32 vcc, 1, v0
        0xbf8700f3,             // s_cbranch_vccnz 243
        0xc0020001, 0x0000019c, // s_load_dword s0, s[2:3], 0x19c
        0xc0020041, 0x00000100, // s_load_dword s1, s[2:3], 0x100
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x81008100,             // s_add_i32 s0, s0, 1
        0xbf090100,             // s_cmp_ge_u32 s0, s1
        0xbf8500eb,             // s_cbranch_scc1 235
        0x8000ff02, 0x00000084, // s_add_u32 s0, s2, 0x84
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e040201,             // v_mov_b32_e32 v2, s1
        0x7e020200,             // v_mov_b32_e32 v1, s0
        0xdc500000, 0x01000001, // flat_load_dword v1, v[1:2]
        0xc0020001, 0x00000038, // s_load_dword s0, s[2:3], 0x38
        0xc0020043, 0x00000000, // s_load_dword s1, s[6:7], 0x0
        0xbe860180,             // s_mov_b64 s[6:7], 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x81008100,             // s_add_i32 s0, s0, 1
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7e140501,             // v_readfirstlane_b32 s10, v1
        0xbf070a00,             // s_cmp_lg_u32 s0, s10
        0x85008000,             // s_cselect_b32 s0, s0, 0
        0xbf048101,             // s_cmp_lt_i32 s1, 1
        0xbf850041,             // s_cbranch_scc1 65
        0xbf068101,             // s_cmp_eq_u32 s1, 1
        0xbf8400bc,             // s_cbranch_scc0 188
        0x800eff02, 0x000000d8, // s_add_u32 s14, s2, 0xd8
        0x820f8003,             // s_addc_u32 s15, s3, 0
        0x8f10810a,             // s_lshr_b32 s16, s10, 1
        0x7e020c10,             // v_cvt_f32_u32_e32 v1, s16
        0x818a1080,             // s_sub_i32 s10, 0, s16
        0x7e0c0280,             // v_mov_b32_e32 v6, 0
        0x7e024701,             // v_rcp_iflag_f32_e32 v1, v1
        0x0a0202ff, 0x4f7ffffe, // v_mul_f32_e32 v1, 0x4f7ffffe, v1
        0x7e020f01,             // v_cvt_u32_f32_e32 v1, v1
        0xd2850002, 0x0002020a, // v_mul_lo_u32 v2, s10, v1
        0xd2860002, 0x00020501, // v_mul_hi_u32 v2, v1, v2
        0x32020501,             // v_add_u32_e32 v1, vcc, v1, v2
        0xd2860001, 0x00020200, // v_mul_hi_u32 v1, s0, v1
        0x7e140501,             // v_readfirstlane_b32 s10, v1
        0x920a100a,             // s_mul_i32 s10, s10, s16
        0x818a0a00,             // s_sub_i32 s10, s0, s10
        0x818b100a,             // s_sub_i32 s11, s10, s16
        0xbf09100a,             // s_cmp_ge_u32 s10, s16
        0x850a0a0b,             // s_cselect_b32 s10, s11, s10
        0x818b100a,             // s_sub_i32 s11, s10, s16
        0xbf09100a,             // s_cmp_ge_u32 s10, s16
        0x85110a0b,             // s_cselect_b32 s17, s11, s10
        0x800aff02, 0x00000108, // s_add_u32 s10, s2, 0x108
        0x820b8003,             // s_addc_u32 s11, s3, 0
        0x7e02020a,             // v_mov_b32_e32 v1, s10
        0x7e04020b,             // v_mov_b32_e32 v2, s11
        0xdc500000, 0x05000001, // flat_load_dword v5, v[1:2]
        0x7e02020e,             // v_mov_b32_e32 v1, s14
        0x7e04020f,             // v_mov_b32_e32 v2, s15
        0xdc540000, 0x01000001, // flat_load_dwordx2 v[1:2], v[1:2]
        0xbf0a1000,             // s_cmp_lt_u32 s0, s16
        0x850a8082,             // s_cselect_b32 s10, 2, 0
        0xbe8e0180,             // s_mov_b64 s[14:15], 0
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0xd2850007, 0x00020a11, // v_mul_lo_u32 v7, s17, v5
        0x24140a81,             // v_lshlrev_b32_e32 v10, 1, v5
        0x240a0e81,             // v_lshlrev_b32_e32 v5, 1, v7
        0xd28f0007, 0x00020a82, // v_lshlrev_b64 v[7:8], 2, v[5:6]
        0x320a14c2,             // v_add_u32_e32 v5, vcc, -2, v10
        0xd28f0005, 0x00020a82, // v_lshlrev_b64 v[5:6], 2, v[5:6]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x32020f01,             // v_add_u32_e32 v1, vcc, v1, v7
        0x38041102,             // v_addc_u32_e32 v2, vcc, v2, v8, vcc
        0x32020b01,             // v_add_u32_e32 v1, vcc, v1, v5
        0x38040d02,             // v_addc_u32_e32 v2, vcc, v2, v6, vcc
        0xdc500000, 0x01000001, // flat_load_dword v1, v[1:2]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x26020282,             // v_and_b32_e32 v1, 2, v1
        0xd0ca000a, 0x0002020a, // v_cmp_eq_u32_e64 s[10:11], s10, v1
        0xbf82007e,             // s_branch 126
        0xbe8e0180,             // s_mov_b64 s[14:15], 0
        0xbf89007d,             // s_cbranch_execnz 125
        0x89ea0e7e,             // s_andn2_b64 vcc, exec, s[14:15]
        0xbf870080,             // s_cbranch_vccnz 128
        0xbf028116,             // s_cmp_gt_i32 s22, 1
        0x858a80c1,             // s_cselect_b64 s[10:11], -1, 0
        0xbf88007f,             // s_cbranch_execz 127
        0xbf82008c,             // s_branch 140
        0xc0020003, 0x00000000, // s_load_dword s0, s[6:7], 0x0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf068000,             // s_cmp_eq_u32 s0, 0
        0xbf85ff8c,             // s_cbranch_scc1 65420
        0x8000ff02, 0x00000078, // s_add_u32 s0, s2, 0x78
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0xdc580000, 0x00000000, // flat_load_dwordx3 v[0:2], v[0:1]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7e140500,             // v_readfirstlane_b32 s10, v0
        0x7e000c0a,             // v_cvt_f32_u32_e32 v0, s10
        0x81800a80,             // s_sub_i32 s0, 0, s10
        0x7e004700,             // v_rcp_iflag_f32_e32 v0, v0
        0x0a0000ff, 0x4f7ffffe, // v_mul_f32_e32 v0, 0x4f7ffffe, v0
        0x7e000f00,             // v_cvt_u32_f32_e32 v0, v0
        0xd2850005, 0x00020000, // v_mul_lo_u32 v5, s0, v0
        0xc00202c1, 0x00000038, // s_load_dword s11, s[2:3], 0x38
        0xc0060004, 0x00000000, // s_load_dwordx2 s[0:1], s[8:9], 0x0
        0xd2860005, 0x00020b00, // v_mul_hi_u32 v5, v0, v5
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e140201,             // v_mov_b32_e32 v10, s1
        0x32000b00,             // v_add_u32_e32 v0, vcc, v0, v5
        0xd2860000, 0x0002000b, // v_mul_hi_u32 v0, s11, v0
        0x7e020500,             // v_readfirstlane_b32 s1, v0
        0x92010a01,             // s_mul_i32 s1, s1, s10
        0x8181010b,             // s_sub_i32 s1, s11, s1
        0x818b0a01,             // s_sub_i32 s11, s1, s10
        0xbf090a01,             // s_cmp_ge_u32 s1, s10
        0x8501010b,             // s_cselect_b32 s1, s11, s1
        0x818b0a01,             // s_sub_i32 s11, s1, s10
        0xbf090a01,             // s_cmp_ge_u32 s1, s10
        0x8501010b,             // s_cselect_b32 s1, s11, s1
        0x800aff02, 0x00000168, // s_add_u32 s10, s2, 0x168
        0xd1e80e07, 0x02000302, // v_mad_u64_u32 v[7:8], s[14:15], v2, s1, 0
        0x820b8003,             // s_addc_u32 s11, s3, 0
        0x7e0a020a,             // v_mov_b32_e32 v5, s10
        0x7e0c020b,             // v_mov_b32_e32 v6, s11
        0xdc540000, 0x05000005, // flat_load_dwordx2 v[5:6], v[5:6]
        0xd28f0007, 0x00020e82, // v_lshlrev_b64 v[7:8], 2, v[7:8]
        0x320e0e00,             // v_add_u32_e32 v7, vcc, s0, v7
        0x3810110a,             // v_addc_u32_e32 v8, vcc, v10, v8, vcc
        0xdc500000, 0x00000007, // flat_load_dword v0, v[7:8]
        0xd0c90000, 0x00020281, // v_cmp_lt_u32_e64 s[0:1], 1, v1
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0x32040b03,             // v_add_u32_e32 v2, vcc, v3, v5
        0xd2850002, 0x00020501, // v_mul_lo_u32 v2, v1, v2
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x36040102,             // v_subrev_u32_e32 v2, vcc, v2, v0
        0x7d820480,             // v_cmp_lt_i32_e32 vcc, 0, v2
        0x86806a00,             // s_and_b64 s[0:1], s[0:1], vcc
        0x89ea007e,             // s_andn2_b64 vcc, exec, s[0:1]
        0xbf87ff4c,             // s_cbranch_vccnz 65356
        0x7e140d01,             // v_cvt_f32_u32_e32 v10, v1
        0x34160280,             // v_sub_u32_e32 v11, vcc, 0, v1
        0x7e14470a,             // v_rcp_iflag_f32_e32 v10, v10
        0x0a1414ff, 0x4f7ffffe, // v_mul_f32_e32 v10, 0x4f7ffffe, v10
        0x7e140f0a,             // v_cvt_u32_f32_e32 v10, v10
        0xd285000b, 0x0002150b, // v_mul_lo_u32 v11, v11, v10
        0xd286000b, 0x0002170a, // v_mul_hi_u32 v11, v10, v11
        0x3214170a,             // v_add_u32_e32 v10, vcc, v10, v11
        0xd286000a, 0x00021502, // v_mul_hi_u32 v10, v2, v10
        0xd285000b, 0x0002030a, // v_mul_lo_u32 v11, v10, v1
        0x32181481,             // v_add_u32_e32 v12, vcc, 1, v10
        0x34161702,             // v_sub_u32_e32 v11, vcc, v2, v11
        0x341a030b,             // v_sub_u32_e32 v13, vcc, v11, v1
        0x7d9c030b,             // v_cmp_ge_u32_e32 vcc, v11, v1
        0x0014190a,             // v_cndmask_b32_e32 v10, v10, v12, vcc
        0x00161b0b,             // v_cndmask_b32_e32 v11, v11, v13, vcc
        0x32181481,             // v_add_u32_e32 v12, vcc, 1, v10
        0x7d9c030b,             // v_cmp_ge_u32_e32 vcc, v11, v1
        0x0014190a,             // v_cndmask_b32_e32 v10, v10, v12, vcc
        0xd285000b, 0x0002030a, // v_mul_lo_u32 v11, v10, v1
        0x34041702,             // v_sub_u32_e32 v2, vcc, v2, v11
        0x7d9a0480,             // v_cmp_ne_u32_e32 vcc, 0, v2
        0xbf87ff2f,             // s_cbranch_vccnz 65327
        0x320202c1,             // v_add_u32_e32 v1, vcc, -1, v1
        0x7e040280,             // v_mov_b32_e32 v2, 0
        0xd28f000b, 0x00020282, // v_lshlrev_b64 v[11:12], 2, v[1:2]
        0x320e1707,             // v_add_u32_e32 v7, vcc, v7, v11
        0x38101908,             // v_addc_u32_e32 v8, vcc, v8, v12, vcc
        0xdc500000, 0x02000007, // flat_load_dword v2, v[7:8]
        0x32000101,             // v_add_u32_e32 v0, vcc, v1, v0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7d9a0102,             // v_cmp_ne_u32_e32 vcc, v2, v0
        0xbf87ff23,             // s_cbranch_vccnz 65315
        0x32001505,             // v_add_u32_e32 v0, vcc, v5, v10
        0x38020c80,             // v_addc_u32_e32 v1, vcc, 0, v6, vcc
        0x7e0a020a,             // v_mov_b32_e32 v5, s10
        0x7e0c020b,             // v_mov_b32_e32 v6, s11
        0xdc740000, 0x00000005, // flat_store_dwordx2 v[5:6], v[0:1]
        0xbf82ff1c,             // s_branch 65308
        0xbe8e01c1,             // s_mov_b64 s[14:15], -1
        0xbf82ff83,             // s_branch 65411
        0xbf078001,             // s_cmp_lg_u32 s1, 0
        0xbe8601c1,             // s_mov_b64 s[6:7], -1
        0x858e80c1,             // s_cselect_b64 s[14:15], -1, 0
        0x89ea0e7e,             // s_andn2_b64 vcc, exec, s[14:15]
        0xbf86ff80,             // s_cbranch_vccz 65408
        0x89ea067e,             // s_andn2_b64 vcc, exec, s[6:7]
        0xbf87000e,             // s_cbranch_vccnz 14
        0xc0060181, 0x00000070, // s_load_dwordx2 s[6:7], s[2:3], 0x70
        0xbe810080,             // s_mov_b32 s1, 0
        0x8e808600,             // s_lshl_b64 s[0:1], s[0:1], 6
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x80000006,             // s_add_u32 s0, s6, s0
        0x82010107,             // s_addc_u32 s1, s7, s1
        0x7e040201,             // v_mov_b32_e32 v2, s1
        0x7e020200,             // v_mov_b32_e32 v1, s0
        0xdc500000, 0x01000001, // flat_load_dword v1, v[1:2]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xd0cd000a, 0x00020280, // v_cmp_ne_u32_e64 s[10:11], 0, v1
        0x86807e0a,             // s_and_b64 s[0:1], s[10:11], exec
        0x85171781,             // s_cselect_b32 s23, 1, s23
        0xbf068017,             // s_cmp_eq_u32 s23, 0
        0xbe800080,             // s_mov_b32 s0, 0
        0xbf850004,             // s_cbranch_scc1 4
        0xc0020001, 0x0000019c, // s_load_dword s0, s[2:3], 0x19c
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x81008100,             // s_add_i32 s0, s0, 1
        0x8006ff02, 0x0000019c, // s_add_u32 s6, s2, 0x19c
        0x82078003,             // s_addc_u32 s7, s3, 0
        0xbf068117,             // s_cmp_eq_u32 s23, 1
        0x858a80c1,             // s_cselect_b64 s[10:11], -1, 0
        0x800eff02, 0x00000158, // s_add_u32 s14, s2, 0x158
        0x820f8003,             // s_addc_u32 s15, s3, 0
        0x7e0a020e,             // v_mov_b32_e32 v5, s14
        0x7e0c020f,             // v_mov_b32_e32 v6, s15
        0xdc540000, 0x01000005, // flat_load_dwordx2 v[1:2], v[5:6]
        0x7d9a0082,             // v_cmp_ne_u32_e32 vcc, 2, v0
        0xd1000000, 0x00290280, // v_cndmask_b32_e64 v0, 0, 1, s[10:11]
        0x7e140200,             // v_mov_b32_e32 v10, s0
        0x7e100207,             // v_mov_b32_e32 v8, s7
        0x7e0e0206,             // v_mov_b32_e32 v7, s6
        0x86ea6a7e,             // s_and_b64 vcc, exec, vcc
        0xdc700000, 0x00000a07, // flat_store_dword v[7:8], v10
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0xd1190000, 0x00020101, // v_add_u32_e64 v0, s[0:1], v1, v0
        0xd11c0001, 0x00020480, // v_addc_u32_e64 v1, s[0:1], 0, v2, s[0:1]
        0xdc740000, 0x00000005, // flat_store_dwordx2 v[5:6], v[0:1]
        0xbf870017,             // s_cbranch_vccnz 23
        0x8000ff02, 0x00000168, // s_add_u32 s0, s2, 0x168
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e0c0201,             // v_mov_b32_e32 v6, s1
        0x7e0a0200,             // v_mov_b32_e32 v5, s0
        0xdc540000, 0x05000005, // flat_load_dwordx2 v[5:6], v[5:6]
        0x7e0e020c,             // v_mov_b32_e32 v7, s12
        0x7e04020d,             // v_mov_b32_e32 v2, s13
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd80a0c,             // v_cmp_gt_u64_e32 vcc, s[12:13], v[5:6]
        0x000a0f05,             // v_cndmask_b32_e32 v5, v5, v7, vcc
        0x00040506,             // v_cndmask_b32_e32 v2, v6, v2, vcc
        0x340a0a80,             // v_sub_u32_e32 v5, vcc, 0, v5
        0x3a0c0480,             // v_subb_u32_e32 v6, vcc, 0, v2, vcc
        0x7dd40b00,             // v_cmp_eq_u64_e32 vcc, v[0:1], v[5:6]
        0xbf870006,             // s_cbranch_vccnz 6
        0x7e000204,             // v_mov_b32_e32 v0, s4
        0x7e040284,             // v_mov_b32_e32 v2, 4
        0x7e020205,             // v_mov_b32_e32 v1, s5
        0xbe970083,             // s_mov_b32 s23, 3
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0x8004a002,             // s_add_u32 s4, s2, 32
        0x82058003,             // s_addc_u32 s5, s3, 0
        0x8000b402,             // s_add_u32 s0, s2, 52
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x8006ff02, 0x00000098, // s_add_u32 s6, s2, 0x98
        0x82078003,             // s_addc_u32 s7, s3, 0
        0x7e000206,             // v_mov_b32_e32 v0, s6
        0x7e020207,             // v_mov_b32_e32 v1, s7
        0xdc580000, 0x00000000, // flat_load_dwordx3 v[0:2], v[0:1]
        0xc0060281, 0x00000088, // s_load_dwordx2 s[10:11], s[2:3], 0x88
        0xc0020301, 0x00000118, // s_load_dword s12, s[2:3], 0x118
        0xc0020341, 0x00000138, // s_load_dword s13, s[2:3], 0x138
        0x8006ff02, 0x00000048, // s_add_u32 s6, s2, 0x48
        0x82078003,             // s_addc_u32 s7, s3, 0
        0xbf8c0f72,             // s_waitcnt vmcnt(2)
        0x32101303,             // v_add_u32_e32 v8, vcc, v3, v9
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x810c0d0c,             // s_add_i32 s12, s12, s13
        0x8116810c,             // s_add_i32 s22, s12, 1
        0x800cff02, 0x00000128, // s_add_u32 s12, s2, 0x128
        0x820d8003,             // s_addc_u32 s13, s3, 0
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0x7e0a020c,             // v_mov_b32_e32 v5, s12
        0x7e0c020d,             // v_mov_b32_e32 v6, s13
        0x800ca802,             // s_add_u32 s12, s2, 40
        0x820d8003,             // s_addc_u32 s13, s3, 0
        0x800eff02, 0x000000b8, // s_add_u32 s14, s2, 0xb8
        0x820f8003,             // s_addc_u32 s15, s3, 0
        0x8010ff02, 0x000000c8, // s_add_u32 s16, s2, 0xc8
        0x82118003,             // s_addc_u32 s17, s3, 0
        0x8012b802,             // s_add_u32 s18, s2, 56
        0x82138003,             // s_addc_u32 s19, s3, 0
        0x8014ff02, 0x00000078, // s_add_u32 s20, s2, 0x78
        0xdc540000, 0x0a000005, // flat_load_dwordx2 v[10:11], v[5:6]
        0x82158003,             // s_addc_u32 s21, s3, 0
        0x7e0a0214,             // v_mov_b32_e32 v5, s20
        0x7e0c0215,             // v_mov_b32_e32 v6, s21
        0xdc500000, 0x12000005, // flat_load_dword v18, v[5:6]
        0x7e0a0212,             // v_mov_b32_e32 v5, s18
        0x7e0c0213,             // v_mov_b32_e32 v6, s19
        0xdc540000, 0x0c000005, // flat_load_dwordx2 v[12:13], v[5:6]
        0x7e0a0210,             // v_mov_b32_e32 v5, s16
        0x8002ff02, 0x00000080, // s_add_u32 s2, s2, 0x80
        0x7e0c0211,             // v_mov_b32_e32 v6, s17
        0x82038003,             // s_addc_u32 s3, s3, 0
        0xdc540000, 0x0e000005, // flat_load_dwordx2 v[14:15], v[5:6]
        0x7e0e0203,             // v_mov_b32_e32 v7, s3
        0x7e0c0202,             // v_mov_b32_e32 v6, s2
        0xdc500000, 0x13000006, // flat_load_dword v19, v[6:7]
        0xc0060084, 0x00000000, // s_load_dwordx2 s[2:3], s[8:9], 0x0
        0x320c1081,             // v_add_u32_e32 v6, vcc, 1, v8
        0x7e120207,             // v_mov_b32_e32 v9, s7
        0x7e100206,             // v_mov_b32_e32 v8, s6
        0x7e0e0216,             // v_mov_b32_e32 v7, s22
        0xdc740000, 0x00000608, // flat_store_dwordx2 v[8:9], v[6:7]
        0x7e100205,             // v_mov_b32_e32 v8, s5
        0x7e22020f,             // v_mov_b32_e32 v17, s15
        0x7e0a0217,             // v_mov_b32_e32 v5, s23
        0x7e0e0204,             // v_mov_b32_e32 v7, s4
        0x7e20020e,             // v_mov_b32_e32 v16, s14
        0xbf8c0f76,             // s_waitcnt vmcnt(6)
        0x240c0282,             // v_lshlrev_b32_e32 v6, 2, v1
        0xdc740000, 0x00000507, // flat_store_dwordx2 v[7:8], v[5:6]
        0xdc5c0000, 0x05000010, // flat_load_dwordx4 v[5:8], v[16:17]
        0x7e080500,             // v_readfirstlane_b32 s4, v0
        0x7e120c04,             // v_cvt_f32_u32_e32 v9, s4
        0x7e124709,             // v_rcp_iflag_f32_e32 v9, v9
        0x0a1212ff, 0x4f7ffffe, // v_mul_f32_e32 v9, 0x4f7ffffe, v9
        0x7e120f09,             // v_cvt_u32_f32_e32 v9, v9
        0xbf8c0f77,             // s_waitcnt vmcnt(7)
        0x3200070a,             // v_add_u32_e32 v0, vcc, v10, v3
        0x3802090b,             // v_addc_u32_e32 v1, vcc, v11, v4, vcc
        0xbf8c0f76,             // s_waitcnt vmcnt(6)
        0x7e160d12,             // v_cvt_f32_u32_e32 v11, v18
        0x7e080201,             // v_mov_b32_e32 v4, s1
        0x7e1402c1,             // v_mov_b32_e32 v10, -1
        0x7e060200,             // v_mov_b32_e32 v3, s0
        0x81800480,             // s_sub_i32 s0, 0, s4
        0xdc700000, 0x00000a03, // flat_store_dword v[3:4], v10
        0x7e06470b,             // v_rcp_iflag_f32_e32 v3, v11
        0xd2850004, 0x00021200, // v_mul_lo_u32 v4, s0, v9
        0xbf8c0f76,             // s_waitcnt vmcnt(6)
        0x7e00050d,             // v_readfirstlane_b32 s0, v13
        0x34142480,             // v_sub_u32_e32 v10, vcc, 0, v18
        0x0a0606ff, 0x4f7ffffe, // v_mul_f32_e32 v3, 0x4f7ffffe, v3
        0xd2860004, 0x00020909, // v_mul_hi_u32 v4, v9, v4
        0x7e060f03,             // v_cvt_u32_f32_e32 v3, v3
        0x7e1a020b,             // v_mov_b32_e32 v13, s11
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e160203,             // v_mov_b32_e32 v11, s3
        0x32080909,             // v_add_u32_e32 v4, vcc, v9, v4
        0xd285000a, 0x0002070a, // v_mul_lo_u32 v10, v10, v3
        0xd2860004, 0x00020800, // v_mul_hi_u32 v4, s0, v4
        0xd2860009, 0x00021503, // v_mul_hi_u32 v9, v3, v10
        0x7e020504,             // v_readfirstlane_b32 s1, v4
        0x92010401,             // s_mul_i32 s1, s1, s4
        0x81800100,             // s_sub_i32 s0, s0, s1
        0x81810400,             // s_sub_i32 s1, s0, s4
        0x32121303,             // v_add_u32_e32 v9, vcc, v3, v9
        0xbf090400,             // s_cmp_ge_u32 s0, s4
        0x85000001,             // s_cselect_b32 s0, s1, s0
        0xd2860010, 0x0002130c, // v_mul_hi_u32 v16, v12, v9
        0x81810400,             // s_sub_i32 s1, s0, s4
        0xbf090400,             // s_cmp_ge_u32 s0, s4
        0x85000001,             // s_cselect_b32 s0, s1, s0
        0xd1e80009, 0x02000102, // v_mad_u64_u32 v[9:10], s[0:1], v2, s0, 0
        0xd2850002, 0x00022510, // v_mul_lo_u32 v2, v16, v18
        0x7e06020c,             // v_mov_b32_e32 v3, s12
        0x7e08020d,             // v_mov_b32_e32 v4, s13
        0xdc740000, 0x00000003, // flat_store_dwordx2 v[3:4], v[0:1]
        0x3404050c,             // v_sub_u32_e32 v2, vcc, v12, v2
        0x34062502,             // v_sub_u32_e32 v3, vcc, v2, v18
        0x7d9c2502,             // v_cmp_ge_u32_e32 vcc, v2, v18
        0x00040702,             // v_cndmask_b32_e32 v2, v2, v3, vcc
        0x34062502,             // v_sub_u32_e32 v3, vcc, v2, v18
        0x7d9c2502,             // v_cmp_ge_u32_e32 vcc, v2, v18
        0x00040702,             // v_cndmask_b32_e32 v2, v2, v3, vcc
        0xbf8c0f75,             // s_waitcnt vmcnt(5)
        0xd1e80002, 0x02020513, // v_mad_u64_u32 v[2:3], s[0:1], v19, v2, 0
        0xdc740000, 0x0000000e, // flat_store_dwordx2 v[14:15], v[0:1]
        0xd28f0000, 0x00021282, // v_lshlrev_b64 v[0:1], 2, v[9:10]
        0xd28f0002, 0x00020482, // v_lshlrev_b64 v[2:3], 2, v[2:3]
        0x3200000a,             // v_add_u32_e32 v0, vcc, s10, v0
        0x3802030d,             // v_addc_u32_e32 v1, vcc, v13, v1, vcc
        0x32040402,             // v_add_u32_e32 v2, vcc, s2, v2
        0x3806070b,             // v_addc_u32_e32 v3, vcc, v11, v3, vcc
        0xbf8c0f73,             // s_waitcnt vmcnt(3)
        0xdc740000, 0x00000205, // flat_store_dwordx2 v[5:6], v[2:3]
        0xdc740000, 0x00000007, // flat_store_dwordx2 v[7:8], v[0:1]
        0xbf810000,             // s_endpgm
        0x7e000303,             // v_mov_b32_e32 v0, v3
        0xbe9001c1,             // s_mov_b64 s[16:17], -1
        0xbe8a0180,             // s_mov_b64 s[10:11], 0
        0xbe970082,             // s_mov_b32 s23, 2
        0xbf82fcd8,             // s_branch 64728
    ],
};

#[rustfmt::skip]
pub const COMPARE: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "compare",
    group_size: 64,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x00002380, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0082, 0x00000090, 0x0000000b, 0x00000000,
    ],
    code: &[
        0xc0060083, 0x00000000, // s_load_dwordx2 s[2:3], s[6:7], 0x0
        0x8e008608,             // s_lshl_b32 s0, s8, 6
        0x28000000,             // v_or_b32_e32 v0, s0, v0
        0x7e0802c1,             // v_mov_b32_e32 v4, -1
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc00a0301, 0x00000078, // s_load_dwordx4 s[12:15], s[2:3], 0x78
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7d98000d,             // v_cmp_gt_u32_e32 vcc, s13, v0
        0xbe86206a,             // s_and_saveexec_b64 s[6:7], vcc
        0xbf88005f,             // s_cbranch_execz 95
        0x7e020c0c,             // v_cvt_f32_u32_e32 v1, s12
        0x81800c80,             // s_sub_i32 s0, 0, s12
        0xc0020281, 0x000001a0, // s_load_dword s10, s[2:3], 0x1a0
        0xc00203c1, 0x00000120, // s_load_dword s15, s[2:3], 0x120
        0xc0020401, 0x00000168, // s_load_dword s16, s[2:3], 0x168
        0x7e024701,             // v_rcp_iflag_f32_e32 v1, v1
        0x0a0202ff, 0x4f7ffffe, // v_mul_f32_e32 v1, 0x4f7ffffe, v1
        0x7e020f01,             // v_cvt_u32_f32_e32 v1, v1
        0xd2850002, 0x00020200, // v_mul_lo_u32 v2, s0, v1
        0xc0020441, 0x00000038, // s_load_dword s17, s[2:3], 0x38
        0xc0060001, 0x00000068, // s_load_dwordx2 s[0:1], s[2:3], 0x68
        0xc0060201, 0x000000d0, // s_load_dwordx2 s[8:9], s[2:3], 0xd0
        0xc0020481, 0x000000fc, // s_load_dword s18, s[2:3], 0xfc
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e0c0201,             // v_mov_b32_e32 v6, s1
        0xd2860002, 0x00020501, // v_mul_hi_u32 v2, v1, v2
        0x7e100209,             // v_mov_b32_e32 v8, s9
        0x32020501,             // v_add_u32_e32 v1, vcc, v1, v2
        0xd2860003, 0x00020211, // v_mul_hi_u32 v3, s17, v1
        0x7e02020a,             // v_mov_b32_e32 v1, s10
        0xd1e80a01, 0x0202020d, // v_mad_u64_u32 v[1:2], s[10:11], s13, v1, 0
        0x7e140503,             // v_readfirstlane_b32 s10, v3
        0x920a0c0a,             // s_mul_i32 s10, s10, s12
        0x818a0a11,             // s_sub_i32 s10, s17, s10
        0x818b0c0a,             // s_sub_i32 s11, s10, s12
        0xbf090c0a,             // s_cmp_ge_u32 s10, s12
        0x850a0a0b,             // s_cselect_b32 s10, s11, s10
        0x818b0c0a,             // s_sub_i32 s11, s10, s12
        0xbf090c0a,             // s_cmp_ge_u32 s10, s12
        0x850a0a0b,             // s_cselect_b32 s10, s11, s10
        0x7e06020a,             // v_mov_b32_e32 v3, s10
        0xd1e80a03, 0x0202060e, // v_mad_u64_u32 v[3:4], s[10:11], s14, v3, 0
        0xd28f0001, 0x00020282, // v_lshlrev_b64 v[1:2], 2, v[1:2]
        0x81100f10,             // s_add_i32 s16, s16, s15
        0xd28f0003, 0x00020682, // v_lshlrev_b64 v[3:4], 2, v[3:4]
        0xc00202c2, 0x0000000c, // s_load_dword s11, s[4:5], 0xc
        0x320a0600,             // v_add_u32_e32 v5, vcc, s0, v3
        0x380c0906,             // v_addc_u32_e32 v6, vcc, v6, v4, vcc
        0xbf078012,             // s_cmp_lg_u32 s18, 0
        0x320e0208,             // v_add_u32_e32 v7, vcc, s8, v1
        0x858080c1,             // s_cselect_b64 s[0:1], -1, 0
        0x38100508,             // v_addc_u32_e32 v8, vcc, v8, v2, vcc
        0xd1000002, 0x00010280, // v_cndmask_b32_e64 v2, 0, 1, s[0:1]
        0x920a100d,             // s_mul_i32 s10, s13, s16
        0x7e0802c1,             // v_mov_b32_e32 v4, -1
        0xbe840180,             // s_mov_b64 s[4:5], 0
        0x7e020280,             // v_mov_b32_e32 v1, 0
        0xd0cd0000, 0x00020481, // v_cmp_ne_u32_e64 s[0:1], 1, v2
        0xbf82000a,             // s_branch 10
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7d9a0509,             // v_cmp_ne_u32_e32 vcc, v9, v2
        0x000400c1,             // v_cndmask_b32_e32 v2, -1, v0, vcc
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x3200000b,             // v_add_u32_e32 v0, vcc, s11, v0
        0x7d96000d,             // v_cmp_le_u32_e32 vcc, s13, v0
        0x8784046a,             // s_or_b64 s[4:5], vcc, s[4:5]
        0x1c080902,             // v_min_u32_e32 v4, v2, v4
        0x89fe047e,             // s_andn2_b64 exec, exec, s[4:5]
        0xbf880011,             // s_cbranch_execz 17
        0xd28f0002, 0x00020082, // v_lshlrev_b64 v[2:3], 2, v[0:1]
        0x32120505,             // v_add_u32_e32 v9, vcc, v5, v2
        0x38140706,             // v_addc_u32_e32 v10, vcc, v6, v3, vcc
        0xdc500000, 0x09000009, // flat_load_dword v9, v[9:10]
        0x86ea007e,             // s_and_b64 vcc, exec, s[0:1]
        0xbf870006,             // s_cbranch_vccnz 6
        0x32040507,             // v_add_u32_e32 v2, vcc, v7, v2
        0x38060708,             // v_addc_u32_e32 v3, vcc, v8, v3, vcc
        0xdc500000, 0x02000002, // flat_load_dword v2, v[2:3]
        0xbf89ffe9,             // s_cbranch_execnz 65513
        0xbf820000,             // s_branch 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x3204000a,             // v_add_u32_e32 v2, vcc, s10, v0
        0xbf82ffe5,             // s_branch 65509
        0x87fe047e,             // s_or_b64 exec, exec, s[4:5]
        0x87fe067e,             // s_or_b64 exec, exec, s[6:7]
        0xbe8400c1,             // s_mov_b32 s4, -1
        0x7d9a08c1,             // v_cmp_ne_u32_e32 vcc, -1, v4
        0xbe80206a,             // s_and_saveexec_b64 s[0:1], vcc
        0xbf880017,             // s_cbranch_execz 23
        0xbe80017e,             // s_mov_b64 s[0:1], exec
        0xbe851100,             // s_ff1_i32_b64 s5, s[0:1]
        0xd2890006, 0x00000b04, // v_readlane_b32 s6, v4, s5
        0x83840604,             // s_min_u32 s4, s4, s6
        0x8e860581,             // s_lshl_b64 s[6:7], 1, s5
        0x89800600,             // s_andn2_b64 s[0:1], s[0:1], s[6:7]
        0xbf85fff9,             // s_cbranch_scc1 65529
        0xd28c0000, 0x0001007e, // v_mbcnt_lo_u32_b32 v0, exec_lo, 0
        0xd28d0000, 0x0002007f, // v_mbcnt_hi_u32_b32 v0, exec_hi, v0
        0x7d940080,             // v_cmp_eq_u32_e32 vcc, 0, v0
        0xbe80206a,             // s_and_saveexec_b64 s[0:1], vcc
        0x8880007e,             // s_xor_b64 s[0:1], exec, s[0:1]
        0xbf880007,             // s_cbranch_execz 7
        0x8000b402,             // s_add_u32 s0, s2, 52
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0xdd140000, 0x00000200, // flat_atomic_umin v[0:1], v2
        0xbf810000,             // s_endpgm
    ],
};

#[rustfmt::skip]
pub const WIPE: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "wipe",
    group_size: 64,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x00002640, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0081, 0x00000090, 0x0000000b, 0x00000000,
    ],
    code: &[
        0xc0060003, 0x00000000, // s_load_dwordx2 s[0:1], s[6:7], 0x0
        0x8e028608,             // s_lshl_b32 s2, s8, 6
        0x28000002,             // v_or_b32_e32 v0, s2, v0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc00a0300, 0x00000078, // s_load_dwordx4 s[12:15], s[0:1], 0x78
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7d98000d,             // v_cmp_gt_u32_e32 vcc, s13, v0
        0xbe82206a,             // s_and_saveexec_b64 s[2:3], vcc
        0xbf880036,             // s_cbranch_execz 54
        0x7e020c0c,             // v_cvt_f32_u32_e32 v1, s12
        0x81820c80,             // s_sub_i32 s2, 0, s12
        0xc0020102, 0x0000000c, // s_load_dword s4, s[4:5], 0xc
        0x7e024701,             // v_rcp_iflag_f32_e32 v1, v1
        0x0a0202ff, 0x4f7ffffe, // v_mul_f32_e32 v1, 0x4f7ffffe, v1
        0x7e020f01,             // v_cvt_u32_f32_e32 v1, v1
        0xd2850002, 0x00020202, // v_mul_lo_u32 v2, s2, v1
        0xc0020080, 0x00000038, // s_load_dword s2, s[0:1], 0x38
        0xc0060000, 0x00000068, // s_load_dwordx2 s[0:1], s[0:1], 0x68
        0xd2860002, 0x00020501, // v_mul_hi_u32 v2, v1, v2
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e080201,             // v_mov_b32_e32 v4, s1
        0x32020501,             // v_add_u32_e32 v1, vcc, v1, v2
        0xd2860001, 0x00020202, // v_mul_hi_u32 v1, s2, v1
        0x7e060501,             // v_readfirstlane_b32 s3, v1
        0x92030c03,             // s_mul_i32 s3, s3, s12
        0x81820302,             // s_sub_i32 s2, s2, s3
        0x81830c02,             // s_sub_i32 s3, s2, s12
        0xbf090c02,             // s_cmp_ge_u32 s2, s12
        0x85020203,             // s_cselect_b32 s2, s3, s2
        0x81830c02,             // s_sub_i32 s3, s2, s12
        0xbf090c02,             // s_cmp_ge_u32 s2, s12
        0x85020203,             // s_cselect_b32 s2, s3, s2
        0x7e020202,             // v_mov_b32_e32 v1, s2
        0xd1e80202, 0x0202020e, // v_mad_u64_u32 v[2:3], s[2:3], s14, v1, 0
        0xbe820180,             // s_mov_b64 s[2:3], 0
        0x7e020280,             // v_mov_b32_e32 v1, 0
        0xd28f0002, 0x00020482, // v_lshlrev_b64 v[2:3], 2, v[2:3]
        0x32040400,             // v_add_u32_e32 v2, vcc, s0, v2
        0x38060704,             // v_addc_u32_e32 v3, vcc, v4, v3, vcc
        0x7e0802ff, 0xa5a5a5a5, // v_mov_b32_e32 v4, 0xa5a5a5a5
        0xd28f0005, 0x00020082, // v_lshlrev_b64 v[5:6], 2, v[0:1]
        0x32000004,             // v_add_u32_e32 v0, vcc, s4, v0
        0x7d96000d,             // v_cmp_le_u32_e32 vcc, s13, v0
        0xd1190005, 0x00020b02, // v_add_u32_e64 v5, s[0:1], v2, v5
        0xd11c0006, 0x00020d03, // v_addc_u32_e64 v6, s[0:1], v3, v6, s[0:1]
        0x8782026a,             // s_or_b64 s[2:3], vcc, s[2:3]
        0xdc700000, 0x00000405, // flat_store_dword v[5:6], v4
        0x89fe027e,             // s_andn2_b64 exec, exec, s[2:3]
        0xbf89fff3,             // s_cbranch_execnz 65523
        0xbf810000,             // s_endpgm
    ],
};

#[rustfmt::skip]
pub const DIGEST: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "digest",
    group_size: 64,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x00002800, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0041, 0x00000090, 0x0000000b, 0x00000000,
    ],
    code: &[
        0xc0060183, 0x00000000, // s_load_dwordx2 s[6:7], s[6:7], 0x0
        0x7e040280,             // v_mov_b32_e32 v2, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc00a0003, 0x00000098, // s_load_dwordx4 s[0:3], s[6:7], 0x98
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x8e038608,             // s_lshl_b32 s3, s8, 6
        0x28000003,             // v_or_b32_e32 v0, s3, v0
        0x7d980001,             // v_cmp_gt_u32_e32 vcc, s1, v0
        0xbe88206a,             // s_and_saveexec_b64 s[8:9], vcc
        0xbf880036,             // s_cbranch_execz 54
        0x7e020c00,             // v_cvt_f32_u32_e32 v1, s0
        0x81830080,             // s_sub_i32 s3, 0, s0
        0xc0020102, 0x0000000c, // s_load_dword s4, s[4:5], 0xc
        0x7e024701,             // v_rcp_iflag_f32_e32 v1, v1
        0x0a0202ff, 0x4f7ffffe, // v_mul_f32_e32 v1, 0x4f7ffffe, v1
        0x7e020f01,             // v_cvt_u32_f32_e32 v1, v1
        0xd2850002, 0x00020203, // v_mul_lo_u32 v2, s3, v1
        0xc00200c3, 0x0000003c, // s_load_dword s3, s[6:7], 0x3c
        0xc0060283, 0x00000088, // s_load_dwordx2 s[10:11], s[6:7], 0x88
        0xd2860002, 0x00020501, // v_mul_hi_u32 v2, v1, v2
        0x32020501,             // v_add_u32_e32 v1, vcc, v1, v2
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xd2860001, 0x00020203, // v_mul_hi_u32 v1, s3, v1
        0x7e040280,             // v_mov_b32_e32 v2, 0
        0x7e0a0501,             // v_readfirstlane_b32 s5, v1
        0x92050005,             // s_mul_i32 s5, s5, s0
        0x81830503,             // s_sub_i32 s3, s3, s5
        0x81850003,             // s_sub_i32 s5, s3, s0
        0xbf090003,             // s_cmp_ge_u32 s3, s0
        0x85030305,             // s_cselect_b32 s3, s5, s3
        0x81850003,             // s_sub_i32 s5, s3, s0
        0xbf090003,             // s_cmp_ge_u32 s3, s0
        0x85000305,             // s_cselect_b32 s0, s5, s3
        0x7e020200,             // v_mov_b32_e32 v1, s0
        0xd1e80203, 0x02020202, // v_mad_u64_u32 v[3:4], s[2:3], s2, v1, 0
        0x7e02020b,             // v_mov_b32_e32 v1, s11
        0xbe820180,             // s_mov_b64 s[2:3], 0
        0xd28f0003, 0x00020682, // v_lshlrev_b64 v[3:4], 2, v[3:4]
        0x3206060a,             // v_add_u32_e32 v3, vcc, s10, v3
        0x38080901,             // v_addc_u32_e32 v4, vcc, v1, v4, vcc
        0x7e020280,             // v_mov_b32_e32 v1, 0
        0xd28f0005, 0x00020082, // v_lshlrev_b64 v[5:6], 2, v[0:1]
        0x320a0b03,             // v_add_u32_e32 v5, vcc, v3, v5
        0x380c0d04,             // v_addc_u32_e32 v6, vcc, v4, v6, vcc
        0xdc500000, 0x05000005, // flat_load_dword v5, v[5:6]
        0x32000004,             // v_add_u32_e32 v0, vcc, s4, v0
        0x7d960001,             // v_cmp_le_u32_e32 vcc, s1, v0
        0x8782026a,             // s_or_b64 s[2:3], vcc, s[2:3]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x32040505,             // v_add_u32_e32 v2, vcc, v5, v2
        0x89fe027e,             // s_andn2_b64 exec, exec, s[2:3]
        0xbf89fff3,             // s_cbranch_execnz 65523
        0x87fe027e,             // s_or_b64 exec, exec, s[2:3]
        0x87fe087e,             // s_or_b64 exec, exec, s[8:9]
        0xbe820080,             // s_mov_b32 s2, 0
        0x7d9a0480,             // v_cmp_ne_u32_e32 vcc, 0, v2
        0xbe80206a,             // s_and_saveexec_b64 s[0:1], vcc
        0xbf880018,             // s_cbranch_execz 24
        0xbe80017e,             // s_mov_b64 s[0:1], exec
        0xbe831100,             // s_ff1_i32_b64 s3, s[0:1]
        0xd2890004, 0x00000702, // v_readlane_b32 s4, v2, s3
        0x81020402,             // s_add_i32 s2, s2, s4
        0x8e840381,             // s_lshl_b64 s[4:5], 1, s3
        0x89800400,             // s_andn2_b64 s[0:1], s[0:1], s[4:5]
        0xbf85fff9,             // s_cbranch_scc1 65529
        0xd28c0000, 0x0001007e, // v_mbcnt_lo_u32_b32 v0, exec_lo, 0
        0xd28d0000, 0x0002007f, // v_mbcnt_hi_u32_b32 v0, exec_hi, v0
        0x7d940080,             // v_cmp_eq_u32_e32 vcc, 0, v0
        0xbe80206a,             // s_and_saveexec_b64 s[0:1], vcc
        0x8880007e,             // s_xor_b64 s[0:1], exec, s[0:1]
        0xbf880008,             // s_cbranch_execz 8
        0x8000ff06, 0x000001a4, // s_add_u32 s0, s6, 0x1a4
        0x82018007,             // s_addc_u32 s1, s7, 0
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0x7e040202,             // v_mov_b32_e32 v2, s2
        0xdd080000, 0x00000200, // flat_atomic_add v[0:1], v2
        0xbf810000,             // s_endpgm
    ],
};

#[rustfmt::skip]
pub const SETTLE: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "settle",
    group_size: 1,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x000029c0, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0043, 0x0000008c, 0x00000009, 0x00000000,
    ],
    code: &[
        0xc0060002, 0x00000000, // s_load_dwordx2 s[0:1], s[4:5], 0x0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc0020100, 0x00000020, // s_load_dword s4, s[0:1], 0x20
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf068004,             // s_cmp_eq_u32 s4, 0
        0x858280c1,             // s_cselect_b64 s[2:3], -1, 0
        0xbf078004,             // s_cmp_lg_u32 s4, 0
        0xbf850090,             // s_cbranch_scc1 144
        0xc0020180, 0x00000034, // s_load_dword s6, s[0:1], 0x34
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf07c106,             // s_cmp_lg_u32 s6, -1
        0xbf840022,             // s_cbranch_scc0 34
        0xc0060100, 0x00000140, // s_load_dwordx2 s[4:5], s[0:1], 0x140
        0x8008ff00, 0x00000140, // s_add_u32 s8, s0, 0x140
        0x82098001,             // s_addc_u32 s9, s1, 0
        0x7e000208,             // v_mov_b32_e32 v0, s8
        0x7e020209,             // v_mov_b32_e32 v1, s9
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x80088104,             // s_add_u32 s8, s4, 1
        0x82098005,             // s_addc_u32 s9, s5, 0
        0x7e040208,             // v_mov_b32_e32 v2, s8
        0x7e060209,             // v_mov_b32_e32 v3, s9
        0xbf138004,             // s_cmp_lg_u64 s[4:5], 0
        0xbe840180,             // s_mov_b64 s[4:5], 0
        0xdc740000, 0x00000200, // flat_store_dwordx2 v[0:1], v[2:3]
        0xbf850012,             // s_cbranch_scc1 18
        0xc0060200, 0x00000028, // s_load_dwordx2 s[8:9], s[0:1], 0x28
        0x800aff00, 0x00000188, // s_add_u32 s10, s0, 0x188
        0x820b8001,             // s_addc_u32 s11, s1, 0
        0x8e068206,             // s_lshl_b32 s6, s6, 2
        0x87068106,             // s_or_b32 s6, s6, 1
        0x7e08020a,             // v_mov_b32_e32 v4, s10
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e000208,             // v_mov_b32_e32 v0, s8
        0x7e020209,             // v_mov_b32_e32 v1, s9
        0x7e040206,             // v_mov_b32_e32 v2, s6
        0x7e060280,             // v_mov_b32_e32 v3, 0
        0x7e0a020b,             // v_mov_b32_e32 v5, s11
        0xdc7c0000, 0x00000004, // flat_store_dwordx4 v[4:5], v[0:3]
        0xbf820001,             // s_branch 1
        0xbe8401c1,             // s_mov_b64 s[4:5], -1
        0x89ea047e,             // s_andn2_b64 vcc, exec, s[4:5]
        0xbf870066,             // s_cbranch_vccnz 102
        0xc0060100, 0x00000008, // s_load_dwordx2 s[4:5], s[0:1], 0x8
        0xc0060180, 0x00000018, // s_load_dwordx2 s[6:7], s[0:1], 0x18
        0x7e0002c1,             // v_mov_b32_e32 v0, -1
        0x7e020280,             // v_mov_b32_e32 v1, 0
        0xc0060200, 0x000000b0, // s_load_dwordx2 s[8:9], s[0:1], 0xb0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x80840406,             // s_sub_u32 s4, s6, s4
        0x82850507,             // s_subb_u32 s5, s7, s5
        0x7dd20004,             // v_cmp_lt_u64_e32 vcc, s[4:5], v[0:1]
        0xbe870080,             // s_mov_b32 s7, 0
        0x868a7e6a,             // s_and_b64 s[10:11], vcc, exec
        0x8506c104,             // s_cselect_b32 s6, s4, -1
        0x870a9006,             // s_or_b32 s10, s6, 16
        0xbe8a120a,             // s_flbit_i32_b32 s10, s10
        0x818a0a9b,             // s_sub_i32 s10, 27, s10
        0x8e0b840a,             // s_lshl_b32 s11, s10, 4
        0x8f060a06,             // s_lshr_b32 s6, s6, s10
        0x8106060b,             // s_add_i32 s6, s11, s6
        0x8e868306,             // s_lshl_b64 s[6:7], s[6:7], 3
        0x80060608,             // s_add_u32 s6, s8, s6
        0x82070709,             // s_addc_u32 s7, s9, s7
        0xc0060203, 0x00000000, // s_load_dwordx2 s[8:9], s[6:7], 0x0
        0x7e000206,             // v_mov_b32_e32 v0, s6
        0x7e020207,             // v_mov_b32_e32 v1, s7
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x80068108,             // s_add_u32 s6, s8, 1
        0x82078009,             // s_addc_u32 s7, s9, 0
        0x7e040206,             // v_mov_b32_e32 v2, s6
        0x7e060207,             // v_mov_b32_e32 v3, s7
        0x8006ff00, 0x00000138, // s_add_u32 s6, s0, 0x138
        0xdc740000, 0x00000200, // flat_store_dwordx2 v[0:1], v[2:3]
        0x82078001,             // s_addc_u32 s7, s1, 0
        0x7e000206,             // v_mov_b32_e32 v0, s6
        0x7e020207,             // v_mov_b32_e32 v1, s7
        0xdc540000, 0x02000000, // flat_load_dwordx2 v[2:3], v[0:1]
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd40480,             // v_cmp_eq_u64_e32 vcc, 0, v[2:3]
        0xbf87000e,             // s_cbranch_vccnz 14
        0x8008ff00, 0x00000178, // s_add_u32 s8, s0, 0x178
        0x82098001,             // s_addc_u32 s9, s1, 0
        0x7e000208,             // v_mov_b32_e32 v0, s8
        0x7e020209,             // v_mov_b32_e32 v1, s9
        0xdc540000, 0x00000000, // flat_load_dwordx2 v[0:1], v[0:1]
        0x7e080205,             // v_mov_b32_e32 v4, s5
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd20004,             // v_cmp_lt_u64_e32 vcc, s[4:5], v[0:1]
        0x00020901,             // v_cndmask_b32_e32 v1, v1, v4, vcc
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x00000900,             // v_cndmask_b32_e32 v0, v0, v4, vcc
        0xbf820002,             // s_branch 2
        0x7e000204,             // v_mov_b32_e32 v0, s4
        0x7e020205,             // v_mov_b32_e32 v1, s5
        0x8008ff00, 0x00000178, // s_add_u32 s8, s0, 0x178
        0x82098001,             // s_addc_u32 s9, s1, 0
        0x800aff00, 0x00000180, // s_add_u32 s10, s0, 0x180
        0x820b8001,             // s_addc_u32 s11, s1, 0
        0x7e08020a,             // v_mov_b32_e32 v4, s10
        0x7e0a020b,             // v_mov_b32_e32 v5, s11
        0xdc540000, 0x04000004, // flat_load_dwordx2 v[4:5], v[4:5]
        0xc0020280, 0x0000003c, // s_load_dword s10, s[0:1], 0x3c
        0x32040481,             // v_add_u32_e32 v2, vcc, 1, v2
        0x7e0c0206,             // v_mov_b32_e32 v6, s6
        0x38060680,             // v_addc_u32_e32 v3, vcc, 0, v3, vcc
        0x7e0e0207,             // v_mov_b32_e32 v7, s7
        0xdc740000, 0x00000206, // flat_store_dwordx2 v[6:7], v[2:3]
        0x7e0c0208,             // v_mov_b32_e32 v6, s8
        0x7e0e0209,             // v_mov_b32_e32 v7, s9
        0xc0020200, 0x000000a4, // s_load_dword s8, s[0:1], 0xa4
        0x8006bc00,             // s_add_u32 s6, s0, 60
        0x82078001,             // s_addc_u32 s7, s1, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x810a810a,             // s_add_i32 s10, s10, 1
        0x7e140205,             // v_mov_b32_e32 v10, s5
        0x7e160204,             // v_mov_b32_e32 v11, s4
        0x7e120207,             // v_mov_b32_e32 v9, s7
        0xbf07080a,             // s_cmp_lg_u32 s10, s8
        0x7e100206,             // v_mov_b32_e32 v8, s6
        0x8506800a,             // s_cselect_b32 s6, s10, 0
        0x7e180206,             // v_mov_b32_e32 v12, s6
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0x7dd20804,             // v_cmp_lt_u64_e32 vcc, s[4:5], v[4:5]
        0x00060b0a,             // v_cndmask_b32_e32 v3, v10, v5, vcc
        0x0004090b,             // v_cndmask_b32_e32 v2, v11, v4, vcc
        0xdc7c0000, 0x00000006, // flat_store_dwordx4 v[6:7], v[0:3]
        0xdc700000, 0x00000c08, // flat_store_dword v[8:9], v12
        0xc0020280, 0x000000fc, // s_load_dword s10, s[0:1], 0xfc
        0x8004ff00, 0x00000130, // s_add_u32 s4, s0, 0x130
        0x82058001,             // s_addc_u32 s5, s1, 0
        0xc00202c0, 0x000001a0, // s_load_dword s11, s[0:1], 0x1a0
        0xc0020300, 0x00000084, // s_load_dword s12, s[0:1], 0x84
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x848d810a,             // s_max_u32 s13, s10, 1
        0x7e000c0d,             // v_cvt_f32_u32_e32 v0, s13
        0x8006ff00, 0x00000120, // s_add_u32 s6, s0, 0x120
        0x82078001,             // s_addc_u32 s7, s1, 0
        0x8008ff00, 0x000001a0, // s_add_u32 s8, s0, 0x1a0
        0x7e004700,             // v_rcp_iflag_f32_e32 v0, v0
        0x82098001,             // s_addc_u32 s9, s1, 0
        0xbf08810a,             // s_cmp_gt_u32 s10, 1
        0x820a800b,             // s_addc_u32 s10, s11, 0
        0x0a0000ff, 0x4f7ffffe, // v_mul_f32_e32 v0, 0x4f7ffffe, v0
        0x7e000f00,             // v_cvt_u32_f32_e32 v0, v0
        0x818b0d80,             // s_sub_i32 s11, 0, s13
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x7e080206,             // v_mov_b32_e32 v4, s6
        0xd2850001, 0x0002000b, // v_mul_lo_u32 v1, s11, v0
        0xc00202c0, 0x00000038, // s_load_dword s11, s[0:1], 0x38
        0x7e0a0207,             // v_mov_b32_e32 v5, s7
        0xd100000a, 0x00090280, // v_cndmask_b32_e64 v10, 0, 1, s[2:3]
        0xd2860001, 0x00020300, // v_mul_hi_u32 v1, v0, v1
        0xdc540000, 0x06000004, // flat_load_dwordx2 v[6:7], v[4:5]
        0x32000300,             // v_add_u32_e32 v0, vcc, v0, v1
        0xd2860008, 0x0002000a, // v_mul_hi_u32 v8, s10, v0
        0xdc540000, 0x00000002, // flat_load_dwordx2 v[0:1], v[2:3]
        0x7e080508,             // v_readfirstlane_b32 s4, v8
        0x92040d04,             // s_mul_i32 s4, s4, s13
        0x8184040a,             // s_sub_i32 s4, s10, s4
        0x81850d04,             // s_sub_i32 s5, s4, s13
        0xbf090d04,             // s_cmp_ge_u32 s4, s13
        0x85040405,             // s_cselect_b32 s4, s5, s4
        0x81850d04,             // s_sub_i32 s5, s4, s13
        0xbf090d04,             // s_cmp_ge_u32 s4, s13
        0x850a0405,             // s_cselect_b32 s10, s5, s4
        0x8004b800,             // s_add_u32 s4, s0, 56
        0x82058001,             // s_addc_u32 s5, s1, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x810b810b,             // s_add_i32 s11, s11, 1
        0xbf070c0b,             // s_cmp_lg_u32 s11, s12
        0x850b800b,             // s_cselect_b32 s11, s11, 0
        0x8006ff00, 0x000000e0, // s_add_u32 s6, s0, 0xe0
        0x82078001,             // s_addc_u32 s7, s1, 0
        0x7e120207,             // v_mov_b32_e32 v9, s7
        0x7e100206,             // v_mov_b32_e32 v8, s6
        0xdc540000, 0x08000008, // flat_load_dwordx2 v[8:9], v[8:9]
        0xbf8c0f71,             // s_waitcnt vmcnt(1)
        0x32001500,             // v_add_u32_e32 v0, vcc, v0, v10
        0x38020280,             // v_addc_u32_e32 v1, vcc, 0, v1, vcc
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0x32040c81,             // v_add_u32_e32 v2, vcc, 1, v6
        0x38060e80,             // v_addc_u32_e32 v3, vcc, 0, v7, vcc
        0xdc740000, 0x00000204, // flat_store_dwordx2 v[4:5], v[2:3]
        0x7e040208,             // v_mov_b32_e32 v2, s8
        0x7e060209,             // v_mov_b32_e32 v3, s9
        0x7e08020a,             // v_mov_b32_e32 v4, s10
        0xdc700000, 0x00000402, // flat_store_dword v[2:3], v4
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x7e08020b,             // v_mov_b32_e32 v4, s11
        0xdc700000, 0x00000402, // flat_store_dword v[2:3], v4
        0xbf8c0f74,             // s_waitcnt vmcnt(4)
        0x7dda1100,             // v_cmp_ne_u64_e32 vcc, v[0:1], v[8:9]
        0xbf870007,             // s_cbranch_vccnz 7
        0x8002b000,             // s_add_u32 s2, s0, 48
        0x82038001,             // s_addc_u32 s3, s1, 0
        0x7e040202,             // v_mov_b32_e32 v2, s2
        0x7e080281,             // v_mov_b32_e32 v4, 1
        0x7e060203,             // v_mov_b32_e32 v3, s3
        0xdc700000, 0x00000402, // flat_store_dword v[2:3], v4
        0x8002ff00, 0x00000148, // s_add_u32 s2, s0, 0x148
        0x82038001,             // s_addc_u32 s3, s1, 0
        0x7e040202,             // v_mov_b32_e32 v2, s2
        0x7e060203,             // v_mov_b32_e32 v3, s3
        0xdc540000, 0x04000002, // flat_load_dwordx2 v[4:5], v[2:3]
        0xc0060080, 0x000000a8, // s_load_dwordx2 s[2:3], s[0:1], 0xa8
        0xc0020200, 0x00000054, // s_load_dword s8, s[0:1], 0x54
        0xc0020240, 0x0000005c, // s_load_dword s9, s[0:1], 0x5c
        0x8004ff00, 0x00000158, // s_add_u32 s4, s0, 0x158
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x8006ff00, 0x00000168, // s_add_u32 s6, s0, 0x168
        0x82078001,             // s_addc_u32 s7, s1, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e120203,             // v_mov_b32_e32 v9, s3
        0x7e160207,             // v_mov_b32_e32 v11, s7
        0x7e0e0205,             // v_mov_b32_e32 v7, s5
        0x7e100202,             // v_mov_b32_e32 v8, s2
        0x7e140206,             // v_mov_b32_e32 v10, s6
        0x7e0c0204,             // v_mov_b32_e32 v6, s4
        0x80048802,             // s_add_u32 s4, s2, 8
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x32180809,             // v_add_u32_e32 v12, vcc, s9, v4
        0x34181808,             // v_sub_u32_e32 v12, vcc, s8, v12
        0x32081904,             // v_add_u32_e32 v4, vcc, v4, v12
        0x380a0a80,             // v_addc_u32_e32 v5, vcc, 0, v5, vcc
        0xdc740000, 0x00000402, // flat_store_dwordx2 v[2:3], v[4:5]
        0xdc740000, 0x00000008, // flat_store_dwordx2 v[8:9], v[0:1]
        0xdc540000, 0x0400000a, // flat_load_dwordx2 v[4:5], v[10:11]
        0xdc5c0000, 0x00000006, // flat_load_dwordx4 v[0:3], v[6:7]
        0x7e0e0205,             // v_mov_b32_e32 v7, s5
        0x7e0c0204,             // v_mov_b32_e32 v6, s4
        0x8004ff00, 0x00000140, // s_add_u32 s4, s0, 0x140
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x8006ff00, 0x00000150, // s_add_u32 s6, s0, 0x150
        0x82078001,             // s_addc_u32 s7, s1, 0
        0x7e160207,             // v_mov_b32_e32 v11, s7
        0x7e120205,             // v_mov_b32_e32 v9, s5
        0x7e140206,             // v_mov_b32_e32 v10, s6
        0x7e100204,             // v_mov_b32_e32 v8, s4
        0x80049002,             // s_add_u32 s4, s2, 16
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd80902,             // v_cmp_gt_u64_e32 vcc, v[2:3], v[4:5]
        0x00040504,             // v_cndmask_b32_e32 v2, v4, v2, vcc
        0x00060705,             // v_cndmask_b32_e32 v3, v5, v3, vcc
        0x32000102,             // v_add_u32_e32 v0, vcc, v2, v0
        0x38020303,             // v_addc_u32_e32 v1, vcc, v3, v1, vcc
        0xdc740000, 0x00000006, // flat_store_dwordx2 v[6:7], v[0:1]
        0xdc540000, 0x0400000a, // flat_load_dwordx2 v[4:5], v[10:11]
        0xdc5c0000, 0x00000008, // flat_load_dwordx4 v[0:3], v[8:9]
        0x7e0e0205,             // v_mov_b32_e32 v7, s5
        0x7e0c0204,             // v_mov_b32_e32 v6, s4
        0x8004a800,             // s_add_u32 s4, s0, 40
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e120205,             // v_mov_b32_e32 v9, s5
        0x7e100204,             // v_mov_b32_e32 v8, s4
        0x80049802,             // s_add_u32 s4, s2, 24
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd80902,             // v_cmp_gt_u64_e32 vcc, v[2:3], v[4:5]
        0x00040504,             // v_cndmask_b32_e32 v2, v4, v2, vcc
        0x00060705,             // v_cndmask_b32_e32 v3, v5, v3, vcc
        0x32000102,             // v_add_u32_e32 v0, vcc, v2, v0
        0x38020303,             // v_addc_u32_e32 v1, vcc, v3, v1, vcc
        0xdc740000, 0x00000006, // flat_store_dwordx2 v[6:7], v[0:1]
        0xdc540000, 0x00000008, // flat_load_dwordx2 v[0:1], v[8:9]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000188, // s_add_u32 s4, s0, 0x188
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x7e0a0205,             // v_mov_b32_e32 v5, s5
        0x8004a002,             // s_add_u32 s4, s2, 32
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xdc540000, 0x00000004, // flat_load_dwordx2 v[0:1], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000190, // s_add_u32 s4, s0, 0x190
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x7e0a0205,             // v_mov_b32_e32 v5, s5
        0x8004a802,             // s_add_u32 s4, s2, 40
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xdc540000, 0x00000004, // flat_load_dwordx2 v[0:1], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000178, // s_add_u32 s4, s0, 0x178
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x7e0a0205,             // v_mov_b32_e32 v5, s5
        0x8004b002,             // s_add_u32 s4, s2, 48
        0x82058003,             // s_addc_u32 s5, s3, 0
        0x8000ff00, 0x00000180, // s_add_u32 s0, s0, 0x180
        0x82018001,             // s_addc_u32 s1, s1, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xdc540000, 0x00000004, // flat_load_dwordx2 v[0:1], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0xdc540000, 0x00000000, // flat_load_dwordx2 v[0:1], v[0:1]
        0x8000b802,             // s_add_u32 s0, s2, 56
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e060201,             // v_mov_b32_e32 v3, s1
        0x7e040200,             // v_mov_b32_e32 v2, s0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xbf810000,             // s_endpgm
    ],
};

#[rustfmt::skip]
pub const DRAINED: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "drained",
    group_size: 1,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x00003080, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0040, 0x0000008c, 0x00000009, 0x00000000,
    ],
    code: &[
        0xc0060002, 0x00000000, // s_load_dwordx2 s[0:1], s[4:5], 0x0
        0xbe820180,             // s_mov_b64 s[2:3], 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc0060100, 0x00000090, // s_load_dwordx2 s[4:5], s[0:1], 0x90
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf128004,             // s_cmp_eq_u64 s[4:5], 0
        0xbf85003c,             // s_cbranch_scc1 60
        0xc0020180, 0x000000a4, // s_load_dword s6, s[0:1], 0xa4
        0xc00201c0, 0x0000003c, // s_load_dword s7, s[0:1], 0x3c
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x7e000c06,             // v_cvt_f32_u32_e32 v0, s6
        0x81880680,             // s_sub_i32 s8, 0, s6
        0x81070607,             // s_add_i32 s7, s7, s6
        0x7e004700,             // v_rcp_iflag_f32_e32 v0, v0
        0x0a0000ff, 0x4f7ffffe, // v_mul_f32_e32 v0, 0x4f7ffffe, v0
        0x7e000f00,             // v_cvt_u32_f32_e32 v0, v0
        0xd2850001, 0x00020008, // v_mul_lo_u32 v1, s8, v0
        0x8108c107,             // s_add_i32 s8, s7, -1
        0xbe870080,             // s_mov_b32 s7, 0
        0xd2860001, 0x00020300, // v_mul_hi_u32 v1, v0, v1
        0x32000300,             // v_add_u32_e32 v0, vcc, v0, v1
        0xd2860000, 0x00020008, // v_mul_hi_u32 v0, s8, v0
        0x7e120500,             // v_readfirstlane_b32 s9, v0
        0x92090609,             // s_mul_i32 s9, s9, s6
        0x81880908,             // s_sub_i32 s8, s8, s9
        0x81890608,             // s_sub_i32 s9, s8, s6
        0xbf090608,             // s_cmp_ge_u32 s8, s6
        0x85080809,             // s_cselect_b32 s8, s9, s8
        0x81890608,             // s_sub_i32 s9, s8, s6
        0xbf090608,             // s_cmp_ge_u32 s8, s6
        0x85060809,             // s_cselect_b32 s6, s9, s8
        0x8e868606,             // s_lshl_b64 s[6:7], s[6:7], 6
        0x80040604,             // s_add_u32 s4, s4, s6
        0x82050705,             // s_addc_u32 s5, s5, s7
        0xc0020102, 0x00000000, // s_load_dword s4, s[4:5], 0x0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf078004,             // s_cmp_lg_u32 s4, 0
        0x858480c1,             // s_cselect_b64 s[4:5], -1, 0
        0x89ea027e,             // s_andn2_b64 vcc, exec, s[2:3]
        0xbf87000a,             // s_cbranch_vccnz 10
        0xc0020080, 0x00000118, // s_load_dword s2, s[0:1], 0x118
        0xc00200c0, 0x00000138, // s_load_dword s3, s[0:1], 0x138
        0xc0020100, 0x00000050, // s_load_dword s4, s[0:1], 0x50
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x81020302,             // s_add_i32 s2, s2, s3
        0xbf070204,             // s_cmp_lg_u32 s4, s2
        0x858480c1,             // s_cselect_b64 s[4:5], -1, 0
        0x86827e04,             // s_and_b64 s[2:3], s[4:5], exec
        0x85028082,             // s_cselect_b32 s2, 2, 0
        0x8000a000,             // s_add_u32 s0, s0, 32
        0x82018001,             // s_addc_u32 s1, s1, 0
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0x7e040202,             // v_mov_b32_e32 v2, s2
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0xbf810000,             // s_endpgm
        0xbf82ffeb,             // s_branch 65515
    ],
};

#[rustfmt::skip]
pub const AUDIT: gpu_e9171::Embedded = gpu_e9171::Embedded {
    name: "audit",
    group_size: 1,
    descriptor: [
        0x00000000, 0x00000000, 0x00000008, 0x00000000,
        0x00003240, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00af0042, 0x0000008c, 0x00000009, 0x00000000,
    ],
    code: &[
        0xc0060002, 0x00000000, // s_load_dwordx2 s[0:1], s[4:5], 0x0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xc0020080, 0x0000011c, // s_load_dword s2, s[0:1], 0x11c
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0xbf068002,             // s_cmp_eq_u32 s2, 0
        0xbf850020,             // s_cbranch_scc1 32
        0xc0020080, 0x00000058, // s_load_dword s2, s[0:1], 0x58
        0xc00200c0, 0x00000060, // s_load_dword s3, s[0:1], 0x60
        0xc0020140, 0x000001a4, // s_load_dword s5, s[0:1], 0x1a4
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x81840302,             // s_sub_i32 s4, s2, s3
        0x8002ff00, 0x000001a4, // s_add_u32 s2, s0, 0x1a4
        0x82038001,             // s_addc_u32 s3, s1, 0
        0xbf060504,             // s_cmp_eq_u32 s4, s5
        0xbf850013,             // s_cbranch_scc1 19
        0xc0060180, 0x00000150, // s_load_dwordx2 s[6:7], s[0:1], 0x150
        0x8008ff00, 0x00000150, // s_add_u32 s8, s0, 0x150
        0x7e000202,             // v_mov_b32_e32 v0, s2
        0x82098001,             // s_addc_u32 s9, s1, 0
        0x7e020203,             // v_mov_b32_e32 v1, s3
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x80028106,             // s_add_u32 s2, s6, 1
        0x82038007,             // s_addc_u32 s3, s7, 0
        0x7e040208,             // v_mov_b32_e32 v2, s8
        0x7e0a0203,             // v_mov_b32_e32 v5, s3
        0x7e060209,             // v_mov_b32_e32 v3, s9
        0x7e080202,             // v_mov_b32_e32 v4, s2
        0xdc740000, 0x00000402, // flat_store_dwordx2 v[2:3], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0xdc700000, 0x00000200, // flat_store_dword v[0:1], v2
        0xc0060100, 0x00000148, // s_load_dwordx2 s[4:5], s[0:1], 0x148
        0xc0060180, 0x00000130, // s_load_dwordx2 s[6:7], s[0:1], 0x130
        0xc0020280, 0x0000005c, // s_load_dword s10, s[0:1], 0x5c
        0xc00202c0, 0x00000054, // s_load_dword s11, s[0:1], 0x54
        0xc0060080, 0x000000a8, // s_load_dwordx2 s[2:3], s[0:1], 0xa8
        0x8008ff00, 0x00000148, // s_add_u32 s8, s0, 0x148
        0x82098001,             // s_addc_u32 s9, s1, 0
        0xbf8c007f,             // s_waitcnt lgkmcnt(0)
        0x810a040a,             // s_add_i32 s10, s10, s4
        0x818a0a0b,             // s_sub_i32 s10, s11, s10
        0x80040a04,             // s_add_u32 s4, s4, s10
        0x82058005,             // s_addc_u32 s5, s5, 0
        0x7e000208,             // v_mov_b32_e32 v0, s8
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e020209,             // v_mov_b32_e32 v1, s9
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000158, // s_add_u32 s4, s0, 0x158
        0xdc740000, 0x00000200, // flat_store_dwordx2 v[0:1], v[2:3]
        0x7e000202,             // v_mov_b32_e32 v0, s2
        0x7e040206,             // v_mov_b32_e32 v2, s6
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e020203,             // v_mov_b32_e32 v1, s3
        0x7e060207,             // v_mov_b32_e32 v3, s7
        0x8006ff00, 0x00000168, // s_add_u32 s6, s0, 0x168
        0xdc740000, 0x00000200, // flat_store_dwordx2 v[0:1], v[2:3]
        0x82078001,             // s_addc_u32 s7, s1, 0
        0x7e000206,             // v_mov_b32_e32 v0, s6
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e020207,             // v_mov_b32_e32 v1, s7
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0xdc540000, 0x04000000, // flat_load_dwordx2 v[4:5], v[0:1]
        0xdc5c0000, 0x00000002, // flat_load_dwordx4 v[0:3], v[2:3]
        0x80048802,             // s_add_u32 s4, s2, 8
        0x82058003,             // s_addc_u32 s5, s3, 0
        0x7e0e0205,             // v_mov_b32_e32 v7, s5
        0x7e0c0204,             // v_mov_b32_e32 v6, s4
        0x8004ff00, 0x00000140, // s_add_u32 s4, s0, 0x140
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x8006ff00, 0x00000150, // s_add_u32 s6, s0, 0x150
        0x82078001,             // s_addc_u32 s7, s1, 0
        0x7e160207,             // v_mov_b32_e32 v11, s7
        0x7e120205,             // v_mov_b32_e32 v9, s5
        0x7e140206,             // v_mov_b32_e32 v10, s6
        0x7e100204,             // v_mov_b32_e32 v8, s4
        0x80049002,             // s_add_u32 s4, s2, 16
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd80902,             // v_cmp_gt_u64_e32 vcc, v[2:3], v[4:5]
        0x00040504,             // v_cndmask_b32_e32 v2, v4, v2, vcc
        0x00060705,             // v_cndmask_b32_e32 v3, v5, v3, vcc
        0x32000102,             // v_add_u32_e32 v0, vcc, v2, v0
        0x38020303,             // v_addc_u32_e32 v1, vcc, v3, v1, vcc
        0xdc740000, 0x00000006, // flat_store_dwordx2 v[6:7], v[0:1]
        0xdc540000, 0x0400000a, // flat_load_dwordx2 v[4:5], v[10:11]
        0xdc5c0000, 0x00000008, // flat_load_dwordx4 v[0:3], v[8:9]
        0x7e0e0205,             // v_mov_b32_e32 v7, s5
        0x7e0c0204,             // v_mov_b32_e32 v6, s4
        0x8004a800,             // s_add_u32 s4, s0, 40
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e120205,             // v_mov_b32_e32 v9, s5
        0x7e100204,             // v_mov_b32_e32 v8, s4
        0x80049802,             // s_add_u32 s4, s2, 24
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0x7dd80902,             // v_cmp_gt_u64_e32 vcc, v[2:3], v[4:5]
        0x00040504,             // v_cndmask_b32_e32 v2, v4, v2, vcc
        0x00060705,             // v_cndmask_b32_e32 v3, v5, v3, vcc
        0x32000102,             // v_add_u32_e32 v0, vcc, v2, v0
        0x38020303,             // v_addc_u32_e32 v1, vcc, v3, v1, vcc
        0xdc740000, 0x00000006, // flat_store_dwordx2 v[6:7], v[0:1]
        0xdc540000, 0x00000008, // flat_load_dwordx2 v[0:1], v[8:9]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000188, // s_add_u32 s4, s0, 0x188
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x7e0a0205,             // v_mov_b32_e32 v5, s5
        0x8004a002,             // s_add_u32 s4, s2, 32
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xdc540000, 0x00000004, // flat_load_dwordx2 v[0:1], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000190, // s_add_u32 s4, s0, 0x190
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x7e0a0205,             // v_mov_b32_e32 v5, s5
        0x8004a802,             // s_add_u32 s4, s2, 40
        0x82058003,             // s_addc_u32 s5, s3, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xdc540000, 0x00000004, // flat_load_dwordx2 v[0:1], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0x8004ff00, 0x00000178, // s_add_u32 s4, s0, 0x178
        0x82058001,             // s_addc_u32 s5, s1, 0
        0x7e080204,             // v_mov_b32_e32 v4, s4
        0x7e0a0205,             // v_mov_b32_e32 v5, s5
        0x8004b002,             // s_add_u32 s4, s2, 48
        0x82058003,             // s_addc_u32 s5, s3, 0
        0x8000ff00, 0x00000180, // s_add_u32 s0, s0, 0x180
        0x82018001,             // s_addc_u32 s1, s1, 0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xdc540000, 0x00000004, // flat_load_dwordx2 v[0:1], v[4:5]
        0x7e040204,             // v_mov_b32_e32 v2, s4
        0x7e060205,             // v_mov_b32_e32 v3, s5
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0x7e000200,             // v_mov_b32_e32 v0, s0
        0x7e020201,             // v_mov_b32_e32 v1, s1
        0xdc540000, 0x00000000, // flat_load_dwordx2 v[0:1], v[0:1]
        0x8000b802,             // s_add_u32 s0, s2, 56
        0x82018003,             // s_addc_u32 s1, s3, 0
        0x7e060201,             // v_mov_b32_e32 v3, s1
        0x7e040200,             // v_mov_b32_e32 v2, s0
        0xbf8c0f70,             // s_waitcnt vmcnt(0)
        0xdc740000, 0x00000002, // flat_store_dwordx2 v[2:3], v[0:1]
        0xbf810000,             // s_endpgm
    ],
};
