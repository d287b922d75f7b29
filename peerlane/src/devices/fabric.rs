//! Where the cards are, and whether the switch joins them. Nothing is remembered: ACS can change.

use config::Config;
use pcie::{Access, PciAddress, Topology, Verdict};
use platform::Device;

use crate::error::{Error, Obstacle};

/// The functions of a machine that is known to be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The GPU.
    pub gpu: PciAddress,
    /// The FPGA, if it was asked for.
    pub fpga: Option<PciAddress>,
    /// Whether a transfer to VRAM that the switch redirects would succeed, in RAM.
    pub has_ram_behind_vram: bool,
}

/// Proves that a machine is set up for `config`, with its FPGA or without. It is called at every start.
pub type Locate = fn(config: &Config, with_fpga: bool) -> Result<Machine, Error>;

/// The functions as they are now, once the payload sizes on the way to these `cards` agree.
///
/// The path between two cards is made of parts of theirs to the host, so this covers every route.
pub fn survey(cards: impl IntoIterator<Item = PciAddress>) -> Result<Topology, Error> {
    let topology = Topology::live().map_err(Error::Topology)?;
    let mismatch = cards
        .into_iter()
        .find_map(|it| topology.payload_mismatch_to_host(it));
    mismatch.map_or(Ok(topology), |it| Err(Error::Payload(it)))
}

impl Machine {
    /// Refuses all traffic between peers where ACS coming on would pass wrong frames for good ones.
    pub(crate) fn check_direct(self) -> Result<(), Obstacle> {
        match self.has_ram_behind_vram {
            true => Err(Obstacle::RamBehindVram),
            false => Ok(()),
        }
    }

    pub(crate) fn survey(self) -> Result<Topology, Error> {
        let look = || survey(self.fpga.into_iter().chain([self.gpu]));
        let topology = look()?;
        // The module closes the port above an FPGA that does not stop, and opens it once that is idle.
        let port = |&fpga: &_| topology.parent(topology.get(fpga).ok()?)?.masters_bus();
        match self.fpga.filter(|it| port(it) == Some(false)) {
            Some(fpga) => Device::open(fpga)
                .map(drop)
                .map_err(Error::from)
                .and_then(|()| look()),
            None => Ok(topology),
        }
    }
}

/// Whether the writes and the reads of one function, which have these `names`, go straight to a BAR of another.
pub fn check_requests(
    topology: &Topology,
    (from, to): (PciAddress, PciAddress),
    bar: u8,
    names: [&'static str; 2],
) -> Result<(), Obstacle> {
    for (access, requests) in [Access::Write, Access::Read].into_iter().zip(names) {
        let (verdict, why) = match topology.route(access, from, to, Some(bar)) {
            Ok(traced) => (traced.verdict(), traced.why()),
            Err(missing) => (Verdict::Blocked, missing.to_string()),
        };
        if verdict != Verdict::Direct {
            return Err(Obstacle::Fabric {
                requests,
                verdict,
                why,
            });
        }
    }
    Ok(())
}
