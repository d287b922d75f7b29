//! The FPGA and the further cards of a run.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use config::Config;
use config::design::{Card, Port, Role};
use fpga_xilinx::{CyclicQueue, Direction, Dma, DmaRegion, RING_MEMORY, Variant};
use pcie::{BusAddr, PciAddress};
use platform::{Device, Failsafe, PoolBuffer, Pulse, StopWrite};
use ring::control;

use super::bitstream::Bitstream;
use super::bus_errors::BusErrors;
use super::controls::Controls;
use super::fabric::Machine;
use crate::error::Error;
use crate::spec::Spec;

/// A card other than the FPGA, a BAR, a register in it, and a value.
type Write = (Option<PciAddress>, u8, usize, u32);

/// Dropped in this order: the queues, the engines, and last the functions, which ends bus
/// mastering. Until then the module keeps the pool from anyone else, and VRAM pinned.
pub struct Fpga {
    /// Those whose doorbells the GPU rings.
    pub queues: Vec<CyclicQueue>,
    pub dma: Option<Dma>,
    cards: BTreeMap<PciAddress, Device>,
    /// The pool's first page.
    pub control: PoolBuffer,
    pub bitstream: Bitstream,
    /// The sinks', and the source's.
    stop_lists: [Vec<Write>; 2],
    /// Those of every card, to wait for their stop.
    ends: Vec<Controls>,
    /// The source, if any of them has a wait.
    awaited: Option<Option<Port>>,
    pub machine: Machine,
    /// On bounce it watches nothing.
    pub bus_errors: Arc<BusErrors>,
}

impl Fpga {
    pub fn open(address: PciAddress, machine: Machine, config: &Config) -> Result<Self, Error> {
        let bitstream = Bitstream::open(address, config)?;
        Ok(Self {
            queues: Vec::new(),
            dma: None,
            cards: BTreeMap::new(),
            control: bitstream.device.export(0, control::SIZE)?,
            bitstream,
            stop_lists: Default::default(),
            ends: Vec::new(),
            awaited: None,
            machine,
            bus_errors: Arc::default(),
        })
    }

    /// Only reads, so that nothing is written to a card that we cannot drive.
    pub fn check_engine(&self) -> Result<(), Error> {
        Variant::identify(&self.bitstream.dma_registers()?)?.supported()?;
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
                place.insert(self.bitstream.device.open_card(address)?);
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
                .map(|(register, value)| (card, bar.unwrap_or(0), register.offset(), value));
            self.stop_lists[usize::from(is_source)].extend(writes);
            self.ends.push(controls);
        }
        let waits = self.ends.iter().any(Controls::waits_to_stop);
        self.awaited = waits.then(|| config.source.clone());
        self.settle(config.source.as_ref())
    }

    /// From now on the module stops the cards, however the run ends.
    pub fn arm(&self, pulse: Pulse) -> Result<Option<Failsafe>, Error> {
        let mut lists = self.stop_lists.clone();
        for (register, value) in self.dma.iter().flat_map(Dma::stop_writes) {
            lists[1].push((None, self.bitstream.dma_bar()?, register, value));
        }
        let [sinks, source] = lists.map(|list| {
            Vec::from_iter(list.iter().map(|&(card, bar, register, value)| StopWrite {
                card: self.function(card),
                bar,
                offset: register as u64,
                value,
            }))
        });
        let has_any = sinks.len() + source.len() > 0;
        let armed = has_any.then(|| self.device().arm([&sinks, &source], &self.control, pulse));
        Ok(armed.transpose()?)
    }

    /// Once the cards have been stopped, carries out the waits that end their stop lists, and
    /// throws away what an ST source still sends. Nothing may be using the pool's rings.
    fn settle(&mut self, source: Option<&Port>) -> Result<(), Error> {
        let mut discarding = None;
        if let Some(port) = source.filter(|it| it.memory().is_none()) {
            let (dma, map) = (self.start_dma()?.clone(), &port.registers);
            // What comes from a source that cannot be stopped may be its next frame.
            let is_stopped = !map.stop.is_empty() || port.is_asked();
            if dma.holds_packets(port.queue)?.unwrap_or(is_stopped) || !map.stopped.is_empty() {
                let rings = self.device().export(control::SIZE.0, RING_MEMORY)?;
                let region = DmaRegion {
                    rings: rings.mapping().clone(),
                    rings_at: rings.bus_address(),
                    buffers: BusAddr(0)..BusAddr(0),
                    write_back: None,
                };
                discarding = Some((dma.discard_packets(port.queue, region)?, rings, dma));
            }
        }
        self.ends.iter().try_for_each(Controls::await_stop)?;
        let Some((mut queue, rings, dma)) = discarding else {
            return Ok(());
        };
        queue.drain()?;
        drop(queue);
        rings
            .mapping()
            .write_bytes(0, &vec![0; rings.mapping().len()])?;
        // A queue that cannot fetch its descriptors only stands still.
        Ok(dma.check()?)
    }

    /// The same at the end of a run, if any stop list has a wait.
    pub fn await_stop(&mut self) -> Result<(), Error> {
        self.queues.clear();
        match self.awaited.take() {
            Some(source) => self.settle(source.as_ref()),
            None => Ok(()),
        }
    }

    pub fn device(&self) -> &Device {
        &self.bitstream.device
    }

    fn function(&self, address: Option<PciAddress>) -> &Device {
        address
            .and_then(|it| self.cards.get(&it))
            .unwrap_or(self.device())
    }

    /// The function that a card is.
    pub fn card(&self, card: &Card) -> &Device {
        self.function(card.address)
    }

    /// Those of the design's source, whose frames come from the card, or of its sink.
    pub fn controls(&self, spec: &Spec, port: &Port, way: Direction) -> Result<Controls, Error> {
        let has_kernel = spec.kernel_output.is_some();
        Controls::of_port(self.device(), port, way, (spec.frame_size(way), has_kernel))
    }

    /// The first call starts it.
    pub fn start_dma(&mut self) -> Result<&Dma, Error> {
        let dma = self
            .dma
            .take()
            .map_or_else(|| self.bitstream.start_dma(), Ok)?;
        Ok(self.dma.insert(dma))
    }

    /// Fails if the DMA engine has reported an error, or a request between the cards was lost.
    pub fn check(&self) -> Result<(), Error> {
        self.dma.as_ref().map_or(Ok(()), Dma::check)?;
        self.bus_errors.check_reads()?;
        self.bus_errors.check_writes()
    }

    /// Stops as dropping does, and says if its DMA does not.
    pub fn close(&mut self) -> Result<(), platform::Error> {
        self.queues.clear();
        self.dma = None;
        self.device().disable_dma()
    }
}
