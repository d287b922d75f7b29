//! Whose memory a run's rings lie in.

use pcie::{Mapping, Size};
use platform::Pool;

use super::fpga::Fpga;

/// What a run holds besides its GPU. It outlasts all that uses it.
pub enum Owner {
    /// The FPGA, and with it the pool.
    Fpga(Box<Fpga>),
    /// The pool alone.
    Pool(Pool),
    /// Nothing of the module's. The rings lie in the caller's buffer, or in memory of their own.
    Process(Option<Mapping>),
}

impl Owner {
    pub fn fpga(&self) -> Option<&Fpga> {
        match self {
            Self::Fpga(fpga) => Some(fpga),
            _ => None,
        }
    }

    pub fn pool(&self) -> Option<&Pool> {
        match self {
            Self::Fpga(fpga) => Some(fpga.device()),
            Self::Pool(pool) => Some(pool),
            Self::Process(_) => None,
        }
    }

    /// How much the rings may take, if that has a limit.
    pub fn size(&self) -> Option<Size> {
        match self {
            Self::Process(own) => own.as_ref().map(|it| Size(it.len() as u64)),
            _ => self.pool().map(Pool::size),
        }
    }
}
