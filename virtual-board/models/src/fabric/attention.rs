//! How much the CPU has had to do with the cards.

use std::cell::Cell;

use serde_json::{Value, json};

use crate::sim::Counter;

#[derive(Default)]
pub struct Attention {
    accesses: Counter,
    interrupts: Counter,
    /// Frames that an output has taken since the last of either.
    unattended: Cell<u64>,
    most_unattended: Cell<u64>,
}

impl Attention {
    /// To a BAR, or to configuration space.
    pub fn cpu_access(&self) {
        self.accesses.add(1);
        self.unattended.set(0);
    }

    pub fn interrupt(&self) {
        self.interrupts.add(1);
        self.unattended.set(0);
    }

    pub fn frame_shown(&self) {
        self.unattended.update(|frames| frames + 1);
        self.most_unattended
            .update(|most| most.max(self.unattended.get()));
    }

    pub fn report(&self, report: &mut Value) {
        report["cpu_accesses"] = json!(self.accesses);
        report["interrupts"] = json!(self.interrupts);
        report["unattended_frames"] = json!(self.most_unattended);
    }
}
