//! What the FPGA is loaded with, and the PCI function that this makes of it.

use super::msi_x::{PENDING, VECTORS};
use crate::fabric::config::{BarKind, Config, Role, Width};

/// What the channels of an XDMA lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    MemoryMapped,
    Streams,
    /// The first two are memory-mapped. Vivado builds no such core, but one boot can test both kinds.
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bitstream {
    /// The camera and the output.
    #[default]
    QdmaCamera,
    XdmaCamera(Channels),
    /// Block RAM, a generator, a checker and a loopback.
    QdmaExample,
    /// Block RAM, or a loopback on each stream.
    XdmaExample(Channels),
}

/// What answers in a BAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Qdma,
    Xdma,
    Memory,
    Design,
    QdmaExample,
    /// Part of the BAR of either core.
    MsiX,
    /// The design's registers are in the last 4 KiB.
    MemoryAndDesign,
}

impl Bitstream {
    pub fn xdma(self) -> Option<Channels> {
        match self {
            Self::XdmaCamera(channels) | Self::XdmaExample(channels) => Some(channels),
            Self::QdmaCamera | Self::QdmaExample => None,
        }
    }

    pub fn memory_size(self) -> u64 {
        match self {
            Self::QdmaCamera | Self::XdmaCamera(_) => 64 << 20,
            Self::QdmaExample => 512 << 10,
            Self::XdmaExample(_) => 4 << 10,
        }
    }

    /// Each with its number and size.
    pub fn bars(self) -> &'static [(usize, BarKind, u64, Region)] {
        use BarKind::{Memory32, Memory64, Prefetchable64};
        match self {
            Self::QdmaCamera => &[
                (0, Memory32, 256 << 10, Region::Qdma),
                (2, Prefetchable64, 16 << 20, Region::MemoryAndDesign),
            ],
            Self::QdmaExample => &[
                (0, Memory64, 256 << 10, Region::Qdma),
                (2, Memory64, 4 << 10, Region::QdmaExample),
            ],
            Self::XdmaCamera(_) => &[
                (0, Memory32, 1 << 20, Region::Design),
                (1, Memory32, 64 << 10, Region::Xdma),
                (2, Prefetchable64, 16 << 20, Region::Memory),
            ],
            Self::XdmaExample(_) => &[(0, Memory32, 64 << 10, Region::Xdma)],
        }
    }

    /// The BAR and the offset of its MSI-X table. The camera's QDMA was built without interrupts.
    pub fn msi_x(self) -> Option<(usize, u64)> {
        match self {
            Self::QdmaCamera => None,
            Self::QdmaExample => Some((0, 0x3_0000)),
            Self::XdmaCamera(_) => Some((1, 0x8000)),
            Self::XdmaExample(_) => Some((0, 0x8000)),
        }
    }

    /// Vivado names the device after its link, so the two cores differ in their class alone.
    pub fn function(self, link: Width) -> Config {
        let class = self.xdma().map_or(0x0580_0000, |_| 0x0700_0100);
        let mut function = Config::new(Role::Endpoint, 0x10ee, 0x9034, class, link);
        for &(index, kind, size, _) in self.bars() {
            function.add_bar(index, kind, size);
        }
        if let Some((bar, table)) = self.msi_x() {
            let table = table as u32 | bar as u32;
            function.add_msi_x(VECTORS as u32, table, table + PENDING as u32);
        }
        function
    }
}
