//! Xilinx's DMA engines.

use std::fmt;

/// A DMA engine that can be recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The soft IP of Vivado 2020.1 and later.
    Eqdma4,
    /// Its successor, with the same registers.
    Eqdma5,
    /// The soft IP of Vivado 2018.3 to 2019.2.
    Qdma3,
    /// Versal's first hard block.
    Cpm4,
    /// Versal's second hard block.
    Cpm5,
    /// The soft IP on a Versal device.
    VersalSoft,
    /// Any QDMA that takes its descriptors only from the design's own logic.
    BypassOnly,
    /// The older engine without queues.
    Xdma,
}

impl Variant {
    /// Whether it can report its progress into other memory than its rings', and so needs no queue
    /// for flushing reads. It has few to spare.
    pub fn has_write_back(self) -> bool {
        self == Self::Xdma
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Eqdma4 => "EQDMA 4.0",
            Self::Eqdma5 => "EQDMA 5.0",
            Self::Qdma3 => "QDMA 3.x",
            Self::Cpm4 => "Versal CPM4 QDMA",
            Self::Cpm5 => "Versal CPM5 QDMA",
            Self::VersalSoft => "Versal soft QDMA",
            Self::BypassOnly => "a bypass-only QDMA",
            Self::Xdma => "XDMA",
        })
    }
}
