//! Vector arithmetic. A `bool` is a lane's bit of VCC or of another mask.

use super::float::{Real, coarse, faithful, flushed, of_turns, unfused};
use super::operation::{LANES, Lane, Operation, Outcome, Value, field, found, operations};

fn signed24(a: i32) -> i64 {
    (a << 8 >> 8).into()
}

fn unsigned24(a: u32) -> u64 {
    (a & 0xff_ffff).into()
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

fn permute(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = crate::join(low, high).to_le_bytes();
    u32::from_le_bytes(
        selectors
            .to_le_bytes()
            .map(|selector| match usize::from(selector) {
                byte @ 0..8 => bytes[byte],
                sign @ 8..12 => 0xff * (bytes[2 * (sign - 8) + 1] >> 7),
                12 => 0,
                _ => 0xff,
            }),
    )
}

fn byte_distance(a: u32, b: u32) -> u32 {
    (0..4)
        .map(|n| u32::from(a.to_le_bytes()[n].abs_diff(b.to_le_bytes()[n])))
        .sum()
}

operations! {
    /// Those that saturate, for an instruction with its clamp bit set.
    fn saturating;
    v_add_u32(a: u32, b: u32) -> (u32, bool) = (a.saturating_add(b), a > !b);
    v_sub_u32(a: u32, b: u32) -> (u32, bool) = (a.saturating_sub(b), a < b);
    v_subrev_u32(b: u32, a: u32) -> (u32, bool) = (a.saturating_sub(b), a < b);
    v_add_u16(a: u16, b: u16) -> u16 = a.saturating_add(b);
    v_sub_u16(a: u16, b: u16) -> u16 = a.saturating_sub(b);
    v_subrev_u16(b: u16, a: u16) -> u16 = a.saturating_sub(b);
}

operations! {
    fn integer;
    v_mov_b32 | v_movrels_b32 | v_movreld_b32(a: u32) -> u32 = a;
    // It takes the modifiers of a float.
    v_cndmask_b32(a: f32, b: f32, second: bool) -> f32 = if second { b } else { a };

    v_add_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_add(b);
    v_sub_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_sub(b);
    v_subrev_u32(b: u32, a: u32) -> (u32, bool) = a.overflowing_sub(b);
    v_addc_u32(a: u32, b: u32, carry: bool) -> (u32, bool) = a.carrying_add(b, carry);
    v_subb_u32(a: u32, b: u32, borrow: bool) -> (u32, bool) = a.borrowing_sub(b, borrow);
    v_subbrev_u32(b: u32, a: u32, borrow: bool) -> (u32, bool) = a.borrowing_sub(b, borrow);
    v_mul_i32_i24(a: i32, b: i32) -> i32 = (signed24(a) * signed24(b)) as i32;
    v_mul_hi_i32_i24(a: i32, b: i32) -> i32 = ((signed24(a) * signed24(b)) >> 32) as i32;
    v_mul_u32_u24(a: u32, b: u32) -> u32 = (unsigned24(a) * unsigned24(b)) as u32;
    v_mul_hi_u32_u24(a: u32, b: u32) -> u32 = ((unsigned24(a) * unsigned24(b)) >> 32) as u32;
    v_mad_i32_i24(a: i32, b: i32, c: i32) -> i32 = (signed24(a) * signed24(b) + i64::from(c)) as i32;
    v_mad_u32_u24(a: u32, b: u32, c: u32) -> u32 = (unsigned24(a) * unsigned24(b) + u64::from(c)) as u32;
    v_mul_lo_u32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    v_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    v_mul_hi_i32(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    v_mad_u64_u32(a: u32, b: u32, c: u64) -> (u64, bool) = (u64::from(a) * u64::from(b)).overflowing_add(c);
    v_mad_i64_i32(a: i32, b: i32, c: i64) -> (i64, bool) = (i64::from(a) * i64::from(b)).overflowing_add(c);
    v_sad_u8(a: u32, b: u32, c: u32) -> u32 = byte_distance(a, b).wrapping_add(c);
    v_sad_u32(a: u32, b: u32, c: u32) -> u32 = a.abs_diff(b).wrapping_add(c);

    v_min_i32(a: i32, b: i32) -> i32 = a.min(b);
    v_max_i32(a: i32, b: i32) -> i32 = a.max(b);
    v_min_u32(a: u32, b: u32) -> u32 = a.min(b);
    v_max_u32(a: u32, b: u32) -> u32 = a.max(b);
    v_min3_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).min(c);
    v_max3_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).max(c);
    v_med3_i32(a: i32, b: i32, c: i32) -> i32 = median(a, b, c);
    v_min3_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).min(c);
    v_max3_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).max(c);
    v_med3_u32(a: u32, b: u32, c: u32) -> u32 = median(a, b, c);

    v_not_b32(a: u32) -> u32 = !a;
    v_and_b32(a: u32, b: u32) -> u32 = a & b;
    v_or_b32(a: u32, b: u32) -> u32 = a | b;
    v_xor_b32(a: u32, b: u32) -> u32 = a ^ b;
    v_lshlrev_b32(by: u32, a: u32) -> u32 = a.wrapping_shl(by);
    v_lshrrev_b32(by: u32, a: u32) -> u32 = a.wrapping_shr(by);
    v_ashrrev_i32(by: u32, a: i32) -> i32 = a.wrapping_shr(by);
    v_lshlrev_b64(by: u32, a: u64) -> u64 = a.wrapping_shl(by);
    v_lshrrev_b64(by: u32, a: u64) -> u64 = a.wrapping_shr(by);
    v_ashrrev_i64(by: u32, a: i64) -> i64 = a.wrapping_shr(by);
    v_bfe_u32(a: u32, offset: u32, width: u32) -> u32 = field(a.into(), offset & 31, width & 31, false) as u32;
    v_bfe_i32(a: i32, offset: u32, width: u32) -> u32 = field(a as u64, offset & 31, width & 31, true) as u32;
    v_bfi_b32(mask: u32, a: u32, b: u32) -> u32 = mask & a | !mask & b;
    v_bfm_b32(width: u32, offset: u32) -> u32 = (1u32.wrapping_shl(width) - 1).wrapping_shl(offset);
    v_alignbit_b32(high: u32, low: u32, by: u32) -> u32 = (crate::join(low, high) >> (by & 31)) as u32;
    v_alignbyte_b32(high: u32, low: u32, by: u32) -> u32 = (crate::join(low, high) >> (8 * (by & 3))) as u32;
    v_perm_b32(high: u32, low: u32, selectors: u32) -> u32 = permute(high, low, selectors);
    v_bfrev_b32(a: u32) -> u32 = a.reverse_bits();
    v_bcnt_u32_b32(a: u32, b: u32) -> u32 = a.count_ones().wrapping_add(b);
    v_ffbh_u32(a: u32) -> u32 = found(a.leading_zeros(), 32);
    v_ffbh_i32(a: i32) -> u32 = found((a ^ (a >> 31)).leading_zeros(), 32);
    v_ffbl_b32(a: u32) -> u32 = found(a.trailing_zeros(), 32);
    v_mbcnt_lo_u32_b32(a: u32, b: u32, lane: Lane) -> u32 = (u64::from(a) & !(!0 << lane.0)).count_ones().wrapping_add(b);
    v_mbcnt_hi_u32_b32(a: u32, b: u32, lane: Lane) -> u32 = (crate::join(0, a) & !(!0 << lane.0)).count_ones().wrapping_add(b);
    v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 = a.min(0xffff) | b.min(0xffff) << 16;
    v_cvt_pk_i16_i32(a: i32, b: i32) -> i32 = a.clamp(-0x8000, 0x7fff) & 0xffff | b.clamp(-0x8000, 0x7fff) << 16;

    v_add_u16(a: u16, b: u16) -> u16 = a.wrapping_add(b);
    v_sub_u16(a: u16, b: u16) -> u16 = a.wrapping_sub(b);
    v_subrev_u16(b: u16, a: u16) -> u16 = a.wrapping_sub(b);
    v_mul_lo_u16(a: u16, b: u16) -> u16 = a.wrapping_mul(b);
    v_mad_u16 | v_mad_i16(a: u16, b: u16, c: u16) -> u16 = a.wrapping_mul(b).wrapping_add(c);
    v_lshlrev_b16(by: u16, a: u16) -> u16 = a << (by & 15);
    v_lshrrev_b16(by: u16, a: u16) -> u16 = a >> (by & 15);
    v_ashrrev_i16(by: u16, a: i16) -> i16 = a >> (by & 15);
    v_min_u16(a: u16, b: u16) -> u16 = a.min(b);
    v_max_u16(a: u16, b: u16) -> u16 = a.max(b);
    v_min_i16(a: i16, b: i16) -> i16 = a.min(b);
    v_max_i16(a: i16, b: i16) -> i16 = a.max(b);
}

