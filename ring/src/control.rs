//! The control block of a loop that runs with no CPU: one page of little-endian words.
//!
//! Words with different writers lie in different 64-byte lines, so that no cache mixes them up.

use pcie::{Le32, Le64, Mapping, OutOfRange, Size, barrier};

use crate::latency::{BUCKETS, Latency};

/// The length of the block.
pub const SIZE: Size = Size::kib(4);

/// 0, or an [`Abort`]. Anyone may set it, and nobody clears it.
pub const ABORT: u16 = 0x00;
/// The Linux module sets it to 1 on a page fault of the GPU, before amdgpu clears its status.
pub const PAGE_FAULT: u16 = 0x04;
/// The host sets it to 1 when it has staged parameters, and the GPU to 0 when it has them.
pub const PARAMETERS: u16 = 0x40;
/// The host sets it to 1 once the devices run. Until then the GPU looks at none of them.
pub const GO: u16 = 0x44;
/// The host keeps changing it. Only a GPU that has no watchdog in the module looks at it.
pub const LEASE: u16 = 0x48;
/// The GPU's 64-bit clock, for as long as the loop goes round, with or without frames.
pub const HEARTBEAT: u16 = 0x80;
/// A [`Waiting`].
pub const WAITING: u16 = 0x88;
/// 0, or the code with which the kernel ended the loop.
pub const ERROR: u16 = 0x8c;
/// 0, or the [`Ending`].
pub const ENDING: u16 = 0x90;
/// The start of a [`Stats`], in the order of its fields, and then the latency's least and most.
pub const STATS: u16 = 0xc0;
/// The 64-bit counts of the [`Latency`] histogram.
pub const HISTOGRAM: u16 = 0x100;

macro_rules! word_values {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $value:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$each])* $variant = $value,)* }

        impl $name {
            fn of(word: u32) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|&value| value as u32 == word)
            }
        }
    };
}

word_values! {
    /// How the loop is to end. Any higher value counts as `Now`.
    Abort {
        /// Once the frames that it has taken are out.
        Finish = 1,
        /// At its next wait, and without publishing another frame.
        Now = 2,
        /// The same, because its heartbeat has stopped.
        Hung = 3,
    }
}

word_values! {
    /// Whom the loop waits for, or last did.
    Waiting {
        /// Nobody is late: input may pause for any time.
        Input = 0,
        /// The source, to deliver a frame that it has announced.
        Source = 1,
        /// The sink, to take a frame.
        Sink = 2,
    }
}

word_values! {
    /// Why the loop has ended.
    Ending {
        /// It has done the frames that were wanted, or was asked to finish.
        Finished = 1,
        /// The abort word said to end now.
        Aborted = 2,
        /// The kernel set the error word.
        KernelFault = 3,
        /// A frame was lost, and the user chose to stop then.
        Overrun = 4,
        /// A frame or a packet had the wrong length, or a sequence number went back.
        BadInput = 5,
        /// A DMA engine reported an error.
        DmaError = 6,
        /// The GPU had a page fault, so the frame in hand may be wrong.
        PageFault = 7,
    }
}

/// What the GPU has counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Frames that it took in, corrupt ones included.
    pub frames: u64,
    /// Frames that were dropped, overwritten or skipped.
    pub lost: u64,
    /// Frames that failed verification, or that the sink found bad.
    pub corrupt: u64,
    /// The sequence number of the last frame that it looked at.
    pub sequence: u64,
    /// That of the first input that failed verification.
    pub first_wrong_frame: u64,
    /// One more than the offset of its first wrong word, or 0.
    pub first_wrong_byte: u64,
}

/// The control words at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// See [`ABORT`].
    pub abort: Option<Abort>,
    /// See [`HEARTBEAT`].
    pub heartbeat: u64,
    /// See [`WAITING`].
    pub waiting: Waiting,
    /// See [`ERROR`].
    pub error: u32,
    /// See [`ENDING`]. Once it is set, the rest is final.
    pub ending: Option<Ending>,
    /// See [`STATS`].
    pub stats: Stats,
}

/// The host's view of a control block, which starts out zeroed.
#[derive(Clone, Debug)]
pub struct Block(pub Mapping);

impl Block {
    fn word(&self, at: u16) -> Result<u32, OutOfRange> {
        self.0.load_ordered(at.into()).map(Le32::get)
    }

    fn long(&self, first: u16, index: usize) -> Result<u64, OutOfRange> {
        self.0.load(usize::from(first) + 8 * index).map(Le64::get)
    }

    fn asked(&self) -> Result<Option<Abort>, OutOfRange> {
        let word = self.word(ABORT)?;
        Ok((word != 0).then(|| Abort::of(word).unwrap_or(Abort::Now)))
    }

    /// Asks the loop to end, unless it has been asked more urgently.
    pub fn abort(&self, how: Abort) -> Result<(), OutOfRange> {
        if self.word(ABORT)? < how as u32 {
            self.0.store_ordered(ABORT.into(), Le32::new(how as u32))?;
            barrier();
        }
        Ok(())
    }

    /// Lets the loop begin.
    pub fn go(&self) -> Result<(), OutOfRange> {
        self.0.store_ordered(GO.into(), Le32::new(1))
    }

    /// Shows that the host is still there.
    pub fn renew(&self) -> Result<(), OutOfRange> {
        let next = self.word(LEASE)?.wrapping_add(1);
        self.0.store(LEASE.into(), Le32::new(next))
    }

    /// Whether the staged parameters are still the GPU's to read.
    pub fn has_parameters_pending(&self) -> Result<bool, OutOfRange> {
        Ok(self.word(PARAMETERS)? != 0)
    }

    /// Hands over the parameters that have been staged.
    pub fn offer_parameters(&self) -> Result<(), OutOfRange> {
        self.0.store_ordered(PARAMETERS.into(), Le32::new(1))
    }

    /// Reads the words.
    pub fn status(&self) -> Result<Status, OutOfRange> {
        let ending = self.word(ENDING)?;
        Ok(Status {
            ending: (ending != 0).then(|| Ending::of(ending).unwrap_or(Ending::Aborted)),
            abort: self.asked()?,
            heartbeat: self.long(HEARTBEAT, 0)?,
            waiting: Waiting::of(self.word(WAITING)?).unwrap_or(Waiting::Input),
            error: self.word(ERROR)?,
            stats: Stats {
                frames: self.long(STATS, 0)?,
                lost: self.long(STATS, 1)?,
                corrupt: self.long(STATS, 2)?,
                sequence: self.long(STATS, 3)?,
                first_wrong_frame: self.long(STATS, 4)?,
                first_wrong_byte: self.long(STATS, 5)?,
            },
        })
    }

    /// Reads the histogram of a GPU whose clock runs at `hertz`.
    pub fn latency(&self, hertz: u64) -> Result<Latency, OutOfRange> {
        let counts = (0..BUCKETS).map(|bucket| self.long(HISTOGRAM, bucket));
        let ticks = self.long(STATS, 6)?..=self.long(STATS, 7)?;
        Ok(Latency::new(
            counts.collect::<Result<_, _>>()?,
            ticks,
            hertz,
        ))
    }
}
