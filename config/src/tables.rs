//! The file's tables.

use std::path::PathBuf;
use std::time::Duration;

use pcie::{Bar, BusAddr, CpuAddr, Link, PciAddress, Size};
use serde::{Deserialize, Deserializer, de};

use crate::design::{self, BitstreamId, Card, MAX_QUEUES, Port, XDMA_BAR, engine_bars};
use crate::route::Route;
use crate::safety::{Deadline, SafeFrame};

/// The whole file. The default describes no board, which will do for a workstation.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// `[board]`
    pub board: Board,
    /// `[pool]`
    #[serde(default)]
    pub pool: Pool,
    /// `[switch]`
    #[serde(default)]
    pub switch: Switch,
    /// `[gpu]`
    #[serde(default)]
    pub gpu: Gpu,
    /// `[fpga]`
    pub fpga: Fpga,
    /// Each `[[device]]`
    #[serde(default, rename = "device")]
    pub devices: Vec<Device>,
    /// `[stream]`
    #[serde(default)]
    pub stream: Stream,
    /// `[source]`
    #[serde(default, deserialize_with = "design::port::source")]
    pub source: Option<Port>,
    /// `[sink]`
    #[serde(default, deserialize_with = "design::port::sink")]
    pub sink: Option<Port>,
    /// `[direct]`
    #[serde(default)]
    pub direct: design::Direct,
    /// `[loop]`
    #[serde(default, rename = "loop")]
    pub looping: design::Loop,
}

/// The board itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    /// The RAM that Linux sees.
    pub ram: Size,
    /// The device tree node of the controller that the switch is on.
    pub controller: String,
    /// The link between that controller and the switch, if it is not Gen2 x1.
    pub link: Option<Link>,
    /// How many LAWs U-Boot leaves free, if it is not the stock one.
    pub free_laws: Option<u8>,
}

/// The reserved region of DDR that bounced frames pass through.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pool {
    /// Its size.
    pub size: Size,
    /// Its place, if the planner is not to choose.
    pub address: Option<CpuAddr>,
    /// Gives it an inbound window of its own.
    pub bus_address: Option<BusAddr>,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            size: Size::mib(64),
            address: None,
            bus_address: None,
        }
    }
}

/// The PCIe switch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    /// The BARs of its upstream port.
    pub bars: Vec<Bar>,
    /// Whether `apply` turns ACS redirection off on the ports of the FPGA and the GPU.
    pub clear_redirect: bool,
    /// Whether `apply` gives every function behind the controller one payload size.
    pub match_payload: bool,
}

/// The GPU.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gpu {
    /// How much of VRAM the bus sees.
    pub vram_bar: Size,
    /// Which function it is, where there are several GPUs.
    pub address: Option<PciAddress>,
}

impl Default for Gpu {
    fn default() -> Self {
        Self {
            vram_bar: Size::mib(256),
            address: None,
        }
    }
}

/// The FPGA card.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fpga {
    /// Its BARs, in the order of their registers.
    pub bars: Vec<Bar>,
    /// Which function it is, where its BARs do not tell.
    pub address: Option<PciAddress>,
    /// The BAR that holds the DMA engine's registers, if their sizes do not tell.
    pub dma_bar: Option<u8>,
    /// What shows that the right bitstream is loaded.
    pub id: Option<BitstreamId>,
    /// How many address bits its DMA drives, if not 64.
    pub dma_bits: Option<u8>,
    /// Whether its bitstream is loaded only after boot.
    #[serde(default)]
    pub loaded_late: bool,
    /// The line that resets it.
    pub reset: Option<ResetLine>,
}

/// A GPIO line that resets the FPGA card.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResetLine {
    /// Such as `/dev/gpiochip0`.
    pub chip: PathBuf,
    /// The line's number on that chip.
    pub line: u32,
    /// Whether a high level resets, unlike PERST#.
    #[serde(default)]
    pub active_high: bool,
}

/// A further card behind the switch.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    /// What the map calls it.
    pub name: String,
    /// The BARs of all its functions.
    pub bars: Vec<Bar>,
    /// How many address bits its DMA drives, if it uses the pool.
    pub dma_bits: Option<u8>,
}

