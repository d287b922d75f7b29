//! Having other threads compare the next frames, while the one that drives the devices goes on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;

use pcie::Mapping;
use ring::Slot;

use super::compare::{CHUNK, compare};
use crate::error::Error;
use crate::files::FrameFile;
use crate::helpers::{Helpers, PIECE, WORTH_A_THREAD, pieces};

/// The threads only vouch for frames. One that is not right, or cannot be read, is left to be judged in turn.
#[derive(Clone)]
pub struct Lookahead {
    helpers: Helpers,
    ring: Arc<Frames>,
    /// Oldest first, and how many of their frames have yet to be passed.
    runs: VecDeque<Run>,
    begun: usize,
}

/// Where frames come back, and what they should be.
pub struct Frames {
    pub memory: Mapping,
    /// Where in its slot each lies.
    pub at: usize,
    pub length: usize,
    pub reference: Option<FrameFile>,
}

/// Frames that follow each other.
#[derive(Clone)]
struct Run {
    count: usize,
    passed: usize,
    /// How many are right, from the first on. Each of its tasks holds this until it is over.
    right: Arc<AtomicUsize>,
    /// The gap between sequence numbers and contents with which they were compared.
    skipped: u64,
}

impl Lookahead {
    pub fn new(helpers: Helpers, ring: Frames) -> Self {
        Self {
            helpers,
            ring: Arc::new(ring),
            runs: VecDeque::new(),
            begun: 0,
        }
    }

    /// How many of the next frames it has started on.
    pub fn begun(&self) -> usize {
        self.begun
    }

    /// Starts on the `frames` after those. Each lies in the second slot of a pair, and has the header of the first.
    pub fn start<'a>(
        &mut self,
        frames: impl Iterator<Item = [&'a Slot; 2]>,
        skipped: u64,
    ) -> Result<(), Error> {
        let place = |[named, slot]: [&Slot; 2]| {
            let offset = usize::try_from(slot.frame_offset()).unwrap_or(usize::MAX);
            Ok((offset, named.header()?.sequence + skipped))
        };
        let places = frames.map(place);
        let (places, length) = (places.collect::<Result<Vec<_>, Error>>()?, self.ring.length);
        if places.len() * length < WORTH_A_THREAD {
            return Ok(());
        }
        for places in places.chunks((PIECE / length).max(1)) {
            let (count, right) = (places.len(), Arc::new(AtomicUsize::new(places.len())));
            for part in pieces(length, PIECE) {
                let (ring, places, right) = (self.ring.clone(), places.to_vec(), right.clone());
                self.helpers.spawn(move || {
                    let mut chunks = [(); 2].map(|()| vec![0; CHUNK.min(length)]);
                    let is_wrong = |&(offset, due): &(usize, u64)| {
                        let frame = ring.memory.view(offset.saturating_add(ring.at), length);
                        let compared = frame.map(|it| {
                            compare(&ring.reference, &mut chunks, due, &it, part.clone())
                        });
                        !matches!(compared, Ok(Ok(None)))
                    };
                    if let Some(index) = places.iter().position(is_wrong) {
                        right.fetch_min(index, Ordering::Relaxed);
                    }
                });
            }
            self.begun += count;
            self.runs.push_back(Run {
                count,
                passed: 0,
                right,
                skipped,
            });
        }
        Ok(())
    }

    /// Whether the next frame is known to be right, where so many have been `skipped`.
    pub fn vouches(&mut self, skipped: u64) -> Poll<bool> {
        let Some(run) = self.runs.front_mut() else {
            return Poll::Ready(false);
        };
        Arc::get_mut(&mut run.right).map_or(Poll::Pending, |right| {
            Poll::Ready(run.passed < *right.get_mut() && run.skipped == skipped)
        })
    }

    /// The next frame has been judged.
    pub fn pass(&mut self) {
        if let Some(run) = self.runs.front_mut() {
            (run.passed, self.begun) = (run.passed + 1, self.begun - 1);
            self.runs.pop_front_if(|it| it.passed == it.count);
        }
    }
}
