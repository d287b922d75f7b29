//! Whether one function reaches a BAR of another without the host, and if not, why.

mod cause;
mod rate;
mod trace;

use crate::{NoSuchFunction, PciAddress, Topology};
pub use cause::{Cause, Verdict};
pub use rate::PayloadMismatch;
pub use trace::Access;
use trace::Trace;

/// The way from a requester to one BAR of a target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// Each thing that stands in the way or is not known, the decisive one first.
    pub causes: Vec<(PciAddress, Cause)>,
    /// The requester's own bus master bit, which its driver sets and which is no cause.
    pub requester_masters_bus: Option<bool>,
    /// The requester, the bridges that the request crosses, and the target.
    pub path: Vec<PciAddress>,
    /// Where it leaves the requester's branch and enters the target's, unless that is the host.
    pub turn: Option<[PciAddress; 2]>,
    /// Payload sizes that differ along the path. They do not change the verdict.
    pub payload_mismatch: Option<PayloadMismatch>,
    /// The most payload bytes a second that the links on the path carry.
    pub ceiling: Option<u64>,
}

impl Route {
    /// The answer.
    pub fn verdict(&self) -> Verdict {
        let first = self.causes.first();
        first.map_or(Verdict::Direct, |(_, cause)| cause.verdict())
    }

    /// The port or endpoint to blame. Nobody is for a direct route, or for one through the host.
    pub fn at(&self) -> Option<PciAddress> {
        let (at, cause) = self.causes.first()?;
        (cause.verdict() != Verdict::ViaHost).then_some(*at)
    }

    /// The reason, as a clause that names the function.
    pub fn why(&self) -> String {
        match (self.causes.first(), self.turn) {
            (Some((at, cause)), _) => cause.describe(*at),
            (None, Some([from, to])) => format!("it passes from {from} straight to {to}"),
            (None, None) => "nothing is in the way".into(),
        }
    }

    /// The same, with the requester's bus master bit counted: what would happen right now.
    pub fn as_it_stands(mut self) -> Self {
        let cause = match self.requester_masters_bus {
            Some(true) => return self,
            Some(false) => Cause::BusMasterOff,
            None => Cause::NotShown("bus master bit"),
        };
        let is_internal = matches!(self.causes[..], [(_, Cause::SameDevice)]);
        if let Some(&requester) = self.path.first().filter(|_| !is_internal) {
            let place = match cause.verdict() {
                Verdict::Blocked => 0,
                _ => self.causes.len(),
            };
            self.causes.insert(place, (requester, cause));
        }
        self
    }
}

impl Topology {
    /// Traces a request of `from` to BAR number `bar` of `to`, or else to its main BAR.
    pub fn route(
        &self,
        access: Access,
        from: PciAddress,
        to: PciAddress,
        bar: Option<u8>,
    ) -> Result<Route, NoSuchFunction> {
        let (requester, target) = (self.get(from)?, self.get(to)?);
        let bar = target.bar_or_main(bar);
        let trace = Trace::new(self, requester, target);
        let path = trace.path();
        Ok(Route {
            causes: trace.causes(access, bar),
            requester_masters_bus: requester.masters_bus(),
            path: path.iter().map(|function| function.address).collect(),
            turn: trace.turn().map(|pair| pair.map(|port| port.address)),
            payload_mismatch: PayloadMismatch::among(&path),
            ceiling: rate::ceiling(&path),
        })
    }

    /// Payload sizes that differ between a function and its root port, which breaks DMA to RAM.
    pub fn payload_mismatch_to_host(&self, function: PciAddress) -> Option<PayloadMismatch> {
        PayloadMismatch::among(&self.chain(self.get(function).ok()?))
    }

    /// The most payload bytes a second from `from` through RAM to `to`. A link that both halves
    /// cross carries one in each direction, so it counts in full.
    pub fn bounce_ceiling(&self, from: PciAddress, to: PciAddress) -> Option<u64> {
        let half = |address| {
            let chain = self.chain(self.get(address).ok()?);
            rate::ceiling(&chain).filter(|_| chain.last().is_some_and(|f| self.is_on_root_bus(f)))
        };
        Some(half(from)?.min(half(to)?))
    }
}
