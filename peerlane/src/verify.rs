//! Comparing every byte of a frame with what it should be. A loop's GPU does the same by itself.

mod ahead;
mod compare;

use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;
use std::task::Poll;

use pcie::{Mapping, Region, Size};
use ring::{Header, Job, Queue, Slot, WIPE_BYTE};

use self::ahead::{Frames, Lookahead};
pub use self::compare::write_counter;
use self::compare::{CHUNK, compare, counter_gap};
use crate::error::Error;
use crate::files::FrameFile;
use crate::helpers::Helpers;
use crate::options::Expected;

/// About how much the CPU reads before the devices are served again.
pub const BYTES_PER_POLL: usize = 256 << 10;
/// From two whole words on, no single wrong word can make one frame of the counter into another.
const SELF_EVIDENT: usize = 8;
const MOST_WARNINGS: u64 = 10;

/// The offset of a frame's first wrong byte, if there is one.
type Verdict = Poll<Option<usize>>;

#[derive(Clone)]
pub struct Verifier {
    pub reference: Option<FrameFile>,
    length: usize,
    /// Where a slot that comes back holds the source's frame.
    pub input_at: usize,
    /// A piece of a frame, and of the reference.
    chunks: [Vec<u8>; 2],
    /// How many bytes at the start of a long frame have been found right so far.
    passed: usize,
    /// Frames that the contents show to be missing, and the sequence numbers do not.
    skipped: u64,
    /// The first wrong byte of each frame that has been screened and has yet to come back.
    screened: VecDeque<Option<usize>>,
    pub corrupt: u64,
    ahead: Option<Lookahead>,
}

impl Verifier {
    pub fn open(expected: &Expected, frame_size: Size) -> Result<Self, Error> {
        let reference = match expected {
            Expected::Counter => None,
            Expected::File(path) => Some(FrameFile::open(path, false, frame_size)?),
        };
        Ok(Self {
            reference,
            length: usize::try_from(frame_size.0).unwrap_or(usize::MAX),
            input_at: 0,
            chunks: [vec![0; CHUNK], vec![0; CHUNK]],
            passed: 0,
            skipped: 0,
            screened: VecDeque::new(),
            corrupt: 0,
            ahead: None,
        })
    }

    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Whether it has begun on a frame, and needs more calls to finish.
    pub fn is_midway(&self) -> bool {
        self.passed > 0
    }

    /// Whether the contents alone tell which frame it is.
    pub fn finds_gaps(&self) -> bool {
        self.reference.is_none() && self.length >= SELF_EVIDENT
    }

    /// Whether slots have to be wiped before a device fills them.
    ///
    /// A device's writes are posted, so one that goes astray reports success and leaves the slot
    /// as it was. What is left, an older frame or zeroes, must not be able to pass.
    pub fn wants_wiping(&self) -> bool {
        !self.finds_gaps()
    }

    /// Readies a slot for a device to fill. One that lies in VRAM is for the GPU to wipe.
    pub fn prepare(&self, slot: &Slot) -> Result<(), Error> {
        const WIPE: [u8; 4096] = [WIPE_BYTE; 4096];
        if self.wants_wiping() && slot.has_room() {
            let (room, end) = (slot.room()?, self.input_at + self.length);
            for offset in (0..end).step_by(WIPE.len()) {
                room.write_bytes(offset, &WIPE[..WIPE.len().min(end - offset)])?;
            }
        }
        Ok(())
    }

    /// Shares the work with any `helpers`. The frames come back in the ring in this `memory`.
    pub fn share_with(&mut self, helpers: &Helpers, memory: Mapping) {
        let frames = Frames {
            memory,
            at: self.input_at,
            length: self.length,
            reference: self.reference.clone(),
        };
        self.ahead = (helpers.count() > 0).then(|| Lookahead::new(helpers.clone(), frames));
    }

