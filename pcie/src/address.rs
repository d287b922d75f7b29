//! One type for each address space. None has `+`: arithmetic says how it overflows.

use std::fmt;
use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize, Serializer};

use crate::size::{NumberError, Size, deserialize_number, parse_number};

/// Writes `0xc_1000_0000`, the way the SoC's manuals do.
fn grouped(address: u64) -> String {
    let mut digits = format!("{address:x}");
    for at in (1..digits.len()).rev().skip(3).step_by(4) {
        digits.insert(at, '_');
    }
    format!("0x{digits}")
}

/// An address in any one space.
pub trait Address: Copy + Ord + fmt::Display {
    /// The address with this number.
    fn from_raw(raw: u64) -> Self;
    /// Its number.
    fn raw(self) -> u64;
}

macro_rules! address_space {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Display)]
        #[display("{}", grouped(self.0))]
        #[serde(transparent)]
        pub struct $name(#[serde(deserialize_with = "deserialize_number")] pub u64);

        impl $name {
            /// The address `bytes` further on, unless that wraps.
            pub fn checked_add(self, bytes: u64) -> Option<Self> {
                self.0.checked_add(bytes).map(Self)
            }

            /// How far this lies past `base`, unless it lies before it.
            pub fn offset_from(self, base: Self) -> Option<u64> {
                self.0.checked_sub(base.0)
            }

            /// Whether this is a multiple of `size`.
            pub fn is_aligned_to(self, size: Size) -> bool {
                self.0.is_multiple_of(size.0)
            }
        }

        impl Address for $name {
            fn from_raw(raw: u64) -> Self {
                Self(raw)
            }

            fn raw(self) -> u64 {
                self.0
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        impl FromStr for $name {
            type Err = NumberError;

            fn from_str(text: &str) -> Result<Self, NumberError> {
                parse_number(text).map(Self)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.collect_str(self)
            }
        }
    };
}

address_space! {
    /// A physical address as the CPU sees it.
    CpuAddr
}
address_space! {
    /// An address on the PCIe bus: what a BAR register or a DMA descriptor holds.
    BusAddr
}
address_space! {
    /// A virtual address in one GPU context.
    GpuAddr
}
address_space! {
    /// An AXI address inside the FPGA design.
    CardAddr
}
