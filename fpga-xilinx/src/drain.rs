//! Waiting for what is still inside the card, before a queue's contexts go.
//!
//! PG302 drains with a marker, which only the design can send. So this goes by the QDMA's counts.

use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::OutOfRange;

use crate::error::Error;
use crate::name::QueueName;
use crate::registers::{self, RegisterAccess};

const POLL: Duration = Duration::from_micros(200);
/// Twice PCIe's longest default completion timeout. What stands still for so long is stuck.
const STANDSTILL: Duration = Duration::from_millis(100);
const LIMIT: Duration = Duration::from_secs(1);

/// One look at how far the card has got.
pub trait Progress: Copy + PartialEq {
    fn is_drained(self) -> bool;
}

/// The ST packets of all queues from the card, since its reset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PacketCounts {
    /// Taken from the design, less those that the write engine has finished.
    pub unfinished: u32,
    completed: u32,
    dropped: u32,
}

impl PacketCounts {
    pub fn read(bar: &dyn RegisterAccess) -> Result<Self, OutOfRange> {
        // In this order, a packet that passes meanwhile cannot hide another.
        let completed = bar.read(registers::PACKETS_COMPLETED)?;
        let dropped = bar.read(registers::PACKETS_DROPPED)?;
        let accepted = bar.read(registers::PACKETS_ACCEPTED)?;
        Ok(Self {
            unfinished: accepted.wrapping_sub(completed),
            completed,
            dropped,
        })
    }
}

impl Progress for PacketCounts {
    /// No source says whether a dropped packet counts as completed.
    fn is_drained(self) -> bool {
        self.unfinished == 0 || self.unfinished == self.dropped
    }
}

/// The first two words of a queue's hardware context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DescriptorProgress(pub [u32; 2]);

impl Progress for DescriptorProgress {
    fn is_drained(self) -> bool {
        const PENDING: u32 = 1 << 8;
        self.0[1] & PENDING == 0
    }
}

/// Returns once two looks in a row agree that nothing is left, or no more is going to move.
pub fn wait<P: Progress>(
    queue: QueueName,
    mut look: impl FnMut() -> Result<P, Error>,
) -> Result<(), Error> {
    let began = Instant::now();
    let (mut last, mut moved) = (None, began);
    loop {
        // The clock first, so that being descheduled is not taken for a standstill.
        let (now, it) = (Instant::now(), look()?);
        if last.replace(it) != Some(it) {
            moved = now;
        } else if it.is_drained() {
            return Ok(());
        } else if now - moved > STANDSTILL {
            log::debug!("{queue} does not drain");
            return Ok(());
        }
        if now - began > LIMIT {
            log::warn!("{queue} is stopped while it still moves data; check `stop`");
            return Ok(());
        }
        sleep(POLL);
    }
}
