//! Where a request goes, hop by hop: by enables, bridge windows and ACS.

use super::link::Direction;
use super::topology::{GPU, ROOT};
use super::{Fabric, Node, User};
use crate::rule::{Checked, broken, require};

#[derive(Clone, Copy)]
pub enum Target {
    /// A physical address.
    Ddr(u64),
    /// An offset in CCSR.
    Ccsr(u64),
    /// A switch that loses peer requests: writes vanish, and reads give all ones.
    Nowhere,
    /// After an injected fault: writes vanish, and reads fail.
    Refused,
    Bar {
        node: Node,
        bar: usize,
        offset: u64,
    },
}

#[derive(Default)]
pub struct Path {
    /// Each link that is crossed, named by the port above it.
    pub hops: Vec<(Node, Direction)>,
    /// Every port and function after the requester.
    pub receivers: Vec<Node>,
    /// Where a request between peers starts down again.
    pub turning_port: Option<Node>,
}

impl Fabric {
    /// Routes a device's request, which does not cross a 4 KiB boundary.
    pub(super) fn route(&self, from: Node, address: u64, len: usize) -> Checked<(Path, Target)> {
        let who = self.functions[from].name;
        let mut path = Path::default();
        let (mut at, mut redirected) = (from, false);
        let is_runaway = self.is_runaway(from);
        loop {
            if is_runaway && at != from && !self.config(at).is_master() {
                return Ok((path, Target::Refused));
            }
            require!(
                self.config(at).is_master() || is_runaway,
                "no bus mastering",
                "DMA by {who} at bus address {address:#x} stops at {}, which is not a bus master",
                self.functions[at].name
            );
            let Some(bridge) = self.functions[at].parent else {
                break;
            };
            if from != GPU && self.functions[from].parent == Some(at) {
                self.check_ownership(User::Card(from, self.functions[from].starts.get()), address)?;
            }
            if self.functions[bridge].link.is_some() {
                path.hops.push((bridge, Direction::Up));
            } else if self.config(bridge).window_holds(address) {
                // We are inside the switch, and this is an address for a peer.
                self.upset_port(at, len);
                if self.config(at).redirects_requests() {
                    path.receivers.push(bridge);
                    (at, redirected) = (bridge, true);
                    continue;
                }
                if self.options.drop_peers {
                    return Ok((path, Target::Nowhere));
                }
                let port = self.claimant(bridge, who, address)?;
                require!(
                    port != at,
                    "unsupported request",
                    "DMA by {who} at bus address {address:#x} is inside its own port's window"
                );
                path.turning_port = Some(port);
                let target = self.descend(port, who, address, &mut path)?;
                return Ok((path, target));
            }
            path.receivers.push(bridge);
            at = bridge;
        }
        // Software could not have known. It must only have kept Linux's memory out of the way.
        if redirected && self.acs_came_unasked.get() {
            match self.soc.behind(address) {
                None => return Ok((path, self.refuse_at_root())),
                Some(cpu) if self.soc.is_shadow(cpu) => return Ok((path, Target::Ddr(cpu))),
                Some(_) => {}
            }
        }
        let target = match self.config(ROOT).bar_at(address) {
            Some((_, offset)) => Target::Ccsr(offset),
            None => Target::Ddr(self.soc.inbound(who, address, len, from != GPU)?),
        };
        require!(
            !redirected,
            "peer traffic in DDR",
            "ACS sent the DMA by {who} at bus address {address:#x} to the root port, and an inbound window took it"
        );
        Ok((path, target))
    }

    /// Routes the CPU's request, from the root port down.
    pub(super) fn route_from_cpu(&self, address: u64) -> Checked<Target> {
        let reaches_link =
            self.config(ROOT).decodes_memory() && self.config(ROOT).window_holds(address);
        require!(
            reaches_link,
            "unsupported request",
            "CPU access at bus address {address:#x} is outside the root port's windows"
        );
        self.descend(ROOT, "the CPU", address, &mut Path::default())
    }

    fn descend(&self, mut at: Node, who: &str, address: u64, path: &mut Path) -> Checked<Target> {
        loop {
            path.receivers.push(at);
            if let Some((bar, offset)) = self.config(at).bar_at(address).filter(|_| at != ROOT) {
                return Ok(Target::Bar {
                    node: at,
                    bar,
                    offset,
                });
            }
            if self.functions[at].link.is_some() {
                path.hops.push((at, Direction::Down));
            }
            if self.has_lost_child(at) {
                return Ok(Target::Refused);
            }
            at = self.claimant(at, who, address)?;
        }
    }

    /// The one function below `bridge` that decodes `address`.
    fn claimant(&self, bridge: Node, who: &str, address: u64) -> Checked<Node> {
        let mut claimants = self.children(bridge).filter(|&child| {
            let config = self.config(child);
            config.decodes_memory()
                && (config.window_holds(address) || config.bar_at(address).is_some())
        });
        let place = self.functions[bridge].name;
        let first = claimants.next().ok_or_else(|| {
            broken!(
                "unsupported request",
                "nothing below {place} claims the access by {who} at bus address {address:#x}"
            )
        })?;
        require!(
            claimants.next().is_none(),
            "address conflict",
            "two functions below {place} claim bus address {address:#x}"
        );
        Ok(first)
    }
}
