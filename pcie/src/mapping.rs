//! Memory that a device can change: registers and DMA buffers.
//!
//! It is never lent out as a slice. Every access is volatile, bounds-checked and aligned.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use memmap2::{MmapOptions, MmapRaw};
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
    type Raw: Copy + FromBytes;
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

/// An access that leaves its mapping or is not aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{len} bytes at offset {offset:#x} are misaligned or outside a mapping of {limit:#x} bytes"
)]
pub struct OutOfRange {
    /// Where the access starts.
    pub offset: usize,
    /// Its length.
    pub len: usize,
    /// The mapping's length.
    pub limit: usize,
}

/// A view of mapped memory. Clones and parts keep the mapping alive.
#[derive(Clone, Debug)]
pub struct Mapping {
    map: Arc<MmapRaw>,
    start: usize,
    len: usize,
}

impl Mapping {
    /// Maps `len` bytes of `file` from `offset`, shared and writable.
    pub fn of_file(file: impl AsFd, offset: u64, len: usize) -> io::Result<Self> {
        let map = MmapOptions::new()
            .offset(offset)
            .len(len)
            .map_raw(file.as_fd().as_raw_fd())?;
        Ok(Self {
            map: Arc::new(map),
            start: 0,
            len,
        })
    }

    /// `len` zeroed bytes of ordinary memory.
    pub fn anonymous(len: usize) -> io::Result<Self> {
        let map = MmapOptions::new().len(len).map_anon()?;
        Ok(Self {
            map: Arc::new(map.into()),
            start: 0,
            len,
        })
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the length is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A view of `len` bytes from `offset`.
    pub fn part(&self, offset: usize, len: usize) -> Result<Self, OutOfRange> {
        self.pointer::<u8>(offset, len)?;
        Ok(Self {
            map: Arc::clone(&self.map),
            start: self.start + offset,
            len,
        })
    }

    /// A pointer that is aligned for `T`, with `len` mapped bytes behind it.
    #[inline]
    fn pointer<T>(&self, offset: usize, len: usize) -> Result<*mut T, OutOfRange> {
        let inside = offset.checked_add(len).is_some_and(|end| end <= self.len);
        let pointer = self
            .map
            .as_mut_ptr()
            .wrapping_add(self.start)
            .wrapping_add(offset);
        if inside && pointer.cast::<T>().is_aligned() {
            Ok(pointer.cast())
        } else {
            Err(OutOfRange {
                offset,
                len,
                limit: self.len,
            })
        }
    }

    /// Reads a word of memory in one access, with no barrier.
    #[inline]
    pub fn load<W: Word>(&self, offset: usize) -> Result<W, OutOfRange> {
        let pointer = self.pointer::<W::Raw>(offset, size_of::<W::Raw>())?;
        // SAFETY: the pointer is mapped and aligned, and any bytes are a valid `Raw`.
        Ok(W::from_raw(unsafe { pointer.read_volatile() }))
    }

    /// Writes a word of memory in one access, with no barrier.
    #[inline]
    pub fn store<W: Word>(&self, offset: usize, value: W) -> Result<(), OutOfRange> {
        let pointer = self.pointer::<W::Raw>(offset, size_of::<W::Raw>())?;
        // SAFETY: the pointer is mapped, writable and aligned, and no reference to it exists.
        unsafe { pointer.write_volatile(value.into_raw()) };
        Ok(())
    }

    /// Reads a register, after all earlier accesses and before all later ones.
    #[inline]
    pub fn read_register<W: Word>(&self, offset: usize) -> Result<W, OutOfRange> {
        barrier();
        let value = self.load(offset);
        barrier();
        value
    }

    /// Writes a register, after all earlier accesses: descriptors land before their doorbell.
    #[inline]
    pub fn write_register<W: Word>(&self, offset: usize, value: W) -> Result<(), OutOfRange> {
        barrier();
        self.store(offset, value)
    }

    /// Copies bytes out. Double words are aligned, as uncached memory requires.
    pub fn read_bytes(&self, offset: usize, into: &mut [u8]) -> Result<(), OutOfRange> {
        let head = self
            .pointer::<u8>(offset, into.len())?
            .align_offset(8)
            .min(into.len());
        let (head, rest) = into.split_at_mut(head);
        let (body, tail) = rest.as_chunks_mut::<8>();
        self.read_each::<u8, 1>(offset, head.as_chunks_mut().0)?;
        self.read_each::<u64, 8>(offset + head.len(), body)?;
        self.read_each::<u8, 1>(offset + head.len() + 8 * body.len(), tail.as_chunks_mut().0)
    }

    /// Copies bytes in. Double words are aligned, as uncached memory requires.
    pub fn write_bytes(&self, offset: usize, from: &[u8]) -> Result<(), OutOfRange> {
        let head = self
            .pointer::<u8>(offset, from.len())?
            .align_offset(8)
            .min(from.len());
        let (head, rest) = from.split_at(head);
        let (body, tail) = rest.as_chunks::<8>();
        self.write_each::<u8, 1>(offset, head.as_chunks().0)?;
        self.write_each::<u64, 8>(offset + head.len(), body)?;
        self.write_each::<u8, 1>(offset + head.len() + 8 * body.len(), tail.as_chunks().0)
    }

    fn read_each<T, const N: usize>(
        &self,
        offset: usize,
        into: &mut [[u8; N]],
    ) -> Result<(), OutOfRange>
    where
        T: FromBytes + IntoBytes + Immutable,
    {
        const { assert!(size_of::<T>() == N) };
        if into.is_empty() {
            return Ok(());
        }
        let first = self.pointer::<T>(offset, size_of_val(into))?;
        for (index, bytes) in into.iter_mut().enumerate() {
            // SAFETY: `first` is aligned and has `into.len()` mapped values behind it.
            bytes.copy_from_slice(unsafe { first.add(index).read_volatile() }.as_bytes());
        }
        Ok(())
    }

    fn write_each<T: FromBytes, const N: usize>(
        &self,
        offset: usize,
        from: &[[u8; N]],
    ) -> Result<(), OutOfRange> {
        const { assert!(size_of::<T>() == N) };
        if from.is_empty() {
            return Ok(());
        }
        let first = self.pointer::<T>(offset, size_of_val(from))?;
        for (index, bytes) in from.iter().enumerate() {
            // SAFETY: as in `read_each`; `bytes` is as long as a `T`, and any bytes are one.
            unsafe {
                first
                    .add(index)
                    .write_volatile(bytes.as_ptr().cast::<T>().read_unaligned())
            };
        }
        Ok(())
    }
}
