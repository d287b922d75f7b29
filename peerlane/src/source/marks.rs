//! Finding out whether an MM source writes its frames where the configuration says.
//!
//! Its counter runs on whether it does or not, so both ends of its first buffers are marked before it starts.

use std::hash::{BuildHasher, RandomState};

use config::design::Port;
use fpga_xilinx::Direction::FromCard;
use pcie::{CardAddr, Le32, Size};
use ring::Slot;

use crate::devices::Setup;
use crate::error::Error;
use crate::route::{Path, View};

/// The second shows that the buffers are as far apart as is said.
const MARKED_FRAMES: u64 = 2;

/// The marks in a source's buffers. A run of a source that has none has no `frames`.
#[derive(Default)]
pub struct Marks {
    pub word: u32,
    /// The buffers of its first frames.
    pub frames: Vec<CardAddr>,
    /// The offset of a frame's last whole word.
    last: u64,
}

impl Marks {
    /// Marks a stopped source, whose next frame has the number `first`.
    pub fn place(
        setup: &mut Setup,
        path: &dyn Path,
        port: &Port,
        first: u32,
    ) -> Result<Self, Error> {
        let size = setup.spec.frame_size(FromCard);
        let Some(memory) = port.markable() else {
            return Ok(Self::default());
        };
        let (memory, last) = (memory.for_frames(size), (size.0 & !3) - 4);
        let frames = (0..memory.buffers().min(MARKED_FRAMES)).map(|it| u64::from(first) + it);
        let mut frames = Vec::from_iter(frames.map(|it| memory.buffer_of(it)));
        let ends = frames.iter().flat_map(|it| [*it, CardAddr(it.0 + last)]);
        let [a, b, c, ..] = RandomState::new().hash_one(()).to_le_bytes();
        let word = Le32::from_bytes([a, b, c, 0xc3]);
        let is_marked = path.write_card(setup, &Vec::from_iter(ends), word);
        if !is_marked.map_err(|it| Error::Marking(it.into()))? {
            frames.clear();
        }
        Ok(Self {
            word: word.get(),
            frames,
            last,
        })
    }
}

/// The same in a run that the CPU drives, with where it finds them.
pub struct Marked {
    marks: Marks,
    view: View,
}

impl Marked {
    /// `stride` is that of the slots.
    pub fn new(marks: Marks, view: View, stride: Size) -> Option<Self> {
        let it = Self { marks, view };
        // So that no page fault holds a frame up.
        for (slot, &buffer) in (0..).zip(&it.marks.frames) {
            let _ = [0, it.marks.last].map(|at| it.is_marked(slot * stride.0, buffer, at));
        }
        (!it.marks.frames.is_empty()).then_some(it)
    }

    /// Fails if the frame of this number, which has just arrived in `slot`, has kept a mark. Says
    /// whether a later one could have.
    #[cold]
    pub fn check(&self, slot: &Slot, sequence: u64) -> Result<bool, Error> {
        let Some(&buffer) = self.marks.frames.get(index(sequence)) else {
            return Ok(false);
        };
        let is_marked = |at| self.is_marked(slot.offset_among_frames(), buffer, at);
        if is_marked(0)? {
            Err(Error::Unwritten(sequence))
        } else if is_marked(self.marks.last)? {
            Err(Error::ShortFrame(sequence))
        } else {
            Ok(true)
        }
    }

    /// Each read may cross the bus, and the first nearly always tells.
    fn is_marked(&self, slot: u64, buffer: CardAddr, offset: u64) -> Result<bool, Error> {
        for (at, due) in (offset..).zip(self.marks.word.to_le_bytes()) {
            let mut found = [0];
            match &self.view {
                View::Slots(frames) => frames.read_bytes(index(slot + at), &mut found),
                View::Card(window, start) => {
                    window.read_bytes(index(buffer.0 - start.0 + at), &mut found)
                }
            }?;
            if found != [due] {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn index(offset: u64) -> usize {
    offset.try_into().unwrap_or(usize::MAX)
}
