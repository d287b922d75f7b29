//! Writing down steps: conditions, fresh labels, and a jump by a word's value.

use ring::Location;
use ring::control::{ABORT, END_NOW};
use ring::handshake::{Condition, mailbox};

use crate::pipeline::buffers::Buffers;
use crate::pipeline::copier::Copier;
use crate::{Buffer, Error, Label, Place, Step, Test};

/// Stands for the control block, as [`mailbox::BUFFER`] does for the mailbox.
const CONTROL: usize = mailbox::BUFFER - 1;

/// One of the [`ring::control`] words.
pub fn control(offset: u16) -> Location {
    Location {
        buffer: CONTROL,
        offset: offset.into(),
    }
}

pub fn must_end_now() -> Condition {
    !Condition::bits(control(ABORT), END_NOW, 0)
}

pub struct Script<'a> {
    pub buffers: &'a Buffers,
    mailbox: Buffer,
    control: Buffer,
    steps: Vec<Step>,
    labels: u32,
    pub copier: Copier,
    /// If the CPU does the privileged work: where the abort word leads from a wait for that.
    pub attended: Option<Label>,
    /// What shows that reads of the FPGA succeed, and where to go if they do not.
    pub witness: Option<(Condition, Label)>,
    /// Whether a location has named no buffer.
    is_foreign: bool,
}

impl<'a> Script<'a> {
    pub fn new(buffers: &'a Buffers, mailbox: Buffer, control: Buffer) -> Self {
        Self {
            buffers,
            mailbox,
            control,
            steps: Vec::new(),
            labels: 0,
            copier: Copier::default(),
            attended: None,
            witness: None,
            is_foreign: false,
        }
    }

    pub fn finish(self) -> Result<Vec<Step>, Error> {
        (!self.is_foreign)
            .then_some(self.steps)
            .ok_or(Error::Foreign)
    }

    pub fn find(&mut self, at: Location) -> Place {
        let buffer = match at.buffer {
            mailbox::BUFFER => Ok(self.mailbox),
            CONTROL => Ok(self.control),
            _ => self.buffers.buffer(at),
        };
        self.is_foreign |= buffer.is_err();
        buffer.unwrap_or(self.mailbox).at(at.offset)
    }

    pub fn add(&mut self, steps: &[Step]) {
        self.steps.extend(steps);
    }

    /// Launches a shader and goes on. The word `done` becomes 1 once its results are in memory.
    pub fn start(&mut self, launch: &[Step], done: Location) {
        let at = self.find(done);
        self.steps
            .extend(launch.iter().filter(|&&it| it != Step::WriteBack));
        self.steps.push(Step::Release { at, value: 1 });
    }

    /// Runs a shader, and leaves every cache fresh for the next one and for jumps.
    pub fn run(&mut self, [invalidate, dispatch, _]: [Step; 3]) {
        self.add(&[invalidate, dispatch, Step::WriteBackAndInvalidate]);
    }

    pub fn timestamp(&mut self, at: Location) {
        let at = self.find(at);
        self.steps.push(Step::Timestamp { at });
    }

    /// A label that is yet to be placed.
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn place(&mut self, label: Label) -> Label {
        self.steps.push(Step::Label(label));
        label
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label)
    }

    pub fn jump(&mut self, to: Label) {
        self.steps.push(Step::Jump(to));
    }

    pub fn jump_if(&mut self, holds: Condition, to: Label) {
        self.refresh(holds.at);
        self.jump_if_cached(holds, to);
    }

    pub fn refresh(&mut self, at: Location) {
        let at = self.find(at);
        self.steps.push(Step::Refresh { at });
    }

    /// For a word that has not changed since a refresh, or has not been read since.
    pub fn jump_if_cached(&mut self, holds: Condition, to: Label) {
        let Condition { mask, value, .. } = holds;
        let test = match holds.is_equal {
            true => Test::Masked { mask, value },
            false => Test::NotMasked { mask, value },
        };
        let at = self.find(holds.at);
        self.steps.push(Step::JumpIfCached { at, test, to });
    }

    /// Jumps if the time `at` is before the one at `due`.
    pub fn jump_if_before(&mut self, at: Location, due: Location, to: Label) {
        let (at, other) = (self.find(at), self.find(due));
        self.steps.push(Step::JumpIfBelow { at, other, to });
    }

    pub fn jump_if_other(&mut self, at: Location, other: Location, to: Label) {
        let (at, other) = (self.find(at), self.find(other));
        self.steps.push(Step::JumpIfOther { at, other, to });
    }

    /// Runs `body` for the one of so many `cases` whose index is in `word`, which it finds by halving.
    pub fn switch(&mut self, word: Location, cases: usize, mut body: impl FnMut(&mut Self, usize)) {
        let (at, end) = (self.find(word), self.label());
        self.steps
            .extend((cases > 1).then_some(Step::Refresh { at }));
        let mut pending = vec![(None, 0..cases)];
        while let Some((label, mut cases)) = pending.pop() {
            self.steps.extend(label.map(Step::Label));
            while cases.len() > 1 {
                let (to, middle) = (self.label(), cases.start + cases.len() / 2);
                let test = Test::AtLeast(u32::try_from(middle).unwrap_or(u32::MAX));
                self.steps.push(Step::JumpIfCached { at, test, to });
                pending.push((Some(to), middle..cases.end));
                cases.end = middle;
            }
            cases.for_each(|case| body(self, case));
            if !pending.is_empty() {
                self.jump(end);
            }
        }
        self.place(end);
    }
}
