//! The control block, through which the module's watchdog follows the GPU's jobs.

use std::time::Duration;

use ring::GpuError;
use ring::control::{Alarm, Block};

use crate::{Buffer, Place};

#[derive(Clone)]
pub struct Control {
    pub buffer: Buffer,
    pub block: Block,
    /// How long a kernel may run.
    pub timeout: Duration,
}

impl Control {
    /// One of the [`ring::control`] words.
    pub fn word(&self, offset: u16) -> Place {
        self.buffer.at(offset.into())
    }

    /// Fails if the watchdog has had the GPU reset, which explains any other failure.
    pub fn check_watchdog(&self) -> Result<(), GpuError> {
        match self.block.has(Alarm::Hung)? {
            true => Err(GpuError::KernelHung(self.timeout)),
            false => Ok(()),
        }
    }
}
