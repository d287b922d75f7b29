//! Sizes, and numbers as people write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

const UNITS: [(&str, u32); 4] = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];

/// A number of bytes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Size(#[serde(deserialize_with = "deserialize_number")] pub u64);

impl Size {
    /// `count` KiB.
    pub const fn kib(count: u32) -> Self {
        Self((count as u64) << 10)
    }

    /// `count` MiB.
    pub const fn mib(count: u32) -> Self {
        Self((count as u64) << 20)
    }

    /// `count` GiB.
    pub const fn gib(count: u32) -> Self {
        Self((count as u64) << 30)
    }
}

/// Why a text is not a size or an address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum NumberError {
    #[error("{0:?} is not a size or address; write it like 4096, 64M, 64 MiB or 0x400_0000")]
    Malformed(String),
    #[error("{0:?} is too large: it does not fit in 64 bits")]
    TooLarge(String),
    #[error("{0:?} is not a whole number of bytes; use a smaller unit, without a decimal point")]
    Fractional(String),
}

/// Reads `4096`, `64M`, `64 MiB`, `1.5G` or `0x400_0000`, in any letter case. Units are binary.
pub(crate) fn parse_number(text: &str) -> Result<u64, NumberError> {
    let malformed = || NumberError::Malformed(text.to_owned());
    let too_large = || NumberError::TooLarge(text.to_owned());

    let plain = text.trim().to_ascii_lowercase().replace('_', "");
    let (radix, rest) = plain
        .strip_prefix("0x")
        .map_or((10, &*plain), |hex| (16, hex));
    let is_digit = |c: char| c.is_digit(radix) || (radix == 10 && c == '.');
    let (number, unit) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
    let shift = match unit.trim_start() {
        "" | "b" | "byte" | "bytes" => 0,
        "k" | "kb" | "ki" | "kib" => 10,
        "m" | "mb" | "mi" | "mib" => 20,
        "g" | "gb" | "gi" | "gib" => 30,
        "t" | "tb" | "ti" | "tib" => 40,
        _ => return Err(malformed()),
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() || fraction.contains('.') {
        return Err(malformed());
    }
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), radix).ok();
    let scaled = digits
        .and_then(|n| n.checked_mul(1 << shift))
        .ok_or_else(too_large)?;
    let divisor = fraction.chars().fold(1u128, |d, _| d.saturating_mul(10));
    // Without a unit, "4.000" is more likely four thousand than four.
    if scaled % divisor != 0 || (shift == 0 && !fraction.is_empty()) {
        return Err(NumberError::Fractional(text.to_owned()));
    }
    u64::try_from(scaled / divisor).map_err(|_| too_large())
}

/// Takes an integer, or a text for [`parse_number`].
pub(crate) fn deserialize_number<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    struct Number;
    impl de::Visitor<'_> for Number {
        type Value = u64;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a size or address such as \"64 MiB\" or \"0x400_0000\"")
        }

        fn visit_u64<E: de::Error>(self, value: u64) -> Result<u64, E> {
            Ok(value)
        }

        fn visit_i64<E: de::Error>(self, value: i64) -> Result<u64, E> {
            u64::try_from(value).map_err(|_| E::invalid_value(de::Unexpected::Signed(value), &self))
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
            parse_number(text).map_err(E::custom)
        }
    }
    input.deserialize_any(Number)
}

impl FromStr for Size {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        parse_number(text).map(Self)
    }
}

/// Exact, in the largest unit that divides it.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let divides = |(_, shift): &&(&str, u32)| self.0 != 0 && self.0.trailing_zeros() >= *shift;
        match UNITS.iter().find(divides) {
            Some((unit, shift)) => f.pad(&format!("{} {unit}", self.0 >> shift)),
            None if self.0 == 1 => f.pad("1 byte"),
            None => f.pad(&format!("{} bytes", self.0)),
        }
    }
}
