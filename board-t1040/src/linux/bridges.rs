//! Where `drivers/pci/setup-bus.c` puts bridge windows and BARs when it rescans a switch.

use pcie::{Bar, BarKind, BusAddr, Size, Span};
use serde::{Deserialize, Serialize};

use crate::atmu::Space;

/// Bridge windows come in multiples of this.
const GRANULE: u64 = 1 << 20;

/// What is plugged into one downstream port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    /// What the map calls it.
    pub name: String,
    /// The BARs of all its functions, in the order that Linux finds them.
    pub bars: Vec<Bar>,
    /// Whether it is absent at the rescan, and only has room kept for it.
    pub absent: bool,
}

/// A switch and its cards, in the order of its ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The BARs of the upstream port.
    pub bars: Vec<Bar>,
    /// The cards.
    pub cards: Vec<Card>,
}

/// Whether a place is taken by a BAR or by a bridge's window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A BAR or an expansion ROM.
    Bar,
    /// The window of the port that leads to the owner.
    Window,
}

/// Bus addresses that Linux gives out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The card's name, or [`SWITCH`].
    pub owner: String,
    /// What lies there.
    pub role: Role,
    /// The addresses.
    #[serde(flatten)]
    pub bus: Span<BusAddr>,
}

/// The owner of the upstream port's BARs and windows.
pub const SWITCH: &str = "switch";

#[derive(Clone, Copy)]
struct Need {
    size: u64,
    alignment: u64,
}

/// The bridge window that holds a BAR. A 64-bit prefetchable window takes no 32-bit BARs.
pub fn space_of(bar: Bar) -> Space {
    match bar.kind {
        BarKind::Io => Space::Io,
        BarKind::Prefetchable64 => Space::Prefetchable,
        _ => Space::Memory,
    }
}

fn needs(bars: &[Bar], space: Space) -> Vec<Need> {
    let need = |bar: &Bar| Need {
        size: bar.size.0,
        alignment: bar.size.0,
    };
    let inside = bars.iter().filter(|&&bar| space_of(bar) == space);
    inside.map(need).collect()
}

/// A window that holds `bars` wherever it starts. Linux cannot align one for an absent card.
pub fn room_for(bars: &[Bar], space: Space) -> Option<Size> {
    let needs = needs(bars, space);
    let sizes = needs.iter().map(|need| need.size);
    let slack = sizes.clone().max()?.saturating_sub(GRANULE);
    Some(Size((sizes.sum::<u64>() + slack).next_multiple_of(GRANULE)))
}

/// Sizes a bridge window. Where small things can fill the gap before the largest, Linux aligns the
/// window to only half of that, and rounds its size up to the same.
fn window_around(inside: &[Need]) -> Option<Need> {
    let largest = inside.iter().map(|need| need.alignment).max()?.max(GRANULE);
    let (mut alignment, mut smaller) = (GRANULE, 0);
    for step in (GRANULE.ilog2()..=largest.ilog2()).map(|bits| 1u64 << bits) {
        if smaller == 0 {
            alignment = step;
        } else if (smaller + alignment).next_multiple_of(alignment) < step {
            alignment = step / 2;
        }
        let fills =
            |need: &&Need| need.alignment.max(GRANULE) == step && need.size <= need.alignment;
        smaller += inside
            .iter()
            .filter(fills)
            .map(|need| need.alignment)
            .sum::<u64>();
    }
    let size: u64 = inside.iter().map(|need| need.size).sum();
    Some(Need {
        size: size.next_multiple_of(alignment),
        alignment,
    })
}

/// First fit, from the strictest alignment down. The places come in the order of `needs`.
fn fit(window: Span<BusAddr>, needs: &[Need]) -> Option<Vec<Span<BusAddr>>> {
    let mut order: Vec<_> = needs.iter().enumerate().collect();
    order.sort_by_key(|(_, need)| std::cmp::Reverse(need.alignment));
    let mut placed = Vec::new();
    for (index, need) in order {
        let gaps = window.without(placed.iter().map(|&(_, span)| span));
        let lowest = |gap: &Span<_>| gap.place_near(0, Size(need.size), Size(need.alignment));
        placed.push((index, gaps.iter().find_map(lowest)?));
    }
    placed.sort();
    Some(placed.into_iter().map(|(_, span)| span).collect())
}

/// Places `bars` directly in a window, if they fit.
pub fn fit_bars(window: Span<BusAddr>, bars: &[Bar], space: Space) -> Option<Vec<Span<BusAddr>>> {
    fit(window, &needs(bars, space))
}

impl Card {
    fn window(&self, space: Space) -> Option<Need> {
        if self.absent {
            room_for(&self.bars, space).map(|room| Need {
                size: room.0,
                alignment: GRANULE,
            })
        } else {
            window_around(&needs(&self.bars, space))
        }
    }
}

impl Switch {
    /// Places all of one space in the root port's window, if it fits. An absent card's BARs are
    /// where a later rescan of its port will put them.
    pub fn assign(&self, space: Space, root: Span<BusAddr>) -> Option<Vec<Place>> {
        let place = |owner: &str, role, bus| Place {
            owner: owner.to_owned(),
            role,
            bus,
        };
        let (cards, ports): (Vec<_>, Vec<_>) = self
            .cards
            .iter()
            .filter_map(|card| Some((card, card.window(space)?)))
            .unzip();
        let upstream = window_around(&ports);

        let mut on_top = fit(
            root,
            &[needs(&self.bars, space), Vec::from_iter(upstream)].concat(),
        )?;
        let upstream = upstream.and_then(|_| on_top.pop());
        let mut places: Vec<_> = on_top
            .into_iter()
            .map(|bar| place(SWITCH, Role::Bar, bar))
            .collect();
        let Some(upstream) = upstream else {
            return Some(places);
        };
        places.push(place(SWITCH, Role::Window, upstream));
        for (card, window) in cards.into_iter().zip(fit(upstream, &ports)?) {
            places.push(place(&card.name, Role::Window, window));
            let bars = fit_bars(window, &card.bars, space)?;
            places.extend(
                bars.into_iter()
                    .map(|bar| place(&card.name, Role::Bar, bar)),
            );
        }
        Some(places)
    }
}
