//! Taking the FPGA off the bus for a new bitstream, and finding it again.

use pcie::Function;
use pcie::PciAddress;

use super::hardware::ConfigValue;
use super::journal::Journal;
use super::switch::{config, quieten};
use super::{Error, Fabric, Hardware, State, Write};
use crate::Finding;
use crate::plan::Plan;

/// Stops the FPGA's DMA and makes Linux forget its card. `None` if it was gone already.
pub fn detach(hardware: &mut impl Hardware, plan: &Plan) -> Result<Option<PciAddress>, Error> {
    let fabric = Fabric::read(hardware, plan)?;
    let Some(fpga) = fabric.fpga(plan)? else {
        return Ok(None);
    };
    let card: Vec<_> = fabric
        .below
        .iter()
        .filter(|function| function.parent == fpga.parent)
        .collect();
    let mut journal = Journal::new(hardware);
    journal.perform(
        card.iter()
            .filter(|f| f.driver.is_some())
            .map(|f| Write::Unbind(f.address))
            .collect(),
    )?;
    journal.perform(card.iter().copied().filter_map(quieten).collect())?;
    journal.perform(
        card.iter()
            .rev()
            .map(|function| Write::Remove(function.address))
            .collect(),
    )?;
    Ok(Some(fpga.address))
}

/// A reset sets the payload size to 128 bytes, and after boot Linux leaves it so.
fn match_payload(function: &Function, port: &Function) -> Result<Option<Write>, Finding> {
    let Some((own, above)) = function.express.zip(port.express) else {
        return Ok(None);
    };
    if own.largest_payload < above.payload() {
        return Err(Finding::error(
            format!(
                "{} takes payloads of {} bytes, and the switch sends {}",
                function.address,
                own.largest_payload,
                above.payload()
            ),
            "build the bitstream with a larger maximum payload, or boot with pci=pcie_bus_peer2peer",
        ));
    }
    let control = ConfigValue::Half(own.control_with_payload(above.payload()));
    Ok((own.payload() != above.payload()).then(|| {
        config(
            function.address,
            "device control",
            own.control_offset,
            control,
        )
    }))
}

/// Looks for the FPGA once. If it answers, checks its BARs and gives it to our module.
pub fn attach(hardware: &mut impl Hardware, plan: &Plan) -> Result<Option<PciAddress>, Error> {
    let before = State::read(hardware, plan)?;
    if let Some(fault) = before
        .window_faults(plan)
        .into_iter()
        .find(Finding::is_error)
    {
        return Err(fault.into());
    }
    let mut journal = Journal::new(hardware);
    if before.fabric.fpga(plan)?.is_none() {
        let port = before.fabric.fpga_port(plan)?;
        journal.perform(
            port.bridge
                .map(|bridge| Write::RescanBelow(port.address, bridge.secondary))
                .into_iter()
                .collect(),
        )?;
    }
    let fabric = Fabric::read(journal.hardware, plan)?;
    let Some(fpga) = fabric.fpga(plan)? else {
        return Ok(None);
    };
    if let Some(fault) = fabric.faults(plan).into_iter().next() {
        return Err(fault.into());
    }
    if let Some(port) = fabric.bridges_above(fpga).next() {
        for function in fabric.children(port) {
            journal.perform(match_payload(function, port)?.into_iter().collect())?;
        }
    }
    journal.perform(Fabric::reserve_fpga(journal.hardware, fpga))?;
    Ok(Some(fpga.address))
}
