//! Comparing every byte of a frame with what it should be. A loop's GPU does the same by itself.

use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;

use pcie::{Le32, Region, Size};
use ring::{Header, Job, Queue, Slot, WIPE_BYTE};

use crate::error::Error;
use crate::files::FrameFile;
use crate::helpers::{Helpers, PIECE, pieces};
use crate::options::Expected;

/// About how much the CPU reads before the devices are served again.
pub const BYTES_PER_POLL: usize = 256 << 10;
const CHUNK: usize = 16 << 10;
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
    pub helpers: Helpers,
    /// How many of the next frames they have found right.
    vouched: usize,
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
            helpers: Helpers::default(),
            vouched: 0,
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

    /// Has the helpers compare the next `frames`, each in a slot and with the header of the first of a
    /// pair. From the first that is not right, or cannot be read, they are left to be judged in turn.
    fn look_ahead<'a>(&mut self, frames: impl Iterator<Item = [&'a Slot; 2]>) {
        if self.helpers.0.is_none() || self.vouched > 0 || self.is_midway() {
            return;
        }
        let (length, frames) = (self.length, Vec::from_iter(frames.enumerate()));
        let runs = frames.chunks((PIECE / length).max(1));
        let tasks =
            Vec::from_iter(runs.flat_map(|run| pieces(length, PIECE).map(move |it| (run, it))));
        let right = AtomicUsize::new(frames.len());
        self.helpers.for_each(&tasks, |(run, part)| {
            let mut chunks = [(); 2].map(|()| vec![0; CHUNK.min(length)]);
            let mut check = |[named, slot]: [&Slot; 2]| {
                let due = named.header()?.sequence + self.skipped;
                let frame = slot.room()?.part(self.input_at, length)?;
                compare(&self.reference, &mut chunks, due, &frame, part.clone())
            };
            for &(index, slots) in *run {
                if index < right.load(Ordering::Relaxed) && !matches!(check(slots), Ok(None)) {
                    right.fetch_min(index, Ordering::Relaxed);
                }
            }
        });
        self.vouched = right.into_inner();
    }

    /// Judges at `most` so many frames that the GPU holds back from its kernel. Says if there were any.
    pub fn screen(&mut self, gpu: &mut dyn Queue, dropped: u64, most: u64) -> Result<bool, Error> {
        let held = gpu.all_held().into_iter();
        self.look_ahead(held.filter_map(|it| Some([&it.input, it.output.as_ref()?])));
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
    pub fn expect<'a>(&mut self, slots: impl Iterator<Item = &'a Slot>) {
        if self.screened.is_empty() {
            self.look_ahead(slots.map(|it| [it; 2]));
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
        if self.vouched > 0 {
            self.vouched -= 1;
            return Ok(Poll::Ready(None));
        }
        let frame = slot.room()?.part(self.input_at, self.length)?;
        self.first_error(header, &frame, dropped)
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

/// The first wrong byte in this `part` of the frame with that `number`.
fn compare(
    reference: &Option<FrameFile>,
    chunks: &mut [Vec<u8>; 2],
    number: u64,
    frame: &Region,
    part: Range<usize>,
) -> Result<Option<usize>, Error> {
    for offset in part.clone().step_by(CHUNK) {
        let len = CHUNK.min(part.end - offset);
        let [found, due] = chunks.each_mut().map(|it| &mut it[..len]);
        frame.read_bytes(offset, found)?;
        let error = match reference {
            Some(file) => {
                file.read_at(file.offset_of(number) + offset as u64, due)?;
                let is_wrong = due != found;
                is_wrong
                    .then(|| found.iter().zip(due).position(|(a, b)| a != b))
                    .flatten()
            }
            None => compare_with_counter(counter_at(number, frame.len(), offset), found),
        };
        if let Some(at) = error {
            return Ok(Some(offset + at));
        }
    }
    Ok(None)
}

/// The counter's value at byte `offset` of frame `number`.
fn counter_at(number: u64, length: usize, offset: usize) -> u32 {
    let before = number.wrapping_mul(length.div_ceil(4) as u64);
    (before.wrapping_add(offset as u64 / 4) & 0xffff_ffff) as u32
}

/// How many frames after `due` this one's first word belongs, if it starts a later frame at all.
fn counter_gap(due: u64, frame: &Region) -> Result<Option<u64>, Error> {
    let ahead = frame
        .load::<Le32>(0)?
        .get()
        .wrapping_sub(counter_at(due, frame.len(), 0));
    let words = frame.len().div_ceil(4) as u64;
    let ahead = u64::try_from(ahead.cast_signed()).ok();
    Ok(ahead
        .filter(|&ahead| ahead > 0 && ahead % words == 0)
        .map(|ahead| ahead / words))
}

fn compare_with_counter(first: u32, found: &[u8]) -> Option<usize> {
    // The usual case is one pass over pairs of words, with no branch in it. Where the counter wraps,
    // that would carry from one word into the other.
    let (pairs, tail) = found.as_chunks::<8>();
    let wraps = u64::from(first) + found.len() as u64 >= 1 << 32;
    let (pair, step) = (u64::from(first), 2 << 32 | 2);
    let start = (pair | (pair + 1) << 32, 0);
    let (next, wrong_bits) = pairs.iter().fold(start, |(due, wrong_bits), pair| {
        let wrong = u64::from_le_bytes(*pair) ^ due;
        (due.wrapping_add(step), wrong_bits | wrong)
    });
    if !wraps && wrong_bits == 0 && next.to_le_bytes().starts_with(tail) {
        return None;
    }
    let due = (0..).flat_map(|index| first.wrapping_add(index).to_le_bytes());
    found.iter().zip(due).position(|(&found, due)| found != due)
}

/// Writes the counter's frame `number`, of `length` bytes, from its byte `offset` on. Its last word
/// may be cut short.
pub fn write_counter(number: u64, length: usize, offset: usize, to: &Region) -> Result<(), Error> {
    let mut chunk = [[0; 4]; 1024];
    for done in (0..to.len()).step_by(size_of_val(&chunk)) {
        let (first, len) = (counter_at(number, length, offset + done), to.len() - done);
        for (word, index) in chunk.iter_mut().take(len.div_ceil(4)).zip(0..) {
            *word = first.wrapping_add(index).to_le_bytes();
        }
        let bytes = chunk.as_flattened();
        to.write_bytes(done, &bytes[..len.min(bytes.len())])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
