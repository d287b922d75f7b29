//! What is asked of the planner.

use pcie::{Bar, BarKind, BusAddr, CpuAddr, Link, PciAddress, Size};

use super::SwitchControl;
use super::refusal::{Fault, Limit};
use crate::linux::bridges::{Card, Switch};
use crate::registers::SMALLEST_WINDOW;

/// What the map calls the GPU.
pub const GPU: &str = "GPU";
/// What the map calls the FPGA.
pub const FPGA: &str = "FPGA";
/// All of the E9171's memory, and so its largest BAR.
pub const VRAM: Size = Size::gib(4);
/// The most further devices that a request may list. Each takes 4 KiB of the 64 KiB of I/O.
pub const MOST_DEVICES: usize = 8;

const SMALLEST_VRAM_BAR: Size = Size::mib(256);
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
    pub(super) fn reach(&self) -> u64 {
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
        let cards = self
            .devices
            .iter()
            .chain([&self.fpga])
            .map(|device| (&*device.name, device.dma_bits));
        cards.fold((GPU, GPU_DMA_BITS), |least, next| {
            if next.1 < least.1 { next } else { least }
        })
    }

    /// Refuses values that no board could have.
    pub(super) fn validate(&self) -> Result<(), Fault> {
        let invalid = |key: &str, message: String| Fault::new(Limit::Value, key, message);

        let ram = Size(self.ram.0 >> 20 << 20).clamp(Size::gib(1), Size::gib(16));
        if ram != self.ram {
            let message = format!(
                "the planner takes whole MiB of RAM from 1 GiB to 16 GiB, not {}",
                self.ram
            );
            return Err(invalid("board.ram", message).repaired(Self {
                ram,
                ..self.clone()
            }));
        }
        let vram_bar = Size(
            self.vram_bar
                .clamp(SMALLEST_VRAM_BAR, VRAM)
                .0
                .next_power_of_two(),
        );
        if vram_bar != self.vram_bar {
            let message = format!(
                "the E9171's VRAM BAR is a power of two from {SMALLEST_VRAM_BAR} to {VRAM}, not {}",
                self.vram_bar
            );
            return Err(invalid("gpu.vram_bar", message).repaired(Self {
                vram_bar,
                ..self.clone()
            }));
        }
        if self.pool_size.0 == 0 || !self.pool_size.0.is_multiple_of(SMALLEST_WINDOW.0) {
            let message = format!(
                "the pool is made of whole {SMALLEST_WINDOW} pages, and {} is not",
                self.pool_size
            );
            let pool_size = Size(
                self.pool_size
                    .min(ram)
                    .0
                    .max(1)
                    .next_multiple_of(SMALLEST_WINDOW.0),
            );
            return Err(invalid("pool.size", message).repaired(Self {
                pool_size,
                ..self.clone()
            }));
        }
        if self.frame_size.0 == 0 {
            return Err(invalid(
                "stream.frame_size",
                "a frame has at least 1 byte".into(),
            ));
        }
        if let Some(rate) = self
            .frame_rate
            .filter(|rate| !(rate.is_finite() && *rate > 0.0))
        {
            return Err(invalid(
                "stream.frame_rate",
                format!("give a number of frames a second above 0, not {rate}"),
            ));
        }
        self.validate_cards()
            .map_err(|(key, message)| invalid(&key, message))
    }

    fn validate_cards(&self) -> Result<(), (String, String)> {
        if self.devices.len() > MOST_DEVICES {
            return Err((
                format!("device.{MOST_DEVICES}"),
                format!("list at most {MOST_DEVICES} further devices"),
            ));
        }
        if self.fpga_loaded_late && self.fpga_address.is_none() && !self.devices.is_empty() {
            let message = "at boot a further device could be taken for the absent FPGA; set fpga.address to where `lspci -D` shows the FPGA when loaded";
            return Err(("fpga.loaded_late".into(), message.into()));
        }
        let registers = |key: String, bars: &[Bar], least: usize, most: usize| {
            let taken: usize = bars.iter().map(|bar| usize::from(bar.registers())).sum();
            let message = format!(
                "these BARs take {taken} registers (two if 64-bit); list from {least} to {most} registers' worth"
            );
            if (least..=most).contains(&taken) {
                Ok(())
            } else {
                Err((key, message))
            }
        };
        registers("switch.bars".into(), &self.switch_bars, 0, 2)?;
        let mut names = vec![GPU, crate::linux::bridges::SWITCH];
        let further = self
            .devices
            .iter()
            .enumerate()
            .map(|(index, device)| (format!("device.{index}"), device, 8));
        for (table, device, functions) in [("fpga".to_owned(), &self.fpga, 1)]
            .into_iter()
            .chain(further)
        {
            registers(format!("{table}.bars"), &device.bars, 1, 6 * functions)?;
            if !(32..=64).contains(&device.dma_bits) {
                return Err((
                    format!("{table}.dma_bits"),
                    format!("give from 32 to 64 address bits, not {}", device.dma_bits),
                ));
            }
            let name = &*device.name;
            if names.contains(&name)
                || !(1..=32).contains(&name.chars().count())
                || name.chars().any(char::is_control)
            {
                return Err((
                    format!("{table}.name"),
                    format!(
                        "give the device a name of its own, on one line of 1 to 32 characters, not {name:?}"
                    ),
                ));
            }
            names.push(name);
        }
        Ok(())
    }
}
