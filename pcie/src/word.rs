//! Words with a byte order, and the barrier between accesses to them.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering, fence};

use zerocopy::{FromBytes, Immutable, IntoBytes};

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

/// An integer with an atomic twin. `at` must suit that twin's `from_ptr`.
#[allow(clippy::missing_safety_doc, reason = "no other crate can name this")]
pub trait Integer: Copy + FromBytes + IntoBytes + Immutable {
    unsafe fn load(at: *mut Self) -> Self;
    unsafe fn store(at: *mut Self, value: Self);
}

macro_rules! integer {
    ($($integer:ty => $atomic:ty),*) => {$(
        const _: () = assert!(align_of::<$integer>() == align_of::<$atomic>());

        impl Integer for $integer {
            #[inline]
            unsafe fn load(at: *mut Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(at) }.load(Ordering::Relaxed)
            }

            #[inline]
            unsafe fn store(at: *mut Self, value: Self) {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(at) }.store(value, Ordering::Relaxed);
            }
        }
    )*};
}
integer!(u8 => AtomicU8, u32 => AtomicU32, u64 => AtomicU64);
