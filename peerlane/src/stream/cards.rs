//! The cards of a running stream, and their health.

use std::time::Duration;

use fpga_xilinx::Qdma;
use ring::control::{Abort, Block};

use super::watch::Watch;
use super::{Counts, Error};
use crate::device::Device;

/// Dropped in this order: the engines, and last the device, which ends bus mastering. Until then
/// the module keeps the pool from anyone else, and VRAM pinned.
pub struct Cards {
    watch: Option<Watch>,
    /// In a run with a kernel.
    control: Option<Block>,
    qdma: Option<Qdma>,
    device: Device,
}

impl Cards {
    pub fn new(control: Option<Block>, qdma: Option<Qdma>, device: Device) -> Self {
        Self {
            watch: None,
            control,
            qdma,
            device,
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// From now on the run is published, and its failures are traced to their cause.
    pub fn put_under(&mut self, watch: Watch) {
        self.watch = Some(watch);
    }

    /// Called before every turn of the pump.
    #[inline]
    pub fn watch(&mut self, counts: Counts, holds_frames: bool) -> Result<(), Error> {
        let watch = self.watch.as_mut();
        watch.map_or(Ok(()), |it| {
            it.turn(counts, holds_frames, self.qdma.as_ref())
        })
    }

    /// How a run really ended, whose pump had this `result`.
    pub fn judge(&self, result: Result<(), Error>, kernel_timeout: Duration) -> Result<(), Error> {
        if self.saw_hang() {
            return Err(Error::KernelHung(kernel_timeout));
        }
        result?;
        Ok(self.qdma.as_ref().map_or(Ok(()), Qdma::check)?)
    }

    /// Whether the module has had the GPU reset, because a kernel did not end.
    fn saw_hang(&self) -> bool {
        let status = self.control.as_ref().and_then(|it| it.status().ok());
        status.is_some_and(|status| status.abort == Some(Abort::Hung))
    }

    /// Stops as dropping does, and says what the run that had this `result` failed of.
    pub fn close(mut self, result: Result<(), Error>) -> Result<(), Error> {
        self.qdma = None;
        let stopped = self.device.disable_dma();
        match &self.watch {
            Some(watch) => watch.links.outcome(result, stopped),
            None => result.and_then(|()| Ok(stopped?)),
        }
    }
}
