//! The module's watchdog for GPU jobs that have no timeout.

use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use nix::errno::Errno;
use ring::control;

use super::{Error, Pool, PoolBuffer, abi, ioctl};

/// The longest limit that [`Pool::guard`] takes.
pub const LONGEST_STANDSTILL: Duration = Duration::from_millis(abi::GUARD_MAX_MS as u64);

impl Pool {
    /// Starts the watchdog for the jobs of `gpu`, which has imported the [`control`] block `block`.
    ///
    /// However this ownership ends, and before a reboot, the module sets the abort word and waits
    /// for the jobs. If the heartbeat stands still for `limit` during one, it has the GPU reset.
    pub fn guard(&self, gpu: impl AsFd, block: &PoolBuffer, limit: Duration) -> Result<(), Error> {
        let request = abi::Guard {
            drm_fd: gpu.as_fd().as_raw_fd(),
            fd: block.as_fd().as_raw_fd(),
            abort: control::ABORT.into(),
            heartbeat: control::HEARTBEAT.into(),
            limit_ms: u32::try_from(limit.as_millis().max(1)).unwrap_or(u32::MAX),
            flags: 0,
        };
        ioctl::guard(&self.file, &request).map_err(self.failed_to("start the watchdog"))
    }

    /// Has the module set [`control::PAGE_FAULT`] in the watchdog's block on any fault of the GPU.
    pub fn mark_faults(&self) -> Result<(), Error> {
        ioctl::mark_faults(&self.file, control::PAGE_FAULT.into()).map_err(|cause| match cause {
            Errno::EOPNOTSUPP | Errno::ENOTTY => Error::FaultsUnannounced,
            _ => self.failed_to("have page faults marked")(cause),
        })
    }

    /// After how long amdgpu itself would end the watchdog's running job, if ever.
    pub fn job_timeout(&self) -> Result<Option<Duration>, Error> {
        let milliseconds =
            ioctl::job_timeout(&self.file).map_err(self.failed_to("ask for the job timeout"))?;
        Ok((milliseconds != 0).then(|| Duration::from_millis(milliseconds.into())))
    }
}
