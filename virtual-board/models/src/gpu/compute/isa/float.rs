//! Floating point where the GPU has its own ways.

use std::num::FpCategory;

/// The same for the same bits, but unlike them.
fn noise(value: f64) -> u64 {
    value.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

pub fn flushed(value: f32) -> f32 {
    if value.is_subnormal() {
        0f32.copysign(value)
    } else {
        value
    }
}

/// `v_mad_f32` rounds twice and knows no subnormals.
pub fn unfused(a: f32, b: f32, c: f32) -> f32 {
    flushed(flushed(flushed(a) * flushed(b)) + flushed(c))
}

/// Either neighbour of the exact result, as the manual promises only one ulp.
pub fn faithful(exact: f64) -> f32 {
    let nearest = exact as f32;
    flushed(match f64::from(nearest) {
        _ if !nearest.is_normal() || noise(exact) >> 31 == 0 => nearest,
        rounded if rounded < exact => nearest.next_up(),
        rounded if rounded > exact => nearest.next_down(),
        _ => nearest,
    })
}

/// A finite result, off by so much in either direction.
pub fn neighbour(exact: f64, error: f64) -> f64 {
    match noise(exact) >> 31 {
        _ if !exact.is_normal() => exact,
        0 => exact + error,
        _ => exact - error,
    }
}

/// A sine or a cosine. The hardware takes whole turns, and more than 256 of them for none.
pub fn of_turns(function: fn(f64) -> f64, turns: f32) -> f32 {
    let is_beyond = turns.is_finite() && turns.abs() > 256.0;
    let turns = if is_beyond { 0.0 } else { flushed(turns) % 1.0 };
    faithful(function(f64::from(turns) * std::f64::consts::TAU))
}

/// Up to the 2^29 ulps off that the manual allows.
pub fn coarse(exact: f64) -> f64 {
    if exact.is_normal() {
        f64::from_bits(exact.to_bits() ^ noise(exact) >> 3)
    } else {
        exact
    }
}

pub trait Real: Sized {
    /// The lesser, with -0 below +0, and a number before a NaN.
    fn least(self, other: Self) -> Self;
    fn most(self, other: Self) -> Self;
    /// Its bit in the mask of `v_cmp_class`.
    fn class(self) -> u32;
    /// Times two to a power, rounded once.
    fn scaled(self, exponent: i32) -> Self;
    /// The exponent that `frexp` gives.
    fn magnitude(self) -> i32;
    /// Moves one operand of a division to where no step overflows or underflows, and tells whether
    /// the quotient must be moved back.
    fn division_scale(self, divisor: Self, dividend: Self) -> (Self, bool);
    /// The last fma of a division, which moves the quotient back before it rounds.
    fn division_step(self, b: Self, c: Self, scale: bool) -> Self;
    /// Gives a quotient its sign, and answers the special cases.
    fn division_fixup(self, divisor: Self, dividend: Self) -> Self;
}

macro_rules! real {
    ($type:ty, scale: $scale:literal, far_apart: $far_apart:literal) => {
        impl Real for $type {
            fn least(self, other: Self) -> Self {
                if self.is_nan() || other < self || other == self && other.is_sign_negative() {
                    other
                } else {
                    self
                }
            }

            fn most(self, other: Self) -> Self {
                -(-self).least(-other)
            }

            fn class(self) -> u32 {
                let above_zero = match self.classify() {
                    FpCategory::Nan => {
                        return (self.to_bits() >> (Self::MANTISSA_DIGITS - 2) & 1) as u32;
                    }
                    FpCategory::Zero => 0,
                    FpCategory::Subnormal => 1,
                    FpCategory::Normal => 2,
                    FpCategory::Infinite => 3,
                };
                if self.is_sign_negative() {
                    5 - above_zero
                } else {
                    6 + above_zero
                }
            }

            fn scaled(self, exponent: i32) -> Self {
                let wanted = self
                    .magnitude()
                    .saturating_add(exponent)
                    .clamp(2 * Self::MIN_EXP, 2 * Self::MAX_EXP);
                // Each step is exact but the very last, which alone can leave the normal range.
                let in_steps = |value: Self, exponent: i32| {
                    let third = exponent / 3;
                    let factor = |exponent| Self::powi(2.0, exponent);
                    value * factor(third) * factor(third) * factor(exponent - 2 * third)
                };
                let fraction = in_steps(self, -self.magnitude());
                in_steps(fraction, wanted)
            }

            fn magnitude(self) -> i32 {
                let digits = Self::MANTISSA_DIGITS.cast_signed();
                match self.classify() {
                    FpCategory::Normal => {
                        (self.abs().to_bits() >> (digits - 1)).cast_signed() as i32 + Self::MIN_EXP
                            - 1
                    }
                    FpCategory::Subnormal => (self * Self::powi(2.0, digits)).magnitude() - digits,
                    _ => 0,
                }
            }

            fn division_scale(self, divisor: Self, dividend: Self) -> (Self, bool) {
                let only = |operand: Self, by| {
                    if self == operand {
                        self.scaled(by)
                    } else {
                        self
                    }
                };
                let biased = |value: Self| (value.magnitude() - Self::MIN_EXP + 1).max(0);
                let is_tiny = |value: Self| value.abs() < Self::MIN_POSITIVE;
                if divisor == 0.0 || dividend == 0.0 {
                    return (Self::NAN, false);
                }
                if biased(dividend) - biased(divisor) >= $far_apart {
                    return (only(divisor, $scale), true);
                }
                if divisor.is_subnormal() {
                    return (self.scaled($scale), false);
                }
                match (is_tiny(divisor.recip()), is_tiny(dividend / divisor)) {
                    (true, true) => (only(divisor, -$scale), true),
                    (true, false) => (self.scaled(-$scale), false),
                    (false, true) => (only(dividend, $scale), true),
                    _ if biased(dividend) <= Self::MANTISSA_DIGITS.cast_signed() => {
                        (self.scaled($scale), false)
                    }
                    _ => (self, false),
                }
            }

            fn division_step(self, b: Self, c: Self, scale: bool) -> Self {
                let sum = self.mul_add(b, c);
                let least_normal = Self::MIN_POSITIVE.scaled($scale).copysign(c);
                if !scale {
                    sum
                } else if c.abs() >= 1.0 {
                    sum.scaled($scale)
                } else if sum.abs() >= least_normal.abs() {
                    sum.scaled(-$scale)
                } else {
                    // Added to `least_normal`, a number is rounded as its subnormal will be.
                    let raised = c + least_normal;
                    let rest = self.mul_add(b, c - (raised - least_normal));
                    (raised + rest - least_normal).scaled(-$scale)
                }
            }

            fn division_fixup(self, divisor: Self, dividend: Self) -> Self {
                let is_ordinary = |value: Self| value.is_finite() && value != 0.0;
                let sign = divisor.signum() * dividend.signum();
                let underflows = Self::MIN_EXP - Self::MANTISSA_DIGITS.cast_signed() - 1;
                if !is_ordinary(divisor) || !is_ordinary(dividend) {
                    dividend / divisor
                } else if dividend.magnitude() - divisor.magnitude() < underflows {
                    0.0 * sign
                } else if self.is_finite() {
                    self.copysign(sign)
                } else {
                    Self::INFINITY * sign
                }
            }
        }
    };
}

real!(f32, scale: 64, far_apart: 96);
real!(f64, scale: 128, far_apart: 768);
