//! The FPGA and the further cards of a run.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use config::design::{Card, Port};
use fpga_xilinx::{CyclicQueue, Direction, Qdma, Variant};
use pcie::PciAddress;
use platform::Device;

use super::controls::Controls;
use super::fabric::Machine;
use crate::error::Error;
use crate::spec::Spec;

/// Dropped in this order: the queues, the engines, and last the functions, which ends bus
/// mastering. Until then the module keeps the pool from anyone else, and VRAM pinned.
pub struct Fpga {
    /// Those whose doorbells the GPU rings.
    pub queues: Vec<CyclicQueue>,
    pub qdma: Option<Qdma>,
    cards: BTreeMap<PciAddress, Device>,
    pub device: Device,
    pub dma_bar: u8,
    pub machine: Machine,
}

impl Fpga {
    pub fn open(address: PciAddress, machine: Machine, dma_bar: u8) -> Result<Self, Error> {
        Ok(Self {
            queues: Vec::new(),
            qdma: None,
            cards: BTreeMap::new(),
            device: Device::open(address)?,
            dma_bar,
            machine,
        })
    }

    /// Only reads, so that nothing is written to a card that we cannot drive.
    pub fn check_engine(&self) -> Result<(), Error> {
        Variant::identify(&self.device.map_bar(self.dma_bar)?)?.supported()?;
        Ok(())
    }

    /// Takes the further cards, and stops all that a killed run may have left going.
    pub fn stop_all(&mut self, spec: &Spec) -> Result<(), Error> {
        let mut all = Vec::new();
        for card in &spec.config.looping.cards {
            if let Some(address) = card.address
                && let Entry::Vacant(place) = self.cards.entry(address)
            {
                place.insert(self.device.open_card(address)?);
            }
            let bar = self.card(card).map_bar(card.registers.bar.unwrap_or(0))?;
            all.push(Controls::new("loop", &card.registers, Some(&bar), |_| {
                Ok(0)
            })?);
        }
        for (port, way) in [
            (&spec.config.source, Direction::FromCard),
            (&spec.config.sink, Direction::ToCard),
        ] {
            all.extend(
                port.as_ref()
                    .map(|it| self.controls(spec, it, way))
                    .transpose()?,
            );
        }
        all.iter_mut().try_for_each(Controls::stop)
    }

    /// The function that a card is.
    pub fn card(&self, card: &Card) -> &Device {
        card.address
            .and_then(|it| self.cards.get(&it))
            .unwrap_or(&self.device)
    }

    /// Those of the design's source, whose frames come from the card, or of its sink.
    pub fn controls(&self, spec: &Spec, port: &Port, way: Direction) -> Result<Controls, Error> {
        let table = if way == Direction::FromCard {
            "source"
        } else {
            "sink"
        };
        let bar = port
            .registers
            .bar
            .map(|it| self.device.map_bar(it))
            .transpose()?;
        let named = |it| port.resolve(it, spec.frame_size(way), spec.kernel_output.is_some());
        Ok(Controls::new(table, &port.registers, bar.as_ref(), named)?)
    }

    /// The first call clears what a killed run left in the engine, and only then lets it master the bus.
    pub fn start_qdma(&mut self) -> Result<&Qdma, Error> {
        let qdma = match self.qdma.take() {
            Some(qdma) => qdma,
            None => {
                let qdma = Qdma::open(self.device.map_bar(self.dma_bar)?)?;
                self.device.enable_dma().map(|()| qdma)?
            }
        };
        Ok(self.qdma.insert(qdma))
    }

    /// Fails if the QDMA has reported an error.
    pub fn check(&self) -> Result<(), Error> {
        Ok(self.qdma.as_ref().map_or(Ok(()), Qdma::check)?)
    }

    /// Stops as dropping does, and says if its DMA does not.
    pub fn close(&mut self) -> Result<(), platform::Error> {
        self.queues.clear();
        self.qdma = None;
        self.device.disable_dma()
    }
}
