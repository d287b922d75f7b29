//! What a program may not ask of a running stream.

use pcie::{BusAddr, PciAddress, Size, Span};

/// A request that was refused, with its fix. The stream goes on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
#[non_exhaustive]
pub enum Misuse {
    #[error(
        "the stream has stopped, and its registers and peers with it; get new ones from a \
         running stream"
    )]
    Stopped,
    #[error("the stream has no kernel, and so no parameters; load one before starting it")]
    NoKernel,
    #[error("the stream's results stay in VRAM; start it without skipping them")]
    NoResults,
    #[error(
        "BAR {0} holds the DMA engine's registers (fpga.dma_bar), which are Peerlane's; name the \
         design's own BAR"
    )]
    DmaBar(u8),
    #[error(
        "BAR {bar} has no register at {offset:#x}; give an offset in bytes that is a multiple \
         of 4, below {size}"
    )]
    NoSuchRegister { bar: u8, offset: u64, size: Size },
    #[error("offset {offset:#x} of BAR {bar} is in {what}, which only the stream may write")]
    Reserved {
        bar: u8,
        offset: u64,
        what: &'static str,
    },
    #[error("{0} is the stream's own FPGA or GPU, or is a peer already; name another card")]
    NotAPeer(PciAddress),
    #[error("a card cannot drive {0} address bits; give a number from 1 to 64")]
    AddressBits(u8),
    #[error(
        "the results, {frames}, lie beyond the card's {bits} address bits; list it as a \
         [[device]] with dma_bits (for VRAM, set stream.route = \"direct-push\"), and plan again"
    )]
    BeyondReach { frames: Span<BusAddr>, bits: u8 },
    #[error(
        "results keep a place in VRAM only with a kernel, or with a sink on a direct route; \
         let the peer read the pool"
    )]
    NotInVram,
}
