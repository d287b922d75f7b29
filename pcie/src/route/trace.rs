//! Follows a request up the requester's branch and down the target's.

use super::cause::{Cause, Verdict};
use crate::config_space::Acs;
use crate::{FoundBar, Function, PciAddress, Role, Topology};

/// What the requester does to the target's BAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only the request travels.
    Write,
    /// The completion has to come back as well.
    Read,
}

type Causes = Vec<(PciAddress, Cause)>;

pub(super) struct Trace<'a> {
    topology: &'a Topology,
    requester: &'a Function,
    target: &'a Function,
    /// From the requester up to the first bus that the two share, or as far as is known.
    up: Vec<&'a Function>,
    /// The same from the target.
    down: Vec<&'a Function>,
}

fn share_a_bus(a: &Function, b: &Function) -> bool {
    let bus = |function: &Function| (function.address.domain, function.address.bus);
    bus(a) == bus(b) || (a.parent.is_some() && a.parent == b.parent)
}

/// The cause, if a bit that has to be on is off or was not captured.
fn require(bit: Option<bool>, off: Cause, name: &'static str) -> Option<Cause> {
    match bit {
        Some(true) => None,
        Some(false) => Some(off),
        None => Some(Cause::NotShown(name)),
    }
}

fn awake(function: &Function) -> Option<Cause> {
    match function.power {
        _ if function.is_silent => Some(Cause::Silent),
        Some(0) => None,
        Some(state) => Some(Cause::Asleep(state)),
        None => Some(Cause::NotShown("power state")),
    }
}

/// Whether ACS at the requester's port lets a request go straight to the target's port.
fn request_control(entry: &Function, exit: &Function) -> Option<Cause> {
    if !entry.shown.acs {
        return Some(Cause::NotShown("ACS controls"));
    }
    let acs = entry.acs?;
    let redirects = acs.control & Acs::REQUEST_REDIRECT != 0;
    if acs.control & Acs::EGRESS_CONTROL == 0 {
        return redirects.then_some(Cause::RequestRedirect);
    }
    let port_number = exit.express.and_then(|express| express.port_number);
    match acs.egress.zip(port_number).map(|(v, port)| v.bars(port)) {
        None => Some(Cause::NotShown("ACS egress vector")),
        Some(false) => None,
        Some(true) if redirects => Some(Cause::RequestRedirect),
        Some(true) => Some(Cause::EgressBlocked),
    }
}

fn completion_control(exit: &Function) -> Option<Cause> {
    if !exit.shown.acs {
        return Some(Cause::NotShown("ACS controls"));
    }
    (exit.acs?.control & Acs::COMPLETION_REDIRECT != 0).then_some(Cause::CompletionRedirect)
}

impl<'a> Trace<'a> {
    pub fn new(topology: &'a Topology, requester: &'a Function, target: &'a Function) -> Self {
        let (mut up, mut down) = (topology.chain(requester), topology.chain(target));
        let meeting = up
            .iter()
            .enumerate()
            .find_map(|(hops, a)| Some((hops, down.iter().position(|b| share_a_bus(a, b))?)));
        if let Some((hops_up, hops_down)) = meeting {
            up.truncate(hops_up + 1);
            down.truncate(hops_down + 1);
        }
        Self {
            topology,
            requester,
            target,
            up,
            down,
        }
    }

