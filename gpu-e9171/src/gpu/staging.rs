//! The CPU's reads and writes of the GPU's buffers, through a shared one.

use pcie::Mapping;

use super::{COPY_LIMIT, Gpu};
use crate::{Command, Error, Place};

/// How much [`Gpu::read`] and [`Gpu::write`] move at a time.
const STAGING_BYTES: usize = 256 << 10;

impl Gpu {
    /// Copies bytes to the GPU, behind all earlier copy jobs, and waits. It is meant for setting up.
    pub fn write(&mut self, to: Place, bytes: &[u8]) -> Result<(), Error> {
        to.resolve(self.space.id, bytes.len() as u64)?;
        let (staging, mapping) = self.staging()?;
        for (done, part) in (0..)
            .step_by(STAGING_BYTES)
            .zip(bytes.chunks(STAGING_BYTES))
        {
            mapping.write_bytes(0, part)?;
            self.copy_now(staging, to.plus(done), part.len())?;
        }
        Ok(())
    }

    /// The reverse of [`write`](Self::write).
    pub fn read(&mut self, from: Place, bytes: &mut [u8]) -> Result<(), Error> {
        let (staging, mapping) = self.staging()?;
        for (done, part) in (0..)
            .step_by(STAGING_BYTES)
            .zip(bytes.chunks_mut(STAGING_BYTES))
        {
            self.copy_now(from.plus(done), staging, part.len())?;
            mapping.read_bytes(0, part)?;
        }
        Ok(())
    }

    /// Like [`write`](Self::write), with `len` zeroes.
    pub fn zero(&mut self, to: Place, len: u64) -> Result<(), Error> {
        let part =
            |done| usize::try_from(len - done).map_or(STAGING_BYTES, |it| it.min(STAGING_BYTES));
        (0..len)
            .step_by(STAGING_BYTES)
            .try_for_each(|done| self.write(to.plus(done), &vec![0; part(done)]))
    }

    fn staging(&mut self) -> Result<(Place, Mapping), Error> {
        let (buffer, mapping) = match &self.staging {
            Some(staging) => staging,
            None => self
                .staging
                .insert(self.space.allocate_shared(&self.drm, STAGING_BYTES)?),
        };
        Ok((buffer.at(0), mapping.part(0, STAGING_BYTES)?))
    }

    fn copy_now(&mut self, from: Place, to: Place, len: usize) -> Result<(), Error> {
        let len = len as u64;
        let job = self.submit(&[Command::Copy { from, to, len }])?;
        let done = self.wait(job, COPY_LIMIT)?;
        done.then_some(()).ok_or(Error::Timeout(COPY_LIMIT))
    }
}
