//! The memory that serves one direction.

use gpu_e9171::{Buffer, Place};
use pcie::{Size, Span};
use ring::{Layout, Ring, Slot};

use super::Error;
use super::copier::BusFrames;
use super::sdma::Sdma;
use crate::device::{Device, PoolBuffer};

/// Hands out the pool from its start. Each part is a dma-buf of its own, so the GPU, which is
/// given the frame rings alone, cannot write a descriptor.
pub struct Pool<'a> {
    device: &'a Device,
    used: u64,
}

impl<'a> Pool<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, used: 0 }
    }

    /// The offset of the next part.
    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn take(&mut self, size: Size) -> Result<PoolBuffer, Error> {
        let part = self.device.export(self.used, size)?;
        self.used += size.0;
        Ok(part)
    }
}

/// A ring in the pool.
pub struct Lane {
    pool: PoolBuffer,
    layout: Layout,
    has_frames: bool,
    /// The same, as the GPU sees it.
    pub imported: Buffer,
}

impl Lane {
    /// Without `has_frames`, only flags and headers lie in the pool.
    pub fn new(
        pool: &mut Pool,
        sdma: &Sdma,
        layout: Layout,
        has_frames: bool,
    ) -> Result<Self, Error> {
        let records = Size(layout.first_frame());
        let pool = pool.take(if has_frames { layout.size() } else { records })?;
        Ok(Self {
            imported: sdma.gpu().import(&pool)?,
            pool,
            layout,
            has_frames,
        })
    }

    pub fn ring(&self) -> Result<Ring, Error> {
        Ok(if self.has_frames {
            Ring::new(self.pool.mapping(), self.layout)?
        } else {
            Ring::with_frames_elsewhere(self.pool.mapping(), self.layout)?
        })
    }

    /// What a queue may touch: the frames, but not their flags and headers.
    pub fn frames(&self) -> BusFrames {
        let start = self.pool.bus_address().0;
        let end = start + self.pool.size().0;
        BusFrames(Span::between(start + self.layout.first_frame(), end))
    }
}

/// A ring's frames in VRAM.
#[derive(Clone, Copy)]
pub struct VramFrames(pub Buffer);

impl VramFrames {
    pub fn allocate(sdma: &Sdma, layout: Layout) -> Result<Self, Error> {
        Ok(Self(sdma.gpu().allocate_vram(layout.frames_size())?))
    }

    pub fn of(self, slot: &Slot) -> Place {
        self.0.at(slot.offset_among_frames())
    }
}