    /// Judges at `most` so many frames that the GPU holds back from its kernel. Says if there were any.
    pub fn screen(&mut self, gpu: &mut dyn Queue, dropped: u64, most: u64) -> Result<bool, Error> {
        if let Some(ahead) = &mut self.ahead {
            let held = gpu.all_held().into_iter().skip(ahead.begun());
            let pairs = held.filter_map(|it| Some([&it.input, it.output.as_ref()?]));
            ahead.start(pairs, self.skipped)?;
        }
        let mut count = 0;
        while count < most
            && let Some(Job {
                input,
                output: Some(copy),
            }) = gpu.held()?
            && let Poll::Ready(error) = self.judge(input.header()?, copy, dropped)?
        {
            self.screened.push_back(error);
            gpu.admit(error.is_none())?;
            gpu.flush()?;
            count += 1;
        }
        Ok(count > 0)
    }

    /// Readies it for the calls of [`accept`](Self::accept) with these slots, in this order.
    pub fn expect<'a>(&mut self, slots: impl Iterator<Item = &'a Slot>) -> Result<(), Error> {
        match self.ahead.as_mut().filter(|_| self.screened.is_empty()) {
            Some(ahead) => ahead.start(slots.skip(ahead.begun()).map(|it| [it; 2]), self.skipped),
            None => Ok(()),
        }
    }

    /// Whether the frame in a full slot is good. A long one takes several calls.
    pub fn accept(&mut self, slot: &Slot, dropped: u64) -> Result<Poll<bool>, Error> {
        let header = slot.header()?;
        let error = match self.screened.pop_front() {
            Some(error) => Poll::Ready(error),
            None => self.judge(header, slot, dropped)?,
        };
        let Poll::Ready(Some(offset)) = error else {
            return Ok(error.map(|_| true));
        };
        self.corrupt += 1;
        if self.corrupt <= MOST_WARNINGS {
            log::warn!(
                "frame {} is corrupt, first at byte {offset}",
                header.sequence
            );
        }
        Ok(Poll::Ready(false))
    }

    fn judge(&mut self, header: Header, slot: &Slot, dropped: u64) -> Result<Verdict, Error> {
        let verdict = match self.ahead.as_mut().map(|it| it.vouches(self.skipped)) {
            Some(Poll::Pending) => Poll::Pending,
            Some(Poll::Ready(true)) => Poll::Ready(None),
            _ => {
                let frame = slot.room()?.part(self.input_at, self.length)?;
                self.first_error(header, &frame, dropped)?
            }
        };
        if let Some(ahead) = self.ahead.as_mut().filter(|_| verdict.is_ready()) {
            ahead.pass();
        }
        Ok(verdict)
    }

    /// Compares the next part of a frame.
    ///
    /// A frame that is wholly a later one is good, and shows a gap. `dropped` is how many frames
    /// the source admits to having dropped so far.
    fn first_error(
        &mut self,
        header: Header,
        frame: &Region,
        dropped: u64,
    ) -> Result<Verdict, Error> {
        let (due, start) = (header.sequence + self.skipped, take(&mut self.passed));
        let end = frame.len().min(start + BYTES_PER_POLL);
        let offset = match self.compare(due, frame, start..end)? {
            Some(offset) => offset,
            None if end == frame.len() => return Ok(Poll::Ready(None)),
            None => {
                self.passed = end;
                return Ok(Poll::Pending);
            }
        };
        let admitted = dropped.saturating_sub(self.skipped);
        let gaps = match &self.reference {
            Some(reference) => 1..admitted.min(reference.frames.unwrap_or(1) - 1) + 1,
            None => counter_gap(due, frame)?
                .filter(|&gap| gap <= admitted || frame.len() >= SELF_EVIDENT)
                .map_or(0..0, |gap| gap..gap + 1),
        };
        for gap in gaps {
            if self.compare(due + gap, frame, 0..frame.len())?.is_none() {
                self.skipped += gap;
                return Ok(Poll::Ready(None));
            }
        }
        (self.reference.iter()).try_for_each(FrameFile::check_unchanged)?;
        Ok(Poll::Ready(Some(offset)))
    }

    fn compare(
        &mut self,
        number: u64,
        frame: &Region,
        part: Range<usize>,
    ) -> Result<Option<usize>, Error> {
        compare(&self.reference, &mut self.chunks, number, frame, part)
    }
}

#[cfg(test)]
mod tests;
