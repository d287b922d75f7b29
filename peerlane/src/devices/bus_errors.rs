//! Requests between the cards that have failed, however briefly.
//!
//! Nobody is told of a write that is lost, and the GPU takes all ones for a read that fails. But
//! each leaves a bit in a status register, which stays until it is cleared.

use pcie::config_space::{ConfigSpace, STATUS};
use pcie::{Function, PciAddress, Topology};

use crate::error::Error;

/// In the status register: a poisoned answer, a target abort, a master abort, a poisoned packet.
const BAD_ANSWERS: u16 = 1 << 8 | 1 << 12 | 1 << 13 | 1 << 15;
/// In the device status: a non-fatal error, such as a read that is never answered, or a fatal one.
const UNCORRECTABLE: u16 = 0b0110;
const UNSUPPORTED_REQUEST: u16 = 0b1000;

/// Some bits of a function's register.
struct Record {
    function: PciAddress,
    config: ConfigSpace,
    offset: u16,
    bits: u16,
}

impl Record {
    fn cleared(function: &Function, offset: u16, bits: u16) -> Result<Self, Error> {
        let config = ConfigSpace::open(&function.folder, true).map_err(Error::Topology)?;
        config.write16(offset, bits).map_err(Error::Topology)?;
        Ok(Self {
            function: function.address,
            config,
            offset,
            bits,
        })
    }

    fn check(&self) -> Result<(), Error> {
        match self.config.read16(self.offset) & self.bits {
            0 => Ok(()),
            _ => Err(Error::RequestLost(self.function)),
        }
    }
}

#[derive(Default)]
pub struct BusErrors {
    /// The GPU's. The QDMA reports its own.
    reads: Vec<Record>,
    /// The root port's, where a write that is redirected ends.
    writes: Option<Record>,
}

impl BusErrors {
    /// Clears what is on record, so only the pool's owner may call it.
    pub fn watch(topology: &Topology, gpu: PciAddress) -> Result<Self, Error> {
        let Ok(gpu) = topology.get(gpu) else {
            return Ok(Self::default());
        };
        let in_device_status = |function: &Function, bits| {
            let offset = function.express.map(|it| it.status_offset());
            offset.map(|it| Record::cleared(function, it, bits))
        };
        let mut reads = vec![Record::cleared(gpu, STATUS, BAD_ANSWERS)?];
        reads.extend(in_device_status(gpu, UNCORRECTABLE).transpose()?);
        let root = topology.root_of(gpu);
        let writes = root.and_then(|it| in_device_status(it, UNCORRECTABLE | UNSUPPORTED_REQUEST));
        Ok(Self {
            reads,
            writes: writes.transpose()?,
        })
    }

    /// Fails unless all of the GPU's reads so far got their data.
    pub fn check_reads(&self) -> Result<(), Error> {
        self.reads.iter().try_for_each(Record::check)
    }

    /// Fails if a write to a peer has gone astray. The report of its transfer's end takes the same
    /// way to the root port, and cannot pass it.
    pub fn check_writes(&self) -> Result<(), Error> {
        self.writes.iter().try_for_each(Record::check)
    }
}
