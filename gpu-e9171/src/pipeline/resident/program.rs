//! The one job that is the loop.
//!
//! ```text
//! round:    wait for room at the sink, and then for a frame; fetch it
//!           admit: count what was lost, and work out when the frame is late
//!           the user's kernel
//!           send and publish the output, unless it is late or there has been a page fault
//! release:  hand the slot back
//!           settle: count and time the frame; go round again
//! trip:     send the safe frame
//! last:     stop the sinks, and then the source
//! ```

use std::time::Duration;

use ring::control::{self, Ending, Waiting};
use ring::handshake::{Condition, Op, Progress, SinkHandshake, SinkPhase, Wait, mailbox};
use ring::{Location, LoopSettings};

use super::script::{Script, control};
use super::shaders::*;
use super::waits::{Watch, beat, must_end_now, say, start_timer};
use crate::pipeline::kernel::Loaded;
use crate::{Error, Label, Step, Test};

/// The endings that the command processor finds for itself, and after which it sends the safe frame.
const TRIPS: &[Ending] = &[
    Ending::Silent,
    Ending::Late,
    Ending::SourceStuck,
    Ending::KernelFault,
    Ending::PageFault,
];
/// Those after which it cannot, or is not to.
const STOPS: &[Ending] = &[Ending::Aborted, Ending::DmaError, Ending::SinkStuck];

pub struct Builder<'a> {
    kernel: &'a Loaded,
    /// Its own frames.
    input: Location,
    output: Location,
    shaders: &'a Shaders,
    run: &'a LoopSettings,
    /// The one whose progress and counters are followed.
    sink: &'a SinkHandshake,
    /// By the number of the ending that each sets.
    exits: [Label; 16],
    /// For an ending that a shader has set.
    ended: Label,
    /// For a page fault on the way to the sinks.
    copy_faulted: Label,
    /// For a packet that the source's DMA engine has dropped.
    has_gap: Label,
    last: Label,
}

