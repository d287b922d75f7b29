//! The control block of a loop that runs with no CPU: one page of little-endian words.
//!
//! Words with different writers lie in different 64-byte lines, so that no cache mixes them up.

use std::time::Duration;

use pcie::{Le32, Le64, Mapping, OutOfRange, Size, barrier};

use crate::latency::{BUCKETS, Latency};

/// The length of the block.
pub const SIZE: Size = Size::kib(4);

/// 0 while the loop is to run. Each writer has bytes of its own, so none can undo another's: a card
/// the first, the module the one at [`BY_MODULE`], and the process one for each [`Abort`].
pub const ABORT: u16 = 0x00;
/// Its bits that say to end now. The others say to finish.
pub const END_NOW: u32 = 0x00ff_fffe;
/// The byte in which the module sets each [`Alarm`].
pub const BY_MODULE: u16 = ABORT + 1;
/// The Linux module sets it to 1 on a page fault of the GPU, before amdgpu clears its status.
pub const PAGE_FAULT: u16 = 0x04;
/// The host sets it to 1 when it has staged parameters, and the GPU to 0 when it has them.
pub const PARAMETERS: u16 = 0x40;
/// 0 until the devices run, and so long the GPU looks at none of them. Then, for how many
/// microseconds they had.
pub const GO: u16 = 0x44;
/// The host keeps changing it, for the module in a stream, and for a GPU that has no watchdog there.
pub const LEASE: u16 = 0x48;
/// The host's answer to [`PROBE_STAGE`].
pub const PROBE_ANSWER: u16 = 0x4c;
/// In an attended loop the GPU sets it to 1, and the host to 0 once it has done the privileged work.
pub const ATTEND: u16 = 0x50;
/// The GPU's 64-bit clock, for as long as the loop goes round, with or without frames.
pub const HEARTBEAT: u16 = 0x80;
/// A [`Waiting`].
pub const WAITING: u16 = 0x88;
/// 0, or the code with which the kernel ended the loop.
pub const ERROR: u16 = 0x8c;
/// 0, or the [`Ending`].
pub const ENDING: u16 = 0x90;
/// 1 once the cards have been given the safe frame.
pub const SENT_SAFE_FRAME: u16 = 0x94;
/// The 64-bit count of the lost frames that a newer one took the place of, as the user chose.
pub const SKIPPED: u16 = 0x98;
/// How far a GPU has come in trying itself out, before the loop begins.
pub const PROBE_STAGE: u16 = 0xa0;
/// In a stream, a word for each of four queues of the GPU, which says how far that has come.
pub const BUFFERS_DONE: u16 = 0xb0;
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

/// How the process asks the loop to end. Each is a byte of the abort word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// At its next wait, and without publishing another frame.
    Now = 2,
    /// Once the frames that it has taken are out.
    Finish = 3,
}

/// Why the module has ended a run. Each is a bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    /// Its process, one of its cards or Linux is going.
    Now = 1,
    /// The heartbeat has stopped, so the GPU is being reset.
    Hung = 2,
    /// Whoever drives the run has stood still, so the sinks have been stopped.
    Stalled = 4,
    /// The GPU will be reset as soon as the cards have been stopped.
    Reset = 8,
}

word_values! {
    /// Whom the loop waits for, or last did.
    Waiting {
        /// The source, to announce a frame.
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
        /// The source announced no frame for too long.
        Silent = 8,
        /// A frame missed its deadline.
        Late = 9,
        /// The kernel ran for too long, and may be running still.
        KernelHung = 10,
        /// The source did not deliver a frame that it had announced.
        SourceStuck = 11,
        /// A sink took no frame for too long.
        SinkStuck = 12,
        /// Frames kept coming, and all were lost or corrupt.
        NoneThrough = 13,
        /// A result that the GPU wrote to a card did not read back.
        ResultDiffers = 14,
        /// The source announced a frame without having written its start.
        Unwritten = 15,
        /// Or its end.
        ShortFrame = 16,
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
    /// See [`HEARTBEAT`].
    pub heartbeat: u64,
    /// See [`WAITING`].
    pub waiting: Waiting,
    /// See [`ERROR`].
    pub error: u32,
    /// See [`ENDING`]. Once it is set, the rest is final.
    pub ending: Option<Ending>,
    /// See [`SENT_SAFE_FRAME`].
    pub sent_safe_frame: bool,
    /// See [`SKIPPED`].
    pub skipped: u64,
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

    /// Whether the module has raised this.
    #[inline]
    pub fn has(&self, alarm: Alarm) -> Result<bool, OutOfRange> {
        let bytes = self.0.load::<Le32>(ABORT.into())?.get().to_le_bytes();
        Ok(bytes[usize::from(BY_MODULE - ABORT)] & alarm as u8 != 0)
    }

    /// Whether anyone has said to end now.
    #[inline]
    pub fn is_aborted(&self) -> Result<bool, OutOfRange> {
        Ok(self.0.load::<Le32>(ABORT.into())?.get() & END_NOW != 0)
    }

    /// Whether the loop is running, and has been told of a page fault.
    pub fn is_about_to_trip(&self) -> Result<bool, OutOfRange> {
        Ok(self.word(GO)? != 0 && self.word(PAGE_FAULT)? != 0 && self.word(ENDING)? == 0)
    }

    /// Whether the module has marked a page fault since this was last asked.
    #[inline]
    pub fn take_page_fault(&self) -> Result<bool, OutOfRange> {
        let is_marked = self.0.load::<Le32>(PAGE_FAULT.into())? != Le32::ZERO;
        if is_marked {
            self.0.store_ordered(PAGE_FAULT.into(), Le32::ZERO)?;
        }
        Ok(is_marked)
    }

    /// Asks the loop to end.
    pub fn abort(&self, how: Abort) -> Result<(), OutOfRange> {
        barrier();
        self.0
            .write_bytes(usize::from(ABORT) + how as usize, &[1])?;
        barrier();
        Ok(())
    }

    /// Lets the loop begin. Its source was started at most so long `ago`.
    pub fn go(&self, ago: Duration) -> Result<(), OutOfRange> {
        let microseconds = u32::try_from(ago.as_micros() + 1).unwrap_or(u32::MAX);
        self.0.store_ordered(GO.into(), Le32::new(microseconds))
    }

    /// Shows that the host is still there.
    #[inline]
    pub fn renew(&self) -> Result<(), OutOfRange> {
        let last: Le32 = self.0.load(LEASE.into())?;
        self.0
            .store(LEASE.into(), Le32::new(last.get().wrapping_add(1)))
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
            heartbeat: self.long(HEARTBEAT, 0)?,
            waiting: Waiting::of(self.word(WAITING)?).unwrap_or(Waiting::Input),
            error: self.word(ERROR)?,
            sent_safe_frame: self.word(SENT_SAFE_FRAME)? != 0,
            skipped: self.long(SKIPPED, 0)?,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_process_and_the_module_cannot_undo_each_other() {
        let block = Block(Mapping::anonymous(4096).unwrap());
        let ends_now = || block.is_aborted().unwrap();
        block.abort(Abort::Finish).unwrap();
        assert!(block.word(ABORT) != Ok(0) && !ends_now());
        block
            .0
            .write_bytes(BY_MODULE.into(), &[Alarm::Hung as u8])
            .unwrap();
        for how in [Abort::Finish, Abort::Now, Abort::Finish] {
            block.abort(how).unwrap();
            assert!(ends_now() && block.has(Alarm::Hung) == Ok(true));
        }
    }
}
