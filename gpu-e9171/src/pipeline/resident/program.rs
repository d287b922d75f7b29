//! The one job that is the loop.
//!
//! ```text
//! round:    wait for room at the sink, and then for a frame; fetch it
//!           admit: count what was lost, and point the kernel at the frame
//!           the user's kernel
//!           send and publish the output, unless there has been a page fault
//! release:  hand the slot back
//!           settle: count and time the frame; go round again
//! ```
//!
//! Every wait beats the heartbeat and looks at the abort word, so none can outlast either.

use ring::LoopSettings;
use ring::control::{self, Abort, Ending, Waiting};
use ring::handshake::{Condition, Op, Progress, SinkHandshake, SinkPhase, Transfer, Wait, mailbox};

use super::script::{Script, control};
use super::shaders::*;
use crate::pipeline::kernel::Loaded;
use crate::{Error, Label, Step, Test};

pub struct Builder<'a> {
    kernel: &'a Loaded,
    shaders: &'a Shaders,
    run: &'a LoopSettings,
    /// The one whose progress and counters are followed.
    sink: &'a SinkHandshake,
    /// The ways out.
    finished: Label,
    aborted: Label,
    dma_error: Label,
    kernel_fault: Label,
    page_fault: Label,
    /// For an ending that a shader has set.
    drain: Label,
}

fn must_end_now() -> Condition {
    !Condition::bits(control(control::ABORT), !(Abort::Finish as u32), 0)
}

fn say(script: &mut Script, waiting: Waiting) {
    script.ops(&[Op::Write(control(control::WAITING), waiting as u32)]);
}

