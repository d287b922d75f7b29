//! What a tree says of the physical address map.

use pcie::{BusAddr, CpuAddr, Size, Span};

use crate::atmu::{Outbound, Space};
use crate::soc::Pex;

/// The parts of a tree that decide where addresses go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressMap {
    /// Whether addresses and sizes are two cells each, at the root and in `/reserved-memory`.
    pub is_64_bit: bool,
    /// The banks of RAM. U-Boot fills them in at boot.
    pub memory: Vec<Span<CpuAddr>>,
    /// The Freescale PCI controllers.
    pub controllers: Vec<Controller>,
    /// The addresses of the root's other children.
    pub devices: Vec<Region>,
    /// Reserved regions with a fixed place.
    pub reserved: Vec<Region>,
    /// Reserved regions that Linux places.
    pub floating: Vec<Floating>,
    /// The reserved nodes that are marked `reusable`.
    pub reusable: Vec<String>,
    /// The pool of a plan, and its fixed bus address.
    pub pool: Option<(Span<CpuAddr>, Option<BusAddr>)>,
}

/// One PCI controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    /// Its path, without the first slash.
    pub name: String,
    /// Which one it is, on a T104x.
    pub pex: Option<Pex>,
    /// Whether it is PCI Express.
    pub is_express: bool,
    /// Whether Linux will use it.
    pub is_enabled: bool,
    /// Its ranges, with adjacent ones merged as Linux merges them.
    pub ranges: Vec<Outbound>,
    /// Its root port's node.
    pub root_port: Option<RootPort>,
    /// The LAWs that a plan recorded for its memory ranges.
    pub recorded_laws: Option<Vec<Span<CpuAddr>>>,
}

/// The node below a controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RootPort {
    /// Its name.
    pub name: String,
    /// The bus addresses that its ranges claim.
    pub claims: Vec<(Space, Span<BusAddr>)>,
}

/// Addresses that a node takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The node's name.
    pub name: String,
    /// The addresses.
    pub span: Span<CpuAddr>,
    /// Whether a plan added it.
    pub is_planned: bool,
}

/// A reserved region that has only a size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Floating {
    /// The node's name.
    pub name: String,
    /// Its size.
    pub size: Size,
    /// Its alignment.
    pub alignment: Size,
    /// Where it may go; anywhere if empty.
    pub within: Vec<Span<CpuAddr>>,
}

impl AddressMap {
    /// The controllers that Linux will use.
    pub fn enabled_controllers(&self) -> impl Iterator<Item = &Controller> {
        self.controllers.iter().filter(|it| it.is_enabled)
    }

    /// The RAM of the reserved regions with a fixed place.
    pub(crate) fn reserved_spans(&self) -> impl Iterator<Item = Span<CpuAddr>> {
        self.reserved.iter().map(|region| region.span)
    }

    /// Where RAM ends, in a tree that has been booted.
    pub fn end_of_ram(&self) -> Size {
        Size(self.memory.iter().map(|bank| bank.end()).max().unwrap_or(0))
    }
}
