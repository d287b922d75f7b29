//! Who may touch the pool just now: nobody who used it under an earlier owner.
//!
//! Each owner gets the pool zeroed. So the board keeps a mark in the pool's last word, and knows
//! that it has changed hands when the mark is gone.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::topology::ROOT;
use super::{Fabric, Node};
use crate::rule::{Checked, require};

const MARK: &[u8; 4] = b"ours";

/// What makes DMA on behalf of one owner.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum User {
    /// A card, and how often its bus mastering has been turned on.
    Card(Node, u64),
    /// An address space of the GPU, by its PASID.
    GpuProcess(u32),
}

#[derive(Default)]
pub struct Ownership {
    owner: Cell<u64>,
    /// Under which owner each was first seen.
    users: RefCell<HashMap<User, u64>>,
}

impl Fabric {
    fn mark(&self) -> Option<u64> {
        let pool = self.options.pool.as_ref().filter(|_| self.options.panel)?;
        Some(pool.end - MARK.len() as u64)
    }

    pub fn handovers(&self) -> u64 {
        self.ownership.owner.get()
    }

    /// Shows that the rule can fail.
    pub fn feign_handover(&self) {
        self.ownership.owner.update(|owner| owner + 1);
    }

    /// Whether a bus address leads to the pool or to a peer.
    pub fn is_shared(&self, bus: u64) -> bool {
        self.config(ROOT).window_holds(bus) || self.soc.is_in_pool(bus)
    }

    pub fn check_ownership(&self, user: User, bus: u64) -> Checked {
        let Some(mark) = self.mark() else {
            return Ok(());
        };
        if self.soc.host.read(mark, MARK.len()) != MARK {
            self.soc.host.write(mark, MARK);
            self.ownership.owner.update(|owner| owner + 1);
        }
        let owner = self.ownership.owner.get();
        require!(
            *self
                .ownership
                .users
                .borrow_mut()
                .entry(user)
                .or_insert(owner)
                == owner,
            "pool changed hands",
            "{} still makes DMA for an earlier owner, at bus address {bus:#x}",
            match user {
                User::Card(node, _) => self.functions[node].name,
                User::GpuProcess(_) => "a GPU job",
            }
        );
        Ok(())
    }
}
