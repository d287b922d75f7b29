//! Giving the sinks a result or the safe frame, and waiting until they have taken it.

use std::time::Duration;

use ring::Location;
use ring::control::{self, Ending, Waiting};
use ring::handshake::{Condition, Op, Progress, SinkHandshake, SinkPhase, Wait, mailbox};

use super::builder::Builder;
use super::script::{Script, control, must_end_now};
use super::shaders::*;
use super::waits::{Watch, say, start_timer};
use crate::{Label, Register, Step, Test};

impl Builder<'_> {
    /// How long a sink may take over a frame that it has been given.
    pub fn sink_limit(&self) -> Duration {
        let limits = self.run.limits;
        limits
            .sink
            .min(limits.deadline.saturating_add(limits.safe_frame))
    }

    fn sinks_reading(
        &self,
        frame: Location,
        takes_it: fn(&&SinkHandshake) -> bool,
    ) -> Vec<SinkHandshake> {
        let sinks = self.run.sinks.iter().filter(takes_it);
        Vec::from_iter(sinks.map(|it| it.reading(self.run.output.frame(0), frame)))
    }

    /// The kernel has been started. The way to the sinks' phase is found while it runs.
    pub fn give_result(&self, script: &mut Script) {
        let sinks = &self.sinks_reading(self.output, |_| true);
        let watch = self.watch(DUE, Ending::SinkStuck);
        script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
            self.await_result(script, sinks);
            self.give(script, sinks, phase, watch);
            script.timestamp(PUBLISHED);
        });
    }

    /// The command processor watches the kernel in place of waiting, so that it can give up on it.
    fn await_result(&self, script: &mut Script, sinks: &[SinkHandshake]) {
        let watch = Watch {
            aborted: None,
            ..self.watch(FRAME_DUE, Ending::KernelHung)
        };
        watch.until(script, Wait(None, !Condition::is(COMPUTED, 0)));
        script.add(self.shaders.digest.as_slice().as_flattened());
        sinks.iter().for_each(|it| script.ops(it.stage.as_slice()));
        self.check_pages(script, self.exit(Ending::PageFault));
        script.add(&[Step::JumpIf {
            at: self.kernel.error,
            test: Test::NotEqual(0),
            to: self.exit(Ending::KernelFault),
        }]);
        // amdgpu may end a hung kernel and let us go on, with half an output.
        script.jump_if(must_end_now(), self.exit(Ending::Aborted));
        if self.run.limits.deadline < self.kernel_timeout {
            let in_time = script.label();
            script.timestamp(LOOKED);
            script.jump_if_before(LOOKED, FRAME_DUE, in_time);
            script.jump(self.exit(Ending::Late));
            script.place(in_time);
        }
    }

    /// Sends and publishes one frame.
    fn give(&self, script: &mut Script, sinks: &[SinkHandshake], phase: usize, watch: Watch) {
        for sink in in_phase(sinks, phase) {
            script.ops(&sink.send.start);
            if sink.send.done.is_some() && watch.due == DUE {
                say(script, Waiting::Sink);
                start_timer(script, self.shaders, self.sink_limit());
            }
            watch.transfer(script, &sink.send, self.exit(Ending::DmaError));
            if let (Some(at), Some(compare)) = (sink.send.written, &self.shaders.compare)
                && watch.due == DUE
            {
                let slot = self.run.output;
                script.ops(&[Op::Copy(at, slot.frame(0), slot.frame_bytes.into())]);
                script.add(compare);
                script.jump_if(!Condition::is(ENDING, 0), self.exit(Ending::DmaError));
            }
            // A frame that needs no announcement is past holding back.
            if sink.send.done.is_some() && !sink.publish.is_empty() {
                script.check_register(self.run.source.intact, self.exit(Ending::DmaError));
            }
            script.ops(&sink.copies);
        }
        let copies = |it: &SinkPhase| {
            !it.copies.is_empty() || it.send.done.is_none() && !it.send.start.is_empty()
        };
        if in_phase(sinks, phase).any(copies) {
            self.check_copies(script);
        }
        in_phase(sinks, phase).for_each(|it| script.ops(&it.publish));
    }

    /// Runs no shader, since the user's kernel may be filling the GPU.
    pub fn give_safe_frame(&self, script: &mut Script, frame: Location, aborted: Option<Label>) {
        let cards = self.sinks_reading(frame, |it| it.is_card);
        let watch = Watch {
            due: SAFE_DUE,
            overdue: self.last,
            aborted,
        };
        cards.iter().for_each(|it| script.ops(it.stage.as_slice()));
        self.check_copies(script);
        script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
            for room in in_phase(&cards, phase).filter_map(|it| it.room) {
                watch.until(script, room);
            }
            self.give(script, &cards, phase, watch);
            let room = in_phase(&cards, phase).next().and_then(|it| it.room);
            if let (Progress::Flags(_), Some(is_empty)) = (self.sink.progress, room) {
                watch.until(script, is_empty);
            }
        });
        if let Progress::Counter(read, _) = self.sink.progress {
            watch.repeat(script, |script, over| {
                let behind = script.label();
                script.ops(&[read]);
                script.jump_if_other(mailbox::TAKEN, mailbox::STORED, behind);
                script.jump(over);
                script.place(behind);
            });
        }
        script.ops(&[Op::Write(control(control::SENT_SAFE_FRAME), 1)]);
    }

    /// An access that faults goes to a dummy page, and the job goes on. The module sets its word
    /// before amdgpu clears the status, so in this order one of the two shows the fault.
    fn check_pages(&self, script: &mut Script, faulted: Label) {
        script.read_register(Register::FaultStatus, COPIED);
        if !self.run.is_attended {
            script.jump_if(!Condition::is(COPIED, 0), faulted);
        }
        script.jump_if(!Condition::is(control(control::PAGE_FAULT), 0), faulted);
    }

    /// The GPU records only its first fault, so after the kernel's own the safe frame goes unchecked.
    fn check_copies(&self, script: &mut Script) {
        let checked = script.label();
        script.jump_if(Condition::is(ENDING, Ending::PageFault as u32), checked);
        self.check_pages(script, self.copy_faulted);
        script.place(checked);
    }

    /// Waits until the sink has taken every frame, and notes what it makes of them.
    pub fn drain(&self, script: &mut Script, limit: Duration, overdue: Label) {
        if !matches!(self.sink.progress, Progress::Unknown) {
            say(script, Waiting::Sink);
            start_timer(script, self.shaders, limit);
            let watch = Watch {
                overdue,
                ..self.watch(DUE, Ending::SinkStuck)
            };
            watch.repeat(script, |script, over| {
                match self.sink.progress {
                    Progress::Counter(read, _) => script.ops(&[read]),
                    Progress::Flags(ring) => script.flush_for(ring.at),
                    Progress::Unknown => {}
                }
                script.add(&self.shaders.drained);
                script.jump_if(Condition::is(VERDICT, RUN), over);
            });
        }
        self.read_sink(script);
        script.add(&self.shaders.audit);
    }

    pub fn read_sink(&self, script: &mut Script) {
        let checksum = self.sink.read_checksum.filter(|_| self.run.verifies);
        script.ops(self.sink.read_errors.as_slice());
        script.ops(checksum.as_slice());
    }
}

/// What each sink does in one of their common phases.
pub fn in_phase(sinks: &[SinkHandshake], phase: usize) -> impl Iterator<Item = &SinkPhase> {
    sinks
        .iter()
        .map(move |it| &it.phases[phase % it.phases.len()])
}
