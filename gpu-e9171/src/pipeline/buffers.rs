//! The buffers that a pipeline knows by number.

use ring::{GpuError, Location};

use crate::{Buffer, Error, Place};

#[derive(Default)]
pub struct Buffers(Vec<Buffer>);

impl Buffers {
    pub fn add(&mut self, buffer: Buffer) -> Location {
        self.0.push(buffer);
        Location {
            buffer: self.0.len() - 1,
            offset: 0,
        }
    }

    #[inline]
    pub fn buffer(&self, at: Location) -> Result<Buffer, Error> {
        self.0.get(at.buffer).copied().ok_or(Error::Foreign)
    }

    #[inline]
    pub fn place(&self, at: Location) -> Result<Place, Error> {
        Ok(self.buffer(at)?.at(at.offset))
    }
}

impl From<Error> for GpuError {
    fn from(error: Error) -> Self {
        Self::Driver(error.into())
    }
}
