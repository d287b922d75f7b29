//! Waiting for what is still inside the card, before a queue is stopped.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::name::QueueName;

const POLL: Duration = Duration::from_micros(200);
/// Twice PCIe's longest default completion timeout. What stands still for so long is stuck.
const STANDSTILL: Duration = Duration::from_millis(100);
const LIMIT: Duration = Duration::from_secs(1);

/// One look at how far the card has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backlog {
    /// Registers that change as it moves data.
    pub counts: [u32; 3],
    /// Whether anything is unfinished, if the engine can tell.
    pub is_any: Option<bool>,
    /// Whether nothing is left that is worth waiting for.
    pub is_drained: bool,
}

/// Returns once two looks in a row agree that nothing is left, or no more is going to move.
pub fn wait(
    queue: QueueName,
    mut look: impl FnMut() -> Result<Backlog, Error>,
) -> Result<(), Error> {
    let began = Instant::now();
    let (mut last, mut moved) = (None, began);
    loop {
        // The clock first, so that being descheduled is not taken for a standstill.
        let (now, it) = (Instant::now(), look()?);
        if last.replace(it) != Some(it) {
            moved = now;
        } else if it.is_drained {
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
