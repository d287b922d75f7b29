//! RAM that is shared with devices, other processes and other threads.
//!
//! It is never lent out as a slice. Every access is atomic, bounds-checked and aligned. Threads
//! that race for a word must use the same width, as Rust orders no others.
#![allow(unsafe_code)]

use std::io;
use std::marker::PhantomData;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;

use derive_more::Deref;
use memmap2::{MmapOptions, MmapRaw};
use nix::libc;

use crate::word::{Integer, Word, barrier};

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

/// Mapped memory, which stays mapped for as long as a clone or a part of this lives.
#[derive(Debug, Deref)]
pub struct Mapping {
    #[deref]
    region: Region,
    map: Arc<MmapRaw>,
}

impl Mapping {
    /// Maps `len` bytes of `file` from `offset`, shared and writable.
    pub fn of_file(file: impl AsFd, offset: u64, len: usize) -> io::Result<Self> {
        let map = MmapOptions::new()
            .offset(offset)
            .len(len)
            .map_raw(file.as_fd().as_raw_fd())?;
        Ok(Self::whole(map))
    }

    /// `len` zeroed bytes of ordinary memory.
    pub fn anonymous(len: usize) -> io::Result<Self> {
        Ok(Self::whole(MmapOptions::new().len(len).map_anon()?.into()))
    }

    fn whole(map: MmapRaw) -> Self {
        let (start, len) = (map.as_mut_ptr(), map.len());
        Self {
            region: Region { start, len },
            map: Arc::new(map),
        }
    }

    /// A mapping of its own of `len` bytes from `offset`.
    pub fn part(&self, offset: usize, len: usize) -> Result<Self, OutOfRange> {
        Ok(Self {
            region: self.view(offset, len)?.region,
            map: Arc::clone(&self.map),
        })
    }
}

impl Clone for Mapping {
    fn clone(&self) -> Self {
        Self {
            region: Region { ..self.region },
            map: Arc::clone(&self.map),
        }
    }
}

/// Borrowed mapped memory. Unlike a [`Mapping`], nothing that is made of it outlasts the borrow.
#[derive(Debug, Deref)]
pub struct View<'a> {
    #[deref]
    region: Region,
    lender: PhantomData<&'a Region>,
}

impl View<'_> {
    /// A view of `len` bytes from `offset`.
    #[inline]
    pub fn part(&self, offset: usize, len: usize) -> Result<Self, OutOfRange> {
        Ok(Self {
            region: self.view(offset, len)?.region,
            lender: self.lender,
        })
    }
}

/// The memory of a [`Mapping`] or a [`View`]. It can only be had by reference.
#[derive(Debug)]
pub struct Region {
    start: *mut u8,
    len: usize,
}

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Region {}
// SAFETY: every safe access is atomic, and none assumes that the memory holds still.
unsafe impl Sync for Region {}

