//! What a stream and a loop do ten times a second: publish, and look for a cause if nothing moves.

use std::time::Instant;

use fpga_xilinx::Qdma;
use pcie::Size;

use super::links::Links;
use super::{Counts, Error};
use crate::config::Route;
use crate::health::{Kind, Monitor};

/// Must be dropped before the device, since only the pool's owner may publish.
pub struct Watch {
    pub links: Links,
    monitor: Monitor,
    kind: Kind,
}

impl Watch {
    pub fn new(links: Links, kind: Kind, route: Route, frame_size: Size) -> Self {
        Self {
            links,
            monitor: Monitor::start(kind, route, frame_size),
            kind,
        }
    }

    /// Nearly always just reads the clock. `busy` says that a frame is in hand.
    #[inline]
    pub fn turn(&mut self, counts: Counts, busy: bool, qdma: Option<&Qdma>) -> Result<(), Error> {
        let now = Instant::now();
        match self.monitor.is_due(busy, now) {
            true => self.tick(counts, now, qdma),
            false => Ok(()),
        }
    }

    fn tick(&mut self, counts: Counts, now: Instant, qdma: Option<&Qdma>) -> Result<(), Error> {
        match (self.monitor.publish(counts, now), self.kind) {
            // A plan without a cutoff can have RAM behind a peer's bus address, where redirected
            // transfers succeed.
            (true, Kind::Stream) => self.links.check_ports(),
            // A loop's doorbells or statuses would be redirected too, and stop it.
            (true, Kind::Loop) => Ok(()),
            // A dead card, or a queue that has failed, can look like a source that pauses.
            (false, _) => {
                self.links.check()?;
                Ok(qdma.map_or(Ok(()), Qdma::check)?)
            }
        }
    }
}
