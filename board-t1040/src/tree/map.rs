//! What a tree says of the physical address map.

use dtoolkit::model::DeviceTreeNode;
use dtoolkit::{Node, Property};
use pcie::{BusAddr, CpuAddr, Size, Span};

use super::{BUS_ADDRESS, HOLD_DRIVERS, LAWS, POOL, SHADOW, Tree, TreeError};
use crate::atmu::{Outbound, Space};
use crate::soc::Pex;

/// Far more than a board has; it bounds the comparisons of each entry with every other.
const MOST_ENTRIES: usize = 256;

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
    /// The root port's node, and the bus addresses that its ranges claim.
    pub root_port: Option<(String, Vec<(Space, Span<BusAddr>)>)>,
    /// The LAWs that a plan recorded for its memory ranges.
    pub recorded_laws: Option<Vec<Span<CpuAddr>>>,
    /// Whether its devices get no drivers at boot.
    pub holds_drivers: bool,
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

fn bytes<'a>(node: &'a DeviceTreeNode, name: &str) -> Option<&'a [u8]> {
    node.property(name)
        .and_then(|property| property.value_as().ok())
}

pub(super) fn is_compatible(node: &DeviceTreeNode, matches: impl Fn(&str) -> bool) -> bool {
    String::from_utf8_lossy(bytes(node, "compatible").unwrap_or_default())
        .split('\0')
        .any(matches)
}

/// A node, with its path for messages.
#[derive(Clone)]
struct At<'a> {
    node: &'a DeviceTreeNode,
    path: String,
}

impl<'a> At<'a> {
    fn children(&self) -> impl Iterator<Item = At<'a>> {
        let parent = self.path.trim_end_matches('/');
        DeviceTreeNode::children(self.node).map(move |node| At {
            node,
            path: format!("{parent}/{}", node.name()),
        })
    }

    fn fault(&self, property: &'static str, fault: &'static str) -> TreeError {
        TreeError::Property {
            node: self.path.clone(),
            property,
            fault,
        }
    }

    fn has(&self, name: &str) -> bool {
        bytes(self.node, name).is_some()
    }

    fn is_type(&self, wanted: &[u8]) -> bool {
        bytes(self.node, "device_type").and_then(|text| text.strip_suffix(b"\0")) == Some(wanted)
    }

    fn is_enabled(&self) -> bool {
        matches!(bytes(self.node, "status"), None | Some(b"okay\0" | b"ok\0"))
    }

    /// A property as rows of numbers, each `widths` cells wide. A missing one has no rows.
    fn rows<const N: usize>(
        &self,
        name: &'static str,
        widths: [usize; N],
    ) -> Result<Vec<[u64; N]>, TreeError> {
        let mut rest = bytes(self.node, name).unwrap_or_default();
        let mut rows = Vec::new();
        while !rest.is_empty() {
            if rows.len() == MOST_ENTRIES {
                return Err(self.fault(name, "has more than 256 entries"));
            }
            let mut row = [0; N];
            for (number, width) in row.iter_mut().zip(widths) {
                let digits = rest
                    .split_off(..4 * width)
                    .ok_or_else(|| self.fault(name, "ends in the middle of an entry"))?;
                *number = digits
                    .iter()
                    .fold(0, |number, &byte| number << 8 | u64::from(byte));
            }
            rows.push(row);
        }
        Ok(rows)
    }

    fn span<A: pcie::Address>(
        &self,
        name: &'static str,
        start: u64,
        size: u64,
    ) -> Result<Span<A>, TreeError> {
        match start.checked_add(size) {
            Some(_) => Ok(Span::at(start, Size(size))),
            None => Err(self.fault(name, "has an entry whose size overflows 64-bit addresses")),
        }
    }

    fn spans(
        &self,
        name: &'static str,
        widths: [usize; 2],
    ) -> Result<Vec<Span<CpuAddr>>, TreeError> {
        self.rows(name, widths)?
            .into_iter()
            .map(|[start, size]| self.span(name, start, size))
            .collect()
    }

    /// The cells in its children's addresses and sizes.
    fn widths(&self) -> Result<[usize; 2], TreeError> {
        let width = |name, default| match self.rows(name, [1])?[..] {
            [] => Ok(default),
            [[cells @ 0..=4]] => Ok(cells as usize),
            _ => Err(self.fault(name, "is not a number from 0 to 4")),
        };
        Ok([width("#address-cells", 2)?, width("#size-cells", 1)?])
    }
}

