//! Putting frames into a ring's slots. One core copies a fraction of what a workstation's link
//! carries, so there several do.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::{io, thread};

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use ring::Cursor;

use crate::error::Error;
use crate::files::FrameFile;
use crate::verify::write_counter;

/// How much one thread fills at a time.
const PIECE: usize = 256 << 10;
/// Less is done before another thread would have begun.
const WORTH_A_THREAD: usize = 32 << 10;
/// For the source's own thread, the sinks' and the one that drives the GPU.
const OTHER_CORES: usize = 3;
const MOST_THREADS: usize = 16;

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
    threads: Option<ThreadPool>,
    /// Each with the errors of its pieces. It is over once they have all hung up.
    pending: VecDeque<(Range<u64>, Receiver<Error>)>,
}

impl Fills {
    /// Frames have `length` bytes. Without `spare_cores`, the caller's thread does the work.
    pub fn new(contents: Contents, length: usize, spare_cores: bool) -> Result<Self, Error> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let count = cores.saturating_sub(OTHER_CORES).min(MOST_THREADS);
        let has_work = !matches!(contents, Contents::Untouched);
        let threads = (spare_cores && has_work && count > 1)
            .then(|| ThreadPoolBuilder::new().num_threads(count).build());
        Ok(Self {
            contents,
            length,
            threads: (threads.transpose()).map_err(|it| Error::Host(io::Error::other(it)))?,
            pending: VecDeque::new(),
        })
    }

    /// How many frames one fill should have at most.
    pub fn most_frames(&self) -> u64 {
        (PIECE / self.length).max(1) as u64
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
        match (self.threads.as_ref()).filter(|_| bytes >= WORTH_A_THREAD as u64) {
            Some(threads) => (0..length)
                .step_by(PIECE)
                .for_each(|at| threads.spawn_fifo(task(at..length.min(at + PIECE)))),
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
