//! Telling Xilinx's DMA engines apart. The PCI ids do not: a designer may choose any.

use crate::bar::{IDENTIFIER, RegisterAccess, field};
use crate::error::Error;
use crate::variant::Variant;

const QDMA_MAGIC: u16 = 0x1fd3;
const QDMA_VERSION: usize = 0x134;
/// Of its descriptor engine, in bits 3:2 of that. Builds before Vivado 2020.2 have no such field.
const BYPASS_ONLY: u16 = 1;
const VIVADO_2020_2: u16 = 1;
/// That of an XDMA's first H2C channel.
const XDMA_MAGIC: u16 = 0x1fc0;

impl Variant {
    /// Finds out by reading one or two registers.
    pub fn identify(bar: &dyn RegisterAccess) -> Result<Self, Error> {
        let identifier = bar.read(IDENTIFIER)?;
        match field(identifier, 31, 16) {
            QDMA_MAGIC => {}
            XDMA_MAGIC => return Ok(Self::Xdma),
            _ if identifier == u32::MAX => return Err(Error::NoAnswer),
            _ => return Err(Error::NoEngine { identifier }),
        }
        let version = bar.read(QDMA_VERSION)?;
        let (device_type, ip_type) = (field(version, 31, 28), field(version, 23, 20));
        let has_modes = (device_type, ip_type) != (0, 1) || field(version, 27, 24) >= VIVADO_2020_2;
        match (device_type, ip_type) {
            (0, 0) => Ok(Self::Qdma3),
            (1, 0) => Ok(Self::Cpm4),
            (0, 1 | 2) | (2, 0) if has_modes && field(version, 3, 2) == BYPASS_ONLY => {
                Ok(Self::BypassOnly)
            }
            (0, 1) => Ok(Self::Eqdma4),
            (0, 2) => Ok(Self::Eqdma5),
            (2, 0) => Ok(Self::Cpm5),
            (1 | 2, 1) => Ok(Self::VersalSoft),
            _ => Err(Error::UnknownVersion { version }),
        }
    }

    /// Refuses it by name, unless this driver can run it.
    pub fn supported(self) -> Result<Self, Error> {
        match self {
            Self::Cpm4 | Self::VersalSoft | Self::BypassOnly => Err(Error::Unsupported(self)),
            _ => Ok(self),
        }
    }
}