operations! {
    fn float;
    v_add_f32(a: f32, b: f32) -> f32 = a + b;
    v_add_f64(a: f64, b: f64) -> f64 = a + b;
    v_sub_f32(a: f32, b: f32) -> f32 = a - b;
    v_subrev_f32(b: f32, a: f32) -> f32 = a - b;
    v_mul_f32(a: f32, b: f32) -> f32 = a * b;
    v_mul_f64(a: f64, b: f64) -> f64 = a * b;
    v_fma_f32(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    v_fma_f64(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32(a: f32, b: f32, c: f32) -> f32 = unfused(a, b, c);

    v_min_f32(a: f32, b: f32) -> f32 = a.least(b);
    v_min_f64(a: f64, b: f64) -> f64 = a.least(b);
    v_max_f32(a: f32, b: f32) -> f32 = a.most(b);
    v_max_f64(a: f64, b: f64) -> f64 = a.most(b);
    v_min3_f32(a: f32, b: f32, c: f32) -> f32 = a.least(b).least(c);
    v_max3_f32(a: f32, b: f32, c: f32) -> f32 = a.most(b).most(c);
    v_med3_f32(a: f32, b: f32, c: f32) -> f32 = if a.is_nan() || b.is_nan() || c.is_nan() {
        a.least(b).least(c)
    } else {
        a.least(b).most(a.most(b).least(c))
    };
    v_cmp_class_f32(a: f32, classes: u32) -> bool = classes >> a.class() & 1 != 0;
    v_cmp_class_f64(a: f64, classes: u32) -> bool = classes >> a.class() & 1 != 0;

    v_trunc_f32(a: f32) -> f32 = a.trunc();
    v_trunc_f64(a: f64) -> f64 = a.trunc();
    v_ceil_f32(a: f32) -> f32 = a.ceil();
    v_ceil_f64(a: f64) -> f64 = a.ceil();
    v_floor_f32(a: f32) -> f32 = a.floor();
    v_floor_f64(a: f64) -> f64 = a.floor();
    v_rndne_f32(a: f32) -> f32 = a.round_ties_even();
    v_rndne_f64(a: f64) -> f64 = a.round_ties_even();
    v_fract_f32(a: f32) -> f32 = (a - a.floor()).clamp(0.0, 1f32.next_down());
    v_fract_f64(a: f64) -> f64 = (a - a.floor()).clamp(0.0, 1f64.next_down());
    v_ldexp_f32(a: f32, exponent: i32) -> f32 = f64::from(a).scaled(exponent.clamp(-400, 400)) as f32;
    v_ldexp_f64(a: f64, exponent: i32) -> f64 = a.scaled(exponent);
    v_frexp_mant_f32(a: f32) -> f32 = a.scaled(-a.magnitude());
    v_frexp_mant_f64(a: f64) -> f64 = a.scaled(-a.magnitude());
    v_frexp_exp_i32_f32(a: f32) -> i32 = a.magnitude();
    v_frexp_exp_i32_f64(a: f64) -> i32 = a.magnitude();

    v_cvt_i32_f32(a: f32) -> i32 = a as i32;
    v_cvt_i32_f64(a: f64) -> i32 = a as i32;
    v_cvt_u32_f32(a: f32) -> u32 = a as u32;
    v_cvt_u32_f64(a: f64) -> u32 = a as u32;
    v_cvt_flr_i32_f32(a: f32) -> i32 = a.floor() as i32;
    v_cvt_f32_i32(a: i32) -> f32 = a as f32;
    v_cvt_f32_u32(a: u32) -> f32 = a as f32;
    v_cvt_f32_f64(a: f64) -> f32 = a as f32;
    v_cvt_f64_i32(a: i32) -> f64 = a.into();
    v_cvt_f64_u32(a: u32) -> f64 = a.into();
    v_cvt_f64_f32(a: f32) -> f64 = a.into();
    v_cvt_f32_ubyte0(a: u32) -> f32 = a.to_le_bytes()[0].into();
    v_cvt_f32_ubyte1(a: u32) -> f32 = a.to_le_bytes()[1].into();
    v_cvt_f32_ubyte2(a: u32) -> f32 = a.to_le_bytes()[2].into();
    v_cvt_f32_ubyte3(a: u32) -> f32 = a.to_le_bytes()[3].into();

    v_rcp_f32 | v_rcp_iflag_f32(a: f32) -> f32 = faithful(f64::from(flushed(a)).recip());
    v_rsq_f32(a: f32) -> f32 = faithful(f64::from(flushed(a)).sqrt().recip());
    v_sqrt_f32(a: f32) -> f32 = faithful(f64::from(flushed(a)).sqrt());
    v_exp_f32(a: f32) -> f32 = faithful(f64::from(flushed(a)).exp2());
    v_log_f32(a: f32) -> f32 = faithful(f64::from(flushed(a)).log2());
    v_sin_f32(a: f32) -> f32 = of_turns(f64::sin, a);
    v_cos_f32(a: f32) -> f32 = of_turns(f64::cos, a);
    v_rcp_f64(a: f64) -> f64 = coarse(a.recip());
    v_rsq_f64(a: f64) -> f64 = coarse(a.sqrt().recip());
    v_sqrt_f64(a: f64) -> f64 = coarse(a.sqrt());

    v_div_scale_f32(a: f32, divisor: f32, dividend: f32) -> (f32, bool) = a.division_scale(divisor, dividend);
    v_div_scale_f64(a: f64, divisor: f64, dividend: f64) -> (f64, bool) = a.division_scale(divisor, dividend);
    v_div_fmas_f32(a: f32, b: f32, c: f32, scale: bool) -> f32 = a.division_step(b, c, scale);
    v_div_fmas_f64(a: f64, b: f64, c: f64, scale: bool) -> f64 = a.division_step(b, c, scale);
    v_div_fixup_f32(a: f32, divisor: f32, dividend: f32) -> f32 = a.division_fixup(divisor, dividend);
    v_div_fixup_f64(a: f64, divisor: f64, dividend: f64) -> f64 = a.division_fixup(divisor, dividend);
}
