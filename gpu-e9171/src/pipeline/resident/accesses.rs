//! The steps for a handshake's reads and writes, with all that makes them safe.
//!
//! Peers reach VRAM through the host data path, which holds their writes back and repeats their
//! reads. So each read of a buffer that they share comes after a flush, and each write before an
//! invalidation. A frame thus has a flush of its own after its flag was seen, which may have
//! overtaken it; and a flag is written only once its frame can be read.

use ring::Location;
use ring::control::ATTEND;
use ring::handshake::{Condition, Op, Wait, mailbox};

use super::script::{Script, control, must_end_now};
use super::shaders::COPIED;
use crate::{Label, Place, Register, Step};

impl Script<'_> {
    pub fn ops(&mut self, ops: &[Op]) {
        ops.chunks(1).for_each(|it| self.unannounced_ops(it));
    }

    /// No peer reads what these write before a later one tells it to, so they share an invalidation.
    pub fn unannounced_ops(&mut self, ops: &[Op]) {
        let mut shared = None;
        for &op in ops {
            let (Op::Write(written, _) | Op::Copy(_, written, _)) = op;
            shared = shared.or(self.buffers.is_shared(written).then_some(written));
            match op {
                Op::Write(to, value) => {
                    let at = self.find(to);
                    self.add(&[Step::Write { at, value }]);
                }
                Op::Copy(from, to, 4)
                    if to.buffer == mailbox::BUFFER && self.buffers.is_imported(from) =>
                {
                    self.read(from, to)
                }
                Op::Copy(from, to, len) => self.copy(from, to, len),
            }
        }
        shared.iter().for_each(|&it| self.invalidate_for(it));
    }

    /// Whoever uses what these read from registers must doubt all ones.
    pub fn unconfirmed_ops(&mut self, ops: &[Op]) {
        let witness = self.witness.take();
        self.ops(ops);
        self.witness = witness;
    }

    /// All ones are a count, or a read that failed. If the witness answers, that failure is over.
    fn read(&mut self, register: Location, to: Location) {
        self.copy(register, to, 4);
        if self.witness.is_some() {
            let believed = self.label();
            self.jump_if(!Condition::is(to, u32::MAX), believed);
            self.check_witness();
            self.copy(register, to, 4);
            self.place(believed);
        }
    }

    pub fn check_witness(&mut self) {
        if let Some((witness, failed)) = self.witness {
            self.check_register(Some(witness), failed);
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
        match is_in_vram {
            true => self.add(&self.copier.copy(from, to, len)),
            false => self.add(&[Step::Copy { from, to, len }]),
        }
    }

    /// The wait has no heartbeat, so the module ends it if the CPU stays away.
    fn privileged(&mut self, step: Step) {
        let Some(aborted) = self.attended else {
            return self.add(&[step]);
        };
        self.ops(&[Op::Write(control(ATTEND), 1)]);
        let again = self.here();
        self.jump_if(must_end_now(), aborted);
        self.jump_if(!Condition::is(control(ATTEND), 0), again);
    }

    /// Copies a register to a word. An attendant leaves the word alone, and has amdgpu take any page fault.
    pub fn read_register(&mut self, register: Register, at: Place) {
        self.privileged(Step::ReadRegister { register, at });
    }

    /// Must come before a jump or a shader reads what a peer may have written there.
    pub fn flush_for(&mut self, at: Location) {
        if self.buffers.is_shared(at) {
            self.privileged(Step::FlushHdp);
        }
    }

    /// Must follow a write of what a peer is to read there.
    pub fn invalidate_for(&mut self, at: Location) {
        if self.buffers.is_shared(at) {
            self.privileged(Step::InvalidateHdp);
        }
    }

    /// One look of a wait. It jumps if the wait is over.
    pub fn look(&mut self, Wait(fetch, holds): Wait, over: Label) {
        self.ops(fetch.as_slice());
        self.flush_for(holds.at);
        self.jump_if(holds, over);
    }
}
