//! What a base address register asks for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::size::{NumberError, Size};

/// The kind of space a BAR asks for, which decides the bridge window that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BarKind {
    /// Ordinary memory.
    Memory32,
    /// Ordinary memory in two registers. Behind a bridge it still has to lie below 4 GiB.
    Memory64,
    /// Prefetchable memory below 4 GiB.
    Prefetchable32,
    /// Prefetchable memory anywhere.
    Prefetchable64,
    /// I/O ports.
    Io,
}

impl BarKind {
    pub(crate) fn memory(is_prefetchable: bool, is_wide: bool) -> Self {
        match (is_prefetchable, is_wide) {
            (false, false) => Self::Memory32,
            (false, true) => Self::Memory64,
            (true, false) => Self::Prefetchable32,
            (true, true) => Self::Prefetchable64,
        }
    }

    /// Whether it takes two registers.
    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Self::Memory64 | Self::Prefetchable64)
    }
}

/// A BAR, written `256 KiB`, `16 MiB prefetchable`, `1 MiB prefetchable 32-bit` or `256 io`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bar {
    /// A power of two.
    pub size: Size,
    /// The kind of space.
    pub kind: BarKind,
}

/// A text that does not describe a BAR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum BarError {
    #[error("{0}, followed by any of: prefetchable, 32-bit, 64-bit, io")]
    Size(#[from] NumberError),
    #[error("a BAR of {0} cannot exist: its size is a power of two, {1}")]
    Impossible(Size, &'static str),
    #[error("{0:?} contradicts itself; drop one of its words")]
    Contradictory(String),
}

impl Bar {
    /// How many of a function's six registers it takes.
    pub fn registers(self) -> u8 {
        1 + u8::from(self.kind.is_wide())
    }

    fn checked(self) -> Result<Self, BarError> {
        let (sizes, rule) = match self.kind {
            BarKind::Io => (4..=256, "from 4 to 256 bytes for I/O"),
            BarKind::Prefetchable64 => (16..=1 << 40, "from 16 bytes to 1 TiB"),
            _ => (
                16..=1 << 31,
                "from 16 bytes to 2 GiB unless it is 64-bit prefetchable",
            ),
        };
        if self.size.0.is_power_of_two() && sizes.contains(&self.size.0) {
            Ok(self)
        } else {
            Err(BarError::Impossible(self.size, rule))
        }
    }
}

impl FromStr for Bar {
    type Err = BarError;

    fn from_str(text: &str) -> Result<Self, BarError> {
        let lower = text.to_lowercase();
        let mut words: Vec<_> = lower
            .split_whitespace()
            .map(|w| w.trim_end_matches(','))
            .collect();
        let mut take = |spellings: &[&str]| {
            let before = words.len();
            words.retain(|word| !spellings.contains(word));
            words.len() < before
        };
        let prefetchable = take(&["prefetchable", "pref"]);
        let ordinary = take(&["non-prefetchable"]);
        let narrow = take(&["32-bit", "32bit"]);
        let wide = take(&["64-bit", "64bit"]);
        let io = take(&["io", "i/o"]);
        if (narrow && wide) || (prefetchable && ordinary) || (io && (prefetchable || wide)) {
            return Err(BarError::Contradictory(text.to_owned()));
        }
        let kind = match io {
            true => BarKind::Io,
            false => BarKind::memory(prefetchable, wide || (prefetchable && !narrow)),
        };
        let size = words.join(" ").parse()?;
        Self { size, kind }.checked()
    }
}

impl fmt::Display for Bar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self.kind {
            BarKind::Memory32 => "",
            BarKind::Memory64 => " 64-bit",
            BarKind::Prefetchable32 => " prefetchable 32-bit",
            BarKind::Prefetchable64 => " prefetchable",
            BarKind::Io => " io",
        };
        f.pad(&format!("{}{words}", self.size))
    }
}
