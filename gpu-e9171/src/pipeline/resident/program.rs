//! The one job that is the loop.
//!
//! ```text
//! probe:    try out what the rest relies on
//! round:    wait for room at the sink, and then for a frame; fetch it
//!           admit: count what was lost, and work out when the frame is late
//!           take: copy it for the kernel, and see that it is whole
//!           the user's kernel
//!           send and publish the output, unless it is late or there has been a page fault
//! release:  hand the slot back
//!           settle: count and time the frame; go round again
//! trip:     send the safe frame
//! last:     stop the sinks, and then the source
//! ```

use std::time::Duration;

use ring::control::{self, Ending, Waiting};
use ring::handshake::{Condition, Op, SinkHandshake, Wait, mailbox};
use ring::{Location, LoopSettings};

use super::builder::Builder;
use super::script::{Script, control};
use super::shaders::*;
use super::sinks::in_phase;
use super::waits::{Watch, beat, say, start_timer};
use crate::pipeline::copier::Copier;
use crate::pipeline::kernel::Loaded;
use crate::{Error, Step};

impl Builder<'_> {
    pub fn steps(
        mut script: Script,
        (kernel, output, kernel_timeout): (&Loaded, Location, Duration),
        window: Location,
        shaders: &Shaders,
        run: &LoopSettings,
    ) -> Result<Vec<Step>, Error> {
        let no_sink = SinkHandshake::default();
        let builder = Builder {
            kernel,
            kernel_timeout,
            output,
            shaders,
            run,
            sink: run.sinks.first().unwrap_or(&no_sink),
            exits: std::array::from_fn(|_| script.label()),
            ended: script.label(),
            copy_faulted: script.label(),
            has_gap: script.label(),
            last: script.label(),
        };
        script.attended = run.is_attended.then(|| builder.exit(Ending::Aborted));
        builder.probe(&mut script, window);
        builder.gate(&mut script);
        script.copier = shaders.copier;
        script.witness = run.witness.map(|it| (it, builder.exit(Ending::DmaError)));
        builder.rounds(&mut script);
        script.witness = None;
        // A kernel that hangs may be filling the GPU.
        script.copier = Copier::default();
        script.attended = run.is_attended.then_some(builder.last);
        builder.endings(&mut script);
        script.finish()
    }

    /// Keeps its first times fresh, so that it is ready when the source is.
    fn gate(&self, script: &mut Script) {
        script.timestamp(LOOKED);
        let again = script.here();
        script.ops(&[Op::Copy(LOOKED, ABSENT, 8)]);
        beat(script, self.exit(Ending::Aborted));
        script.timestamp(LOOKED);
        script.ops(&[Op::Copy(control(control::GO), HEAD_START, 4)]);
        script.add(&self.shaders.begin);
        script.jump_if(Condition::is(HEAD_START, 0), again);
        self.read_sink(script);
        script.ops(&[
            Op::Copy(mailbox::ERRORS, FIRST_ERRORS, 4),
            Op::Copy(mailbox::CHECKSUM, FIRST_CHECKSUM, 4),
        ]);
    }

    fn rounds(&self, script: &mut Script) {
        let (shaders, source) = (self.shaders, &self.run.source);
        let [release, unusual, wrong] = [(); 3].map(|()| script.label());
        let round = script.here();
        // What the kernel does not write must not be an older frame's.
        let output = self.kernel.output;
        script.add(&shaders.copier.zero(output.at(0), output.size().0));
        self.take_frame(script);

        let judge = script.here();
        script.timestamp(NOW);
        script.ops(&source.read);
        script.add(&shaders.admit);
        script.jump_if(!Condition::is(VERDICT, RUN), unusual);
        script.add(&shaders.take);
        script.jump_if(!Condition::is(WRONG, NOTHING_WRONG), wrong);
        self.compute(script);
        self.give_result(script);

        script.place(release);
        script.add(shaders.wipe.as_slice().as_flattened());
        script.switch(SOURCE_PHASE, source.phases.len(), |script, phase| {
            script.ops(&source.phases[phase].release)
        });
        script.ops(self.sink.read_errors.as_slice());
        script.add(&shaders.settle);
        if shaders.digest.is_some() {
            self.drain(script, self.sink_limit(), self.exit(Ending::SinkStuck));
        }
        script.jump_if(Condition::is(ENDING, 0), round);
        script.jump(self.ended);

        script.place(wrong);
        script.jump_if(Condition::is(IS_DOUBTED, 0), release);
        script.ops(&[Op::Write(IS_SECOND, 1)]);
        script.jump(round);

        script.place(unusual);
        script.jump_if(Condition::is(VERDICT, DISCARD), release);
        script.jump_if(!Condition::is(VERDICT, ASK_AGAIN), self.ended);
        beat(script, self.exit(Ending::Aborted));
        script.jump(judge);
    }

    /// Room comes first, so that a frame does not grow old in our hands.
    fn take_frame(&self, script: &mut Script) {
        let (limits, sinks) = (self.run.limits, &self.run.sinks);
        if in_phase(sinks, 0).any(|it| it.room.is_some()) {
            let watch = self.watch(ROOM_DUE, self.or_late(limits.sink, Ending::SinkStuck));
            say(script, Waiting::Sink);
            script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
                for room in in_phase(sinks, phase).filter_map(|it| it.room) {
                    Watch {
                        aborted: None,
                        ..watch
                    }
                    .repeat(script, |script, over| {
                        script.look(room, over);
                        beat(script, self.exit(Ending::Aborted));
                        self.take_parameters(script);
                    });
                }
            });
        }
        say(script, Waiting::Input);
        let phases = &self.run.source.phases;
        script.switch(SOURCE_PHASE, phases.len(), |script, phase| {
            let (ready, transfer) = (phases[phase].ready, &phases[phase].fetch);
            let watch = Watch {
                aborted: None,
                ..self.watch(INPUT_DUE, Ending::Silent)
            };
            watch.repeat(script, |script, over| {
                script.timestamp(control(control::HEARTBEAT));
                script.jump_if(
                    !Condition::is(control(control::ABORT), 0),
                    self.exit(Ending::Finished),
                );
                self.take_parameters(script);
                script.timestamp(LOOKED);
                script.look(ready, over);
                script.ops(&[Op::Copy(LOOKED, ABSENT, 8)]);
            });
            script.timestamp(ARRIVED);
            script.ops(&transfer.start);
            if transfer.done.is_some() {
                say(script, Waiting::Source);
                start_timer(script, self.shaders, limits.source.min(limits.deadline));
            }
            let watch = self.watch(DUE, self.or_late(limits.source, Ending::SourceStuck));
            watch.transfer(script, transfer, self.exit(Ending::DmaError));
        });
        script.flush_for(self.run.source.input.at);
        script.check_register(self.run.source.intact, self.exit(Ending::DmaError));
        script.check_register(self.run.source.gapless, self.has_gap);
    }

    /// Only between two frames.
    fn take_parameters(&self, script: &mut Script) {
        let (offered, unchanged) = (control(control::PARAMETERS), script.label());
        script.jump_if(Condition::is(offered, 0), unchanged);
        script.add(&[self.kernel.take_parameters()]);
        script.ops(&[Op::Write(offered, 0)]);
        script.place(unchanged);
    }

    /// The command processor does not wait for the kernel, so that it can give up on it.
    fn compute(&self, script: &mut Script) {
        script.start(&self.kernel.steps, COMPUTED);
        let watch = Watch {
            aborted: None,
            ..self.watch(FRAME_DUE, Ending::KernelHung)
        };
        watch.until(script, Wait(None, !Condition::is(COMPUTED, 0)));
    }
}
