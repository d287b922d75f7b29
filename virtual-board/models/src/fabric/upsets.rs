//! What the fabric does when it fails under software that did nothing wrong.

use super::config::{COMMAND, DEVICE_CONTROL};
use super::route::Target;
use super::topology::{FPGA, GPU, ROOT};
use super::{Fabric, Node};
use crate::bit;
use crate::faults::{Fault, SHORTEST_FRAME};

/// What Linux writes: source validation, both redirections and upstream forwarding.
const ACS_ON: u32 = 0x1d;

/// A bit of a status register, which stays until software clears it.
type Record = (usize, u32);
const RECEIVED_MASTER_ABORT: Record = (COMMAND, 1 << 29);
const NON_FATAL_ERROR: Record = (DEVICE_CONTROL, 1 << 17);
const UNSUPPORTED_REQUEST: Record = (DEVICE_CONTROL, 1 << 19);

impl Fabric {
    fn is_below(&self, node: Node, port: Option<Node>) -> bool {
        let parent = self.functions[node].parent;
        parent == port || parent.is_some_and(|it| self.is_below(it, port))
    }

    /// Takes down the link above `node`. That resets all below it, which answers nothing until
    /// it is configured again: a switch passes the reset on to its own links.
    pub fn drop_link(&self, node: Node) {
        let port = self.functions[node].parent;
        for (node, function) in self.functions.iter().enumerate() {
            if self.is_below(node, port) {
                self.set_present(node, function.present.get() && function.parent != port);
                function.lost.set(true);
                function.card.borrow().iter().for_each(|it| it.hot_reset());
            }
        }
    }

    /// Brings back a link that was dropped.
    pub fn retrain(&self, node: Node) {
        let port = self.functions[node].parent;
        for (node, function) in self.functions.iter().enumerate() {
            if function.parent == port && function.lost.get() && !function.present.get() {
                self.set_present(node, true);
            }
        }
    }

    pub(super) fn has_lost_child(&self, bridge: Node) -> bool {
        let mut functions = self.functions.iter();
        functions.any(|function| function.parent == Some(bridge) && function.lost.get())
    }

    fn redirect_at(&self, port: Node) {
        self.acs_came_unasked.set(true);
        self.functions[port].config.borrow_mut().set_acs(ACS_ON);
    }

    fn peer_ports(&self) -> [Node; 2] {
        [GPU, FPGA].map(|card| self.functions[card].parent.unwrap_or(ROOT))
    }

    /// Bit 0 of `ports` is the GPU's, and bit 1 the FPGA's.
    pub fn switch_acs_on(&self, ports: u32) {
        let chosen = (0..).zip(self.peer_ports()).filter(|it| bit(ports, it.0));
        chosen.for_each(|(_, port)| self.redirect_at(port));
    }

    pub fn switch_acs_off(&self) {
        let switch = self.functions[self.peer_ports()[0]].parent;
        for port in self.functions.iter().filter(|it| it.parent == switch) {
            port.config.borrow_mut().set_acs(0);
        }
    }

    /// A request of `len` bytes for a peer has come to this port.
    pub(super) fn upset_port(&self, port: Node, len: usize) {
        if len >= SHORTEST_FRAME && self.strikes(Fault::BriefAcs).is_some() {
            self.redirect_at(port);
        }
    }

    fn record(&self, node: Node, (register, bit): Record) {
        let mut config = self.functions[node].config.borrow_mut();
        config.set_bits(register, bit, bit);
    }

    /// No inbound window takes a request.
    pub(super) fn refuse_at_root(&self) -> Target {
        self.record(ROOT, UNSUPPORTED_REQUEST);
        Target::Refused
    }

    /// What a requester gets of the `data` that it read from `target`. It records a failure.
    pub(super) fn answer(
        &self,
        (requester, target): (Node, Target),
        data: Option<Vec<u8>>,
        mut times_out: bool,
    ) -> Option<Vec<u8>> {
        let is_exposed = requester == GPU && matches!(target, Target::Bar { .. });
        let upset = data
            .as_ref()
            .filter(|_| is_exposed)
            .and_then(|it| match it.len() {
                SHORTEST_FRAME.. => self.strikes(Fault::FailedRead),
                _ => self.strikes(Fault::FailedWord),
            });
        times_out |= upset.is_some_and(|it| bit(it, 0));
        if times_out {
            self.record(requester, NON_FATAL_ERROR);
        } else if data.is_none() || upset.is_some() {
            self.record(requester, RECEIVED_MASTER_ABORT);
        } else {
            return data;
        }
        None
    }

    /// Until it is reset, the function has a read pending and heeds no bus master enable.
    pub fn run_away(&self, node: Node) {
        self.functions[node].runaway.set(true);
    }

    pub fn is_runaway(&self, node: Node) -> bool {
        self.functions[node].runaway.get()
    }
}
