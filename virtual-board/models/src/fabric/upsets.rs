//! What the fabric does when it fails under software that did nothing wrong.

use super::topology::{FPGA, GPU, ROOT};
use super::{Fabric, Node};

/// What Linux writes: source validation, both redirections and upstream forwarding.
const ACS_ON: u32 = 0x1d;

impl Fabric {
    /// The function forgets its configuration, and answers nothing until it is given one again.
    pub fn drop_link(&self, node: Node) {
        self.set_present(node, false);
        self.functions[node].lost.set(true);
    }

    /// Brings back a link that was dropped.
    pub fn retrain(&self, node: Node) {
        let function = &self.functions[node];
        if function.lost.get() && !function.present.get() {
            self.set_present(node, true);
        }
    }

    pub(super) fn has_lost_child(&self, bridge: Node) -> bool {
        let mut functions = self.functions.iter();
        functions.any(|function| function.parent == Some(bridge) && function.lost.get())
    }

    /// Bit 0 of `ports` is the GPU's, and bit 1 the FPGA's.
    pub fn switch_acs_on(&self, ports: u32) {
        self.acs_came_unasked.set(true);
        for (n, card) in [(0, GPU), (1, FPGA)] {
            if crate::bit(ports, n) {
                let port = self.functions[card].parent.unwrap_or(ROOT);
                self.functions[port].config.borrow_mut().set_acs(ACS_ON);
            }
        }
    }

    /// Until it is reset, the function has a read pending and heeds no bus master enable.
    pub fn run_away(&self, node: Node) {
        self.functions[node].runaway.set(true);
    }

    pub fn is_runaway(&self, node: Node) -> bool {
        self.functions[node].runaway.get()
    }
}
