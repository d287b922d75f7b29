//! The frame that the program holds. Only here does the pool become a slice.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::slice;

use memmap2::{MmapOptions, MmapRaw};
use pcie::Size;
use platform::{Device, PAGE};
use ring::{Header, Slot};

use crate::error::Error;
use crate::sink::Results;

pub struct FrameGuard {
    /// The outbound ring once more, but read-only, so that a stray write in C faults.
    ring: MmapRaw,
    pool_offset: u64,
    /// One for each slot, exported when it is first asked for.
    dma_bufs: Vec<OnceCell<OwnedFd>>,
    lent: Option<(Slot, Header)>,
}

/// The slot that a guard holds, for as long as it must hold it.
#[derive(Clone, Copy)]
pub struct Held<'a> {
    guard: &'a FrameGuard,
    pub slot: &'a Slot,
    pub header: Header,
}

impl FrameGuard {
    pub fn new(device: &Device, results: &Results) -> Result<Self, Error> {
        let whole = device.export_read_only(results.pool_offset, results.layout.size())?;
        let ring = MmapOptions::new()
            .len(usize::try_from(results.layout.size().0).unwrap_or(usize::MAX))
            .map_raw_read_only(&whole.as_fd())
            .map_err(|cause| {
                platform::Error::of_step(device.address(), "map the results", cause)
            })?;
        Ok(Self {
            ring,
            pool_offset: results.pool_offset,
            dma_bufs: Vec::from_iter((0..results.layout.slots()).map(|_| OnceCell::new())),
            lent: None,
        })
    }

    /// Keeps a full slot of the outbound ring. Reading its flag orders the frame behind it.
    pub fn put(&mut self, slot: Slot) -> Result<(), Error> {
        let header = slot.header()?;
        self.lent = Some((slot, header));
        Ok(())
    }

    /// Gives it up. Needing `&mut self` is what keeps a slice from outlasting it.
    pub fn take(&mut self) -> Option<Slot> {
        self.lent.take().map(|(slot, _)| slot)
    }

    pub fn held(&self) -> Option<Held<'_>> {
        self.lent.as_ref().map(|(slot, header)| Held {
            guard: self,
            slot,
            header: *header,
        })
    }
}

impl<'a> Held<'a> {
    pub fn bytes(self) -> &'a [u8] {
        let ring = &self.guard.ring;
        let offset = usize::try_from(self.slot.frame_offset()).map_or(0, |it| it.min(ring.len()));
        let len = (self.header.length as usize).min(ring.len() - offset);
        // SAFETY: the range lies inside the mapping. A slot is the sole right to its frame, so no
        // device writes there while the guard holds it, and the guard is borrowed for `'a`.
        // Nobody else can, since every dma-buf that we hand out is read-only.
        unsafe { slice::from_raw_parts(ring.as_ptr().add(offset), len) }
    }

    pub fn dma_buf(self, device: &Device) -> Result<BorrowedFd<'a>, Error> {
        let cell = &self.guard.dma_bufs[self.slot.index()];
        if let Some(exported) = cell.get() {
            return Ok(exported.as_fd());
        }
        // All frames of a stream have one length.
        let size = Size(u64::from(self.header.length).next_multiple_of(PAGE.0));
        let exported =
            device.export_read_only(self.guard.pool_offset + self.slot.frame_offset(), size)?;
        Ok(cell.get_or_init(|| exported).as_fd())
    }
}
