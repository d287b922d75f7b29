//! Half precision. An `f64` is wide enough that working in it and rounding once more changes nothing.

use super::float::{Real, neighbour};
use super::operation::{LANES, Operation, Outcome, Type, Value, operations};

const LEAST_NORMAL: f64 = 1.0 / 16384.0;
const INFINITY: u64 = 0x7c00;
const FRACTION: u64 = 0x3ff;
/// How many more bits an `f64` has in its fraction.
const EXTRA_BITS: u32 = 42;

/// Rounded when it is written to a register.
#[derive(Clone, Copy)]
pub struct Half(pub f64);

impl Value for Half {
    const TYPE: Type = Type::Half;

    fn from_lane(bits: u64) -> Self {
        let (exponent, fraction) = ((bits >> 10 & 31) as i32, bits & FRACTION);
        let size = match exponent {
            0 => fraction as f64 * 2f64.powi(-24),
            31 => f64::from_bits(f64::INFINITY.to_bits() | fraction << EXTRA_BITS),
            _ => (1024 + fraction) as f64 * 2f64.powi(exponent - 25),
        };
        Self(if bits & 0x8000 == 0 { size } else { -size })
    }

    #[allow(clippy::cast_sign_loss)]
    fn to_lane(self) -> u64 {
        let sign = u64::from(self.0.is_sign_negative()) << 15;
        if self.0.is_nan() {
            return sign | INFINITY | 0x200 | self.0.to_bits() >> EXTRA_BITS & FRACTION;
        }
        let size = self.0.abs().min(65536.0);
        let exponent = size.max(LEAST_NORMAL).magnitude();
        // The leading bit, and any carry, go into the exponent's field.
        let digits = (size * 2f64.powi(11 - exponent)).round_ties_even() as u64;
        sign | ((((exponent + 13) as u64) << 10) + digits)
    }
}

impl Half {
    /// Within the 0.51 ulp that the manuals of AMD's later GPUs give.
    fn approximating(exact: f64) -> Self {
        Self(neighbour(exact, exact * 0.01 / 2048.0))
    }

    fn class(self) -> u32 {
        match self.0.abs() < LEAST_NORMAL {
            true => (self.0 * f64::MIN_POSITIVE).class(),
            false => self.0.class(),
        }
    }
}

operations! {
    fn operation;
    v_add_f16(a: Half, b: Half) -> Half = Half(a.0 + b.0);
    v_sub_f16(a: Half, b: Half) -> Half = Half(a.0 - b.0);
    v_subrev_f16(b: Half, a: Half) -> Half = Half(a.0 - b.0);
    v_mul_f16(a: Half, b: Half) -> Half = Half(a.0 * b.0);
    v_fma_f16(a: Half, b: Half, c: Half) -> Half = Half(a.0.mul_add(b.0, c.0));
    v_min_f16(a: Half, b: Half) -> Half = Half(a.0.least(b.0));
    v_max_f16(a: Half, b: Half) -> Half = Half(a.0.most(b.0));
    v_cmp_class_f16(a: Half, classes: u32) -> bool = classes >> a.class() & 1 != 0;

    v_trunc_f16(a: Half) -> Half = Half(a.0.trunc());
    v_ceil_f16(a: Half) -> Half = Half(a.0.ceil());
    v_floor_f16(a: Half) -> Half = Half(a.0.floor());
    v_rndne_f16(a: Half) -> Half = Half(a.0.round_ties_even());
    v_fract_f16(a: Half) -> Half = Half((a.0 - a.0.floor()).clamp(0.0, 2047.0 / 2048.0));
    v_ldexp_f16(a: Half, exponent: i16) -> Half = Half(a.0.scaled(exponent.into()));
    v_frexp_mant_f16(a: Half) -> Half = Half(a.0.scaled(-a.0.magnitude()));
    v_frexp_exp_i16_f16(a: Half) -> i16 = a.0.magnitude() as i16;

    v_cvt_f16_f32(a: f32) -> Half = Half(a.into());
    v_cvt_f32_f16(a: Half) -> f32 = a.0 as f32;
    v_cvt_f16_u16(a: u16) -> Half = Half(a.into());
    v_cvt_f16_i16(a: i16) -> Half = Half(a.into());
    v_cvt_u16_f16(a: Half) -> u16 = a.0 as u16;
    v_cvt_i16_f16(a: Half) -> i16 = a.0 as i16;

    v_rcp_f16(a: Half) -> Half = Half::approximating(a.0.recip());
    v_rsq_f16(a: Half) -> Half = Half::approximating(a.0.sqrt().recip());
    v_sqrt_f16(a: Half) -> Half = Half::approximating(a.0.sqrt());
    v_exp_f16(a: Half) -> Half = Half::approximating(a.0.exp2());
    v_log_f16(a: Half) -> Half = Half::approximating(a.0.log2());
    v_div_fixup_f16(a: Half, divisor: Half, dividend: Half) -> Half = Half(a.0.division_fixup(divisor.0, dividend.0));
}
