//! Taking the FPGA off the bus for a new bitstream, and finding it again.

use pcie::{Function, PciAddress};

use super::compare::State;
use super::error::Error;
use super::fabric::Fabric;
use super::hardware::{Hardware, Write};
use super::journal::Journal;
use super::switch::{quieten, set_payload};
use crate::Finding;
use crate::plan::Plan;

/// Stops the FPGA's DMA and makes Linux forget its card. `None` if it was gone already.
pub fn detach(hardware: &mut impl Hardware, plan: &Plan) -> Result<Option<PciAddress>, Error> {
    let fabric = Fabric::read(hardware, plan)?;
    let Some(fpga) = fabric.fpga(plan)? else {
        return Ok(None);
    };
    let card = || fabric.below.iter().filter(|it| it.parent == fpga.parent);
    let bound = card().filter(|function| function.driver.is_some());
    let mut journal = Journal::new(hardware);
    journal.perform(bound.map(|function| Write::Unbind(function.address)))?;
    journal.perform(card().filter_map(quieten))?;
    journal.perform(card().rev().map(|function| Write::Remove(function.address)))?;
    Ok(Some(fpga.address))
}

/// A reset sets the payload size to 128 bytes, and after boot Linux leaves it so.
fn match_payload(function: &Function, port: &Function) -> Result<Option<Write>, Finding> {
    let Some((own, above)) = function.express.zip(port.express) else {
        return Ok(None);
    };
    let (address, largest, sent) = (function.address, own.largest_payload, above.payload());
    if largest < sent {
        return Err(Finding::error(
            format!("{address} takes payloads of {largest} bytes, and the switch sends {sent}"),
            "build the bitstream with a larger maximum payload, or boot with pci=pcie_bus_peer2peer",
        ));
    }
    Ok((own.payload() != sent).then(|| set_payload(address, own, sent)))
}

/// Looks for the FPGA once. If it answers, checks its BARs and gives it to our module.
pub fn attach(hardware: &mut impl Hardware, plan: &Plan) -> Result<Option<PciAddress>, Error> {
    let before = State::read(hardware, plan)?;
    Finding::only_warnings(before.window_faults(plan))?;
    let mut journal = Journal::new(hardware);
    if before.fabric.fpga(plan)?.is_none() {
        let port = before.fabric.fpga_port(plan)?;
        let below = port.bridge.map(|bridge| bridge.secondary);
        journal.perform(below.map(|bus| Write::RescanBelow(port.address, bus)))?;
    }
    let fabric = Fabric::read(journal.hardware, plan)?;
    let Some(fpga) = fabric.fpga(plan)? else {
        return Ok(None);
    };
    Finding::only_warnings(fabric.faults(plan))?;
    if let Some(port) = fabric.bridges_above(fpga).next() {
        for function in fabric.children(port) {
            journal.perform(match_payload(function, port)?)?;
        }
    }
    journal.perform(Fabric::reserve_fpga(journal.hardware, fpga))?;
    Ok(Some(fpga.address))
}