impl Builder<'_> {
    pub fn steps(
        mut script: Script,
        (kernel, [input, output]): (&Loaded, [Location; 2]),
        shaders: &Shaders,
        run: &LoopSettings,
    ) -> Result<Vec<Step>, Error> {
        let no_sink = SinkHandshake::default();
        let builder = Builder {
            kernel,
            input,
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
        builder.gate(&mut script);
        builder.rounds(&mut script);
        builder.endings(&mut script);
        script.finish()
    }

    fn exit(&self, ending: Ending) -> Label {
        self.exits[ending as usize]
    }

    fn watch(&self, due: Location, ending: Ending) -> Watch {
        Watch {
            due,
            overdue: self.exit(ending),
            aborted: Some(self.exit(Ending::Aborted)),
        }
    }

    /// What it is when a wait of this `limit` runs out, unless the deadline comes first.
    fn or_late(&self, limit: Duration, ending: Ending) -> Ending {
        if self.run.limits.deadline < limit {
            Ending::Late
        } else {
            ending
        }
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
        let (release, unusual) = (script.label(), script.label());
        let round = script.here();
        // What the kernel does not write must not be an older frame's.
        let (from, to) = (shaders.zeroes.at(0), self.kernel.output.at(0));
        script.add(&[Step::Copy {
            from,
            to,
            len: self.run.output.frame_bytes.into(),
        }]);
        self.take_frame(script);

        let judge = script.here();
        script.timestamp(NOW);
        script.ops(&source.read);
        script.add(&shaders.admit);
        script.jump_if(!Condition::is(VERDICT, RUN), unusual);
        if let Some(compare) = &shaders.compare {
            script.add(compare);
            script.jump_if(!Condition::is(WRONG, NOTHING_WRONG), release);
        }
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

        script.place(unusual);
        script.jump_if(Condition::is(VERDICT, DISCARD), release);
        script.jump_if(!Condition::is(VERDICT, ASK_AGAIN), self.ended);
        beat(script, self.exit(Ending::Aborted));
        script.jump(judge);
    }

    /// How long a sink may take over a frame that it has been given.
    fn sink_limit(&self) -> Duration {
        let limits = self.run.limits;
        limits
            .sink
            .min(limits.deadline.saturating_add(limits.safe_frame))
    }

    /// Room comes first, so that a frame does not grow old in our hands.
    fn take_frame(&self, script: &mut Script) {
        let (limits, sinks) = (self.run.limits, &self.run.sinks);
        if in_phase(sinks, 0).any(|it| it.room.is_some()) {
            let watch = self.watch(ROOM_DUE, self.or_late(limits.sink, Ending::SinkStuck));
            say(script, Waiting::Sink);
            script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
                for Wait(fetch, holds) in in_phase(sinks, phase).filter_map(|it| it.room) {
                    Watch {
                        aborted: None,
                        ..watch
                    }
                    .repeat(script, |script, over| {
                        script.ops(fetch.as_slice());
                        script.jump_if(holds, over);
                        beat(script, self.exit(Ending::Aborted));
                        self.take_parameters(script);
                    });
                }
            });
        }
        say(script, Waiting::Input);
        let phases = &self.run.source.phases;
        script.switch(SOURCE_PHASE, phases.len(), |script, phase| {
            let (Wait(fetch, holds), transfer) = (phases[phase].ready, &phases[phase].fetch);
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
                script.ops(fetch.as_slice());
                script.jump_if(holds, over);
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
            let ring = self.run.source.input;
            script.ops(&[Op::Copy(
                ring.frame(phase),
                self.input,
                ring.frame_bytes.into(),
            )]);
        });
        check_register(script, self.run.source.intact, self.exit(Ending::DmaError));
        check_register(script, self.run.source.gapless, self.has_gap);
    }

    /// Only between two frames.
    fn take_parameters(&self, script: &mut Script) {
        let (staged, parameters) = (self.kernel.staged.0, self.kernel.parameters);
        let (offered, unchanged) = (control(control::PARAMETERS), script.label());
        script.jump_if(Condition::is(offered, 0), unchanged);
        script.add(&[Step::Copy {
            from: staged.at(0),
            to: parameters.at(0),
            len: parameters.size().0,
        }]);
        script.ops(&[Op::Write(offered, 0)]);
        script.place(unchanged);
    }

    /// The command processor does not wait for the kernel, so that it can give up on it.
    fn compute(&self, script: &mut Script) {
        let launch = self
            .kernel
            .steps
            .iter()
            .filter(|&&it| it != Step::WriteBack);
        let at = script.find(COMPUTED);
        script.add(&Vec::from_iter(launch.copied()));
        script.add(&[Step::Release { at, value: 1 }]);
        let watch = Watch {
            aborted: None,
            ..self.watch(FRAME_DUE, Ending::KernelHung)
        };
        watch.until(script, None, !Condition::is(COMPUTED, 0));
    }

    fn sinks_reading(
        &self,
        frame: Location,
        takes_it: fn(&&SinkHandshake) -> bool,
    ) -> Vec<SinkHandshake> {
        let sinks = self.run.sinks.iter().filter(takes_it);
        Vec::from_iter(sinks.map(|it| it.reading(self.run.output.frame(0), frame)))
    }

    fn give_result(&self, script: &mut Script) {
        let sinks = &self.sinks_reading(self.output, |_| true);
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
        if self.run.limits.deadline < self.kernel.timeout {
            let in_time = script.label();
            script.timestamp(LOOKED);
            script.jump_if_before(LOOKED, FRAME_DUE, in_time);
            script.jump(self.exit(Ending::Late));
            script.place(in_time);
        }
        let watch = self.watch(DUE, Ending::SinkStuck);
        script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
            self.give(script, sinks, phase, watch)
        });
        script.timestamp(PUBLISHED);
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
            // A frame that needs no announcement is past holding back.
            if sink.send.done.is_some() && !sink.publish.is_empty() {
                check_register(script, self.run.source.intact, self.exit(Ending::DmaError));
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
    fn give_safe_frame(&self, script: &mut Script, frame: Location, aborted: Option<Label>) {
        let cards = self.sinks_reading(frame, |it| it.is_card);
        let watch = Watch {
            due: SAFE_DUE,
            overdue: self.last,
            aborted,
        };
        cards.iter().for_each(|it| script.ops(it.stage.as_slice()));
        self.check_copies(script);
        script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
            for Wait(fetch, holds) in in_phase(&cards, phase).filter_map(|it| it.room) {
                watch.until(script, fetch, holds);
            }
            self.give(script, &cards, phase, watch);
            let room = in_phase(&cards, phase).next().and_then(|it| it.room);
            if let (Progress::Flags(_), Some(Wait(fetch, is_empty))) = (self.sink.progress, room) {
                watch.until(script, fetch, is_empty);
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
        let at = script.find(FAULT_STATUS);
        script.add(&[Step::FaultStatus { at }]);
        for word in [FAULT_STATUS, control(control::PAGE_FAULT)] {
            script.jump_if(!Condition::is(word, 0), faulted);
        }
    }

    /// The GPU records only its first fault, so after the kernel's own the safe frame goes unchecked.
    fn check_copies(&self, script: &mut Script) {
        let checked = script.label();
        script.jump_if(Condition::is(ENDING, Ending::PageFault as u32), checked);
        self.check_pages(script, self.copy_faulted);
        script.place(checked);
    }

    fn endings(&self, script: &mut Script) {
        let (limits, aborted, trip) = (self.run.limits, self.exit(Ending::Aborted), script.label());
        let set = |script: &mut Script, why: Ending| script.ops(&[Op::Write(ENDING, why as u32)]);
        for (endings, then) in [(TRIPS, trip), (STOPS, self.last)] {
            for &why in endings {
                script.place(self.exit(why));
                set(script, why);
                script.jump(then);
            }
        }
        script.place(self.copy_faulted);
        set(script, Ending::PageFault);
        script.jump(self.last);

        script.place(self.exit(Ending::KernelHung));
        set(
            script,
            self.or_late(self.kernel.timeout, Ending::KernelHung),
        );
        if let Some(frame) = self.run.safe_frame {
            self.give_safe_frame(script, frame, None);
        }
        script.jump(self.last);

        script.place(self.exit(Ending::Finished));
        script.jump_if(must_end_now(), aborted);
        set(script, Ending::Finished);
        script.place(self.ended);
        script.jump_if(!Condition::is(ENDING, Ending::Finished as u32), trip);
        self.drain(script, limits.sink, self.exit(Ending::SinkStuck));
        script.jump(self.last);

        // The one DMA error that leaves the way to the sinks open.
        let give_up = script.label();
        script.place(self.has_gap);
        set(script, Ending::DmaError);
        script.jump(give_up);

        script.place(trip);
        script.jump_if(Condition::is(ENDING, Ending::DmaError as u32), self.last);
        script.place(give_up);
        script.timestamp(LOOKED);
        script.add(&self.shaders.give_up);
        match self.run.safe_frame {
            Some(frame) => self.give_safe_frame(script, frame, Some(self.last)),
            None => self.drain(script, limits.safe_frame, self.last),
        }

        script.place(self.last);
        self.run.sinks.iter().for_each(|it| script.ops(&it.stop));
        script.ops(&self.run.source.stop);
        let (from, to) = (self.kernel.error, self.kernel.word(control::ERROR));
        script.add(&[Step::Copy { from, to, len: 4 }]);
        script.ops(&[Op::Copy(ENDING, control(control::ENDING), 4)]);
    }

    /// Waits until the sink has taken every frame, and notes what it makes of them.
    fn drain(&self, script: &mut Script, limit: Duration, overdue: Label) {
        if !matches!(self.sink.progress, Progress::Unknown) {
            say(script, Waiting::Sink);
            start_timer(script, self.shaders, limit);
            let watch = Watch {
                overdue,
                ..self.watch(DUE, Ending::SinkStuck)
            };
            watch.repeat(script, |script, over| {
                if let Progress::Counter(read, _) = self.sink.progress {
                    script.ops(&[read]);
                }
                script.add(&self.shaders.drained);
                script.jump_if(Condition::is(VERDICT, RUN), over);
            });
        }
        self.read_sink(script);
        script.add(&self.shaders.audit);
    }

    fn read_sink(&self, script: &mut Script) {
        let checksum = self.sink.read_checksum.filter(|_| self.run.verifies);
        script.ops(self.sink.read_errors.as_slice());
        script.ops(checksum.as_slice());
    }
}

/// A jump cannot look at a card's register, so that is copied first.
fn check_register(script: &mut Script, holds: Option<Condition>, failed: Label) {
    if let Some(holds) = holds {
        let at = FAULT_STATUS;
        script.ops(&[Op::Copy(holds.at, at, 4)]);
        script.jump_if(!Condition { at, ..holds }, failed);
    }
}

/// What each sink does in one of their common phases.
fn in_phase(sinks: &[SinkHandshake], phase: usize) -> impl Iterator<Item = &SinkPhase> {
    sinks
        .iter()
        .map(move |it| &it.phases[phase % it.phases.len()])
}
