//! Telling Xilinx's DMA engines apart. The PCI ids do not: a designer may choose any.

use crate::error::Error;
use crate::registers::{self, RegisterAccess, field};
use crate::variant::Variant;

const QDMA_MAGIC: u16 = 0x1fd3;
const XDMA_MAGIC: u16 = 0x1fc0;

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
