//! What is asked of the planner.

use pcie::{Bar, BarKind, BusAddr, CpuAddr, Link, PciAddress, Size};
use serde::{Deserialize, Serialize};

use crate::linux::bridges::{Card, Switch};

/// What the map calls the GPU.
pub const GPU: &str = "GPU";
/// What the map calls the FPGA.
pub const FPGA: &str = "FPGA";
/// All of the E9171's memory, and so its largest BAR.
pub const VRAM: Size = Size::gib(4);
/// The most further devices that a request may list. Each takes 4 KiB of the 64 KiB of I/O.
pub const MOST_DEVICES: usize = 8;

const GPU_DMA_BITS: u8 = 40;

/// A board and what is plugged into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The RAM that Linux sees.
    pub ram: Size,
    /// The controller's node, or its name in the manual.
    pub controller: String,
    /// How many LAWs U-Boot leaves, if it is not the stock one.
    pub free_laws: Option<u8>,
    /// The link to the switch.
    pub link: Link,
    /// The pool's size.
    pub pool_size: Size,
    /// Its place, if the planner is not to choose.
    pub pool_address: Option<CpuAddr>,
    /// The bus address of its own inbound window.
    pub pool_bus_address: Option<BusAddr>,
    /// The BARs of the switch's upstream port.
    pub switch_bars: Vec<Bar>,
    /// What `apply` may change in the switch.
    pub switch_control: SwitchControl,
    /// How much of VRAM the bus sees.
    pub vram_bar: Size,
    /// Which function is the GPU.
    pub gpu_address: Option<PciAddress>,
    /// The FPGA.
    pub fpga: Device,
    /// Which function it is.
    pub fpga_address: Option<PciAddress>,
    /// Whether its bitstream is loaded only after boot.
    pub fpga_loaded_late: bool,
    /// Whether it is to write into the VRAM BAR.
    pub fpga_reaches_vram: bool,
    /// Further cards behind the switch.
    pub devices: Vec<Device>,
    /// The bytes in one frame.
    pub frame_size: Size,
    /// Frames a second.
    pub frame_rate: Option<f64>,
    /// How often each frame crosses the link in each direction.
    pub link_crossings: u8,
}

/// What `apply` may change in the switch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SwitchControl {
    /// Turn ACS redirection off on the ports of the FPGA and the GPU.
    pub clear_redirect: bool,
    /// Give every function behind the controller one payload size.
    pub match_payload: bool,
}

impl SwitchControl {
    pub(super) fn is_off(&self) -> bool {
        *self == Self::default()
    }
}

/// A card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// What the map calls it.
    pub name: String,
    /// The BARs of all its functions.
    pub bars: Vec<Bar>,
    /// How many address bits its DMA drives.
    pub dma_bits: u8,
}

impl Device {
    /// The first bus address that its DMA cannot drive.
    pub(crate) fn reach(&self) -> u64 {
        1u64.checked_shl(self.dma_bits.into()).unwrap_or(u64::MAX)
    }
}

impl Request {
    /// The switch as Linux finds it, with the FPGA absent or present.
    pub(super) fn switch(&self, fpga_absent: bool) -> Switch {
        let bar = |size, kind| Bar { size, kind };
        let gpu_bars = vec![
            bar(self.vram_bar, BarKind::Prefetchable64),
            // Doorbells, registers, ROM, and the audio function.
            bar(Size::mib(2), BarKind::Prefetchable64),
            bar(Size::kib(256), BarKind::Memory32),
            bar(Size::kib(128), BarKind::Prefetchable32),
            bar(Size::kib(16), BarKind::Memory64),
        ];
        let card = |device: &Device, absent| Card {
            name: device.name.clone(),
            bars: device.bars.clone(),
            absent,
        };
        let mut cards = vec![
            Card {
                name: GPU.into(),
                bars: gpu_bars,
                absent: false,
            },
            card(&self.fpga, fpga_absent),
        ];
        cards.extend(self.devices.iter().map(|device| card(device, false)));
        Switch {
            bars: self.switch_bars.clone(),
            cards,
        }
    }

    /// The device that drives the fewest address bits, and how many.
    pub(super) fn shortest_reach(&self) -> (&str, u8) {
        let cards = self.devices.iter().chain([&self.fpga]);
        cards.fold((GPU, GPU_DMA_BITS), |least, card| {
            match card.dma_bits < least.1 {
                true => (&card.name, card.dma_bits),
                false => least,
            }
        })
    }
}
