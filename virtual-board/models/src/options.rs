//! What varies from one virtual board to the next.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use crate::fpga::Variant;
use crate::fpga::bitstream::{Bitstream, Channels};
use crate::fpga::scene::Scene;

/// The board's fittings, and the faults to inject.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Bytes of DDR.
    pub ram: u64,
    /// The controller that has the slot, 0 to 3.
    pub controller: u32,
    /// The DDR that cards other than the GPU may touch; all of it if there is none.
    pub pool: Option<Range<u64>>,
    /// The DDR that is kept out of use, since its bus addresses lead to BARs.
    pub shadows: Vec<Range<u64>>,
    /// The folder of the GPU's firmware files.
    pub firmware: PathBuf,
    /// A VBIOS in place of the synthetic one.
    pub(crate) vbios: Option<Vec<u8>>,
    pub(crate) rom_bar_unreadable: bool,
    /// Where to write the report.
    pub report: Option<PathBuf>,
    /// Where to write all that the GPU receives.
    pub(crate) trace: Option<PathBuf>,
    /// Takes each write to the FPGA's registers.
    pub(crate) fpga_trace: Option<Rc<File>>,
    /// The control words of the GPU's port and the FPGA's.
    pub(crate) acs: [u32; 2],
    pub(crate) panel: bool,
    pub(crate) drop_peers: bool,
    pub(crate) peer_delay: Option<u64>,
    pub(crate) lost_peer_writes: Option<u64>,
    pub(crate) fpga_small_payload: bool,
    pub(crate) link_down: bool,
    pub(crate) switch_bar: Option<u64>,
    pub(crate) fpga_absent: bool,
    pub(crate) fpga_reset_gpio: Option<u32>,
    pub(crate) qdma: Variant,
    pub(crate) xdma: Option<Channels>,
    pub(crate) xdma_channels: Option<u64>,
    pub(crate) example: Option<Bitstream>,
    pub(crate) scene: Scene,
    pub(crate) camera_fps: Option<u64>,
    pub(crate) vision_cards: bool,
    pub(crate) early_flag: Option<u64>,
    pub(crate) camera_pause: Option<u64>,
    pub(crate) counters_from: Option<u64>,
    pub(crate) flip_camera: Option<u64>,
    pub(crate) flip_output: Option<u64>,
    pub(crate) flip_byte: Option<u64>,
    pub(crate) qdma_stall: Option<u64>,
    pub(crate) qdma_error: Option<u64>,
    pub(crate) qdma_waits_for_buffers: bool,
    pub(crate) ignores_credits: bool,
    /// To the host, and to the card.
    pub(crate) ram_error: [Option<u64>; 2],
    pub(crate) gpu_hang: Option<u64>,
    pub(crate) gpu_ignores_invalidate: bool,
    pub(crate) gpu_ignores_write_back: bool,
    pub(crate) gpu_ignores_short_flush: bool,
    pub(crate) gpu_ignores_hdp_flush: bool,
    pub(crate) gpu_ignores_hdp_invalidate: bool,
    pub(crate) gpu_ignores_privilege: bool,
    pub(crate) gpu_drops_refused: bool,
    pub(crate) gpu_waits_at_release: bool,
    pub(crate) gpu_caches_packets: bool,
    pub(crate) gpu_keeps_bursts: bool,
    pub(crate) gpu_hides_faults: bool,
    pub(crate) group_seed: Option<u64>,
}

impl Options {
    /// An example design brings its own core.
    pub(crate) fn bitstream(&self) -> Bitstream {
        let camera = self
            .xdma
            .map_or(Bitstream::QdmaCamera, Bitstream::XdmaCamera);
        self.example.unwrap_or(camera)
    }

    /// For how many nanoseconds a source does nothing before this frame.
    pub(crate) fn pause_before(&self, frame: u64) -> u64 {
        let seconds = self.camera_pause.filter(|_| frame == 8);
        seconds.unwrap_or(0) * 1_000_000_000
    }