fn space_of(flags: u64) -> Option<Space> {
    match (flags >> 24 & 3, flags >> 30 & 1) {
        (0, _) => None,
        (1, _) => Some(Space::Io),
        (_, 0) => Some(Space::Memory),
        _ => Some(Space::Prefetchable),
    }
}

fn pci_ranges(
    at: &At,
    parent_cells: usize,
    to_cpu: &dyn Fn(u64) -> u64,
) -> Result<Vec<Outbound>, TreeError> {
    let mut ranges: Vec<Outbound> = Vec::new();
    for [flags, bus, parent, size] in at.rows("ranges", [1, 2, parent_cells, at.widths()?[1]])? {
        let cpu = at.span("ranges", to_cpu(parent), size)?.start;
        let bus = at.span("ranges", bus, size)?.start;
        let Some(space) = space_of(flags).filter(|_| size > 0) else {
            continue;
        };
        let range = Outbound {
            space,
            cpu,
            bus,
            size: Size(size),
        };
        match ranges.last_mut() {
            Some(last)
                if (last.space, last.cpu_span().end(), last.bus_span().end())
                    == (space, cpu.0, bus.0) =>
            {
                last.size.0 += size;
            }
            _ => ranges.push(range),
        }
    }
    Ok(ranges)
}

fn controller(
    at: &At,
    parent: [usize; 2],
    to_cpu: &dyn Fn(u64) -> u64,
) -> Result<Controller, TreeError> {
    let registers = at
        .spans("reg", parent)?
        .first()
        .map(|reg| CpuAddr(to_cpu(reg.start.0)));
    let is_t104x = is_compatible(at.node, |c| c == "fsl,t1040-pcie");
    let mut root_port = None;
    if let Some(port) = at.children().find(|child| child.is_type(b"pci")) {
        let rows = port.rows("ranges", [1, 2, 1, 2, port.widths()?[1]])?;
        let claims = rows.into_iter().filter_map(|[_, _, flags, bus, size]| {
            Some((space_of(flags)?, Span::at(bus, Size(size))))
        });
        root_port = Some((port.node.name().to_owned(), claims.collect()));
    }
    Ok(Controller {
        name: at.path.trim_start_matches('/').to_owned(),
        pex: registers.and_then(Pex::at).filter(|_| is_t104x),
        is_express: is_compatible(at.node, |c| c.contains("pcie")),
        is_enabled: at.is_enabled(),
        ranges: pci_ranges(at, parent[0], to_cpu)?,
        root_port,
        recorded_laws: at.has(LAWS).then(|| at.spans(LAWS, [2, 2])).transpose()?,
        holds_drivers: at.has(HOLD_DRIVERS),
    })
}

fn is_controller(at: &At) -> bool {
    at.is_type(b"pci") && is_compatible(at.node, |c| c.starts_with("fsl,"))
}

impl AddressMap {
    /// Where RAM ends, in a tree that has been booted.
    pub fn end_of_ram(&self) -> Size {
        Size(self.memory.iter().map(|bank| bank.end()).max().unwrap_or(0))
    }

