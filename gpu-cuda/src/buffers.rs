//! The buffers that a pipeline knows by number.

use pcie::GpuAddr;
use ring::{GpuError, Location};

#[derive(Default)]
pub struct Buffers(Vec<GpuAddr>);

impl Buffers {
    pub fn add(&mut self, address: GpuAddr) -> Location {
        self.0.push(address);
        Location {
            buffer: self.0.len() - 1,
            offset: 0,
        }
    }

    /// A pointer for a kernel or a copy.
    pub fn address(&self, at: Location) -> Result<GpuAddr, GpuError> {
        let start = self.0.get(at.buffer);
        let start = start.ok_or(GpuError::Unsupported("reach that memory"))?;
        Ok(GpuAddr(start.0 + at.offset))
    }
}
