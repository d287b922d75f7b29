//! Taking the FPGA, once it is known to hold the design that the configuration describes.

use config::Config;
use fpga_xilinx::Dma;
use pcie::{Le32, PciAddress};
use platform::{BARS, Device, Mmio};

use crate::error::Error;

/// The FPGA's function, with bus mastering off.
pub struct Bitstream {
    /// The function.
    pub device: Device,
    dma_bar: Option<u8>,
}

impl Bitstream {
    /// Writes nothing, and reads only `fpga.id`.
    pub fn open(address: PciAddress, config: &Config) -> Result<Self, Error> {
        let device = Device::open(address)?;
        let bars = (0..)
            .take(BARS)
            .filter_map(|it| Some((it, device.bar_size(it)?)));
        let dma_bar = config.dma_bar(bars);
        config.check_dma_bar(dma_bar)?;
        if let Some(id) = config.fpga.id {
            let found = device
                .map_bar(id.bar)?
                .read::<Le32>(id.register.offset())?
                .get();
            if found & id.mask != id.value & id.mask {
                return Err(Error::WrongBitstream { id, found });
            }
        }
        Ok(Self { device, dma_bar })
    }

    /// The number of the BAR that holds the DMA engine's registers.
    pub fn dma_bar(&self) -> Result<u8, Error> {
        let describe = |it| Some(format!("BAR {it} of {}", self.device.bar_size(it)?));
        let bars = || Vec::from_iter((0..).take(BARS).filter_map(describe)).join(", ");
        self.dma_bar.ok_or_else(|| Error::NoDmaBar(bars()))
    }

    /// That BAR.
    pub fn dma_registers(&self) -> Result<Mmio, Error> {
        Ok(self.device.map_bar(self.dma_bar()?)?)
    }

    /// Clears what a killed run left in the engine, and only then lets it master the bus.
    pub fn start_dma(&self) -> Result<Dma, Error> {
        let dma = Dma::open(self.dma_registers()?)?;
        self.device.enable_dma()?;
        Ok(dma)
    }
}

/// The MM queue that reaches card memory outside a stream. An XDMA lends its first channel.
pub fn spare_queue(dma: &Dma, config: &Config) -> u16 {
    match dma.variant().has_write_back() {
        true => 0,
        false => config.scratch_queue(),
    }
}