/// What `peerlane stream` and `peerlane loop` do unless told otherwise.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stream {
    /// The way that frames take.
    pub route: Route,
    /// The bytes in one frame.
    pub frame_size: Size,
    /// How many frames the ring holds.
    pub slots: Option<u32>,
    /// Frames a second, for `peerlane plan` to hold against the link.
    pub frame_rate: Option<f64>,
    /// How long a kernel may take for one frame, before the GPU is reset.
    #[serde(rename = "kernel_timeout_seconds", deserialize_with = "kernel_timeout")]
    pub kernel_timeout: Duration,
    /// How long a frame may take, from being ready in the source to being handed to the sink.
    #[serde(rename = "deadline_microseconds")]
    pub deadline: Option<Deadline>,
    /// What a sink gets last, in a run that fails.
    pub safe_frame: SafeFrame,
}

impl Default for Stream {
    fn default() -> Self {
        Self {
            route: Route::Auto,
            frame_size: Size::mib(1),
            slots: None,
            frame_rate: None,
            kernel_timeout: Duration::from_secs(2),
            deadline: None,
            safe_frame: SafeFrame::Zeroes,
        }
    }
}

impl Config {
    /// The source's port and the sink's, where present, each with the name of its table.
    pub fn ports(&self) -> impl Iterator<Item = (&'static str, &Port)> {
        let source = self.source.iter().map(|it| ("source", it));
        source.chain(self.sink.iter().map(|it| ("sink", it)))
    }

    /// The MM queue that reaches `direct.scratch`.
    pub fn scratch_queue(&self) -> u16 {
        let is_free = |&id: &u16| self.ports().all(|(_, port)| port.queue != id);
        let first_free = (0..MAX_QUEUES).find(is_free).unwrap_or_default();
        self.direct.scratch_queue.unwrap_or(first_free)
    }

    /// Whether `fpga.bars` leaves it open that the DMA engine is an XDMA.
    pub fn may_have_xdma(&self) -> bool {
        self.fpga.bars.iter().any(|it| it.size == XDMA_BAR)
    }

    /// Which of the FPGA's memory BARs holds its DMA engine, if that can be told. Each comes with its number.
    pub fn dma_bar(&self, bars: impl IntoIterator<Item = (u8, Size)>) -> Option<u8> {
        let mut candidates = engine_bars(bars);
        if candidates.len() > 1 {
            candidates.retain(|&it| self.design_bars().all(|(_, named)| named != it));
        }
        let sole = candidates.first().filter(|_| candidates.len() == 1);
        self.fpga.dma_bar.or(sole.copied())
    }

    /// The BARs that are said to be the design's own, each with the table and the key that says so.
    pub(crate) fn design_bars(&self) -> impl Iterator<Item = ([&'static str; 2], u8)> {
        let ports = self.ports();
        let ports = ports.map(|(table, port)| ([table, "register_bar"], port.registers.bar));
        let others = [
            (
                ["direct", "window.bar"],
                self.direct.window.map(|it| it.bar),
            ),
            (["fpga", "id.bar"], self.fpga.id.map(|it| it.bar)),
        ];
        ports
            .chain(others)
            .filter_map(|(key, bar)| Some((key, bar?)))
    }

    /// The `[[device]]` that a card is.
    pub fn device(&self, card: &Card) -> Option<&Device> {
        self.devices.iter().find(|it| it.name == card.name)
    }
}

fn kernel_timeout<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    // The module looks at the heartbeat four times in the shortest.
    let (least, most) = (Duration::from_millis(100), platform::LONGEST_STANDSTILL);
    let time = Duration::try_from_secs_f64(f64::deserialize(input)?).ok();
    time.filter(|time| (least..=most).contains(time))
        .ok_or_else(|| {
            let [least, most] = [least, most].map(|time| time.as_secs_f64());
            de::Error::custom(format!(
                "kernel_timeout_seconds must be from {least} to {most}"
            ))
        })
}
