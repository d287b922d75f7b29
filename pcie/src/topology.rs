//! The tree that a set of functions forms, which may have gaps.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::{FoundBar, Function, PciAddress, Role, Size, Span, sysfs};

const HOST_BRIDGE: u16 = 0x0600;

/// Every function of a system, or of a dump.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology(BTreeMap<PciAddress, Function>);

/// An address at which there is nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no PCI function {0}")]
pub struct NoSuchFunction(pub PciAddress);

impl Topology {
    /// The running system. Without root, capabilities are not shown.
    pub fn live() -> io::Result<Self> {
        sysfs::functions(Path::new(sysfs::DEVICES), |_| true).map(Self::new)
    }

    /// Joins functions by their bridges' secondary buses, where their parents are not known.
    pub fn new(functions: Vec<Function>) -> Self {
        // Buses are numbered downwards, which also rules out a loop.
        let below = |function: &Function| {
            let (address, bus) = (function.address, function.bridge?.secondary);
            (bus > address.bus).then_some(((address.domain, bus), address))
        };
        let bridges: BTreeMap<_, _> = functions.iter().filter_map(below).collect();
        let joined = functions.into_iter().map(|mut function| {
            let PciAddress { domain, bus, .. } = function.address;
            if !function.shown.parent {
                function.parent = bridges.get(&(domain, bus)).copied();
            }
            (function.address, function)
        });
        Self(joined.collect())
    }

    /// All of them, in order of address.
    pub fn functions(&self) -> impl Iterator<Item = &Function> + Clone {
        self.0.values()
    }

    /// One of them.
    pub fn get(&self, address: PciAddress) -> Result<&Function, NoSuchFunction> {
        self.0.get(&address).ok_or(NoSuchFunction(address))
    }

    /// The bridge directly above a function.
    pub fn parent(&self, function: &Function) -> Option<&Function> {
        let parent = function.parent.filter(|&above| above < function.address)?;
        self.0.get(&parent)
    }

    /// A function, and then each bridge above it.
    pub fn chain<'a>(&'a self, function: &'a Function) -> Vec<&'a Function> {
        std::iter::successors(Some(function), |below| self.parent(below)).collect()
    }

    fn between(&self, domain: u32, buses: [u8; 2]) -> impl Iterator<Item = &Function> + Clone {
        let at = |bus, device, function| PciAddress {
            domain,
            bus,
            device,
            function,
        };
        let range = at(buses[0], 0, 0)..=at(buses[1], 31, 7);
        self.0.range(range).map(|(_, function)| function)
    }

    /// The functions on the same bus as `function`, itself included.
    pub fn on_bus_of(&self, function: &Function) -> impl Iterator<Item = &Function> + Clone {
        self.between(function.address.domain, [function.address.bus; 2])
    }

    /// Whether it is known to sit directly on the host, and not below a bridge that a dump left out.
    pub fn is_on_root_bus(&self, function: &Function) -> bool {
        let is_of_host = |other: &Function| {
            matches!(other.role, Some(Role::RootPort | Role::Integrated))
                || other.class == HOST_BRIDGE
        };
        self.parent(function).is_none()
            && (function.shown.parent
                || function.address.bus == 0
                || self.on_bus_of(function).any(is_of_host))
    }

    /// The function on a root bus that leads to this one, if it is known. Bus ranges span gaps.
    pub fn root_of<'a>(&'a self, function: &'a Function) -> Option<&'a Function> {
        let top = self.chain(function).pop()?;
        let PciAddress { domain, bus, .. } = top.address;
        let covers = |other: &&Function| {
            other.bridge.is_some_and(|bridge| {
                bridge.secondary > other.address.bus
                    && (bridge.secondary..=bridge.subordinate).contains(&bus)
            })
        };
        if self.is_on_root_bus(top) {
            return Some(top);
        }
        let outermost = self.between(domain, [0, bus]).find(covers)?;
        self.is_on_root_bus(outermost).then_some(outermost)
    }

    /// Whether a window of `port` holds `bar` of `owner`, if that can be told.
    ///
    /// lspci's text shows a BAR at its CPU address, and a window at either kind. So there a BAR
    /// that seems to lie outside is only so where the two are seen to agree.
    pub fn window_holds(&self, port: &Function, owner: &Function, bar: &FoundBar) -> Option<bool> {
        let bridge = port.bridge.filter(|_| port.shown.windows)?;
        if bridge.memory.is_none() && bridge.prefetchable.is_none() {
            return Some(false);
        }
        let size = bar.size.unwrap_or(Size(1));
        if owner.shown.bus_addresses && port.shown.bus_addresses {
            return Some(bridge.forwards(Span::at(bar.bus.0, size)));
        }
        let cpu = bar.assigned?.start.0;
        // Newer lspci cuts the ordinary window's CPU address to 32 bits.
        let own = self.parent(owner).and_then(|parent| parent.bridge);
        let is_ordinary = !bar.is_prefetchable() || own.is_some_and(|b| b.prefetchable.is_none());
        let cut = Span::at(cpu & 0xffff_ffff, size);
        let holds = |port: &Function| {
            port.bridge.is_some_and(|bridge| {
                bridge.forwards(Span::at(cpu, size))
                    || (is_ordinary && bridge.memory.is_some_and(|window| window.contains(cut)))
            })
        };
        if holds(port) {
            return Some(true);
        }
        let agree = self.chain(owner).into_iter().any(holds);
        (agree || (bridge.memory.is_none() && !bar.is_prefetchable())).then_some(false)
    }
}
