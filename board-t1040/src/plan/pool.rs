//! The pool's place in RAM and on the bus.

use pcie::{Address, BusAddr, CpuAddr, Size, Span};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::refusal::{Limit, Refusal};
use super::request::Request;
use super::site::Site;
use crate::atmu::Inbound;
use crate::check::homeless;
use crate::registers::{Programmed, SMALLEST_WINDOW};
use crate::soc;

/// The RAM that a plan leaves to Linux at the least.
const LINUX_RAM: Size = Size::mib(256);
const UNALIGNED: &str = "cannot be one inbound window, which is aligned to its size";

/// How devices reach the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PoolPath {
    /// At the address that Linux's DMA API gives them.
    DmaApi,
    /// At its physical address, since the DMA API's is beyond some device's reach.
    Physical,
    /// Through an inbound window of its own.
    OwnWindow,
}

/// The reserved region of DDR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    /// Its place in RAM and on the bus.
    #[serde(flatten)]
    pub place: Inbound,
    /// How devices reach it.
    pub path: PoolPath,
}

impl Pool {
    /// The bus address that the tree fixes for every device.
    pub fn fixed_bus_address(self) -> Option<BusAddr> {
        (self.path != PoolPath::DmaApi).then_some(self.place.bus)
    }

    /// Its own inbound window.
    pub fn own_window(self) -> Option<Inbound> {
        (self.path == PoolPath::OwnWindow).then_some(self.place)
    }
}

/// An address space, as far as the pool may use it.
struct Room<A> {
    all: Span<A>,
    taken: Vec<(String, Span<A>)>,
    size: Size,
    alignment: Size,
}

impl<A: Address> Room<A> {
    fn nearest(&self, wanted: u64) -> Option<Span<A>> {
        let gaps = self.all.without(self.taken.iter().map(|&(_, span)| span));
        let places = gaps
            .into_iter()
            .rev()
            .filter_map(|gap| gap.place_near(wanted, self.size, self.alignment));
        places.min_by_key(|place| place.start.raw().abs_diff(wanted))
    }

    fn occupant(&self, span: Span<A>) -> Option<String> {
        let (name, taken) = self.taken.iter().find(|(_, taken)| taken.overlaps(span))?;
        Some(format!("overlaps {name} ({taken})"))
    }
}

fn smaller(request: &Request, message: String) -> Refusal {
    let refusal = Refusal::new(Limit::Ram, "pool.size", message);
    let size = Size(1 << (request.pool_size.min(request.ram).0 - 1).ilog2());
    if size < SMALLEST_WINDOW {
        return refusal;
    }
    refusal.repaired(request, |it| it.pool_size = size)
}

fn reach(request: &Request) -> (u64, String) {
    let (device, bits) = request.shortest_reach();
    let beyond = format!("lies beyond the {bits} address bits of the {device}");
    (1 << bits, beyond)
}

