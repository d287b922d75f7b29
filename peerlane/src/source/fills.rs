//! Putting frames into a ring's slots, many at once where there are threads for it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use ring::Cursor;

use crate::error::Error;
use crate::files::FrameFile;
use crate::helpers::{Helpers, PIECE, pieces};
use crate::verify::write_counter;

/// With smaller pieces, the thread that hands them out cannot keep a link busy.
const LARGEST_PIECE: usize = 1 << 20;
/// Less is done before another thread would have begun.
const WORTH_A_THREAD: usize = 32 << 10;

#[derive(Clone)]
pub enum Contents {
    File(FrameFile),
    Counter,
    Untouched,
}

/// Frames with these numbers, in neighbouring slots from a cursor's on.
#[derive(Clone)]
struct Run {
    contents: Contents,
    slots: Cursor,
    numbers: Range<u64>,
    length: usize,
}

impl Run {
    /// Fills this `part` of each frame. Unless that is the whole, there is only one.
    fn fill(&self, part: Range<usize>) -> Result<(), Error> {
        let frames = self.slots.frames(self.length).zip(self.numbers.clone());
        let parts = frames.map(|(frame, _)| frame?.part(part.start, part.len()));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        match &self.contents {
            Contents::File(file) => file.read_frames(self.numbers.start, part.start, &parts),
            Contents::Counter => (parts.iter().zip(self.numbers.clone()))
                .try_for_each(|(to, number)| write_counter(number, self.length, part.start, to)),
            Contents::Untouched => Ok(()),
        }
    }
}

/// Fills that are under way, oldest first.
pub struct Fills {
    contents: Contents,
    length: usize,
    helpers: Helpers,
    piece: usize,
    /// Each with the errors of its pieces. It is over once they have all hung up.
    pending: VecDeque<(Range<u64>, Receiver<Error>)>,
}

impl Fills {
    /// For a ring of so many `slots`, whose frames have `length` bytes.
    pub fn new(
        contents: Contents,
        slots: usize,
        length: usize,
        threads: usize,
    ) -> Result<Self, Error> {
        let has_work = !matches!(contents, Contents::Untouched);
        // A quarter of the ring has a piece for each thread.
        let share = (slots * length / 4).checked_div(threads).unwrap_or(0);
        Ok(Self {
            contents,
            length,
            helpers: Helpers::new(if has_work { threads } else { 0 })?,
            piece: share.clamp(PIECE, LARGEST_PIECE) / PIECE * PIECE,
            pending: VecDeque::new(),
        })
    }

    /// How many frames one fill should have at most.
    pub fn most_frames(&self) -> u64 {
        (self.piece / self.length).max(1) as u64
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Starts on the frames with these `numbers`, in the empty slots from a cursor's on.
    pub fn start(&mut self, slots: Cursor, numbers: Range<u64>) {
        let (length, (errors, receiver)) = (self.length, mpsc::channel());
        let bytes = (numbers.end - numbers.start) * length as u64;
        self.pending.push_back((numbers.clone(), receiver));
        let run = Run {
            contents: self.contents.clone(),
            slots,
            numbers,
            length,
        };
        let task = |part| {
            let (run, errors) = (run.clone(), errors.clone());
            move || _ = run.fill(part).map_err(|error| errors.send(error))
        };
        match (self.helpers.0.as_ref()).filter(|_| bytes >= WORTH_A_THREAD as u64) {
            Some(threads) => pieces(length, self.piece).for_each(|it| threads.spawn_fifo(task(it))),
            None => task(0..length)(),
        }
    }

    /// The numbers of the oldest fill, if it is over.
    pub fn take_finished(&mut self) -> Result<Option<Range<u64>>, Error> {
        match self.pending.front().map(|(_, errors)| errors.try_recv()) {
            None | Some(Err(TryRecvError::Empty)) => Ok(None),
            Some(Err(TryRecvError::Disconnected)) => Ok(self.pending.pop_front().map(|it| it.0)),
            Some(Ok(error)) => Err(error),
        }
    }
}

/// The ring's memory may be the caller's, who gets it back with no thread still writing to it.
impl Drop for Fills {
    fn drop(&mut self) {
        self.pending.iter().flat_map(|it| &it.1).for_each(drop);
    }
}
