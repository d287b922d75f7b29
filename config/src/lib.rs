//! The one description of a board: `/etc/peerlane.toml`.

pub mod design;
mod file;
mod route;
mod text;

use std::path::{Path, PathBuf};
use std::time::Duration;

use pcie::{Bar, BusAddr, CpuAddr, Link, PciAddress, Size};
use serde::Deserialize;

pub use file::{FileError, read_bytes, read_pasted, read_text};
pub use route::{Route, UnknownRoute};
pub use text::ConfigFile;

/// Where a board keeps its configuration.
pub const DEFAULT_PATH: &str = "/etc/peerlane.toml";

/// The whole file.
#[derive(Clone, Debug, PartialEq, Deserialize)]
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
    pub source: Option<design::Source>,
    /// `[sink]`
    pub sink: Option<design::Sink>,
    /// `[direct]`
    #[serde(default)]
    pub direct: design::Direct,
    /// `[loop]`
    #[serde(default, rename = "loop")]
    pub looping: design::Loop,
}

/// The board itself.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fpga {
    /// Its BARs, in the order of their registers.
    pub bars: Vec<Bar>,
    /// Which function it is, where its BARs do not tell.
    pub address: Option<PciAddress>,
    /// The BAR that holds the QDMA registers.
    #[serde(default)]
    pub dma_bar: u8,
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
    #[serde(
        rename = "kernel_timeout_seconds",
        deserialize_with = "design::kernel_timeout"
    )]
    pub kernel_timeout: Duration,
    /// The bytes that a kernel makes of a frame, in a run that has one.
    #[serde(skip)]
    pub kernel_output: Option<Size>,
}

impl Default for Stream {
    fn default() -> Self {
        Self {
            route: Route::Auto,
            frame_size: Size::mib(1),
            slots: None,
            frame_rate: None,
            kernel_timeout: Duration::from_secs(2),
            kernel_output: None,
        }
    }
}

impl Stream {
    /// The bytes in a frame that goes to the sink.
    pub fn output_size(&self) -> Size {
        self.kernel_output.unwrap_or(self.frame_size)
    }
}

impl Config {
    /// Reads a configuration file.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        ConfigFile::read(path)?.parse()
    }
}
