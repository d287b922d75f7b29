//! Whether a frame may go on: no page fault, no fault of the kernel's, and nobody has said to end.
//!
//! An access that faults goes to a dummy page, and the job goes on. The module sets its word before
//! amdgpu clears the status, so if the status is read first, one of the two shows the fault.

use ring::control::{self, END_NOW, Ending};
use ring::handshake::Condition;

use super::builder::Builder;
use super::script::{Script, control};
use super::shaders::{COPIED, ENDING};
use crate::{Label, Register, Step, Test};

impl Builder<'_> {
    /// Reads the status behind the kernel's error word, so that one branch serves both. The kernel's end
    /// has refreshed that word.
    pub fn check_kernel(&self, script: &mut Script) {
        let (error, sound, faulted) = (self.kernel.error, script.label(), Ending::PageFault);
        script.read_register(Register::FaultStatus, error.plus(4));
        script.add(&[
            Step::JumpIfClear {
                at: error,
                mask: u64::MAX,
                to: sound,
            },
            Step::JumpIf {
                at: error.plus(4),
                test: Test::NotEqual(0),
                to: self.exit(faulted),
            },
        ]);
        check_mark(script, self.exit(faulted));
        script.jump(self.exit(Ending::KernelFault));
        script.place(sound);
    }

    /// Reads the module's word and the abort word at once. amdgpu may end a hung kernel and let us
    /// go on, with half an output. The first check after the kernel's end finds them fresh.
    pub fn check_control(&self, script: &mut Script, faulted: Label, is_first: bool) {
        const { assert!(control::PAGE_FAULT == control::ABORT + 4) };
        if !is_first || self.run.is_attended {
            script.refresh(control(control::ABORT));
        }
        let (at, to) = (script.find(control(control::ABORT)), script.label());
        let mask = u64::from(u32::MAX) << 32 | u64::from(END_NOW);
        script.add(&[Step::JumpIfClear { at, mask, to }]);
        check_mark(script, faulted);
        script.jump(self.exit(Ending::Aborted));
        script.place(to);
    }

    /// The first half of the check of the GPU's own copies to the sinks.
    pub fn check_status(&self, script: &mut Script) {
        let at = script.find(COPIED);
        script.read_register(Register::FaultStatus, at);
        if !self.run.is_attended {
            script.jump_if(!Condition::is(COPIED, 0), self.copy_faulted);
        }
    }

    /// The GPU records only its first fault, so after the kernel's own the safe frame goes unchecked.
    pub fn check_safe_copies(&self, script: &mut Script) {
        let checked = script.label();
        script.jump_if(Condition::is(ENDING, Ending::PageFault as u32), checked);
        self.check_status(script);
        check_mark(script, self.copy_faulted);
        script.place(checked);
    }
}

fn check_mark(script: &mut Script, faulted: Label) {
    script.jump_if(!Condition::is(control(control::PAGE_FAULT), 0), faulted);
}
