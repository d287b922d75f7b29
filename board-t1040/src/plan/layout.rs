//! The controller's two memory ranges, and the LAWs that lead to them.

use pcie::{BusAddr, CpuAddr, Size, Span};
use serde::{Deserialize, Serialize};

use super::cutoff::{Cutoff, has_ram_behind};
use super::refusal::{Limit, Refusal};
use super::request::Request;
use super::site::Site;
use crate::atmu::{Outbound, Space};
use crate::check::hidden_ram;
use crate::linux::Windows;
use crate::soc;

const FOUR_GIB: u64 = 1 << 32;
/// It leaves room for hot-plug ports and for small BARs that nobody listed.
const SMALLEST_RANGE: Size = Size::mib(16);
/// Where ranges below 4 GiB start, the stock place first. All are clear of PEXCSRBAR's usual place
/// and of the RAM that U-Boot uses.
const LOW_BUS_STARTS: [u64; 3] = [0xe000_0000, 0xc000_0000, 0x8000_0000];

/// Where a LAW comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// U-Boot has set it.
    Stock,
    /// `apply` rewrites the controller's stock LAW.
    Moved,
    /// `apply` takes a free LAW.
    Added,
}

/// A LAW that the plan relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedLaw {
    /// What it sends to the controller.
    #[serde(flatten)]
    pub span: Span<CpuAddr>,
    /// Who sets it.
    pub origin: Origin,
}

pub(super) struct Layout {
    pub memory: Outbound,
    pub prefetchable: Outbound,
    pub laws: Vec<PlannedLaw>,
    pub windows: Windows,
    /// RAM to keep out of use, since its bus address leads elsewhere.
    pub shadows: Vec<Span<CpuAddr>>,
    pub cutoff: Option<Cutoff>,
}

/// The smallest range in which Linux finds room for everything, with the FPGA or without it.
fn range_size(request: &Request, space: Space, largest: Size) -> Option<Size> {
    let switches = [
        request.switch(false),
        request.switch(request.fpga_loaded_late),
    ];
    // Linux fills a range from its start, so a smaller one that reaches the last place will do.
    let mut end = SMALLEST_RANGE.0;
    for switch in switches {
        let places = switch.assign(space, Span::at(0, largest))?;
        end = places
            .iter()
            .map(|place| place.bus.end())
            .fold(end, u64::max);
    }
    Some(Size(end.next_power_of_two()))
}

fn low_bus_spans(size: Size) -> impl Iterator<Item = Span<BusAddr>> {
    let spans = LOW_BUS_STARTS
        .into_iter()
        .map(move |start| Span::at(start, size));
    spans.filter(|span| span.is_naturally_aligned() && span.end() < FOUR_GIB)
}

