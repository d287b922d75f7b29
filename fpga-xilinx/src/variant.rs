//! Telling Xilinx's DMA engines apart. The PCI ids do not: a designer may choose any.

use std::fmt;

use crate::error::Error;
use crate::registers::{self, RegisterAccess, field};

const QDMA_MAGIC: u16 = 0x1fd3;
const XDMA_MAGIC: u16 = 0x1fc0;

/// A DMA engine that can be recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The soft IP of Vivado 2020.1 and later. Supported.
    Eqdma4,
    /// Its successor, with the same registers. Supported.
    Eqdma5,
    /// The soft IP of Vivado 2018.3 to 2019.2.
    Qdma3,
    /// Versal's first hard block.
    Cpm4,
    /// Versal's second hard block.
    Cpm5,
    /// The soft IP on a Versal device.
    VersalSoft,
    /// The older engine without queues.
    Xdma,
}

impl Variant {
    /// Finds out by reading two registers.
    pub fn identify(bar: &dyn RegisterAccess) -> Result<Self, Error> {
        let identifier = bar.read(registers::IDENTIFIER)?;
        match field(identifier, 31, 16) {
            QDMA_MAGIC => {}
            XDMA_MAGIC => return Ok(Self::Xdma),
            _ if identifier == u32::MAX => return Err(Error::NoAnswer),
            _ => return Err(Error::NotQdma { identifier }),
        }
        let version = bar.read(registers::VERSION)?;
        let (device_type, ip_type) = (field(version, 31, 28), field(version, 23, 20));
        match (device_type, ip_type) {
            (0, 0) => Ok(Self::Qdma3),
            (0, 1) => Ok(Self::Eqdma4),
            (0, 2) => Ok(Self::Eqdma5),
            (1, 0) => Ok(Self::Cpm4),
            (2, 0) => Ok(Self::Cpm5),
            (1 | 2, 1) => Ok(Self::VersalSoft),
            _ => Err(Error::UnknownVersion { version }),
        }
    }

    /// Refuses it by name, unless this driver can run it.
    pub fn supported(self) -> Result<Self, Error> {
        match self {
            Self::Eqdma4 | Self::Eqdma5 => Ok(self),
            _ => Err(Error::Unsupported(self)),
        }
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
            Self::Xdma => "XDMA",
        })
    }
}
