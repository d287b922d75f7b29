//! A plan as changes to the device tree.

use pcie::{CpuAddr, Span};

use super::Plan;
use crate::atmu::{Outbound, Space};
use crate::tree::{self, Edit, Tree, Value, cells};

/// A PCI address is a cell of flags and then the bus address.
fn pci_address(range: &Outbound) -> Vec<u32> {
    let flags = match range.space {
        Space::Io => 0x0100_0000,
        Space::Memory => 0x0200_0000,
        Space::Prefetchable => 0x4300_0000,
    };
    [vec![flags], cells(&[range.bus.0])].concat()
}

fn region(name: &str, compatible: &'static str, span: Span<CpuAddr>) -> Edit {
    Edit {
        name: format!("{name}@{:x}", span.start.0),
        properties: vec![
            ("compatible", Value::Text(compatible)),
            (
                "reg",
                Value::Rows(vec![cells(&[span.start.0, span.size.0])]),
            ),
        ],
        children: Vec::new(),
    }
}

impl Plan {
    fn controller_edit(&self) -> Edit {
        let ranges = |parent: fn(&Outbound) -> Vec<u32>| {
            let row = |range| [pci_address(range), parent(range), cells(&[range.size.0])].concat();
            ("ranges", Value::Rows(self.ranges.iter().map(row).collect()))
        };
        let laws = self
            .laws
            .iter()
            .map(|law| cells(&[law.span.start.0, law.span.size.0]));
        let root_port = self.root_port.iter().map(|name| Edit {
            name: name.clone(),
            properties: vec![ranges(pci_address)],
            children: Vec::new(),
        });
        Edit {
            name: self.controller.clone(),
            properties: vec![
                ranges(|range| cells(&[range.cpu.0])),
                (tree::LAWS, Value::Rows(laws.collect())),
                (tree::HOLD_DRIVERS, Value::Rows(Vec::new())),
            ],
            children: root_port.collect(),
        }
    }

    fn reserved_edit(&self) -> Edit {
        let mut pool = region("peerlane-pool", tree::POOL, self.pool.place.cpu_span());
        let fixed = self.pool.fixed_bus_address();
        pool.properties
            .extend(fixed.map(|bus| (tree::BUS_ADDRESS, Value::Rows(vec![cells(&[bus.0])]))));
        let shadows = self
            .shadows
            .iter()
            .map(|&span| region("peerlane-shadow", tree::SHADOW, span));
        Edit {
            name: "reserved-memory".into(),
            properties: vec![
                ("#address-cells", Value::Rows(vec![vec![2]])),
                ("#size-cells", Value::Rows(vec![vec![2]])),
                ("ranges", Value::Rows(Vec::new())),
            ],
            children: [pool].into_iter().chain(shadows).collect(),
        }
    }

    fn edits(&self, base: &Tree) -> Vec<Edit> {
        let own = [self.reserved_edit(), self.controller_edit()];
        own.into_iter().chain(base.phy_mode_edits()).collect()
    }

    /// The tree to boot: `base`, with this plan in place of any earlier one.
    pub fn tree(&self, base: &Tree) -> Tree {
        base.edited(&self.edits(base))
    }

    /// The same changes as the source of an overlay.
    pub fn overlay(&self, base: &Tree) -> String {
        tree::overlay_source(&self.edits(base))
    }
}