impl Builder<'_> {
    pub fn steps(
        mut script: Script,
        kernel: &Loaded,
        shaders: &Shaders,
        run: &LoopSettings,
    ) -> Result<Vec<Step>, Error> {
        let no_sink = SinkHandshake::default();
        let builder = Builder {
            kernel,
            shaders,
            run,
            sink: run.sinks.first().unwrap_or(&no_sink),
            finished: script.label(),
            aborted: script.label(),
            dma_error: script.label(),
            kernel_fault: script.label(),
            page_fault: script.label(),
            drain: script.label(),
        };
        let gate = script.here();
        builder.beat(&mut script);
        script.jump_if(Condition::is(control(control::GO), 0), gate);
        builder.read_sink(&mut script);
        script.ops(&[
            Op::Copy(mailbox::ERRORS, FIRST_ERRORS, 4),
            Op::Copy(mailbox::CHECKSUM, FIRST_CHECKSUM, 4),
        ]);
        script.timestamp(STARTED);
        builder.rounds(&mut script);
        builder.endings(&mut script);
        script.finish()
    }

    fn rounds(&self, script: &mut Script) {
        let (shaders, source) = (self.shaders, &self.run.source);
        let (release, unusual) = (script.label(), script.label());
        let round = script.here();
        self.take_frame(script);

        let judge = script.here();
        script.ops(&source.read);
        script.timestamp(NOW);
        script.add(&shaders.admit);
        script.jump_if(!Condition::is(VERDICT, RUN), unusual);
        if let Some(compare) = &shaders.compare {
            script.add(compare);
            script.jump_if(!Condition::is(WRONG, NOTHING_WRONG), release);
        }
        script.add(&self.kernel.steps);
        self.check_pages(script);
        script.add(&[Step::JumpIf {
            at: self.kernel.error,
            test: Test::NotEqual(0),
            to: self.kernel_fault,
        }]);
        // amdgpu may end a hung kernel and let us go on, with half an output.
        script.jump_if(must_end_now(), self.aborted);
        self.give_frame(script);

        script.place(release);
        script.add(shaders.wipe.as_slice().as_flattened());
        script.switch(SOURCE_PHASE, source.phases.len(), |script, phase| {
            script.ops(&source.phases[phase].release)
        });
        script.ops(self.sink.read_errors.as_slice());
        script.add(&shaders.settle);
        if shaders.digest.is_some() {
            self.drain(script);
        }
        script.jump_if(Condition::is(ENDING, 0), round);
        script.jump(self.drain);

        script.place(unusual);
        script.jump_if(Condition::is(VERDICT, DISCARD), release);
        script.jump_if(!Condition::is(VERDICT, ASK_AGAIN), self.drain);
        self.beat(script);
        script.jump(judge);
    }

    /// What each sink does in one of their common phases.
    fn sinks(&self, phase: usize) -> impl Iterator<Item = &SinkPhase> {
        self.run
            .sinks
            .iter()
            .map(move |it| &it.phases[phase % it.phases.len()])
    }

    /// Room comes first, so that a frame does not grow old in our hands.
    fn take_frame(&self, script: &mut Script) {
        if self.sinks(0).any(|it| it.room.is_some()) {
            say(script, Waiting::Sink);
            script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
                for room in self.sinks(phase).filter_map(|it| it.room) {
                    self.wait(script, room, must_end_now(), self.aborted);
                }
            });
        }
        say(script, Waiting::Input);
        let (phases, is_asked) = (
            &self.run.source.phases,
            !Condition::is(control(control::ABORT), 0),
        );
        script.switch(SOURCE_PHASE, phases.len(), |script, phase| {
            self.wait(script, phases[phase].ready, is_asked, self.finished);
            script.timestamp(ARRIVED);
            self.transfer(script, &phases[phase].fetch, Waiting::Source);
        });
    }

    fn give_frame(&self, script: &mut Script) {
        script.add(self.shaders.digest.as_slice().as_flattened());
        script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
            for sink in self.sinks(phase) {
                self.transfer(script, &sink.send, Waiting::Sink);
                script.ops(&sink.copies);
            }
            let copies = |it: &SinkPhase| {
                !it.copies.is_empty() || it.send.done.is_none() && !it.send.start.is_empty()
            };
            if self.sinks(phase).any(copies) {
                self.check_pages(script);
            }
            self.sinks(phase).for_each(|it| script.ops(&it.publish));
        });
        script.timestamp(PUBLISHED);
    }

    /// An access that faults goes to a dummy page, and the job goes on. The module sets its word
    /// before amdgpu clears the status, so in this order one of the two shows the fault.
    fn check_pages(&self, script: &mut Script) {
        let at = script.find(FAULT_STATUS);
        script.add(&[Step::FaultStatus { at }]);
        for word in [FAULT_STATUS, control(control::PAGE_FAULT)] {
            script.jump_if(!Condition::is(word, 0), self.page_fault);
        }
    }

    fn endings(&self, script: &mut Script) {
        let last = script.label();
        let set = |script: &mut Script, why: Ending, then| {
            script.ops(&[Op::Write(ENDING, why as u32)]);
            script.jump(then);
        };
        script.place(self.kernel_fault);
        script.add(&[Step::Copy {
            from: self.kernel.error,
            to: self.kernel.word(control::ERROR),
            len: 4,
        }]);
        set(script, Ending::KernelFault, self.drain);
        script.place(self.page_fault);
        set(script, Ending::PageFault, last);
        script.place(self.dma_error);
        set(script, Ending::DmaError, last);
        script.place(self.finished);
        script.jump_if(must_end_now(), self.aborted);
        set(script, Ending::Finished, self.drain);
        script.place(self.aborted);
        set(script, Ending::Aborted, last);

        script.place(self.drain);
        self.drain(script);
        script.place(last);
        script.ops(&self.run.source.stop);
        self.run.sinks.iter().for_each(|it| script.ops(&it.stop));
        script.ops(&[Op::Copy(ENDING, control(control::ENDING), 4)]);
    }

    /// Waits until the sink has taken every frame, and notes what it makes of them.
    fn drain(&self, script: &mut Script) {
        if !matches!(self.sink.progress, Progress::Unknown) {
            say(script, Waiting::Sink);
            let again = script.here();
            self.beat(script);
            if let Progress::Counter(read, _) = self.sink.progress {
                script.ops(&[read]);
            }
            script.add(&self.shaders.drained);
            script.jump_if(Condition::is(VERDICT, ASK_AGAIN), again);
        }
        self.read_sink(script);
        script.add(&self.shaders.audit);
    }

    fn read_sink(&self, script: &mut Script) {
        let checksum = self.sink.read_checksum.filter(|_| self.run.verifies);
        script.ops(self.sink.read_errors.as_slice());
        script.ops(checksum.as_slice());
    }

    fn transfer(&self, script: &mut Script, transfer: &Transfer, whose: Waiting) {
        script.ops(&transfer.start);
        let check = |script: &mut Script| {
            transfer
                .sound
                .iter()
                .for_each(|&it| script.jump_if(!it, self.dma_error))
        };
        let Some(done) = transfer.done else {
            return check(script);
        };
        say(script, whose);
        let again = script.here();
        self.beat(script);
        check(script);
        script.jump_if(!done, again);
        // The status that says "done" may be the one that reports an error.
        check(script);
        say(script, Waiting::Input);
    }

    /// A wait between two frames, which is when new parameters are taken.
    fn wait(&self, script: &mut Script, Wait(fetch, until): Wait, is_over: Condition, exit: Label) {
        let (staged, parameters) = (self.kernel.staged.0, self.kernel.parameters);
        let (offered, unchanged) = (control(control::PARAMETERS), script.label());
        let again = script.here();
        script.timestamp(control(control::HEARTBEAT));
        script.jump_if(is_over, exit);
        script.jump_if(Condition::is(offered, 0), unchanged);
        script.add(&[Step::Copy {
            from: staged.at(0),
            to: parameters.at(0),
            len: parameters.size().0,
        }]);
        script.ops(&[Op::Write(offered, 0)]);
        script.place(unchanged);
        script.ops(fetch.as_slice());
        script.jump_if(!until, again);
    }

    fn beat(&self, script: &mut Script) {
        script.timestamp(control(control::HEARTBEAT));
        script.jump_if(must_end_now(), self.aborted);
    }
}
