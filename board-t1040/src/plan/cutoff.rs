//! Keeping RAM from behind the VRAM BAR.
//!
//! With over 2 GiB of RAM, Linux's first inbound window covers all 32-bit bus addresses. If ACS
//! comes on under a stream, transfers to a BAR there succeed, in RAM, and nothing shows that the
//! frames are wrong. So the window is cut off below the prefetchable range, and they fail.

use pcie::{BusAddr, CpuAddr, Size, Span};
use serde::{Deserialize, Serialize};

use crate::atmu::{Inbound, Outbound};
use crate::linux::Windows;

const TWO_GIB: Size = Size::gib(2);
const THREE_GIB: Size = Size::gib(3);

/// The bus address from which on RAM cannot be reached at its physical address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cutoff(pub BusAddr);

fn plain(start: Size, end: Size) -> Inbound {
    Inbound {
        bus: BusAddr(start.0),
        cpu: CpuAddr(start.0),
        size: Size(end.0 - start.0),
    }
}

/// Whether Linux's first inbound window has RAM behind `range`.
pub(crate) fn has_ram_behind(range: Outbound, windows: &Windows, ram: Size) -> bool {
    range.bus.0 < windows.plain_size().min(ram).0
}

impl Cutoff {
    /// The highest one below `range` that the windows can make.
    pub(super) fn below(range: Outbound, has_spare_window: bool) -> Self {
        let is_high = has_spare_window && range.bus.0 >= THREE_GIB.0;
        Self(BusAddr(if is_high { THREE_GIB } else { TWO_GIB }.0))
    }

    pub(super) fn is_possible(self, has_spare_window: bool) -> bool {
        self.0.0 == TWO_GIB.0 || (has_spare_window && self.spare_window().is_some())
    }

    /// What is left of Linux's first inbound window.
    pub fn first_window(self) -> Inbound {
        plain(Size(0), TWO_GIB)
    }

    /// The window that gives a further GiB back.
    pub fn spare_window(self) -> Option<Inbound> {
        (self.0.0 == THREE_GIB.0).then(|| plain(TWO_GIB, THREE_GIB))
    }

    /// The RAM that 32-bit devices lose, and that Linux therefore must not hand out.
    pub fn lost_ram(self, ram: Size) -> Option<Span<CpuAddr>> {
        Span::between(self.0.0, Size::gib(4).0).intersection(Span::at(0, ram))
    }
}
