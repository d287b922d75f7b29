//! The buffers that a pipeline knows by number.

use pcie::{GpuAddr, Mapping};
use ring::{GpuError, Location};

/// Each with the host's view of it, unless it is VRAM.
#[derive(Default)]
pub struct Buffers(Vec<(GpuAddr, Option<Mapping>)>);

const FOREIGN: GpuError = GpuError::Unsupported("reach that memory");

impl Buffers {
    pub fn add(&mut self, address: GpuAddr, host: Option<Mapping>) -> Location {
        self.0.push((address, host));
        Location {
            buffer: self.0.len() - 1,
            offset: 0,
        }
    }

    /// A pointer for a kernel or a copy.
    pub fn address(&self, at: Location) -> Result<GpuAddr, GpuError> {
        Ok(GpuAddr(
            self.0.get(at.buffer).ok_or(FOREIGN)?.0.0 + at.offset,
        ))
    }

    pub fn host(&self, at: Location) -> Result<Mapping, GpuError> {
        self.0
            .get(at.buffer)
            .and_then(|it| it.1.clone())
            .ok_or(FOREIGN)
    }
}