impl Region {
    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the length is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where it starts in this process, for a driver that pins memory by address.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    /// Lends `len` bytes from `offset`.
    #[inline]
    pub fn view(&self, offset: usize, len: usize) -> Result<View<'_>, OutOfRange> {
        let start = self.pointer(offset, len)?;
        Ok(View {
            region: Self { start, len },
            lender: PhantomData,
        })
    }

    /// A pointer that is aligned for `T`, with `len` mapped bytes behind it.
    #[inline]
    pub fn pointer<T>(&self, offset: usize, len: usize) -> Result<*mut T, OutOfRange> {
        let inside = offset.checked_add(len).is_some_and(|end| end <= self.len);
        let pointer = self.start.wrapping_add(offset);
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
        // SAFETY: the pointer is mapped and aligned, and all accesses to it are atomic.
        Ok(W::from_raw(unsafe { Integer::load(pointer) }))
    }

    /// Writes a word of memory in one access, with no barrier.
    #[inline]
    pub fn store<W: Word>(&self, offset: usize, value: W) -> Result<(), OutOfRange> {
        let pointer = self.pointer::<W::Raw>(offset, size_of::<W::Raw>())?;
        // SAFETY: the pointer is mapped, writable and aligned, and all accesses to it are atomic.
        unsafe { Integer::store(pointer, value.into_raw()) };
        Ok(())
    }

    /// Reads a word, after all earlier accesses and before all later ones.
    #[inline]
    pub fn load_ordered<W: Word>(&self, offset: usize) -> Result<W, OutOfRange> {
        barrier();
        let value = self.load(offset);
        barrier();
        value
    }

    /// Writes a word, after all earlier accesses: data lands before its flag.
    #[inline]
    pub fn store_ordered<W: Word>(&self, offset: usize, value: W) -> Result<(), OutOfRange> {
        barrier();
        self.store(offset, value)
    }

    /// Fills it with one `read(2)`, and says how many bytes came.
    pub fn read_from(&self, fd: impl AsFd) -> io::Result<usize> {
        // SAFETY: Linux writes at most `len` mapped bytes, from outside Rust as a device does.
        let count = unsafe { libc::read(fd.as_fd().as_raw_fd(), self.start.cast(), self.len) };
        moved(count)
    }

    /// Copies all of `from` to its start with the C library's `memcpy`, which is not atomic.
    ///
    /// # Safety
    /// Meanwhile no other thread may touch the bytes that are written, or write those of `from`.
    pub unsafe fn copy_from(&self, from: &Self) -> Result<(), OutOfRange> {
        let to = self.pointer::<u8>(0, from.len)?;
        let (offset, len, limit) = (to.addr().abs_diff(from.start.addr()), from.len, self.len);
        if offset < len {
            return Err(OutOfRange { offset, len, limit });
        }
        // SAFETY: both are mapped, they do not overlap, and the caller rules out a race.
        unsafe { to.copy_from_nonoverlapping(from.start, len) };
        Ok(())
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

    fn read_each<T: Integer, const N: usize>(
        &self,
        offset: usize,
        into: &mut [[u8; N]],
    ) -> Result<(), OutOfRange> {
        const { assert!(size_of::<T>() == N) };
        if into.is_empty() {
            return Ok(());
        }
        let first = self.pointer::<T>(offset, size_of_val(into))?;
        for (index, bytes) in into.iter_mut().enumerate() {
            // SAFETY: `first` is aligned and has `into.len()` mapped values behind it.
            bytes.copy_from_slice(unsafe { T::load(first.add(index)) }.as_bytes());
        }
        Ok(())
    }

    fn write_each<T: Integer, const N: usize>(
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
            let mut value = T::new_zeroed();
            value.as_mut_bytes().copy_from_slice(bytes);
            // SAFETY: as in `read_each`.
            unsafe { T::store(first.add(index), value) };
        }
        Ok(())
    }
}

fn moved(count: isize) -> io::Result<usize> {
    usize::try_from(count).map_err(|_| io::Error::last_os_error())
}

/// As many of the `parts` as one system call takes, less their first `skip` bytes, and their number.
fn vectors(parts: &[View], mut skip: usize) -> (Vec<libc::iovec>, libc::c_int) {
    let vectors = parts.iter().filter_map(|part| {
        let skipped = skip.min(part.len);
        skip -= skipped;
        (skipped < part.len).then(|| libc::iovec {
            iov_base: part.start.wrapping_add(skipped).cast(),
            iov_len: part.len - skipped,
        })
    });
    let vectors = Vec::from_iter(vectors.take(libc::UIO_MAXIOV as usize));
    let count = vectors.len().try_into().unwrap_or(0);
    (vectors, count)
}

/// Fills `parts`, less their first `skip` bytes, with one `preadv(2)`. Says how many bytes came.
pub fn read_at(fd: impl AsFd, offset: u64, parts: &[View], skip: usize) -> io::Result<usize> {
    let ((vectors, count), fd) = (vectors(parts, skip), fd.as_fd().as_raw_fd());
    let offset = offset.try_into().map_err(io::Error::other)?;
    // SAFETY: Linux writes only to those mapped bytes, from outside Rust as a device does.
    moved(unsafe { libc::preadv(fd, vectors.as_ptr(), count, offset) })
}

/// Offers `parts`, less their first `skip` bytes, to one `writev(2)`. Says how many bytes went.
pub fn write(fd: impl AsFd, parts: &[View], skip: usize) -> io::Result<usize> {
    let ((vectors, count), fd) = (vectors(parts, skip), fd.as_fd().as_raw_fd());
    // SAFETY: Linux reads only those mapped bytes, from outside Rust as a device does.
    moved(unsafe { libc::writev(fd, vectors.as_ptr(), count) })
}
