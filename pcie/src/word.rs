//! Words with a byte order, and the barrier between accesses to them.

use std::sync::atomic::{Ordering, fence};

use crate::mapping::Integer;

/// A register of the SoC.
pub type Be32 = zerocopy::big_endian::U32;
/// A register of a PCIe device, or a word that one reads from memory.
pub type Le32 = zerocopy::little_endian::U32;
/// A double word that a PCIe device reads from or writes to memory.
pub type Le64 = zerocopy::little_endian::U64;

/// Orders every earlier access before every later one, to memory and to devices alike.
///
/// On PowerPC this is `sync`. A release fence gives `lwsync`, which does not order a store to
/// DDR against a store to a BAR.
#[inline]
pub fn barrier() {
    fence(Ordering::SeqCst);
}

/// A value with a byte order, which moves in one access of its own width.
pub trait Word: Copy {
    /// The integer that holds the same bytes.
    type Raw: Integer;
    /// Takes the bytes as they lay in memory.
    fn from_raw(raw: Self::Raw) -> Self;
    /// Gives the bytes as they are to lie in memory.
    fn into_raw(self) -> Self::Raw;
}

macro_rules! word {
    ($($word:ty => $raw:ty),*) => {$(
        impl Word for $word {
            type Raw = $raw;

            #[inline]
            fn from_raw(raw: $raw) -> Self {
                Self::from_bytes(raw.to_ne_bytes())
            }

            #[inline]
            fn into_raw(self) -> $raw {
                <$raw>::from_ne_bytes(self.to_bytes())
            }
        }
    )*};
}
word!(Be32 => u32, Le32 => u32, Le64 => u64);
