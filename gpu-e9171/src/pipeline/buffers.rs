//! The buffers that a pipeline knows by number.

use std::cell::RefCell;
use std::collections::BTreeSet;

use ring::{GpuError, Location};

use crate::{Buffer, Error, Place};

#[derive(Default)]
pub struct Buffers {
    all: Vec<Buffer>,
    /// The numbers of those that peers reach through the BAR.
    shared: RefCell<BTreeSet<usize>>,
    /// Of those that are not VRAM.
    imported: BTreeSet<usize>,
}

impl Buffers {
    pub fn add(&mut self, buffer: Buffer) -> Location {
        self.all.push(buffer);
        Location {
            buffer: self.all.len() - 1,
            offset: 0,
        }
    }

    pub fn add_imported(&mut self, buffer: Buffer) -> Location {
        self.imported.insert(self.all.len());
        self.add(buffer)
    }

    pub fn is_imported(&self, at: Location) -> bool {
        self.imported.contains(&at.buffer)
    }

    /// Gives a buffer for a peer.
    pub fn share(&self, at: Location) -> Result<Buffer, Error> {
        self.shared.borrow_mut().insert(at.buffer);
        self.buffer(at)
    }

    pub fn is_shared(&self, at: Location) -> bool {
        self.shared.borrow().contains(&at.buffer)
    }

    #[inline]
    pub fn buffer(&self, at: Location) -> Result<Buffer, Error> {
        match self.all.get(at.buffer) {
            Some(&buffer) => Ok(buffer),
            None => Err(Error::Foreign),
        }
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
