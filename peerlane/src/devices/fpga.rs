//! The FPGA and the further cards of a run.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use config::design::{Card, Port, Register, Role};
use fpga_xilinx::{CyclicQueue, Direction, Qdma, Variant};
use pcie::PciAddress;
use platform::{Device, Failsafe, PoolBuffer, Pulse, StopWrite};
use ring::control;

use super::bus_errors::BusErrors;
use super::controls::Controls;
use super::fabric::Machine;
use crate::error::Error;
use crate::spec::Spec;

/// A card other than the FPGA, a BAR, a register in it, and a value.
type Write = (Option<PciAddress>, u8, Register, u32);

/// Dropped in this order: the queues, the engines, and last the functions, which ends bus
/// mastering. Until then the module keeps the pool from anyone else, and VRAM pinned.
pub struct Fpga {
    /// Those whose doorbells the GPU rings.
    pub queues: Vec<CyclicQueue>,
    pub qdma: Option<Qdma>,
    cards: BTreeMap<PciAddress, Device>,
    /// The pool's first page.
    pub control: PoolBuffer,
    pub device: Device,
    /// The sinks', and the source's.
    stop_lists: [Vec<Write>; 2],
    pub dma_bar: u8,
    pub machine: Machine,
    /// On bounce it watches nothing.
    pub bus_errors: Arc<BusErrors>,
}

impl Fpga {
    pub fn open(address: PciAddress, machine: Machine, dma_bar: u8) -> Result<Self, Error> {
        let device = Device::open(address)?;
        Ok(Self {
            queues: Vec::new(),
            qdma: None,
            cards: BTreeMap::new(),
            control: device.export(0, control::SIZE)?,
            device,
            stop_lists: Default::default(),
            dma_bar,
            machine,
            bus_errors: Arc::default(),
        })
    }

    /// Only reads, so that nothing is written to a card that we cannot drive.
    pub fn check_engine(&self) -> Result<(), Error> {
        Variant::identify(&self.device.map_bar(self.dma_bar)?)?.supported()?;
        Ok(())
    }

    /// Takes the further cards, and notes how the run is stopped. Stops all that someone else may
    /// have left going.
    pub fn take_cards(&mut self, spec: &Spec) -> Result<(), Error> {
        let (config, mut all) = (&spec.config, Vec::new());
        for (port, way) in [
            (&config.sink, Direction::ToCard),
            (&config.source, Direction::FromCard),
        ] {
            if let Some(port) = port {
                let controls = self.controls(spec, port, way)?;
                all.push((
                    way == Direction::FromCard,
                    None,
                    port.registers.bar,
                    controls,
                ));
            }
        }
        for card in &config.looping.cards {
            if let Some(address) = card.address
                && let Entry::Vacant(place) = self.cards.entry(address)
            {
                place.insert(self.device.open_card(address)?);
            }
            let bar = self.card(card).map_bar(card.registers.bar.unwrap_or(0))?;
            let controls = Controls::new("loop", &card.registers, Some(&bar), |_| Ok(0))?;
            all.push((
                card.role == Some(Role::Source),
                card.address,
                card.registers.bar,
                controls,
            ));
        }
        all.sort_by_key(|&(is_source, ..)| is_source);
        for (is_source, card, bar, controls) in all {
            controls.stop()?;
            let writes = controls
                .stop_list()
                .map(|(register, value)| (card, bar.unwrap_or(0), register, value));
            self.stop_lists[usize::from(is_source)].extend(writes);
        }
        Ok(())
    }

    /// From now on the module stops the cards, however the run ends.
    pub fn arm(&self, pulse: Pulse) -> Result<Option<Failsafe>, Error> {
        let [sinks, source] = self.stop_lists.each_ref().map(|list| {
            Vec::from_iter(list.iter().map(|&(card, bar, register, value)| StopWrite {
                card: self.function(card),
                bar,
                offset: register.offset() as u64,
                value,
            }))
        });
        let has_any = sinks.len() + source.len() > 0;
        let armed = has_any.then(|| self.device.arm([&sinks, &source], &self.control, pulse));
        Ok(armed.transpose()?)
    }

    fn function(&self, address: Option<PciAddress>) -> &Device {
        address
            .and_then(|it| self.cards.get(&it))
            .unwrap_or(&self.device)
    }

    /// The function that a card is.
    pub fn card(&self, card: &Card) -> &Device {
        self.function(card.address)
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

    /// Fails if the QDMA has reported an error, or a request between the cards was lost.
    pub fn check(&self) -> Result<(), Error> {
        self.qdma.as_ref().map_or(Ok(()), Qdma::check)?;
        self.bus_errors.check_reads()?;
        self.bus_errors.check_writes()
    }

    /// Stops as dropping does, and says if its DMA does not.
    pub fn close(&mut self) -> Result<(), platform::Error> {
        self.queues.clear();
        self.qdma = None;
        self.device.disable_dma()
    }
}
