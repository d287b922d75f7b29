//! The one error of a run. What rules a route out may be such an error, and may be a part of one.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use config::design::{BitstreamId, Register};
use config::{DesignError, FileError, Route, printable};
use fpga_xilinx::Faults;
use pcie::{BusAddr, CardAddr, OutOfRange, PayloadMismatch, PciAddress, Size, Span, Verdict};
use ring::GpuError;

use super::fault::Fault;
use super::misuse::Misuse;

/// A cause, with its fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("route {route} cannot be used: {obstacle}")]
    Obstructed { route: Route, obstacle: Obstacle },
    #[error(
        "the configuration has no [source] table, which says how to drive the FPGA's design; \
         start from examples/virtual-design.toml"
    )]
    NoSource,
    #[error(
        "this peerlane was built without CUDA; on a workstation, build it with \
         `cargo install --locked --path cli --features cuda`"
    )]
    NoCuda,
    #[error("{0}")]
    Unsupported(&'static str),
    #[error(transparent)]
    Config(FileError),
    #[error(transparent)]
    Design(#[from] DesignError),
    #[error("a frame of {size} is not possible; choose a size from {least} to {most}")]
    FrameSize { size: Size, least: Size, most: Size },
    #[error("stream.slots is {slots}; choose from 1 to {most}")]
    Slots { slots: u32, most: u32 },
    #[error(
        "frames of {frame_size} with stream.slots = {slots} need a pool of {need}, but it is \
         {have}; use smaller frames or fewer slots, or {fix}"
    )]
    PoolTooSmall {
        frame_size: Size,
        slots: u32,
        need: Size,
        have: Size,
        fix: &'static str,
    },
    #[error("cannot use {} as the {role}: {why}", printable(path.display()))]
    BadFile {
        path: PathBuf,
        role: &'static str,
        why: String,
    },
    #[error(transparent)]
    Kernel(#[from] FileError),
    #[error("the kernel's parameters take {needed} bytes, and {given} were given")]
    Parameters { given: usize, needed: usize },
    #[error("{0}")]
    Setting(String),
    #[error("{culprit}: {cause}")]
    Step { culprit: String, cause: GpuError },
    #[error(
        "the loop needs a direct route, since the GPU itself must reach the FPGA's doorbells and \
         registers, and there is none: {}; `peerlane stream --kernel` also works through DDR",
        .0.first().map(Obstacle::to_string).unwrap_or_default()
    )]
    NeedsDirect(Vec<Obstacle>),
    #[error("the card {name:?} needs a direct route to the GPU: {obstacle}")]
    Card {
        name: String,
        obstacle: Box<Obstacle>,
    },
    #[error(transparent)]
    Loop(#[from] Fault),

    #[error("{}", printable(.0))]
    Setup(Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot read the PCI functions in sysfs: {0}")]
    Topology(io::Error),
    #[error(
        "no route is safe: {0}; boot with pci=pcie_bus_safe, as `peerlane plan` says, \
         and see `peerlane doctor`"
    )]
    Payload(PayloadMismatch),
    #[error("a link on the way does not tell its speed; see `peerlane doctor`")]
    UnknownLink,
    #[error(transparent)]
    Device(#[from] platform::Error),
    #[error(
        "the link to the FPGA at {0} went down, or it was reloaded; check the card, then run \
         `peerlane fpga detach` and `peerlane fpga attach`"
    )]
    LinkLost(PciAddress),
    #[error("the {link}'s link, to {function}, went down; check the card, then reboot")]
    GpuLost {
        link: &'static str,
        function: PciAddress,
    },
    #[error(
        "a request between the cards was lost, as {0} has on record; see `peerlane doctor` and \
         what else changes the switch's settings, and start again"
    )]
    RequestLost(PciAddress),
    #[error(
        "ACS redirection was switched on at {0} during the run, which cuts the cards off from \
         each other; `peerlane doctor` shows the fix, and route auto takes bounce until then"
    )]
    Redirected(PciAddress),
    #[error(
        "the sizes of the FPGA's BARs do not tell which holds its DMA engine ({0}), and reading \
         another could hang the card; set fpga.dma_bar to the number that the design gives it"
    )]
    NoDmaBar(String),
    #[error(
        "the FPGA holds another bitstream: register {} of BAR {} reads {found:#x}, and fpga.id \
         expects {:#x}. Nothing was written; load the right one, or correct fpga.id",
        id.register, id.bar, id.value
    )]
    WrongBitstream { id: BitstreamId, found: u32 },
    #[error(
        "the {table}'s register {register} still read {:#x} after {waited:?}, and the bits {:#x} were \
         to be {:#x}; check that step and the design's clock, or raise timeout_seconds",
        bits[0], bits[1], bits[2]
    )]
    NotReached {
        table: &'static str,
        register: Register,
        bits: [u32; 3],
        waited: Duration,
    },
    #[error(
        "the source's buffers could not be marked, which shows whether it writes them; check \
         source.memory, or set source.read_only = true if only the design can write there: {0}"
    )]
    Marking(Box<Error>),
    #[error(
        "the source announced frame {0} without having written its buffer; check source.memory, \
         source.buffer_size and the start writes. `peerlane selftest` shows what it does write"
    )]
    Unwritten(u64),
    #[error(
        "the source announced frame {0} without having written its last bytes; make the frame size \
         agree with the design. `peerlane selftest` shows how much it writes"
    )]
    ShortFrame(u64),
    #[error(transparent)]
    Network(#[from] network::Error),
    #[error("a frame of {found} came among frames of {due}; give both sides the same frame size")]
    OtherFrameSize { found: Size, due: Size },
    #[error(transparent)]
    Dma(#[from] fpga_xilinx::Error),
    #[error(transparent)]
    Gpu(#[from] GpuError),
    #[error("the host is short of memory or threads: {0}")]
    Host(io::Error),
    #[error(transparent)]
    Ring(#[from] ring::Error),
    #[error(transparent)]
    Access(#[from] OutOfRange),
    #[error("cannot {action} {}: {cause}", printable(path.display()))]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(
        "the source was silent for {0:?} ({1}); check its start writes and its ready register, \
         or raise source.timeout_seconds, to inf if it is triggered"
    )]
    NoFrames(Duration, String),
    #[error(
        "the source was silent for {0:?} ({1}; {2}); check its start writes and its queue, \
         or raise source.timeout_seconds, to inf if it is triggered"
    )]
    NoPackets(Duration, String, Faults),
    #[error(
        "for {0:?} the source overwrote every frame before it could be fetched; \
         slow it down, or give it more buffers"
    )]
    Overrun(Duration),
    #[error(
        "for {0:?} every frame was overwritten or corrupt; slow the source down, give it more \
         buffers, or check what --verify expects"
    )]
    NoneThrough(Duration),
    #[error(
        "the source sent a packet of {found} bytes where one of {due} was due; \
         make source.packet_size and the frame size agree with the design"
    )]
    Framing { found: u32, due: u64 },
    #[error(
        "the sink took no frame for {0:?}; check its start writes and its ready register, \
         or raise sink.timeout_seconds"
    )]
    SinkStuck(Duration),
    #[error(
        "a frame missed its deadline of {0:?}; make the kernel faster or the frames smaller, \
         or raise stream.deadline_microseconds"
    )]
    Late(Duration),
    #[error(
        "nobody drove the run for {0:.1?}, so the module stopped the sink; see what held up the \
         process. The limit follows from any deadline, and from sink.timeout_seconds"
    )]
    Stalled(Duration),
    #[error(
        "{table}.ready stayed at {count} when it was started, so old frames would pass for new \
         ones; check its start writes, or set start_clears_counters = false"
    )]
    NotCleared { table: &'static str, count: u32 },
    #[error(
        "the sink claims {taken} frames but was given {given}; \
         check sink.ready and sink.start_clears_counters"
    )]
    SinkAhead { taken: u64, given: u64 },
    #[error(
        "register {register} went from {from:#x} to {to:#x}; \
         it must be a 32-bit counter that only counts up, in a design that stays loaded"
    )]
    NotACounter {
        register: Register,
        from: u32,
        to: u32,
    },
    #[error(transparent)]
    Misuse(#[from] Misuse),
    #[error("the card at {0} cannot read VRAM: {1}")]
    Peer(pcie::PciAddress, Box<Obstacle>),
    #[error("no frame came in {0:?}; the stream goes on")]
    Timeout(Duration),
    /// The words of a failure that has been returned before.
    #[error("{0}")]
    Ended(String),
}