    pub fn path(&self) -> Vec<&'a Function> {
        let both = self.up.iter().chain(self.down.iter().rev());
        both.copied().collect()
    }

    /// The two neighbours between which the request turns, if they are below the host.
    pub fn turn(&self) -> Option<[&'a Function; 2]> {
        let (entry, exit) = (*self.up.last()?, *self.down.last()?);
        (share_a_bus(entry, exit) && !self.topology.is_on_root_bus(entry)).then_some([entry, exit])
    }

    /// Whether neighbours are functions of one device. Below a link, all are.
    fn is_one_device(&self, a: &Function, b: &Function) -> bool {
        let above = self.topology.parent(a).and_then(|parent| parent.role);
        let ends_a_link = matches!(a.role, Some(Role::Endpoint | Role::UpstreamPort));
        share_a_bus(a, b)
            && (a.address.device == b.address.device
                || matches!(above, Some(Role::RootPort | Role::DownstreamPort))
                || (above.is_none() && ends_a_link && !self.topology.is_on_root_bus(a)))
    }

    fn at_the_turn(&self, access: Access) -> Causes {
        let Some([entry, exit]) = self.turn() else {
            return vec![self.without_a_turn()];
        };
        let is_switch = entry.role == Some(Role::DownstreamPort);
        let cause = if entry.address == exit.address {
            Some(Cause::AboveTheOther)
        } else if !is_switch && entry.role.is_some() && self.is_one_device(entry, exit) {
            Some(Cause::TurnsInsideDevice)
        } else if !is_switch && self.topology.parent(entry).is_none() {
            Some(Cause::NotShown("upstream bridge"))
        } else {
            request_control(entry, exit)
        };
        let back = completion_control(exit).filter(|_| access == Access::Read);
        let both = [(entry.address, cause), (exit.address, back)];
        let found = both.into_iter().filter_map(|(at, why)| Some((at, why?)));
        found.collect()
    }

    fn without_a_turn(&self) -> (PciAddress, Cause) {
        let (from, to) = (self.requester, self.target);
        let roots = [from, to].map(|end| self.topology.root_of(end).map(|root| root.address));
        let top = |branch: &[&Function]| branch.last().map_or(from.address, |top| top.address);
        let missing = Cause::NotShown("upstream bridge");
        match roots {
            _ if from.address.domain != to.address.domain => (from.address, Cause::NoCommonSwitch),
            [Some(a), Some(b)] if a != b => (from.address, Cause::NoCommonSwitch),
            [Some(a), _] if a == from.address && roots[1].is_some() => (a, Cause::AboveTheOther),
            [_, Some(b)] if b == to.address && roots[0].is_some() => (b, Cause::AboveTheOther),
            [Some(a), _] if a == top(&self.up) => (top(&self.down), missing),
            _ => (top(&self.up), missing),
        }
    }

    fn going_up(&self, bar: Option<&FoundBar>) -> Causes {
        let mut causes = Causes::new();
        causes.extend(awake(self.requester).map(|cause| (self.requester.address, cause)));
        // Only where both are seen in bus addresses of one domain can a window be in the way.
        let comparable = bar.filter(|_| self.turn().is_some());
        for port in self.up.iter().skip(1) {
            let claims = |bar| self.topology.window_holds(port, self.target, bar) == Some(true);
            let found = [
                awake(port),
                require(port.masters_bus(), Cause::BusMasterOff, "bus master bit"),
                comparable.is_some_and(claims).then_some(Cause::WrongWindow),
            ];
            causes.extend(found.into_iter().flatten().map(|why| (port.address, why)));
        }
        causes
    }

    fn window(&self, port: &Function, bar: &FoundBar) -> Option<Cause> {
        match self.topology.window_holds(port, self.target, bar) {
            _ if port.bridge.is_some_and(|bridge| bridge.is_subtractive) => None,
            Some(true) => None,
            Some(false) => Some(Cause::OutsideWindow),
            None if port.shown.windows => Some(Cause::AddressSpaces),
            None => Some(Cause::NotShown("windows")),
        }
    }

    fn going_down(&self, bar: Option<&FoundBar>) -> Causes {
        if self.target.has_lost_bars {
            return vec![(self.target.address, Cause::BarsLost)];
        }
        let mut causes = Causes::new();
        let placed = bar.filter(|bar| bar.is_placed);
        for function in self.down.iter().rev() {
            let address = if function.address != self.target.address {
                placed.and_then(|bar| self.window(function, bar))
            } else if bar.is_some() {
                placed.is_none().then_some(Cause::BarUnassigned)
            } else if function.shown.bars {
                Some(Cause::NoBar)
            } else {
                Some(Cause::NotShown("BARs"))
            };
            let enable = require(function.decodes_memory(), Cause::MemoryOff, "memory enable");
            let found = [awake(function), address, enable].into_iter().flatten();
            causes.extend(found.map(|why| (function.address, why)));
        }
        causes
    }

    /// Everything in the way, by weight and then in the order in which the request meets it.
    pub fn causes(&self, access: Access, bar: Option<&FoundBar>) -> Causes {
        let are_endpoints = self.requester.bridge.is_none() && self.target.bridge.is_none();
        if are_endpoints && self.is_one_device(self.requester, self.target) {
            return vec![(self.requester.address, Cause::SameDevice)];
        }
        let turn = self.at_the_turn(access);
        if let Some(&above) = turn.iter().find(|(_, why)| *why == Cause::AboveTheOther) {
            return vec![above];
        }
        let placed = bar.filter(|bar| bar.is_placed && !self.target.has_lost_bars);
        let (blocks, mut rest): (Causes, Causes) = self
            .going_up(placed)
            .into_iter()
            .partition(|(_, cause)| cause.verdict() == Verdict::Blocked);
        // Of the things that are not known, ACS matters most.
        let mut causes = [blocks, turn].concat();
        causes.append(&mut rest);
        causes.append(&mut self.going_down(bar));
        causes.sort_by_key(|(_, cause)| cause.verdict());
        causes
    }
}
