//! Scalar arithmetic. A `bool` is SCC. An argument beyond the encoded ones is the old result.

use super::operation::{LANES, Operation, Outcome, Value, field, found, operations};

fn nonzero<T: Default + PartialEq + Copy>(value: T) -> (T, bool) {
    (value, value != T::default())
}

operations! {
    fn operation;
    s_add_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_add(b);
    s_sub_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_sub(b);
    s_add_i32 | s_addk_i32(a: i32, b: i32) -> (i32, bool) = a.overflowing_add(b);
    s_sub_i32(a: i32, b: i32) -> (i32, bool) = a.overflowing_sub(b);
    s_addc_u32(a: u32, b: u32, carry: bool) -> (u32, bool) = a.carrying_add(b, carry);
    s_subb_u32(a: u32, b: u32, borrow: bool) -> (u32, bool) = a.borrowing_sub(b, borrow);
    s_mul_i32 | s_mulk_i32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    s_min_i32(a: i32, b: i32) -> (i32, bool) = (a.min(b), a < b);
    s_min_u32(a: u32, b: u32) -> (u32, bool) = (a.min(b), a < b);
    s_max_i32(a: i32, b: i32) -> (i32, bool) = (a.max(b), a > b);
    s_max_u32(a: u32, b: u32) -> (u32, bool) = (a.max(b), a > b);
    s_abs_i32(a: i32) -> (u32, bool) = nonzero(a.unsigned_abs());
    s_absdiff_i32(a: i32, b: i32) -> (u32, bool) = nonzero(a.wrapping_sub(b).unsigned_abs());

    s_mov_b32 | s_movk_i32 | s_movrels_b32 | s_movreld_b32(a: u32) -> u32 = a;
    s_mov_b64 | s_movrels_b64 | s_movreld_b64(a: u64) -> u64 = a;
    s_cselect_b32 | s_cmov_b32(a: u32, b: u32, first: bool) -> u32 = if first { a } else { b };
    s_cselect_b64 | s_cmov_b64(a: u64, b: u64, first: bool) -> u64 = if first { a } else { b };
    s_sext_i32_i8(a: u32) -> i32 = (a as i8).into();
    s_sext_i32_i16(a: u32) -> i32 = (a as i16).into();

    s_not_b32(a: u32) -> (u32, bool) = nonzero(!a);
    s_not_b64(a: u64) -> (u64, bool) = nonzero(!a);
    s_and_b32(a: u32, b: u32) -> (u32, bool) = nonzero(a & b);
    s_and_b64(a: u64, b: u64) -> (u64, bool) = nonzero(a & b);
    s_or_b32(a: u32, b: u32) -> (u32, bool) = nonzero(a | b);
    s_or_b64(a: u64, b: u64) -> (u64, bool) = nonzero(a | b);
    s_xor_b32(a: u32, b: u32) -> (u32, bool) = nonzero(a ^ b);
    s_xor_b64(a: u64, b: u64) -> (u64, bool) = nonzero(a ^ b);
    s_andn2_b32(a: u32, b: u32) -> (u32, bool) = nonzero(a & !b);
    s_andn2_b64(a: u64, b: u64) -> (u64, bool) = nonzero(a & !b);
    s_orn2_b32(a: u32, b: u32) -> (u32, bool) = nonzero(a | !b);
    s_orn2_b64(a: u64, b: u64) -> (u64, bool) = nonzero(a | !b);
    s_nand_b32(a: u32, b: u32) -> (u32, bool) = nonzero(!(a & b));
    s_nand_b64(a: u64, b: u64) -> (u64, bool) = nonzero(!(a & b));
    s_nor_b32(a: u32, b: u32) -> (u32, bool) = nonzero(!(a | b));
    s_nor_b64(a: u64, b: u64) -> (u64, bool) = nonzero(!(a | b));
    s_xnor_b32(a: u32, b: u32) -> (u32, bool) = nonzero(!(a ^ b));
    s_xnor_b64(a: u64, b: u64) -> (u64, bool) = nonzero(!(a ^ b));

    s_lshl_b32(a: u32, by: u32) -> (u32, bool) = nonzero(a.wrapping_shl(by));
    s_lshl_b64(a: u64, by: u32) -> (u64, bool) = nonzero(a.wrapping_shl(by));
    s_lshr_b32(a: u32, by: u32) -> (u32, bool) = nonzero(a.wrapping_shr(by));
    s_lshr_b64(a: u64, by: u32) -> (u64, bool) = nonzero(a.wrapping_shr(by));
    s_ashr_i32(a: i32, by: u32) -> (i32, bool) = nonzero(a.wrapping_shr(by));
    s_ashr_i64(a: i64, by: u32) -> (i64, bool) = nonzero(a.wrapping_shr(by));
    s_bfm_b32(width: u32, offset: u32) -> u32 = (1u32.wrapping_shl(width) - 1).wrapping_shl(offset);
    s_bfm_b64(width: u32, offset: u32) -> u64 = (1u64.wrapping_shl(width) - 1).wrapping_shl(offset);
    s_bfe_u32(a: u32, b: u32) -> (u32, bool) = nonzero(field(a.into(), b & 31, b >> 16 & 127, false) as u32);
    s_bfe_i32(a: i32, b: u32) -> (u32, bool) = nonzero(field(a as u64, b & 31, b >> 16 & 127, true) as u32);
    s_bfe_u64(a: u64, b: u32) -> (u64, bool) = nonzero(field(a, b & 63, b >> 16 & 127, false));
    s_bfe_i64(a: i64, b: u32) -> (u64, bool) = nonzero(field(a as u64, b & 63, b >> 16 & 127, true));

    s_brev_b32(a: u32) -> u32 = a.reverse_bits();
    s_brev_b64(a: u64) -> u64 = a.reverse_bits();
    s_bcnt0_i32_b32(a: u32) -> (u32, bool) = nonzero(a.count_zeros());
    s_bcnt0_i32_b64(a: u64) -> (u32, bool) = nonzero(a.count_zeros());
    s_bcnt1_i32_b32(a: u32) -> (u32, bool) = nonzero(a.count_ones());
    s_bcnt1_i32_b64(a: u64) -> (u32, bool) = nonzero(a.count_ones());
    s_ff1_i32_b32(a: u32) -> u32 = found(a.trailing_zeros(), 32);
    s_ff1_i32_b64(a: u64) -> u32 = found(a.trailing_zeros(), 64);
    s_flbit_i32_b32(a: u32) -> u32 = found(a.leading_zeros(), 32);
    s_flbit_i32_b64(a: u64) -> u32 = found(a.leading_zeros(), 64);
    s_flbit_i32(a: i32) -> u32 = found((a ^ (a >> 31)).leading_zeros(), 32);
    s_bitset0_b32(bit: u32, old: u32) -> u32 = old & !1u32.wrapping_shl(bit);
    s_bitset0_b64(bit: u32, old: u64) -> u64 = old & !1u64.wrapping_shl(bit);
    s_bitset1_b32(bit: u32, old: u32) -> u32 = old | 1u32.wrapping_shl(bit);
    s_bitset1_b64(bit: u32, old: u64) -> u64 = old | 1u64.wrapping_shl(bit);
    s_bitcmp0_b32(a: u32, bit: u32) -> bool = a.wrapping_shr(bit) & 1 == 0;
    s_bitcmp0_b64(a: u64, bit: u32) -> bool = a.wrapping_shr(bit) & 1 == 0;
    s_bitcmp1_b32(a: u32, bit: u32) -> bool = a.wrapping_shr(bit) & 1 == 1;
    s_bitcmp1_b64(a: u64, bit: u32) -> bool = a.wrapping_shr(bit) & 1 == 1;
}
