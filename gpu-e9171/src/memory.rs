//! Buffers, and the GPU address space that they are mapped into.

use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicU64, Ordering};

use compute::GUARD;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{Whence, lseek};
use pcie::{GpuAddr, Mapping, Size};

use crate::drm::{Drm, Handle};
use crate::{Error, abi};

pub const PAGE: Size = Size::kib(4);
/// Buffers start at multiples of this, for the TLB's sake, and at least this far apart, so that
/// an overrun faults.
const SPACING: Size = Size::mib(2);
/// How frames and other data are mapped.
pub const DATA: u32 = abi::VM_PAGE_READABLE | abi::VM_PAGE_WRITEABLE;
/// How shaders and programs are mapped.
pub const CODE: u32 = DATA | abi::VM_PAGE_EXECUTABLE;

/// Tells one opening of a GPU from another, whose buffers may lie at the same addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpaceId(u64);

impl SpaceId {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Memory that a [`Gpu`](crate::Gpu) can read and write. It lasts as long as that `Gpu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(crate) space: SpaceId,
    pub(crate) handle: Handle,
    pub(crate) address: GpuAddr,
    pub(crate) size: Size,
}

impl Buffer {
    pub(crate) fn map(self, drm: &Drm) -> Result<Mapping, Error> {
        let len = usize::try_from(self.size.0).unwrap_or(usize::MAX);
        drm.mmap_offset(self.handle)
            .map_err(Into::into)
            .and_then(|offset| Mapping::of_file(&drm.0, offset, len))
            .map_err(|cause| Error::system("map a buffer", cause))
    }

    /// Its length.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Where the GPU finds it.
    pub fn address(&self) -> GpuAddr {
        self.address
    }

    pub(crate) fn listed(&self) -> abi::BoListEntry {
        abi::BoListEntry {
            bo_handle: self.handle.0,
            bo_priority: 0,
        }
    }

    /// The place `offset` bytes into it. Bounds are checked on submission.
    #[inline]
    pub fn at(self, offset: u64) -> Place {
        Place {
            buffer: self,
            offset,
        }
    }
}

/// A position in a [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub(crate) buffer: Buffer,
    offset: u64,
}

impl Place {
    /// Where the GPU finds it, if it lies inside its buffer.
    pub fn address(self) -> GpuAddr {
        GpuAddr(self.buffer.address.0.saturating_add(self.offset))
    }

    /// The place `bytes` further on.
    #[inline]
    pub fn plus(self, bytes: u64) -> Self {
        self.buffer.at(self.offset.saturating_add(bytes))
    }

    /// Whether it is `bytes` further on than `earlier`.
    #[inline]
    pub(crate) fn follows(&self, earlier: &Self, bytes: u64) -> bool {
        let name = |place: &Self| (place.buffer.space, place.buffer.handle);
        name(self) == name(earlier) && Some(self.offset) == earlier.offset.checked_add(bytes)
    }

    /// The address of `len` bytes from here, if they lie in a buffer of `space`.
    #[inline]
    pub(crate) fn resolve(self, space: SpaceId, len: u64) -> Result<GpuAddr, Error> {
        let Self { buffer, offset } = self;
        if buffer.space != space {
            return Err(Error::Foreign);
        }
        let inside = offset
            .checked_add(len)
            .is_some_and(|end| end <= buffer.size.0);
        let size = buffer.size;
        match buffer.address.checked_add(offset) {
            Some(address) if inside => Ok(address),
            _ => Err(Error::OutOfBounds { offset, len, size }),
        }
    }
}

/// All buffers of one open render node.
#[derive(Debug)]
pub struct AddressSpace {
    pub id: SpaceId,
    buffers: Vec<Buffer>,
    /// The same buffers, as a job lists them.
    list: Vec<abi::BoListEntry>,
    free_from: GpuAddr,
}

impl AddressSpace {
    pub fn new() -> Self {
        Self {
            id: SpaceId::unique(),
            buffers: Vec::new(),
            list: Vec::new(),
            free_from: GpuAddr(SPACING.0),
        }
    }

    pub fn list(&self) -> &[abi::BoListEntry] {
        &self.list
    }

    /// Keeps the next buffer [`GUARD`] away from the last.
    pub fn leave_guard(&mut self) {
        let end = self.buffers.last().map_or(0, |it| it.address.0 + it.size.0);
        self.free_from = GpuAddr((end + GUARD.0).next_multiple_of(SPACING.0));
    }

    pub fn allocate_vram(&mut self, drm: &Drm, size: Size, access: u32) -> Result<Buffer, Error> {
        let pages = size.0.checked_next_multiple_of(PAGE.0).map(Size);
        let pages = pages
            .filter(|pages| pages.0 > 0)
            .ok_or(Error::NoVram(size))?;
        let handle = drm
            .create(pages, abi::GEM_DOMAIN_VRAM, abi::GEM_CREATE_VRAM_CLEARED)
            .map_err(|cause| match cause {
                Errno::ENOMEM => Error::NoVram(size),
                _ => Error::system("allocate VRAM", cause),
            })?;
        // When VRAM is short, amdgpu hands out system memory without saying so.
        let refusal = match drm.domains(handle) {
            Ok(abi::GEM_DOMAIN_VRAM) => return self.add(drm, handle, size, access),
            Ok(_) => Error::NoVram(size),
            Err(cause) => Error::system("locate a new buffer", cause),
        };
        let _ = drm.close(handle);
        Err(refusal)
    }

    /// Zeroed system memory that the CPU shares with the GPU.
    pub fn allocate_shared(&mut self, drm: &Drm, len: usize) -> Result<(Buffer, Mapping), Error> {
        let size = Size(len as u64);
        let handle = drm
            .create(size, abi::GEM_DOMAIN_GTT, 0)
            .map_err(|cause| Error::system("allocate system memory", cause))?;
        let buffer = self.add(drm, handle, size, DATA)?;
        let mapping = buffer.map(drm)?;
        // amdgpu does not promise to clear it. No job is then held up by a page fault, either.
        mapping.write_bytes(0, &vec![0; len])?;
        Ok((buffer, mapping))
    }

    /// A descriptor that is read-only for the CPU is so for the GPU too.
    pub fn import(&mut self, drm: &Drm, dma_buf: BorrowedFd<'_>) -> Result<Buffer, Error> {
        let size = lseek(dma_buf, 0, Whence::SeekEnd)
            .map_err(|cause| Error::system("read a dma-buf's size", cause))?;
        let mode = fcntl(dma_buf, FcntlArg::F_GETFL)
            .map_err(|cause| Error::system("read a dma-buf's mode", cause))?;
        let access = match OFlag::from_bits_retain(mode) & OFlag::O_ACCMODE {
            OFlag::O_RDONLY => abi::VM_PAGE_READABLE,
            _ => DATA,
        };
        let handle = drm.import(dma_buf).map_err(|cause| match cause {
            Errno::ERANGE => Error::Unreachable,
            _ => Error::system("import a dma-buf", cause),
        })?;
        match self.buffers.iter().find(|buffer| buffer.handle == handle) {
            Some(&imported_before) => Ok(imported_before),
            None => self.add(drm, handle, Size(size.cast_unsigned()), access),
        }
    }

    /// Maps a buffer that amdgpu has accepted, or else closes it.
    fn add(&mut self, drm: &Drm, handle: Handle, size: Size, access: u32) -> Result<Buffer, Error> {
        let address = self.free_from;
        let pages = Size(size.0.next_multiple_of(PAGE.0));
        if let Err(cause) = drm.map(handle, address, pages, access) {
            let _ = drm.close(handle);
            return Err(Error::system("give a buffer a GPU address", cause));
        }
        // The mapping succeeded, so its end is within the GPU's 40 bits.
        self.free_from = GpuAddr((address.0 + pages.0 + SPACING.0).next_multiple_of(SPACING.0));
        let buffer = Buffer {
            space: self.id,
            handle,
            address,
            size,
        };
        self.buffers.push(buffer);
        self.list.push(buffer.listed());
        Ok(buffer)
    }
}
