//! Reading the address map out of a tree.

use dtoolkit::Node;
use pcie::{BusAddr, CpuAddr, Size, Span};

use super::blob::{BUS_ADDRESS, LAWS, POOL, Tree};
use super::error::TreeError;
use super::map::{AddressMap, Controller, Floating, Region, RootPort};
use super::node::{At, MOST_ENTRIES, is_compatible, is_planned};
use crate::atmu::{Outbound, Space};
use crate::soc::Pex;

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
        root_port = Some(RootPort {
            name: port.node.name().to_owned(),
            claims: claims.collect(),
        });
    }
    Ok(Controller {
        name: at.path.trim_start_matches('/').to_owned(),
        pex: registers.and_then(Pex::at).filter(|_| is_t104x),
        is_express: is_compatible(at.node, |c| c.contains("pcie")),
        is_enabled: at.is_enabled(),
        ranges: pci_ranges(at, parent[0], to_cpu)?,
        root_port,
        recorded_laws: at.has(LAWS).then(|| at.spans(LAWS, [2, 2])).transpose()?,
    })
}

fn is_controller(at: &At) -> bool {
    at.is_type(b"pci") && is_compatible(at.node, |c| c.starts_with("fsl,"))
}

impl AddressMap {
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
                let by = address.checked_sub(child)?;
                (by < size).then(|| parent + by)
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

        if at.has("reusable") {
            self.reusable.push(name.clone());
        }
        if let Some(&span) = spans.first()
            && is_compatible(at.node, |c| c == POOL)
        {
            self.pool = Some((span, at.number(BUS_ADDRESS, 2)?.map(BusAddr)));
        }
        if let Some(size) = at.number("size", root[1])?.filter(|_| spans.is_empty()) {
            let alignment = Size(at.number("alignment", root[1])?.unwrap_or(0).max(1));
            let within = at.spans("alloc-ranges", root)?;
            self.floating.push(Floating {
                name: name.clone(),
                size: Size(size),
                alignment,
                within,
            });
        }
        self.reserved.extend(spans.into_iter().map(|span| Region {
            name: name.clone(),
            span,
            is_planned: is_planned(at.node),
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
