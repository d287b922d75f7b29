//! The frame that is on loan to the program. Only here does the pool become a slice.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::os::fd::{AsFd, BorrowedFd};
use std::slice;

use memmap2::{MmapOptions, MmapRaw};
use pcie::Size;
use ring::{Header, Slot};

use super::Error;
use super::rig::Results;
use crate::device::{self, Device, PAGE, PoolBuffer};

pub struct Shelf {
    /// The outbound ring once more, but read-only, so that a stray write in C faults.
    ring: MmapRaw,
    pool_offset: u64,
    /// One for each slot, exported when it is first asked for.
    dma_bufs: Vec<OnceCell<PoolBuffer>>,
    lent: Option<(Slot, Header)>,
}

/// The slot that a shelf holds, for as long as it must hold it.
#[derive(Clone, Copy)]
pub struct Loan<'a> {
    shelf: &'a Shelf,
    pub slot: &'a Slot,
    pub header: Header,
}

impl Shelf {
    pub fn new(device: &Device, results: &Results) -> Result<Self, Error> {
        let whole = device.export(results.pool_offset, results.layout.size())?;
        let ring = MmapOptions::new()
            .len(whole.mapping().len())
            .map_raw_read_only(&whole.as_fd())
            .map_err(|cause| device::Error::of_step(device.address(), "map the results", cause))?;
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

    /// Ends the loan. Needing `&mut self` is what keeps a slice from outlasting it.
    pub fn take(&mut self) -> Option<Slot> {
        self.lent.take().map(|(slot, _)| slot)
    }

    pub fn loan(&self) -> Option<Loan<'_>> {
        self.lent.as_ref().map(|(slot, header)| Loan {
            shelf: self,
            slot,
            header: *header,
        })
    }
}

impl<'a> Loan<'a> {
    pub fn bytes(self) -> &'a [u8] {
        let ring = &self.shelf.ring;
        let offset = usize::try_from(self.slot.frame_offset()).map_or(0, |it| it.min(ring.len()));
        let len = (self.header.length as usize).min(ring.len() - offset);
        // SAFETY: the range lies inside the mapping. A slot is the sole right to its frame, so no
        // device writes there while the shelf holds it, and the shelf is borrowed for `'a`.
        unsafe { slice::from_raw_parts(ring.as_ptr().add(offset), len) }
    }

    pub fn dma_buf(self, device: &Device) -> Result<BorrowedFd<'a>, Error> {
        let cell = &self.shelf.dma_bufs[self.slot.index()];
        if let Some(exported) = cell.get() {
            return Ok(exported.as_fd());
        }
        // All frames of a stream have one length.
        let size = Size(u64::from(self.header.length).next_multiple_of(PAGE.0));
        let exported = device.export(self.shelf.pool_offset + self.slot.frame_offset(), size)?;
        Ok(cell.get_or_init(|| exported).as_fd())
    }
}
