//! VRAM with unmapped addresses on both sides. CUDA's usual allocations lie next to each other.

use compute::GUARD;
use cudarc::driver::sys;

use super::call::check;
use crate::Error;

/// No context owns them, so they must be dropped once the GPU has done with them.
#[derive(Debug)]
pub struct Pages {
    pub start: u64,
    pub len: usize,
    /// The addresses that are reserved, from [`GUARD`] before the start.
    span: usize,
}

impl Pages {
    /// At least so many `bytes` on a `device`.
    pub fn new(device: i32, bytes: u64) -> Result<Self, Error> {
        let location = sys::CUmemLocation {
            type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: device,
        };
        let kind = sys::CUmemAllocationProp {
            type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            location,
            // SAFETY: the rest are numbers and a pointer, and each enumeration has a 0.
            ..unsafe { std::mem::zeroed() }
        };
        let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        let page = call!("tell its page size", out => sys::cuMemGetAllocationGranularity(out, &kind, least))?;
        let len = bytes.next_multiple_of(page.max(1) as u64);
        let [len, span] =
            [len, len + 2 * GUARD.0].map(|it| usize::try_from(it).unwrap_or(usize::MAX));
        let first =
            call!("reserve addresses", out => sys::cuMemAddressReserve(out, span, 0, 0, 0))?;
        let start = first + GUARD.0;
        let pages = Self { start, len, span };

        let memory = call!("allocate VRAM", out => sys::cuMemCreate(out, len, &kind, 0))?;
        let mapped = call!("map VRAM", sys::cuMemMap(start, len, 0, memory, 0));
        // From here on, the mapping keeps it.
        mapped.and(call!("map VRAM", sys::cuMemRelease(memory)))?;
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = sys::CUmemAccessDesc { location, flags };
        call!("map VRAM", sys::cuMemSetAccess(start, len, &access, 1)).map(|()| pages)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let unmapped = call!("free VRAM", sys::cuMemUnmap(self.start, self.len));
        let freed = call!(
            "free addresses",
            sys::cuMemAddressFree(self.start - GUARD.0, self.span)
        );
        if let Err(error) = unmapped.and(freed) {
            log::debug!("{error}");
        }
    }
}