    /// A child of the root. Older trees keep their controllers inside the SoC's node.
    fn add_device(&mut self, at: &At, root: [usize; 2]) -> Result<(), TreeError> {
        let own = at.widths()?;
        let ranges = at.rows("ranges", [own[0], root[0], own[1]])?;
        let mut spans = at.spans("reg", root)?;
        for &[_, start, size] in &ranges {
            spans.push(at.span("ranges", start, size)?);
        }
        let to_cpu = |address: u64| {
            let through = |&[child, parent, size]: &[u64; 3]| {
                address
                    .checked_sub(child)
                    .filter(|&by| by < size)
                    .map(|by| parent + by)
            };
            ranges.iter().find_map(through).unwrap_or(address)
        };
        for child in at.children().filter(is_controller) {
            if own[0] == 0 {
                return Err(at.fault("#address-cells", "is 0 above a PCI controller"));
            }
            self.controllers.push(controller(&child, own, &to_cpu)?);
        }
        let name = at.node.name();
        let taken = spans.into_iter().filter(|_| at.is_enabled());
        self.devices.extend(taken.map(|span| Region {
            name: name.to_owned(),
            span,
            is_planned: false,
        }));
        Ok(())
    }

    fn add_reserved(&mut self, at: &At, root: [usize; 2]) -> Result<(), TreeError> {
        let name = at.node.name().to_owned();
        let spans = at.spans("reg", root)?;
        let number =
            |name| Ok::<_, TreeError>(at.rows(name, [root[1]])?.first().map(|&[number]| number));
        if at.has("reusable") {
            self.reusable.push(name.clone());
        }
        if let Some(&span) = spans
            .first()
            .filter(|_| is_compatible(at.node, |c| c == POOL))
        {
            self.pool = Some((
                span,
                at.rows(BUS_ADDRESS, [2])?
                    .first()
                    .map(|&[bus]| BusAddr(bus)),
            ));
        }
        if let Some(size) = number("size")?.filter(|_| spans.is_empty()) {
            let alignment = Size(number("alignment")?.unwrap_or(0).max(1));
            let within = at.spans("alloc-ranges", root)?;
            self.floating.push(Floating {
                name: name.clone(),
                size: Size(size),
                alignment,
                within,
            });
        }
        let is_planned = is_compatible(at.node, |c| c == POOL || c == SHADOW);
        self.reserved.extend(spans.into_iter().map(|span| Region {
            name: name.clone(),
            span,
            is_planned,
        }));
        Ok(())
    }

    fn entries(&self) -> usize {
        let of_controller =
            |c: &Controller| 1 + c.ranges.len() + c.recorded_laws.as_ref().map_or(0, Vec::len);
        let controllers: usize = self.controllers.iter().map(of_controller).sum();
        controllers + self.devices.len() + self.reserved.len() + self.floating.len()
    }
}

impl Tree {
    /// Reads the address map.
    pub fn address_map(&self) -> Result<AddressMap, TreeError> {
        let root = At {
            node: &self.0.root,
            path: "/".into(),
        };
        let widths = root.widths()?;
        if !widths.iter().all(|width| (1..=2).contains(width)) {
            return Err(root.fault("#address-cells or #size-cells", "is neither 1 nor 2"));
        }
        let mut map = AddressMap {
            is_64_bit: widths == [2, 2],
            ..AddressMap::default()
        };
        for entry in &self.0.memory_reservations {
            let span = root.span("/memreserve/", entry.address(), entry.size())?;
            map.reserved.push(Region {
                name: "/memreserve/".into(),
                span,
                is_planned: false,
            });
        }
        for at in root.children() {
            if at.node.name() == "reserved-memory" {
                if at.widths()? != widths {
                    return Err(at.fault(
                        "#address-cells or #size-cells",
                        "differs from the root's, so Linux ignores every reserved region",
                    ));
                }
                at.children()
                    .filter(At::is_enabled)
                    .try_for_each(|region| map.add_reserved(&region, widths))?;
            } else if at.is_type(b"memory") {
                map.memory.extend(at.spans("reg", widths)?);
            } else if is_controller(&at) {
                map.controllers
                    .push(controller(&at, widths, &|address| address)?);
            } else {
                map.add_device(&at, widths)?;
            }
        }
        if map.entries() > MOST_ENTRIES {
            return Err(root.fault("the tree", "has more than 256 ranges and regions"));
        }
        Ok(map)
    }
}
