//! A third card, which reads the results by DMA.

use std::sync::{Arc, Weak};

use pcie::{BusAddr, PciAddress, Span, Topology};
use platform::{Device, VRAM_BAR};
use ring::Slot;

use super::registers::{Bars, Registers};
use crate::devices::{BusFrames, Fpga, Machine, check_requests, survey};
use crate::error::{Error, Misuse};
use crate::sink::Results;

/// Where a peer reads the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// In DDR, where the CPU does. This works on every route.
    Pool,
    /// Through the GPU's BAR, without leaving the switch.
    Vram,
}

/// A card that the program drives itself, from any thread, until the stream stops.
///
/// However the stream or the process ends, the card's DMA ends before its memory is given up.
#[derive(Clone, Debug)]
pub struct Peer(Weak<Taken>);

impl Peer {
    /// The registers in one of its BARs.
    pub fn registers(&self, bar: u8) -> Result<Registers, Error> {
        self.taken()?.bars.registers(bar)
    }

    /// Turns its bus mastering on. Stop what an earlier run left going in it first.
    pub fn enable_dma(&self) -> Result<(), Error> {
        Ok(self.taken()?.device.enable_dma()?)
    }

    /// A pool has one stream at a time, so a peer that is still taken belongs to the slot's.
    pub(super) fn address_of(&self, slot: &Slot) -> Result<BusAddr, Error> {
        Ok(self.taken()?.frames.of(slot))
    }

    fn taken(&self) -> Result<Arc<Taken>, Misuse> {
        self.0.upgrade().ok_or(Misuse::Stopped)
    }
}

/// The stream's hold on a peer.
#[derive(Debug)]
pub struct Taken {
    bars: Bars,
    device: Device,
    frames: BusFrames,
}

impl Taken {
    pub fn open(
        fpga: &Fpga,
        results: &Results,
        (address, bits): (PciAddress, u8),
        memory: Memory,
    ) -> Result<Self, Error> {
        if !(1..=64).contains(&bits) {
            return Err(Misuse::AddressBits(bits).into());
        }
        let device = fpga.device().open_card(address)?;
        // A card answers to its BARs only once it has been taken.
        let topology = survey([address])?;
        let frames = match memory {
            Memory::Pool => in_pool(&device, results)?,
            Memory::Vram => in_vram(&device, fpga.machine, results, &topology)?,
        };
        // An address that the card cut short would be someone else's.
        if u128::from(frames.end()) > 1 << bits {
            return Err(Misuse::BeyondReach { frames, bits }.into());
        }
        Ok(Self {
            bars: Bars::map(&device, None)?,
            device,
            frames: BusFrames(frames),
        })
    }

    pub fn address(&self) -> PciAddress {
        self.device.address()
    }

    pub fn handle(self: &Arc<Self>) -> Peer {
        Peer(Arc::downgrade(self))
    }
}

/// The module says where this function finds the pool, which need not be where the FPGA does.
fn in_pool(card: &Device, results: &Results) -> Result<Span<BusAddr>, Error> {
    let (offset, layout) = (results.pool_offset, results.layout);
    let frames = card.export(offset + layout.first_frame(), layout.frames_size())?;
    Ok(Span::at(frames.bus_address().0, frames.size()))
}

/// The pin is the card's own, so it lasts until that card's DMA has stopped.
fn in_vram(
    card: &Device,
    machine: Machine,
    results: &Results,
    topology: &Topology,
) -> Result<Span<BusAddr>, Error> {
    let dma_buf = results.vram.as_ref().ok_or(Misuse::NotInVram)?;
    let (address, gpu) = (card.address(), machine.gpu);
    let names = ["its writes to VRAM", "its reads of VRAM"];
    check_requests(topology, (address, gpu), VRAM_BAR, names)
        .and(machine.check_direct())
        .map_err(|obstacle| Error::Peer(address, Box::new(obstacle)))?;
    Ok(card.pin_vram(gpu, dma_buf)?)
}