/// Every pair of ranges worth trying, the best first.
///
/// Best is a prefetchable range whose CPU and bus addresses agree, and a 32-bit range that stays in
/// the stock LAW. One offset for both makes Linux see the true start of the 32-bit range. A
/// prefetchable range below 4 GiB costs RAM, but a 32-bit device can reach it.
fn candidates(site: &Site, low: Span<BusAddr>, high: Size) -> Vec<[Outbound; 2]> {
    let mut ranked = Vec::new();
    for place in site.places(high) {
        let beside = place.start.0 + high.max(low.size).0;
        let anywhere = site.places(low.size).find(|home| !home.overlaps(place));
        let for_one_offset = (32..36).map(|bits| place.start.0 - (1 << bits) + low.start.0);
        let homes = [site.pex.stock_memory().start.0, beside]
            .into_iter()
            .chain(anywhere.map(|home| home.start.0))
            .chain(for_one_offset);
        for (home_rank, home) in homes.enumerate() {
            let same_offset = (place.start.0 + low.start.0)
                .checked_sub(home)
                .filter(|&bus| bus >= FOUR_GIB);
            let buses = [Some(place.start.0), same_offset]
                .into_iter()
                .chain(low_bus_spans(high).map(|span| Some(span.start.0)));
            for (bus_rank, bus) in buses.enumerate() {
                let Some(bus) = bus.map(BusAddr) else {
                    continue;
                };
                let memory = Outbound {
                    space: Space::Memory,
                    cpu: CpuAddr(home),
                    bus: low.start,
                    size: low.size,
                };
                let prefetchable = Outbound {
                    space: Space::Prefetchable,
                    cpu: place.start,
                    bus,
                    size: high,
                };
                ranked.push(((bus_rank, home_rank), [memory, prefetchable]));
            }
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    let is_sound = |[memory, prefetchable]: &[Outbound; 2]| {
        memory.is_one_window()
            && prefetchable.is_one_window()
            && site.is_spare(memory.cpu_span())
            && !memory.cpu_span().overlaps(prefetchable.cpu_span())
            && !memory.bus_span().overlaps(prefetchable.bus_span())
    };
    ranked
        .into_iter()
        .map(|(_, pair)| pair)
        .filter(is_sound)
        .collect()
}

fn laws(
    site: &Site,
    memory: Span<CpuAddr>,
    prefetchable: Span<CpuAddr>,
) -> Option<Vec<PlannedLaw>> {
    let law = |span, origin| PlannedLaw { span, origin };
    let stock = site.pex.stock_memory();
    if stock.contains(memory) && !stock.overlaps(prefetchable) && site.free_laws > 0 {
        return Some(vec![
            law(stock, Origin::Stock),
            law(prefetchable, Origin::Added),
        ]);
    }
    // A LAW translates nothing, so one can hold both ranges and the gap between them.
    let (first, last) = (
        memory.start.min(prefetchable.start).0,
        memory.end().max(prefetchable.end()) - 1,
    );
    let size = 2 << (first ^ last).checked_ilog2()?;
    let around = Span::at(first / size * size, Size(size));
    if site.is_spare(around) {
        return Some(vec![law(around, Origin::Moved)]);
    }
    (site.free_laws > 0).then(|| vec![law(memory, Origin::Moved), law(prefetchable, Origin::Added)])
}

fn judge(
    site: &Site,
    request: &Request,
    [memory, prefetchable]: [Outbound; 2],
) -> Result<Layout, Limit> {
    let laws = laws(site, memory.cpu_span(), prefetchable.cpu_span()).ok_or(Limit::Laws)?;
    let ranges = [memory, prefetchable, site.io_range()];
    let windows = Windows::predict(&ranges, request.ram).ok_or(Limit::Laws)?;
    // With two offsets Linux can put PEXCSRBAR anywhere.
    let high_windows = windows
        .inbound
        .iter()
        .skip(1)
        .map(|it| it.window.bus_span());
    let mut closed = high_windows.chain([windows.csr_bar]);
    let collides =
        closed.any(|it| it.overlaps(memory.bus_span()) || it.overlaps(prefetchable.bus_span()));
    if collides || windows.csr_bar.start.0 < soc::boot_ram(request.ram).end() {
        return Err(Limit::Laws);
    }
    if request.fpga_reaches_vram && prefetchable.bus_span().end() > request.fpga.reach() {
        return Err(Limit::Reach);
    }
    if site
        .others_use_offset
        .is_some_and(|others| others != windows.dma_offset.is_some())
    {
        return Err(Limit::DmaOffset);
    }
    // All of it, even what Linux means to bounce: U-Boot's dma-ranges lifts that limit again.
    let cutoff = has_ram_behind(prefetchable, &windows, request.ram)
        .then(|| Cutoff::below(prefetchable, request.pool_bus_address.is_none()));
    let lost = cutoff.and_then(|cutoff| cutoff.lost_ram(request.ram));
    let mut shadows: Vec<_> = hidden_ram(&ranges, &windows, request.ram)
        .into_iter()
        .flat_map(|span| span.without(lost))
        .chain(lost)
        .flat_map(|span| span.without(site.rest.reserved_spans()))
        .collect();
    shadows.sort();
    Ok(Layout {
        memory,
        prefetchable,
        laws,
        windows,
        shadows,
        cutoff,
    })
}

/// The best layout, and the others that work.
pub(super) fn find(
    site: &Site,
    request: &Request,
) -> Result<(Layout, impl Iterator<Item = Layout>), Refusal> {
    let blame = |limit, space, message| Refusal::of_largest_bar(limit, message, request, &[space]);
    let low = range_size(request, Space::Memory, Size::gib(1))
        .and_then(|size| low_bus_spans(size).next());
    let Some(low) = low else {
        let message = "all BARs but 64-bit prefetchable ones must lie below 4 GiB, and they need more than the 1 GiB of bus addresses to be had there";
        return Err(blame(Limit::LowBusSpace, Space::Memory, message));
    };
    let Some(high) = range_size(request, Space::Prefetchable, Size::gib(16)) else {
        let message = "with Linux's rounding of bridge windows the prefetchable BARs need more than 16 GiB, the largest free block of CPU addresses";
        return Err(blame(Limit::CpuSpace, Space::Prefetchable, message));
    };

    let mut judged = candidates(site, low, high)
        .into_iter()
        .map(|pair| judge(site, request, pair));
    let mut furthest = Limit::CpuSpace;
    while let Some(verdict) = judged.next() {
        match verdict {
            Ok(best) => return Ok((best, judged.filter_map(Result::ok))),
            Err(limit) => furthest = furthest.max(limit),
        }
    }
    Err(explain(furthest, request, low.size, high))
}

fn explain(limit: Limit, request: &Request, low: Size, high: Size) -> Refusal {
    let ranges = format!("a {low} memory range and a {high} prefetchable range");
    let (ram, bits) = (request.ram, request.fpga.dma_bits);
    let message = match limit {
        Limit::Laws => format!(
            "{ranges} need two LAWs, and U-Boot leaves none free beside the controller's own"
        ),
        Limit::Reach => format!(
            "direct-push needs the VRAM BAR within the FPGA's {bits} address bits, and {ranges} do not fit there"
        ),
        Limit::DmaOffset => format!(
            "with {ram} of RAM and {ranges}, the controllers would disagree on the one DMA offset that Linux keeps for all"
        ),
        _ => format!("the base tree leaves no free CPU addresses for {ranges}"),
    };
    let spaces = [Space::Memory, Space::Prefetchable];
    let refusal = Refusal::of_largest_bar(limit, &message, request, &spaces);
    if refusal.nearest.is_some() || !request.fpga_reaches_vram {
        return refusal;
    }
    Refusal::new(limit, "stream.route", message)
        .repaired(request, |it| it.fpga_reaches_vram = false)
}
