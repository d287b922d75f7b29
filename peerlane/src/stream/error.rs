//! Why a stream or a loop does not start, or does not go on.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use fpga_xilinx::Faults;
use pcie::{OutOfRange, PayloadMismatch, PciAddress, Size};

use super::{Misuse, Obstacle};
use crate::config::{FileError, Route};
use crate::design::{DesignError, Register};
use crate::{device, looping, setup};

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
         {have}; use smaller frames or fewer slots, or raise pool.size and plan again"
    )]
    PoolTooSmall {
        frame_size: Size,
        slots: u32,
        need: Size,
        have: Size,
    },
    #[error("cannot use {} as the {role}: {why}", path.display())]
    BadFile {
        path: PathBuf,
        role: &'static str,
        why: String,
    },
    #[error(transparent)]
    Kernel(#[from] FileError),
    #[error("the kernel's parameters take {needed} bytes, and {given} were given")]
    Parameters { given: usize, needed: usize },
    #[error(transparent)]
    Loop(#[from] looping::Fault),

    #[error(transparent)]
    Setup(#[from] setup::SetupError),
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
    Device(#[from] device::Error),
    #[error(
        "the link to the FPGA at {0} went down, or it was reloaded; check the card, then run \
         `peerlane fpga detach` and `peerlane fpga attach`"
    )]
    LinkLost(PciAddress),
    #[error(
        "ACS redirection was switched on at {0} during the run, which cuts the cards off from \
         each other; `peerlane doctor` shows the fix, and route auto takes bounce until then"
    )]
    Redirected(PciAddress),
    #[error(transparent)]
    Qdma(#[from] fpga_xilinx::Error),
    #[error(transparent)]
    Gpu(#[from] gpu_e9171::Error),
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Cuda(gpu_cuda::Error),
    #[error(transparent)]
    Ring(#[from] ring::Error),
    #[error(transparent)]
    Access(#[from] OutOfRange),
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(
        "the source was silent for {0:?}; check its start writes and its ready register, \
         or raise source.timeout_seconds"
    )]
    NoFrames(Duration),
    #[error(
        "the source was silent for {0:?} ({1}); check its start writes and its queue, \
         or raise source.timeout_seconds"
    )]
    NoPackets(Duration, Faults),
    #[error(
        "for {0:?} the source overwrote every frame before it could be fetched; \
         slow it down, or give it more buffers"
    )]
    Overrun(Duration),
    #[error(
        "the source sent a packet of {found} bytes where one of {due} was due; \
         make source.packet_size and the frame size agree with the design"
    )]
    Framing { found: u16, due: u64 },
    #[error(
        "the sink took no frame for {0:?}; check its start writes and its ready register, \
         or raise sink.timeout_seconds"
    )]
    SinkStuck(Duration),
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
    #[error("the GPU's reads no longer reach the FPGA's memory; see `peerlane doctor`")]
    CardOutOfReach,
    #[error("the GPU hung: its copies did not finish in {0:?}; see dmesg")]
    GpuHung(Duration),
    #[error(
        "the kernel reported fault {code:#x} on frame {sequence}, whose output was not passed on; \
         its source says what the code means"
    )]
    KernelFault { code: u32, sequence: u64 },
    #[error(
        "the kernel did not finish a frame in {0:?}, so the GPU was reset; look for a loop in it \
         that never ends, or raise stream.kernel_timeout_seconds"
    )]
    KernelHung(Duration),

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

impl Error {
    /// Whether the configuration, an option or a file is to blame, rather than the run.
    pub fn is_bad_input(&self) -> bool {
        use fpga_xilinx::Error::{NoSuchEngine, NoSuchQueue, PacketSize, RingTooLong};
        match self {
            Self::Obstructed { obstacle, .. } => return obstacle.is_bad_input(),
            #[cfg(feature = "cuda")]
            Self::Cuda(error) => return error.is_bad_input(),
            Self::Loop(fault) => return fault.is_bad_input(),
            _ => {}
        }
        matches!(
            self,
            Self::NoSource
                | Self::Config(_)
                | Self::Misuse(_)
                | Self::Design(_)
                | Self::FrameSize { .. }
                | Self::Slots { .. }
                | Self::PoolTooSmall { .. }
                | Self::BadFile { .. }
                | Self::Kernel(_)
                | Self::Parameters { .. }
                | Self::Device(device::Error::NoSuchBar(..) | device::Error::NoSuchCard(_))
                | Self::Qdma(
                    NoSuchQueue { .. } | NoSuchEngine(_) | PacketSize { .. } | RingTooLong { .. }
                )
        )
    }
}