impl From<gpu_e9171::Error> for Error {
    fn from(error: gpu_e9171::Error) -> Self {
        Self::Gpu(error.into())
    }
}

#[cfg(feature = "cuda")]
impl From<gpu_cuda::Error> for Error {
    fn from(error: gpu_cuda::Error) -> Self {
        Self::Gpu(error.into())
    }
}

impl Error {
    pub(crate) fn bad_file(path: &Path, role: &'static str, why: impl ToString) -> Self {
        let (path, why) = (path.to_owned(), why.to_string());
        Self::BadFile { path, role, why }
    }

    pub(crate) fn file(action: &'static str, path: &Path, cause: io::Error) -> Self {
        let path = path.to_owned();
        Self::File {
            action,
            path,
            cause,
        }
    }

    /// Whether the configuration, an option or a file is to blame, rather than the run.
    pub fn is_bad_input(&self) -> bool {
        use fpga_xilinx::Error::{NoSuchEngine, NoSuchQueue, PacketSize, RingTooLong};
        match self {
            Self::Obstructed { obstacle, .. } => return obstacle.is_bad_input(),
            Self::NeedsDirect(all) => return all.iter().all(Obstacle::is_bad_input),
            Self::Network(error) => return error.is_bad_input(),
            Self::Loop(fault) => return fault.is_bad_input(),
            _ => {}
        }
        matches!(
            self,
            Self::NoSource
                | Self::NoCuda
                | Self::Unsupported(_)
                | Self::Config(_)
                | Self::Misuse(_)
                | Self::Design(_)
                | Self::FrameSize { .. }
                | Self::Slots { .. }
                | Self::PoolTooSmall { .. }
                | Self::BadFile { .. }
                | Self::Kernel(_)
                | Self::Parameters { .. }
                | Self::Setting(_)
                | Self::Device(platform::Error::NoSuchBar(..) | platform::Error::NoSuchCard(_))
                | Self::NoDmaBar(_)
                | Self::Dma(
                    NoSuchQueue { .. } | NoSuchEngine(_) | PacketSize { .. } | RingTooLong { .. }
                )
        )
    }
}

