//! Putting frames into a ring's slots, many at once where there are threads for it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use ring::Cursor;

use super::listener::Listener;
use crate::error::Error;
use crate::files::FrameFile;
use crate::helpers::{Helpers, PIECE, WORTH_A_THREAD, pieces};
use crate::verify::write_counter;

/// With smaller pieces, the thread that hands them out cannot keep a link busy.
const LARGEST_PIECE: usize = 1 << 20;

#[derive(Clone)]
pub enum Contents {
    File(FrameFile),
    /// As with a pipe, each frame comes in its turn, and none is filled from here.
    Network(Listener),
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
            Contents::Network(_) | Contents::Untouched => Ok(()),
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
    /// The first number of those that are over, and have not been taken.
    gathered: Option<u64>,
}

impl Fills {
    /// For a ring of so many `slots`, whose frames have `length` bytes.
    pub fn new(contents: Contents, slots: usize, length: usize, helpers: Helpers) -> Self {
        // A quarter of the ring has a piece for each thread.
        let share = (slots * length / 4)
            .checked_div(helpers.count())
            .unwrap_or(0);
        Self {
            contents,
            length,
            helpers,
            piece: share.clamp(PIECE, LARGEST_PIECE) / PIECE * PIECE,
            pending: VecDeque::new(),
            gathered: None,
        }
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
        let has_work = !matches!(self.contents, Contents::Untouched);
        match has_work && self.helpers.count() > 0 && bytes >= WORTH_A_THREAD as u64 {
            true => pieces(length, self.piece).for_each(|it| self.helpers.spawn(task(it))),
            false => task(0..length)(),
        }
    }

    /// The numbers of the oldest fills that are over: at `least` so many, or else all. Unless that is 0,
    /// the numbers must have no gaps.
    pub fn take_finished(&mut self, least: u64) -> Result<Option<Range<u64>>, Error> {
        while let Some((numbers, errors)) = self.pending.front() {
            match errors.try_recv() {
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => {}
                Ok(error) => return Err(error),
            }
            let numbers = *self.gathered.get_or_insert(numbers.start)..numbers.end;
            self.pending.pop_front();
            if self.pending.is_empty() || numbers.end - numbers.start >= least {
                self.gathered = None;
                return Ok(Some(numbers));
            }
        }
        Ok(None)
    }
}

/// The ring's memory may be the caller's, who gets it back with no thread still writing to it.
impl Drop for Fills {
    fn drop(&mut self) {
        self.pending.iter().flat_map(|it| &it.1).for_each(drop);
    }
}

#[cfg(test)]
mod tests {
    use pcie::{Mapping, Size};
    use ring::Layout;

    use super::*;

    #[test]
    fn fills_gather_until_there_are_enough_or_no_more() {
        let memory = Mapping::anonymous(9 * 4096).unwrap();
        let slots = Cursor::new(&memory, &memory, Layout::new(8, Size(4)).unwrap());
        let mut fills = Fills::new(Contents::Untouched, 8, 4, Helpers::default());
        (0..4).for_each(|it| fills.start(slots.clone(), it..it + 1));
        let (unfinished, errors) = mpsc::channel();
        fills.pending.push_back((4..5, errors));
        let found = [(); 2].map(|()| fills.take_finished(3).unwrap());
        drop(unfinished);
        assert_eq!(found, [Some(0..3), None]);
        assert_eq!(fills.take_finished(3).unwrap(), Some(3..5));
    }
}