    /// Takes one `KEY=VALUE`.
    pub fn set(&mut self, setting: &str) -> Result<(), String> {
        let bad = |expected: &str| format!("model option {setting:?}: expected {expected}");
        let (key, value) = setting.split_once('=').ok_or_else(|| bad("KEY=VALUE"))?;
        let number = |valid: fn(&u64) -> bool, expected: &str| {
            value
                .parse()
                .ok()
                .filter(valid)
                .map(Some)
                .ok_or_else(|| bad(expected))
        };
        let count = || number(|_| true, "a decimal number");
        let choice = |no: &str, yes: &str| match value {
            _ if value == no => Ok(false),
            _ if value == yes => Ok(true),
            _ => Err(bad(&format!("{no} or {yes}"))),
        };
        let file = || std::fs::read(value).map_err(|error| bad(&format!("a file: {error}")));
        match key {
            "firmware" => self.firmware = value.into(),
            "vbios" => {
                let image = file()?;
                crate::gpu::check_vbios(&image).map_err(|expected| bad(&expected))?;
                self.vbios = Some(image);
            }
            "rom-bar" => self.rom_bar_unreadable = choice("readable", "unreadable")?,
            "report" => self.report = Some(value.into()),
            "trace" => self.trace = Some(value.into()),
            "fpga-trace" => {
                let file = File::create(value).map_err(|error| bad(&format!("a file: {error}")))?;
                self.fpga_trace = Some(file.into());
            }
            "acs" => self.acs = [if choice("off", "on")? { 0x1d } else { 0 }; 2],
            "acs-gpu" | "acs-fpga" => {
                let control = value
                    .strip_prefix("0x")
                    .and_then(|hex| u32::from_str_radix(hex, 16).ok());
                self.acs[usize::from(key == "acs-fpga")] = control
                    .filter(|&bits| bits <= 0x1f)
                    .ok_or_else(|| bad("0x0 to 0x1f"))?;
            }
            "panel" => self.panel = choice("off", "on")?,
            "peers" => self.drop_peers = choice("routed", "dropped")?,
            "peer-delay" => {
                self.peer_delay = number(|&n| n <= 1_000_000_000, "nanoseconds, up to a second")?
            }
            "lose-peer-writes" => self.lost_peer_writes = count()?,
            "fpga-payload" => self.fpga_small_payload = choice("256", "128")?,
            "link" => self.link_down = choice("up", "down")?,
            "fpga" => self.fpga_absent = choice("present", "absent")?,
            "switch-bar" => {
                let valid = |n: &u64| n.is_power_of_two() && (4096..=1 << 24).contains(n);
                self.switch_bar = number(valid, "a power of two from 4096 to 16777216")?;
            }
            "fpga-reset-gpio" => {
                self.fpga_reset_gpio = number(|&n| n < 32, "0 to 31")?.map(|n| n as u32)
            }
            "qdma" => {
                self.qdma = Variant::named(value)
                    .ok_or_else(|| bad("4.0, 5.0, 3.x, cpm5, bypass-only, cpm4 or versal"))?;
            }
            "dma" => {
                self.xdma = match value {
                    "qdma" => None,
                    "xdma" => Some(Channels::Both),
                    "xdma-mm" => Some(Channels::MemoryMapped),
                    "xdma-st" => Some(Channels::Streams),
                    _ => return Err(bad("qdma, xdma, xdma-mm or xdma-st")),
                }
            }
            "xdma-channels" => self.xdma_channels = number(|n| (1..=4).contains(n), "1 to 4")?,
            "design" => {
                self.example = match value {
                    "camera" => None,
                    "qdma-example" => Some(Bitstream::QdmaExample),
                    "xdma-example" => Some(Bitstream::XdmaExample(Channels::MemoryMapped)),
                    "xdma-example-st" => Some(Bitstream::XdmaExample(Channels::Streams)),
                    _ => return Err(bad("camera, qdma-example, xdma-example or xdma-example-st")),
                }
            }
            "camera" => self.scene = Scene::File(file()?.into()),
            "camera-fps" => {
                self.camera_fps = number(|n| (1..=1_000_000).contains(n), "1 to 1000000")?
            }
            "cards" => self.vision_cards = choice("none", "vision")?,
            "early-flag" => self.early_flag = count()?,
            "camera-pause" => self.camera_pause = number(|&n| n <= 86_400, "seconds, up to a day")?,
            "counters-from" => self.counters_from = number(|&n| n >> 32 == 0, "a 32-bit number")?,
            "flip-camera" => self.flip_camera = count()?,
            "flip-output" => self.flip_output = count()?,
            "flip-byte" => self.flip_byte = count()?,
            "qdma-stall" => self.qdma_stall = count()?,
            "qdma-error" => self.qdma_error = count()?,
            "no-buffer" => self.qdma_waits_for_buffers = choice("drop", "stall")?,
            "credits" => self.ignores_credits = choice("heeded", "ignored")?,
            "ram-error-c2h" => self.ram_error[0] = count()?,
            "ram-error-h2c" => self.ram_error[1] = count()?,
            "gpu-hang" => self.gpu_hang = count()?,
            "gpu-invalidate" => self.gpu_ignores_invalidate = choice("done", "ignored")?,
            "gpu-write-back" => self.gpu_ignores_write_back = choice("done", "ignored")?,
            "gpu-short-flush" => self.gpu_ignores_short_flush = choice("done", "ignored")?,
            "gpu-hdp-flush" => self.gpu_ignores_hdp_flush = choice("done", "ignored")?,
            "gpu-hdp-invalidate" => self.gpu_ignores_hdp_invalidate = choice("done", "ignored")?,
            "gpu-privilege" => self.gpu_ignores_privilege = choice("heeded", "ignored")?,
            "gpu-refusal" => self.gpu_drops_refused = choice("hang", "drop")?,
            "gpu-release" => self.gpu_waits_at_release = choice("passing", "blocking")?,
            "gpu-fetch" => self.gpu_caches_packets = choice("uncached", "cached")?,
            "gpu-hdp-bursts" => self.gpu_keeps_bursts = choice("invalidated", "kept")?,
            "gpu-fault-status" => self.gpu_hides_faults = choice("shown", "hidden")?,
            "group-seed" => self.group_seed = count()?,
            _ => return Err(bad("a key from docs/virtual-board.md")),
        }
        Ok(())
    }
}