fn in_ram(site: &Site, layout: &Layout, request: &Request) -> Result<Span<CpuAddr>, Refusal> {
    let (size, ram) = (request.pool_size, request.ram);
    let regions = site.rest.reserved.iter();
    let mut taken: Vec<_> = regions.map(|it| (it.name.clone(), it.span)).collect();
    let hidden = |&span| ("RAM that is hidden from the bus".to_owned(), span);
    taken.extend(layout.shadows.iter().map(hidden));
    let mut reserved: Vec<_> = taken.iter().map(|&(_, span)| span).collect();
    taken.extend(soc::boot_regions(ram).map(|(name, span)| (name.to_owned(), span)));

    let sizes = reserved
        .iter()
        .map(|span| span.size)
        .chain(site.rest.floating.iter().map(|region| region.size));
    let left = sizes
        .chain([LINUX_RAM])
        .fold(ram.0, |left, size| left.saturating_sub(size.0));
    if size.0 > left {
        let message = format!(
            "a pool of {size} and the other reserved regions leave Linux less than {LINUX_RAM} of the {ram} of RAM"
        );
        return Err(smaller(request, message));
    }

    let (reach, beyond_reach) = reach(request);
    let has_window = request.pool_bus_address.is_some();
    let plain_end = layout.windows.plain_size().0;
    let reachable = match layout.windows.dma_offset {
        Some(offset) if !has_window => reach.saturating_sub(offset.0).max(plain_end).min(ram.0),
        _ => ram.0,
    };
    let room = Room {
        all: Span::between(0, reachable),
        taken,
        size,
        alignment: if has_window { size } else { SMALLEST_WINDOW },
    };
    // Boot loaders fill RAM from both ends.
    let wanted = request
        .pool_address
        .map_or(soc::boot_ram(ram).end() / 2, |address| address.0);
    let Some(nearest) = room.nearest(wanted) else {
        let message = format!(
            "the {ram} of RAM have no free {size} that is aligned to {} and that every device can reach",
            room.alignment
        );
        return Err(smaller(request, message));
    };

    if let Some(start) = request.pool_address
        && start != nearest.start
    {
        let span = Span { start, size };
        let (limit, fault) = if has_window && !start.is_aligned_to(size) {
            (Limit::InboundWindow, UNALIGNED.into())
        } else if span.end() > ram.0 {
            (Limit::Ram, format!("lies outside the {ram} of RAM"))
        } else if let Some(overlap) = room.occupant(span) {
            (Limit::Ram, overlap)
        } else if span.end() > reachable {
            (Limit::Reach, beyond_reach)
        } else {
            (
                Limit::Value,
                format!("does not start on a {SMALLEST_WINDOW} page"),
            )
        };
        let refusal = Refusal::new(limit, "pool.address", format!("a pool of {span} {fault}"));
        return Err(refusal.repaired(request, |it| it.pool_address = Some(nearest.start)));
    }
    reserved.push(nearest);
    match homeless(&site.rest.floating, ram, reserved) {
        Some(region) => Err(smaller(
            request,
            format!("a pool of {nearest} leaves no room for {}", region.name),
        )),
        None => Ok(nearest),
    }
}

fn check_own_window(
    layout: &Layout,
    request: &Request,
    span: Span<BusAddr>,
) -> Result<(), Refusal> {
    let mut taken = Vec::new();
    for Programmed { number, window, .. } in &layout.windows.inbound {
        taken.push((
            format!("Linux's inbound window {number}"),
            window.bus_span(),
        ));
    }
    taken.push(("PEXCSRBAR".into(), layout.windows.csr_bar));
    for range in [layout.memory, layout.prefetchable] {
        let name = format!("the {} bridge window", range.space);
        taken.push((name, range.bus_span()));
    }
    let (reach, beyond_reach) = reach(request);
    let room = Room {
        all: Span::between(0, reach),
        taken,
        size: span.size,
        alignment: span.size,
    };
    let nearest = room.nearest(span.start.0);
    if nearest == Some(span) {
        return Ok(());
    }
    let (limit, fault) = match room.occupant(span) {
        _ if span.end() > reach => (Limit::Reach, beyond_reach),
        overlap => (Limit::InboundWindow, overlap.unwrap_or(UNALIGNED.into())),
    };
    let message = format!("on the bus, a pool of {span} {fault}");
    let refusal = Refusal::new(limit, "pool.bus_address", message);
    Err(refusal.repaired(request, |it| {
        it.pool_bus_address = nearest.map(|at| at.start)
    }))
}

pub(super) fn place(site: &Site, layout: &Layout, request: &Request) -> Result<Pool, Refusal> {
    let size = request.pool_size;
    if request.pool_bus_address.is_some() && !size.0.is_power_of_two() {
        let message =
            format!("a pool of {size} cannot be one inbound window, whose size is a power of two");
        let whole = Size(size.min(request.ram).0.next_power_of_two());
        let refusal = Refusal::new(Limit::InboundWindow, "pool.size", message);
        return Err(refusal.repaired(request, |it| it.pool_size = whole));
    }
    let span = in_ram(site, layout, request)?;
    let offset = layout.windows.dma_offset.unwrap_or_default().0;
    let (bus, path) = match request.pool_bus_address {
        Some(start) => {
            check_own_window(layout, request, Span { start, size })?;
            (start, PoolPath::OwnWindow)
        }
        None if offset + span.end() > reach(request).0 => {
            (BusAddr(span.start.0), PoolPath::Physical)
        }
        None => (BusAddr(offset + span.start.0), PoolPath::DmaApi),
    };
    Ok(Pool {
        place: Inbound {
            bus,
            cpu: span.start,
            size,
        },
        path,
    })
}
