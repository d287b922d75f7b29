//! Having the module stop a run's cards, however the run ends.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use nix::errno::Errno;
use ring::control;

use super::{Device, Error, PoolBuffer, abi, ioctl};

/// One write to a 32-bit little-endian register.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "`value` goes to `offset` in a `bar` of `card`")]
pub struct StopWrite<'a> {
    pub card: &'a Device,
    pub bar: u8,
    pub offset: u64,
    pub value: u32,
}

/// A word of the [`control`] block that whoever drives the run keeps changing.
#[derive(Clone, Copy, Debug)]
pub struct Pulse {
    /// Its offset.
    pub word: u16,
    /// If it stands still for so long, the module stops the sinks.
    pub limit: Duration,
}

/// Stop lists that the module holds. It writes them when this is dropped, or within 1 ms when the
/// process ends in any way.
#[derive(Debug)]
pub struct Failsafe(File);

impl Device {
    /// Hands over the writes that stop the `sinks`, and those that then stop the `source`.
    pub fn arm(
        &self,
        [sinks, source]: [&[StopWrite]; 2],
        block: &PoolBuffer,
        pulse: Pulse,
    ) -> Result<Failsafe, Error> {
        let writes = Vec::from_iter(sinks.iter().chain(source).map(|it| abi::Write {
            offset: it.offset,
            fd: it.card.file.as_raw_fd(),
            bar: it.bar.into(),
            value: it.value,
            flags: 0,
        }));
        let request = abi::Failsafe {
            limit_us: i64::try_from(pulse.limit.as_micros()).map_or(0, i64::cast_unsigned),
            sink_count: u32::try_from(sinks.len()).unwrap_or(u32::MAX),
            fd: block.as_fd().as_raw_fd(),
            abort: control::ABORT.into(),
            pulse: pulse.word.into(),
            ..Default::default()
        };
        let step = "hand the stop lists to the module";
        let file = self.file.try_clone().map_err(self.failed_to(step))?;
        match ioctl::arm(&file, request, &writes) {
            Ok(()) => Ok(Failsafe(file)),
            Err(Errno::ENOTTY) => Err(Error::Outdated),
            Err(cause) => Err(self.failed_to(step)(cause)),
        }
    }
}

impl Drop for Failsafe {
    fn drop(&mut self) {
        // It cannot fail, and the end of the owner would make up for it.
        let _ = ioctl::stop(&self.0);
    }
}
