//! Whether the way between the cards is still as a run found it.
//!
//! A link that drops, an unbinding and ACS show first as something else: a stall, a DMA error or a
//! count that makes no sense. This finds the cause, from configuration space and sysfs alone.

use std::fs::File;
use std::os::unix::fs::FileExt;

use pcie::config_space::{self, Acs, ConfigSpace};
use pcie::{Function, PciAddress, Topology};

use crate::error::Error;

pub struct Links {
    fpga: PciAddress,
    /// A file of the module's device, which stays dead even if the FPGA is bound again.
    binding: Option<File>,
    config: ConfigSpace,
    /// What sits in the GPU's slot unless the GPU does, and then the GPU. Each has its link's name.
    vital: Vec<(&'static str, PciAddress, ConfigSpace)>,
    /// Those at which requests between peers turn, each with its ACS at the start.
    ports: Vec<(PciAddress, ConfigSpace, Acs)>,
}

fn config_of(function: &Function) -> Result<ConfigSpace, Error> {
    ConfigSpace::open(&function.folder, false).map_err(Error::Topology)
}

/// Decoding is on while a driver has the function, and a link that goes down turns it off.
fn is_lost(config: &ConfigSpace, has_driver: bool) -> bool {
    let command = config.read16(config_space::COMMAND);
    command == u16::MAX || (command & config_space::MEMORY == 0 && has_driver)
}

impl Links {
    /// Watches the FPGA, the GPU, and the way between any two `peers`.
    pub fn new(
        topology: &Topology,
        [fpga, gpu]: [PciAddress; 2],
        peers: &[PciAddress],
    ) -> Result<Self, Error> {
        let found = |&address| topology.get(address).ok();
        let chains = peers.iter().filter_map(found).map(|it| topology.chain(it));
        let chains = Vec::from_iter(chains);
        let mut ports = Vec::new();
        for port in chains.iter().flat_map(|chain| &chain[1..]) {
            if let Some(acs) = port.acs
                && !chains.iter().all(|chain| chain.contains(port))
            {
                ports.push((port.address, config_of(port)?, acs));
            }
        }
        let to_root = found(&gpu).map(|it| topology.chain(it)).unwrap_or_default();
        let switch = to_root.iter().nth_back(1).filter(|it| it.address != gpu);
        let mut vital = Vec::new();
        let is_driven = found(&gpu).is_some_and(|it| it.driver.is_some());
        for (link, function) in [("slot", switch), ("GPU", to_root.first())] {
            if let Some(it) = function.filter(|_| is_driven) {
                vital.push((link, it.address, config_of(it)?));
            }
        }
        let links = Self {
            fpga,
            vital,
            binding: File::open(format!("/sys/class/peerlane/peerlane-{fpga}/dev")).ok(),
            config: config_of(found(&fpga).ok_or(platform::Error::Gone(fpga))?)?,
            ports,
        };
        // amdgpu would find out only when a job has timed out.
        links.check_gpu().map(|()| links)
    }

    fn check_gpu(&self) -> Result<(), Error> {
        match self.vital.iter().find(|it| is_lost(&it.2, true)) {
            Some(&(link, function, _)) => Err(Error::GpuLost { link, function }),
            None => Ok(()),
        }
    }

    /// Fails if a port has begun to redirect.
    fn check_ports(&self) -> Result<(), Error> {
        for (port, config, acs) in &self.ports {
            let control = config.read16(acs.control_offset);
            if control != u16::MAX && control & !acs.control & Acs::REDIRECTION != 0 {
                return Err(Error::Redirected(*port));
            }
        }
        Ok(())
    }

    /// Fails if anything has changed.
    pub fn check(&self) -> Result<(), Error> {
        self.check_gpu()?;
        if let Some(binding) = &self.binding
            && binding.read_at(&mut [0], 0).is_err()
        {
            return Err(platform::Error::Gone(self.fpga).into());
        }
        if is_lost(&self.config, self.binding.is_some()) {
            return Err(Error::LinkLost(self.fpga));
        }
        self.check_ports()
    }

    /// How a run really ended, whose DMA was then `stopped` or not.
    pub fn outcome(
        &self,
        result: Result<(), Error>,
        stopped: Result<(), platform::Error>,
    ) -> Result<(), Error> {
        match stopped {
            // It explains any stall, and has to be put right before the next run.
            Err(stuck @ platform::Error::Stuck(_)) => Err(stuck.into()),
            stopped => result
                .and_then(|()| Ok(stopped?))
                .and_then(|()| self.check_ports())
                .map_err(|error| self.cause_of(error)),
        }
    }

    /// What lies behind `error`, if it is one of these.
    pub fn cause_of(&self, error: Error) -> Error {
        let Err(cause) = self.check() else {
            return error;
        };
        log::debug!("it showed as: {error}");
        cause
    }
}
