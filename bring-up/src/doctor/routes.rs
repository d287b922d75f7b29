//! The ways between two functions.

use std::fs;

use pcie::{Access, NoSuchFunction, PciAddress, Route, Topology, p2pdma};
use platform::DRIVER;

use super::pair::Pair;

/// Where a topology comes from, which decides how to see more of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// This machine.
    Live,
    /// The output of lspci, from any machine.
    Dump,
}

/// One kind of request between the two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traced {
    /// Who starts it.
    pub requester: PciAddress,
    /// What it does.
    pub access: Access,
    /// Whose BAR it does that to.
    pub target: PciAddress,
    /// What becomes of it.
    pub route: Route,
}

/// All that is known of the ways between two functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routes {
    /// The two.
    pub pair: Pair,
    /// The question asked: `from` writes to `to`.
    pub write: Traced,
    /// `from` reads from `to`, and the same two the other way round.
    pub others: [Traced; 3],
    /// The most payload bytes a second inside the switch, where they share one.
    pub direct_ceiling: Option<u64>,
    /// The same through RAM.
    pub bounce_ceiling: Option<u64>,
    /// What Linux's own check would say of `from` using memory of `to`.
    pub linux: p2pdma::Answer,
}

/// Whether this machine's CPU is AMD's family 17h or later.
fn runs_on_zen() -> Option<bool> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").ok()?;
    if !cpuinfo.contains("AuthenticAMD") {
        return Some(false);
    }
    let line = cpuinfo.lines().find(|l| l.starts_with("cpu family"))?;
    Some(line.split_once(':')?.1.trim().parse::<u32>().ok()? >= 0x17)
}

impl Traced {
    fn of(
        topology: &Topology,
        requester: PciAddress,
        access: Access,
        target: PciAddress,
        bar: Option<u8>,
    ) -> Result<Self, NoSuchFunction> {
        let mut route = topology.route(access, requester, target, bar)?;
        // Our module keeps bus mastering off until a stream starts.
        if topology.get(requester)?.driver.as_deref() != Some(DRIVER) {
            route = route.as_it_stands();
        }
        Ok(Self {
            requester,
            access,
            target,
            route,
        })
    }
}

impl Routes {
    pub(super) fn of(
        topology: &Topology,
        source: Source,
        pair: Pair,
    ) -> Result<Self, NoSuchFunction> {
        let Pair { from, to, bar } = pair;
        let write = Traced::of(topology, from, Access::Write, to, bar)?;
        let is_zen = (source == Source::Live).then(runs_on_zen).flatten();
        let crosses_links = write.route.turn.is_some() && write.route.path.len() > 2;
        Ok(Self {
            pair,
            others: [
                Traced::of(topology, from, Access::Read, to, bar)?,
                Traced::of(topology, to, Access::Write, from, None)?,
                Traced::of(topology, to, Access::Read, from, None)?,
            ],
            direct_ceiling: write.route.ceiling.filter(|_| crosses_links),
            bounce_ceiling: topology.bounce_ceiling(from, to),
            linux: p2pdma::check(topology, from, to, is_zen)?,
            write,
        })
    }
}
