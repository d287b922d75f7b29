//! What can go wrong.

use std::time::Duration;

use pcie::{OutOfRange, Size};

use crate::fault::Faults;
use crate::name::QueueName;
use crate::variant::Variant;

const SUPPORTED: &str =
    "build the design with XDMA, or with QDMA 3.x, 4.0, 5.0 or CPM5 in internal mode";

/// A refusal by the driver, or a failure of the device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("the FPGA reads as all ones; check its link, and that its bitstream is loaded")]
    NoAnswer,
    #[error(
        "the BAR holds neither a QDMA nor an XDMA (its first word is {identifier:#010x}); \
         check the bitstream, and fpga.dma_bar"
    )]
    NoEngine { identifier: u32 },
    #[error("QDMA version {version:#010x} is unknown; {SUPPORTED}")]
    UnknownVersion { version: u32 },
    #[error("the FPGA's DMA engine is {0}, which is not supported; {SUPPORTED}")]
    Unsupported(Variant),
    #[error("the QDMA's BAR of {size} ends before the doorbells of {queue}; enlarge it")]
    BarTooSmall { queue: QueueName, size: Size },
    #[error("there is no {queue}: the design has {count} queues, numbered from 0")]
    NoSuchQueue { queue: QueueName, count: u16 },
    #[error("the design was built without an engine for {0}; choose the other mode")]
    NoSuchEngine(QueueName),
    #[error(
        "the XDMA's {0} was cut off in the middle of a transfer, which it would finish into memory \
         that is no longer its own; reset or reload the FPGA"
    )]
    LeftBusy(QueueName),
    #[error("{0} is in use; choose another")]
    QueueInUse(QueueName),
    #[error("{queue} cannot carry packets of {size} bytes; {rule}")]
    PacketSize {
        queue: QueueName,
        size: u32,
        rule: &'static str,
    },
    #[error(
        "{queue} would need {entries} descriptors at once, and {most} is the most; \
         use smaller frames, larger packets, or fewer slots or buffers"
    )]
    RingTooLong {
        queue: QueueName,
        entries: u64,
        most: u16,
    },
    #[error("{queue} was given unusable memory: {why}")]
    BadRegion { queue: QueueName, why: &'static str },
    #[error("{queue} refused {len} bytes at {start}: it may touch only {allowed}")]
    Forbidden {
        queue: QueueName,
        start: String,
        len: u64,
        allowed: String,
    },
    #[error("the QDMA did not finish context command {command:#x}; reset or reload the FPGA")]
    ContextBusy { command: u32 },
    #[error(
        "{queue} stalled: none of its {pending} descriptors finished in {waited:?} ({faults}); \
         check that the design serves this queue, or reset the FPGA"
    )]
    Stalled {
        queue: QueueName,
        pending: u16,
        waited: Duration,
        faults: Faults,
    },
    #[error("{queue} reported {what} ({faults}); {remedy}", remedy = faults.remedy())]
    Failed {
        queue: QueueName,
        what: &'static str,
        faults: Faults,
    },
    #[error("the DMA engine reported errors ({0}); {remedy}", remedy = .0.remedy())]
    Faulted(Faults),
    #[error("the DMA engine: {0}")]
    Access(#[from] OutOfRange),
}
