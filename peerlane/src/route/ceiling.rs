//! How fast a route's narrowest link can carry frames.

use std::time::Duration;

use config::Route;
use pcie::{Access, Size, Topology};

use crate::devices::Machine;

/// Framing, sequence number, the shortest header and the link CRC. No packet has less.
const LEAST_OVERHEAD: u64 = 20;

/// The most payload bytes a second, one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ceiling(pub u64);

impl Ceiling {
    /// For the links as they are trained now. `None` if one of them does not tell.
    pub(crate) fn of(
        topology: &Topology,
        Machine { fpga, gpu, .. }: Machine,
        route: Route,
    ) -> Option<Self> {
        let path = match route {
            Route::Auto | Route::Bounce => {
                let chain = |card| Some(topology.chain(topology.get(card).ok()?));
                [fpga.map_or(Some(Vec::new()), chain)?, chain(gpu)?].concat()
            }
            Route::DirectPull | Route::DirectPush => {
                let traced = topology.route(Access::Write, fpga?, gpu, None).ok()?;
                let functions = traced.path.iter().map(|&it| topology.get(it).ok());
                functions.collect::<Option<_>>()?
            }
        };
        let rates = path.iter().map(|function| {
            let express = function.express?;
            let payload = u64::from(express.payload());
            Some(express.link?.raw_rate() * payload / (payload + LEAST_OVERHEAD))
        });
        rates.min().flatten().map(Self)
    }

    /// The least time that a frame takes.
    pub fn frame_time(self, frame_size: Size) -> Duration {
        Duration::from_nanos(frame_size.0 * 1_000_000_000 / self.0.max(1))
    }
}
