//! Telling a bitstream by its id, and its DMA engine's BAR without reading any.

use pcie::Size;
use serde::Deserialize;

use super::registers::Register;

/// An XDMA's BAR always has this size, and at most the design's own comes before it.
pub const XDMA_BAR: Size = Size::kib(64);
/// Those that a QDMA's has in Xilinx's builds, in which it is the first.
const QDMA_BARS: [Size; 3] = [Size::kib(128), Size::kib(256), Size::kib(512)];

/// `fpga.id`: what a register shows if the right bitstream is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(
    missing_docs,
    reason = "`register` in `bar`, cut to `mask`, is `value`"
)]
pub struct BitstreamId {
    pub bar: u8,
    pub register: Register,
    #[serde(deserialize_with = "super::value::word")]
    pub value: u32,
    #[serde(default = "all_bits", deserialize_with = "super::value::word")]
    pub mask: u32,
}

fn all_bits() -> u32 {
    u32::MAX
}

/// Which of a card's memory BARs, each with its number and in their order, could be a DMA engine's.
pub fn engine_bars(bars: impl IntoIterator<Item = (u8, Size)>) -> Vec<u8> {
    let fits =
        |place, size| size == XDMA_BAR && place < 2 || QDMA_BARS.contains(&size) && place == 0;
    let bars = bars.into_iter().enumerate();
    Vec::from_iter(bars.filter_map(|(place, (number, size))| fits(place, size).then_some(number)))
}
