//! The windows that `setup_pci_atmu` programs into a PCIe controller.

use pcie::{BusAddr, CpuAddr, Size, Span};
use serde::{Deserialize, Serialize};

use crate::atmu::{Inbound, OUTBOUND_WINDOWS, Outbound, Space};
use crate::registers::Programmed;
use crate::soc::CCSR_SIZE;

/// How many memory entries of `ranges` Linux reads.
pub const MEMORY_RANGES: usize = 3;

const FOUR_GIB: u64 = 1 << 32;

/// A controller as Linux leaves it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Windows {
    /// From the CPU to the bus.
    pub outbound: Vec<Programmed<Outbound>>,
    /// From the bus to RAM.
    pub inbound: Vec<Programmed<Inbound>>,
    /// PEXCSRBAR: where the bus sees the SoC's registers, and sends MSIs.
    pub csr_bar: Span<BusAddr>,
    /// How much RAM a 32-bit device is given without bouncing.
    pub dma_window_size: Size,
    /// What is added to physical addresses for devices that can reach it. Linux keeps one value
    /// for all controllers.
    pub dma_offset: Option<BusAddr>,
}

/// Cuts a range into the fewest naturally aligned windows, from its start.
pub fn pieces(range: Outbound) -> impl Iterator<Item = Outbound> {
    let mut rest = range;
    std::iter::from_fn(move || {
        let alignment = (rest.cpu.0 | rest.bus.0).trailing_zeros();
        let bits = rest.size.0.checked_ilog2()?.min(alignment);
        let piece = Outbound {
            size: Size(1 << bits),
            ..rest
        };
        rest.cpu.0 = rest.cpu.0.wrapping_add(piece.size.0);
        rest.bus.0 = rest.bus.0.wrapping_add(piece.size.0);
        rest.size.0 -= piece.size.0;
        Some(piece)
    })
}

impl Windows {
    /// How much RAM the first inbound window shows at its physical address, if there is as much.
    pub(crate) fn plain_size(&self) -> Size {
        self.inbound.first().map_or(Size(0), |it| it.window.size)
    }

    /// Predicts them from the controller's `ranges` and the end of RAM. `None` if Linux gives up
    /// before it opens an inbound window.
    pub fn predict(ranges: &[Outbound], ram: Size) -> Option<Self> {
        let (io, mut memory): (Vec<Outbound>, Vec<_>) =
            ranges.iter().partition(|range| range.space == Space::Io);
        memory.truncate(MEMORY_RANGES);
        let outbound = (memory
            .iter()
            .copied()
            .flat_map(pieces)
            .chain(io.first().copied()))
        .zip(1..=OUTBOUND_WINDOWS)
        .map(|(window, number)| window.programmed(number))
        .collect();

        // Linux takes the last range's offset for all of them, right or wrong.
        let last = memory.last()?;
        let to_bus = |cpu: u64| cpu.wrapping_sub(last.cpu.0).wrapping_add(last.bus.0);
        let lowest = to_bus(memory.iter().map(|range| range.cpu.0).min()?);
        let last_bytes = memory.iter().map(|it| it.cpu_span().end().wrapping_sub(1));
        let highest = to_bus(last_bytes.max()?);
        if lowest == 0 || lowest == highest {
            return None;
        }
        let top = FOUR_GIB - CCSR_SIZE.0;
        let csr_bar = if highest < top || lowest > FOUR_GIB {
            top
        } else {
            lowest.wrapping_sub(CCSR_SIZE.0) & top
        };

        let low_ram = ram.0.min(lowest).min(csr_bar);
        let rounded_down = 1 << low_ram.checked_ilog2()?;
        let first_size = if rounded_down == ram.0 {
            rounded_down
        } else {
            2 * rounded_down
        };
        let to_ram = |bus, size| Inbound {
            bus: BusAddr(bus),
            cpu: CpuAddr(0),
            size: Size(size),
        };
        let mut inbound = vec![to_ram(0, first_size).programmed(1)];
        let offset = if low_ram < ram.0 {
            Some(ram.0.checked_next_power_of_two()?)
        } else {
            None
        };
        inbound.extend(offset.map(|offset| to_ram(offset, offset).programmed(2)));
        Some(Self {
            outbound,
            inbound,
            csr_bar: Span::at(csr_bar, CCSR_SIZE),
            dma_window_size: Size(low_ram),
            dma_offset: offset.map(BusAddr),
        })
    }
}