/// What rules out one direct route, with its fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Obstacle {
    #[error(
        "it cannot be probed; add direct.scratch, the address of 4 KiB of card memory that may \
         be overwritten"
    )]
    NoScratch,
    #[error("no BAR is known to show card memory; add direct.window")]
    NoWindow,
    #[error("{0}")]
    Unsupported(&'static str),
    #[error(
        "{what} memory, {memory}, does not lie inside direct.window, {window}; \
         move it there, use smaller frames, or use direct-push"
    )]
    OutsideWindow {
        what: &'static str,
        memory: Span<CardAddr>,
        window: Span<CardAddr>,
    },
    #[error("{requests} are {verdict}: {why}; `peerlane doctor` shows the path and the fix")]
    Fabric {
        requests: &'static str,
        verdict: Verdict,
        why: String,
    },
    #[error(
        "the VRAM, {vram}, lies beyond the card's {bits} address bits; \
         set stream.route = \"direct-push\" and plan again"
    )]
    BeyondReach { vram: Span<BusAddr>, bits: u8 },
    #[error(
        "the plan, of an earlier release, has RAM behind the VRAM BAR, where a redirected transfer \
         would pass for a good one; run `peerlane plan` again, install its plan.json and boot its \
         board.dtb"
    )]
    RamBehindVram,
    #[error(
        "the probe's pattern did not come back (wrong from byte {0}); the switch loses \
         requests between its ports, or direct.scratch is not memory"
    )]
    PatternLost(usize),
    #[error(
        "the GPU read {by_gpu:#010x} from its register {register}, and the CPU {by_cpu:#010x}, \
         so the switch loses requests between its ports or the card refuses the GPU's; check the \
         switch's settings, and try another slot"
    )]
    ReadLost {
        register: Register,
        by_gpu: u32,
        by_cpu: u32,
    },
    #[error(
        "a word that the GPU wrote to direct.scratch did not come back, so the card would miss \
         its writes to registers too; `peerlane stream --kernel` needs none"
    )]
    WordLost,
    #[error(
        "the DMA engine did not answer the GPU's doorbell for a ring in VRAM within {0:?}; \
         try direct-pull, or `peerlane stream --kernel`"
    )]
    DoorbellLost(Duration),
    #[error("preparing and probing it failed: {0}")]
    Failed(Box<Error>),
}

impl Obstacle {
    /// Whether the configuration is to blame, rather than the board.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::NoScratch
            | Self::NoWindow
            | Self::Unsupported(_)
            | Self::OutsideWindow { .. } => true,
            Self::Fabric { .. }
            | Self::BeyondReach { .. }
            | Self::RamBehindVram
            | Self::PatternLost(_)
            | Self::ReadLost { .. }
            | Self::WordLost
            | Self::DoorbellLost(_) => false,
            Self::Failed(error) => error.is_bad_input(),
        }
    }

    pub(crate) fn on(self, route: Route) -> Error {
        Error::Obstructed {
            route,
            obstacle: self,
        }
    }
}

impl<E: Into<Error>> From<E> for Obstacle {
    fn from(error: E) -> Self {
        Self::Failed(Box::new(error.into()))
    }
}
