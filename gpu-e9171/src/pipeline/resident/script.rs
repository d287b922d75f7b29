//! Writing down steps: a handshake's ops and conditions, fresh labels, and a jump by a word's value.
//!
//! Peers reach VRAM through the host data path, which holds their writes back and repeats their
//! reads. So each read of a buffer that they share comes after a flush, and each write before an
//! invalidation. A frame thus has a flush of its own after its flag was seen, which may have
//! overtaken it; and a flag is written only once its frame can be read.

use ring::Location;
use ring::control::{ABORT, ATTEND, END_NOW};
use ring::handshake::{Condition, Op, Wait, mailbox};

use super::shaders::{COPIED, COPY_ORDER};
use crate::pipeline::buffers::Buffers;
use crate::{Buffer, Error, Label, Place, Register, Step, Test, pm4};

/// Stands for the control block, as [`mailbox::BUFFER`] does for the mailbox.
const CONTROL: usize = mailbox::BUFFER - 1;

/// Beyond this, a copy is worth a shader's launch.
const SHORT_COPY: u64 = 16 << 10;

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
    buffers: &'a Buffers,
    mailbox: Buffer,
    control: Buffer,
    steps: Vec<Step>,
    labels: u32,
    /// The shader for long copies within VRAM, at which the command processor is slow.
    pub copier: Option<[Step; 3]>,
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
            copier: None,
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

    pub fn ops(&mut self, ops: &[Op]) {
        for &op in ops {
            let (Op::Write(written, _) | Op::Copy(_, written, _)) = op;
            match op {
                Op::Write(to, value) => {
                    let at = self.find(to);
                    self.steps.push(Step::Write { at, value });
                }
                Op::Copy(from, to, 4)
                    if to.buffer == mailbox::BUFFER && self.buffers.is_imported(from) =>
                {
                    self.read(from, to)
                }
                Op::Copy(from, to, len) => self.copy(from, to, len),
            }
            if self.buffers.is_shared(written) {
                self.privileged(Step::InvalidateHdp);
            }
        }
    }

    /// All ones are a count, or a read that failed. If the witness answers, that failure is over.
    fn read(&mut self, register: Location, to: Location) {
        self.copy(register, to, 4);
        if let Some((witness, failed)) = self.witness {
            let believed = self.label();
            self.jump_if(!Condition::is(to, u32::MAX), believed);
            self.check_register(Some(witness), failed);
            self.copy(register, to, 4);
            self.place(believed);
        }
    }

    /// A jump cannot look at a card's register, so that is copied first.
    pub fn check_register(&mut self, holds: Option<Condition>, failed: Label) {
        if let Some(holds) = holds {
            self.copy(holds.at, COPIED, 4);
            self.jump_if(
                !Condition {
                    at: COPIED,
                    ..holds
                },
                failed,
            );
        }
    }

    fn copy(&mut self, from: Location, to: Location, len: u64) {
        self.flush_for(from);
        let is_in_vram = ![from, to]
            .into_iter()
            .any(|it| self.buffers.is_imported(it));
        let [from, to] = [from, to].map(|it| self.find(it));
        let Some(copier) = self.copier.filter(|_| is_in_vram && len > SHORT_COPY) else {
            return self.steps.push(Step::Copy { from, to, len });
        };
        let order = [from.address().0, to.address().0, len / 4].map(pm4::halves);
        for (offset, &value) in (0..).step_by(4).zip(order.as_flattened()) {
            self.ops(&[Op::Write(COPY_ORDER.plus(offset), value)]);
        }
        self.add(&copier);
    }

    /// The wait has no heartbeat, so the module ends it if the CPU stays away.
    fn privileged(&mut self, step: Step) {
        let Some(aborted) = self.attended else {
            return self.steps.push(step);
        };
        self.ops(&[Op::Write(control(ATTEND), 1)]);
        let again = self.here();
        self.jump_if(must_end_now(), aborted);
        self.jump_if(!Condition::is(control(ATTEND), 0), again);
    }

    /// Copies a register to a word. An attendant leaves the word alone, and has amdgpu take any page fault.
    pub fn read_register(&mut self, register: Register, to: Location) {
        let at = self.find(to);
        self.privileged(Step::ReadRegister { register, at });
    }

    /// Must come before a jump or a shader reads what a peer may have written there.
    pub fn flush_for(&mut self, at: Location) {
        if self.buffers.is_shared(at) {
            self.privileged(Step::FlushHdp);
        }
    }

    /// One look of a wait. It jumps if the wait is over.
    pub fn look(&mut self, Wait(fetch, holds): Wait, over: Label) {
        self.ops(fetch.as_slice());
        self.flush_for(holds.at);
        self.jump_if(holds, over);
    }

    /// Launches a shader and goes on. The word `done` becomes 1 once its results are in memory.
    pub fn start(&mut self, launch: &[Step], done: Location) {
        let at = self.find(done);
        self.steps
            .extend(launch.iter().filter(|&&it| it != Step::WriteBack));
        self.steps.push(Step::Release { at, value: 1 });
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

    pub fn jump_if(
        &mut self,
        Condition {
            at,
            mask,
            value,
            is_equal,
        }: Condition,
        to: Label,
    ) {
        let test = match is_equal {
            true => Test::Masked { mask, value },
            false => Test::NotMasked { mask, value },
        };
        let at = self.find(at);
        self.steps.push(Step::JumpIf { at, test, to });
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
        let mut pending = vec![(None, 0..cases)];
        while let Some((label, mut cases)) = pending.pop() {
            self.steps.extend(label.map(Step::Label));
            while cases.len() > 1 {
                let (to, middle) = (self.label(), cases.start + cases.len() / 2);
                let test = Test::AtLeast(u32::try_from(middle).unwrap_or(u32::MAX));
                self.steps.push(Step::JumpIf { at, test, to });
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
