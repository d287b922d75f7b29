//! Arithmetic on a wave's lanes. A scalar instruction is the same on one lane.

use super::Half;

pub const LANES: usize = 64;
pub type Lanes = [u64; LANES];
pub type Inputs = [Lanes; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// One bit for each lane, or SCC.
    Flag,
    /// The lane's number.
    Lane,
    Short,
    /// So many words, with no meaning that matters to the operand.
    Words(u16),
    /// Its literals are sign-extended.
    Long,
    Half,
    Float,
    Double,
}

impl Type {
    pub fn words(self) -> u16 {
        match self {
            Self::Words(words) => words,
            Self::Flag | Self::Long | Self::Double => 2,
            Self::Lane | Self::Short | Self::Half | Self::Float => 1,
        }
    }

    /// Only floating point has one that modifiers can change.
    pub fn sign_bit(self) -> Option<u64> {
        match self {
            Self::Half => Some(1 << 15),
            Self::Float => Some(1 << 31),
            Self::Double => Some(1 << 63),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub sources: &'static [Type],
    pub result: Option<Type>,
    pub has_flag: bool,
    /// Fills as many lanes as the slice has, and gives their flags.
    pub run: fn(&Inputs, &mut [u64]) -> u64,
}

pub trait Value {
    const TYPE: Type;
    fn from_lane(bits: u64) -> Self;
    fn to_lane(self) -> u64;
}

pub struct Lane(pub u64);

macro_rules! values {
    ($($type:ty: $kind:expr, $from:expr, $to:expr;)*) => {$(
        #[allow(clippy::cast_possible_wrap, clippy::cast_sign_loss)]
        impl Value for $type {
            const TYPE: Type = $kind;
            fn from_lane(bits: u64) -> Self { $from(bits) }
            fn to_lane(self) -> u64 { $to(self) }
        }
    )*};
}

values! {
    bool: Type::Flag, |bits| bits != 0, u64::from;
    Lane: Type::Lane, Lane, |lane: Lane| lane.0;
    u16: Type::Short, |bits| bits as u16, u64::from;
    i16: Type::Short, |bits| bits as i16, |value| u64::from(value as u16);
    u32: Type::Words(1), |bits| bits as u32, u64::from;
    i32: Type::Words(1), |bits| bits as i32, |value| u64::from(value as u32);
    u64: Type::Words(2), |bits| bits, |value| value;
    i64: Type::Long, u64::cast_signed, i64::cast_unsigned;
    f32: Type::Float, |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into();
    f64: Type::Double, f64::from_bits, f64::to_bits;
}

/// A value, a flag, or both.
pub trait Outcome {
    const RESULT: Option<Type>;
    const HAS_FLAG: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Outcome for T {
    const HAS_FLAG: bool = matches!(T::TYPE, Type::Flag);
    const RESULT: Option<Type> = if Self::HAS_FLAG { None } else { Some(T::TYPE) };

    fn split(self) -> (u64, bool) {
        let bits = self.to_lane();
        (bits, Self::HAS_FLAG && bits != 0)
    }
}

impl<T: Value> Outcome for (T, bool) {
    const HAS_FLAG: bool = true;
    const RESULT: Option<Type> = Some(T::TYPE);

    fn split(self) -> (u64, bool) {
        (self.0.to_lane(), self.1)
    }
}

/// Defines a function from an instruction's name to its [`Operation`].
macro_rules! operations {
    ($(#[$doc:meta])* fn $table:ident; $($($name:ident)|+ ($($argument:tt)*) -> $outcome:ty = $body:expr;)*) => {
        $(#[$doc])*
        #[allow(clippy::cast_possible_wrap, clippy::cast_sign_loss)]
        pub fn $table(name: &str) -> Option<Operation> {
            Some(match name {
                $($(stringify!($name))|+ => operations!(@one ($($argument)*) -> $outcome = $body),)*
                _ => return None,
            })
        }
    };
    (@one ($($argument:ident: $type:ty),*) -> $outcome:ty = $body:expr) => {
        Operation {
            sources: &[$(<$type as Value>::TYPE),*],
            result: <$outcome as Outcome>::RESULT,
            has_flag: <$outcome as Outcome>::HAS_FLAG,
            run: |inputs, results| {
                let [$($argument,)* ..] = inputs;
                let mut flags = 0;
                for (lane, result) in results.iter_mut().take(LANES).enumerate() {
                    $(let $argument = <$type as Value>::from_lane($argument[lane]);)*
                    let outcome: $outcome = $body;
                    let flag;
                    (*result, flag) = outcome.split();
                    flags |= u64::from(flag) << lane;
                }
                flags
            },
        }
    };
}
pub(super) use operations;

fn relation<T: PartialOrd>(a: T, b: T) -> u32 {
    match a.partial_cmp(&b) {
        Some(std::cmp::Ordering::Less) => 1,
        Some(std::cmp::Ordering::Equal) => 2,
        Some(std::cmp::Ordering::Greater) => 4,
        None => 8,
    }
}

operations! {
    /// By the name of a type: one bit for less, equal, greater or unordered.
    fn relations;
    i16(a: i16, b: i16) -> u32 = relation(a, b);
    u16(a: u16, b: u16) -> u32 = relation(a, b);
    i32(a: i32, b: i32) -> u32 = relation(a, b);
    u32(a: u32, b: u32) -> u32 = relation(a, b);
    i64(a: i64, b: i64) -> u32 = relation(a, b);
    u64(a: u64, b: u64) -> u32 = relation(a, b);
    f16(a: Half, b: Half) -> u32 = relation(a.0, b.0);
    f32(a: f32, b: f32) -> u32 = relation(a, b);
    f64(a: f64, b: f64) -> u32 = relation(a, b);
}

/// `width` bits from `offset` up. The field of a negative `value` is sign-extended if `signed`.
pub fn field(value: u64, offset: u32, width: u32, signed: bool) -> u64 {
    let spare = 64 - width.min(64);
    match (width, signed) {
        (0, _) => 0,
        (_, false) => value >> offset << spare >> spare,
        (_, true) => (value.cast_signed() >> offset << spare >> spare).cast_unsigned(),
    }
}

/// A count of zeroes, as the instructions that look for a bit give it.
pub fn found(count: u32, width: u32) -> u32 {
    if count == width { u32::MAX } else { count }
}
