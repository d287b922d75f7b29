//! The one job that is the loop.
//!
//! ```text
//! probe:    try out what the rest relies on
//! round:    wait for room at the sink
//!           choose: pass over the frames that are too old
//!           wait for a frame, and fetch it
//!           admit: count what was lost, and work out when the frame is late
//!           take: copy it for the kernel, and see that it is whole
//!           if the next frame is ready too, start to fetch it
//!           the user's kernel
//!           send and publish the output, unless it is late or there has been a page fault
//!           while a DMA engine sends a long one, take the next frame
//! release:  hand the slots back
//!           settle: count and time the frame, and prepare for the next; go round again
//! trip:     send the safe frame
//! last:     stop the sinks, and then the source
//! ```

use std::time::Duration;

use ring::control::{self, Ending, Waiting};
use ring::handshake::{Condition, Op, SinkHandshake, mailbox};
use ring::{Location, LoopSettings};

use super::builder::Builder;
use super::script::{Script, control};
use super::shaders::*;
use super::sinks::in_phase;
use super::waits::{Watch, beat, say};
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
        script.ops(&[Op::Copy(LOOKED, LAST_LOOKS[1], 8)]);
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
        let [release, wiped, detour, unusual] = [(); 4].map(|()| script.label());
        let round = script.here();
        // Room comes first, so that a frame does not grow old in our hands.
        self.wait_for_room(script);
        self.take_frame(script);

        script.timestamp(NOW);
        script.unconfirmed_ops(&source.read);
        let judge = script.here();
        script.run(shaders.admit);
        shaders.take.iter().for_each(|&it| script.run(it));
        script.jump_if_cached(!Condition::is(DETOUR, 0), detour);
        let compute = script.here();
        self.start_kernel(script);
        self.give_result(script);

        script.place(release);
        if shaders.can_fetch_ahead {
            script.jump_if(Condition::is(DETOUR, FETCH_AHEAD), wiped);
        }
        script.add(shaders.wipe.as_slice().as_flattened());
        script.place(wiped);
        self.release_slots(script);
        script.ops(self.sink.read_errors.as_slice());
        script.add(&shaders.settle);
        if shaders.digest.is_some() {
            self.drain(script, self.sink_limit(), self.exit(Ending::SinkStuck));
        }
        script.jump_if(Condition::is(ENDING, 0), round);
        script.jump(self.ended);

        script.place(detour);
        if shaders.can_fetch_ahead {
            self.fetch_ahead(script, compute);
        }
        script.jump_if(!Condition::is(VERDICT, RUN), unusual);
        script.jump_if(Condition::is(IS_DOUBTED, 0), release);
        script.add(&shaders.doubt);
        script.jump(round);

        script.place(unusual);
        script.jump_if(Condition::is(VERDICT, DISCARD), release);
        script.jump_if(!Condition::is(VERDICT, ASK_AGAIN), self.ended);
        beat(script, self.exit(Ending::Aborted));
        script.timestamp(NOW);
        script.ops(&source.read);
        script.ops(&[Op::Write(IS_CONFIRMED, 1)]);
        script.jump(judge);
    }

    /// Needs fresh caches, and leaves its last step running. A barrier alone would wait for a step that hangs.
    fn start_kernel(&self, script: &mut Script) {
        let Some((&last, earlier)) = self.kernel.dispatches.split_last() else {
            return;
        };
        for ((value, &step), is_brief) in (2..).zip(earlier).zip(&self.kernel.are_brief) {
            script.add(&[step]);
            if !is_brief {
                let at = script.find(COMPUTED);
                script.add(&[Step::Signal { at, value }]);
                self.await_kernel(script, value);
            }
            script.add(&[Step::Barrier]);
        }
        script.start(&[last], COMPUTED);
    }

    fn wait_for_room(&self, script: &mut Script) {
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
    }
}
