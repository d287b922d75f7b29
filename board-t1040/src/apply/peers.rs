//! What the direct routes need of the switch, where the configuration asks for it.

use pcie::config_space::Acs;
use pcie::{Function, PayloadMismatch};

use super::audit::RUN_APPLY;
use super::fabric::Fabric;
use super::hardware::Write;
use super::switch::{set_acs, set_payload};
use crate::Finding;
use crate::plan::Plan;

impl Fabric {
    /// The root port, and then all below it, each bridge before its functions.
    fn all(&self) -> impl DoubleEndedIterator<Item = &Function> + Clone {
        [&self.root].into_iter().chain(&self.below)
    }

    /// The two ports between which traffic of the FPGA and the GPU turns. An FPGA that is loaded
    /// late has its port already.
    fn peer_ports(&self, plan: &Plan) -> Option<[&Function; 2]> {
        let fpga = match self.fpga(plan).ok()? {
            Some(fpga) => fpga,
            None => self.fpga_port(plan).ok()?,
        };
        let gpu = self.gpu(plan).ok()?;
        let mut branch = [fpga].into_iter().chain(self.bridges_above(fpga));
        branch.find_map(|ours| {
            let is_beside =
                |port: &&Function| port.parent == ours.parent && port.address != ours.address;
            Some([ours, self.bridges_above(gpu).find(is_beside)?])
        })
    }

    fn redirecting_ports(&self, plan: &Plan) -> impl Iterator<Item = (&Function, Acs)> {
        let ports = self.peer_ports(plan).into_iter().flatten();
        ports.filter_map(|port| Some((port, port.acs.filter(|acs| acs.redirects())?)))
    }

    /// The writes that let those two ports pass traffic straight on. Their other controls stay.
    pub(super) fn clear_redirection(&self, plan: &Plan) -> Vec<Write> {
        self.redirecting_ports(plan)
            .filter(|_| plan.switch.clear_redirect)
            .map(|(port, acs)| set_acs(port, acs, acs.control & !Acs::REDIRECTION))
            .collect()
    }

    /// The writes that give every function the root port's payload size, or the largest that all
    /// support. It has to be the whole tree, as the same devices also reach RAM.
    pub(super) fn match_payloads(&self, plan: &Plan) -> Result<Vec<Write>, Finding> {
        let Some(root) = self.root.express.filter(|_| plan.switch.match_payload) else {
            return Ok(Vec::new());
        };
        let linked = self.all().filter_map(|f| Some((f.address, f.express?)));
        let supported = linked.clone().map(|(_, express)| express.largest_payload);
        let size = supported.fold(root.payload(), u16::min);
        // The root port goes last, so a run that is killed leaves the next the same size to aim at.
        let writes: Vec<_> = linked
            .rev()
            .filter(|(_, express)| express.payload() != size)
            .map(|(address, express)| set_payload(address, express, size))
            .collect();
        // Until the last write, a packet in flight could be too large for its receiver.
        let mut running = self.endpoints().filter(|f| f.masters_bus() == Some(true));
        match running.find_map(|function| Some((function.address, function.driver.as_ref()?))) {
            Some((function, driver)) if !writes.is_empty() => Err(Finding::error(
                format!(
                    "payload sizes have to change, and {driver} may be running DMA on {function}"
                ),
                "unload it, and run `peerlane apply` again",
            )),
            _ => Ok(writes),
        }
    }

    /// What in the switch would keep the FPGA and the GPU apart, or break their packets.
    pub(super) fn peer_findings(&self, plan: &Plan) -> Vec<Finding> {
        let ports = self.redirecting_ports(plan);
        let ports: Vec<_> = ports.map(|(port, _)| port.address.to_string()).collect();
        let redirection = (!ports.is_empty()).then(|| {
            Finding::warning(
                format!(
                    "ACS redirects peer traffic at {}, so only the bounce route works",
                    ports.join(" and ")
                ),
                format!(
                    "for the direct routes, {}; or boot with pci=disable_acs_redir={}",
                    fix(plan.switch.clear_redirect, "clear_redirect"),
                    ports.join(";")
                ),
            )
        });
        let payload = self.payload_finding(plan);
        redirection.into_iter().chain(payload).collect()
    }

    pub(super) fn payload_finding(&self, plan: &Plan) -> Option<Finding> {
        let mismatch = PayloadMismatch::among(&Vec::from_iter(self.all()))?;
        let fix = fix(plan.switch.match_payload, "match_payload");
        Some(Finding::warning(mismatch.to_string(), fix))
    }
}

fn fix(is_set: bool, key: &str) -> String {
    match is_set {
        true => RUN_APPLY.to_owned(),
        false => format!("set switch.{key} = true, plan again and {RUN_APPLY}"),
    }
}
