//! What a pipeline asks of a GPU.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

use pcie::{Mapping, OutOfRange, Size};

use crate::control::Block;
use crate::handshake::{Condition, SinkHandshake, SourceHandshake};
use crate::layout::Layout;
use crate::limits::Limits;
use crate::location::{Location, RingAt};
use crate::record::Header;
use crate::slots::{Error, Slot};

/// What a slot is filled with when its old frame must not be mistaken for a new one.
pub const WIPE_BYTE: u8 = 0xa5;

/// In how many parts a frame of so many `bytes` is worth a [`Queue::prefetch`]. Each may cost a job.
pub fn prefetch_parts(bytes: u64) -> u64 {
    (bytes >> 14).min(16)
}

/// Why a GPU cannot go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum GpuError {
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
    #[error("the GPU did not finish a copy in {0:?}, so it was reset; see dmesg, and start again")]
    CopyHung(Duration),
    #[error(
        "the GPU hung: its work did not finish in {0:?}; see dmesg, and look in any kernel for a loop that never ends"
    )]
    Hung(Duration),
    #[error("the GPU's reads no longer reach the FPGA's memory; see `peerlane doctor`")]
    CardOutOfReach,
    #[error("this GPU cannot {0}")]
    Unsupported(&'static str),
    #[error(transparent)]
    Ring(#[from] Error),
    #[error(transparent)]
    Access(#[from] OutOfRange),
    /// What only this kind of GPU can run into.
    #[error(transparent)]
    Driver(Box<dyn std::error::Error + Send + Sync>),
}

/// An open GPU, with the run's kernel if there is one. It ends up driven by the CPU, or by itself.
pub trait Gpu: Send {
    /// Allocates VRAM.
    fn allocate(&mut self, size: Size) -> Result<Location, GpuError>;

    /// Makes the host's memory, or a card's, reachable.
    fn import(&mut self, memory: Import) -> Result<Location, GpuError>;

    /// Gives a buffer of VRAM as a dma-buf, for a card to pin.
    fn export(&self, _buffer: Location) -> Result<OwnedFd, GpuError> {
        Err(GpuError::Unsupported("share its VRAM with a card"))
    }

    /// Maps a buffer of VRAM that a card has pinned, for the CPU.
    fn map(&self, _buffer: Location) -> Result<Mapping, GpuError> {
        Err(GpuError::Unsupported("share its VRAM with a card"))
    }

    /// Writes bytes, and waits. It is meant for setting up.
    fn write(&mut self, to: Location, bytes: &[u8]) -> Result<(), GpuError>;

    /// Copies `len` bytes from the first of each pair to the second, in order, and waits.
    fn copy(&mut self, _pairs: &[[Location; 2]], _len: u64) -> Result<(), GpuError> {
        Err(GpuError::Unsupported("copy to a card"))
    }

    /// Reads a word or a register as a loop would, and waits. If nothing answers, it is all ones.
    fn read_word(&mut self, _at: Location) -> Result<u32, GpuError> {
        Err(GpuError::Unsupported("read a card"))
    }

    /// Writes one in the same way.
    fn write_word(&mut self, _at: Location, _value: u32) -> Result<(), GpuError> {
        Err(GpuError::Unsupported("write to a card"))
    }

    /// Readies it for the CPU to hand it each frame.
    fn queue(self: Box<Self>, settings: QueueSettings) -> Result<Box<dyn Queue>, GpuError>;

    /// Launches the loop, which takes no frame before [`Block::go`].
    fn resident(self: Box<Self>, settings: &LoopSettings) -> Result<Resident, GpuError>;
}

/// What a kernel leaves behind for whoever debugs it.
pub struct Traces {
    /// The ring of its `printf`.
    pub printed: Option<Mapping>,
    /// Names the step that has caused an error, if one has.
    pub blame: Box<Blame>,
}

type Blame = dyn Fn(&GpuError) -> Option<String> + Send;

/// Memory that is not the GPU's.
#[derive(Clone, Copy)]
pub enum Import<'a> {
    /// A part of the pool, or of a BAR.
    DmaBuf(BorrowedFd<'a>),
    /// The process's own.
    Host(&'a Mapping),
}

/// Where the frames of a CPU-driven run lie. All rings have one layout.
#[derive(Clone, Copy, Debug)]
pub struct QueueSettings {
    /// That layout.
    pub layout: Layout,
    /// The ring in the host's memory that the source fills.
    pub inbound: Location,
    /// The one that the sinks empty, unless frames stay in VRAM.
    pub outbound: Option<Location>,
    /// A frame of VRAM for each inbound slot.
    pub input: Location,
    /// One for each outbound slot, where a kernel runs or a sink is served from VRAM.
    pub output: Option<Location>,
    /// How frames get into `input`.
    pub delivery: Delivery,
    /// Where an outbound slot is to hold, behind a kernel's output, the input that it is made from.
    /// The kernel then gets no frame before [`Queue::admit`].
    pub input_copy_at: Option<u64>,
    /// Whether `input` is to be filled with [`WIPE_BYTE`] before each frame arrives.
    pub wipes: bool,
    /// Whether the module sets [`PAGE_FAULT`](crate::control::PAGE_FAULT).
    pub marks_faults: bool,
    /// Whether the source has so few buffers that it stands still whenever the CPU is kept from it.
    pub has_scarce_source: bool,
}

/// How frames get into VRAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Each job copies its frame from the inbound ring.
    Copied,
    /// A card writes them.
    Pushed,
    /// By [`Queue::copy`] from a card, which holds this word at this place. No failed read gives it.
    Pulled(Location, u32),
}

/// The slots of one frame's passage through VRAM.
#[derive(Debug)]
pub struct Job {
    /// Goes in full and comes back empty.
    pub input: Slot,
    /// Goes in empty and comes back full, with the same number. Without it the frame stays.
    pub output: Option<Slot>,
}

/// A GPU that the CPU drives. It keeps the rules of [`FrameSource`](crate::FrameSource).
pub trait Queue: Send {
    /// Gives it a frame.
    fn submit(&mut self, job: Job) -> Result<(), GpuError>;

    /// While it has no frame, shows it the first `part` of the next, so that the two hops overlap.
    fn prefetch(&mut self, _input: &Slot, _part: Header) -> Result<(), GpuError> {
        Ok(())
    }

    /// Starts all that it has been given.
    fn flush(&mut self) -> Result<(), GpuError>;

    /// The oldest job, once it is over and the GPU is known to be sound.
    fn poll(&mut self) -> Result<Option<Job>, GpuError>;

    /// The oldest job that waits for [`admit`](Self::admit), once its output's slot holds its input.
    fn held(&mut self) -> Result<Option<&Job>, GpuError> {
        Ok(None)
    }

    /// That job and those behind it that wait too, if it holds several back at once.
    fn all_held(&self) -> Vec<&Job> {
        Vec::new()
    }

    /// Lets the oldest go on. Unless it `is_good`, it passes the kernel by and has no real output.
    fn admit(&mut self, _is_good: bool) -> Result<(), GpuError> {
        Ok(())
    }

    /// Gives the kernel these for the frames to come. They are as long as its defaults.
    fn set_parameters(&mut self, bytes: Vec<u8>) -> Result<(), GpuError>;

    /// Queues a copy for a route, and gives a number to ask [`has_copied`](Self::has_copied) about.
    fn copy(&mut self, _from: Location, _to: Location, _len: u64) -> Result<u64, GpuError> {
        Err(GpuError::Unsupported("copy to a card"))
    }

    /// Whether that copy is over and the GPU is known to be sound.
    fn has_copied(&mut self, _ticket: u64) -> Result<bool, GpuError> {
        Err(GpuError::Unsupported("copy to a card"))
    }

    /// After a run that has not `failed`, waits briefly for any report of a fault that is still on
    /// its way. After one that has, it fails only if it knows the cause better.
    fn finish(&mut self, failed: bool) -> Result<(), GpuError>;
}

/// What a GPU-driven run is to do.
#[derive(Clone, Debug)]
pub struct LoopSettings {
    /// Its source.
    pub source: SourceHandshake,
    /// The one slot in VRAM that the sinks' handshakes take their frames from. No card reads it itself.
    pub output: RingAt,
    /// Each gets every frame.
    pub sinks: Vec<SinkHandshake>,
    /// What takes the place of `output`, for the cards among them, when the loop has to give up.
    pub safe_frame: Option<Location>,
    /// When it has to.
    pub limits: Limits,
    /// What a word of the FPGA shows, and no read that fails does.
    pub witness: Option<Condition>,
    /// How many frames to take.
    pub frames: u64,
    /// 0 to wait, 1 to skip, or 2 to stop.
    pub overrun: u32,
    /// Whether to compare every input with what is due, and every output with what a sink got.
    pub verifies: bool,
    /// Whether the CPU is to do what the GPU would need privileges for.
    pub is_attended: bool,
    /// So many frames in VRAM that are due, in place of the counter.
    pub reference: Option<(Location, u32)>,
}

impl LoopSettings {
    /// Whether it takes the newest frame that is ready.
    pub fn skips(&self) -> bool {
        self.overrun == 1
    }
}

/// A loop that has been launched.
pub struct Resident {
    /// Its control words.
    pub control: Block,
    /// Where new parameters are staged.
    pub staged: Mapping,
    /// The rate of its clock.
    pub hertz: u64,
    /// For how long its heartbeat may stand still.
    pub standstill: Duration,
    /// What the control words cannot tell or do.
    pub job: Box<dyn ResidentJob>,
}

/// The GPU's work in a loop.
pub trait ResidentJob: Send {
    /// Fails if it has crashed.
    fn check(&mut self) -> Result<(), GpuError>;

    /// Once it has been told to end, waits until it can reach no card, and for any report of a fault.
    fn finish(&mut self) -> Result<(), GpuError>;
}
