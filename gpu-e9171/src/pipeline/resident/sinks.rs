//! Giving the sinks a result or the safe frame, and waiting until they have taken it.

use std::time::Duration;

use ring::Location;
use ring::control::{self, Ending, Waiting};
use ring::handshake::{Condition, Op, Progress, SinkHandshake, SinkPhase, Wait, mailbox};

use super::builder::Builder;
use super::script::{Script, control};
use super::shaders::*;
use super::waits::{Watch, say, start_timer};
use crate::Label;

/// Takes the command processor well under a microsecond.
const SHORT_COPY: u32 = 2048;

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

    /// Whether the sinks get only short copies, which mean nothing until they are announced.
    ///
    /// Then the control block is read only after those. They are over before amdgpu could clear a
    /// fault of theirs from the status, so one that only the module's word shows is the kernel's.
    fn copies_first(&self) -> bool {
        let mut phases = self.run.sinks.iter().flat_map(|it| &it.phases);
        !self.run.is_attended
            && self.run.output.frame_bytes <= SHORT_COPY
            && phases.all(|it| it.send.start.is_empty() && !it.publish.is_empty())
    }

    /// The kernel has been started. The way to the sinks' phase is found while it runs.
    pub fn give_result(&self, script: &mut Script) {
        let mut sinks = self.sinks_reading(self.output, |_| true);
        let headers = Vec::from_iter(sinks.iter_mut().map(|it| self.split_headers(it)));
        let (sinks, phases) = (&sinks, self.shaders.sink_phases);
        let (copies_first, page_fault) = (self.copies_first(), self.exit(Ending::PageFault));
        let publish = |script: &mut Script, phase| {
            let watch = self.watch(DUE, Ending::SinkStuck);
            let is_started = self.shaders.works_while_sending;
            if self.send(script, sinks, (phase, is_started), watch) || copies_first {
                self.check_status(script);
                let faulted = copies_first.then_some(page_fault);
                self.check_control(script, faulted.unwrap_or(self.copy_faulted), copies_first);
            }
            in_phase(sinks, phase).for_each(|it| script.ops(&it.publish));
            script.timestamp(PUBLISHED);
        };
        script.switch(SINK_PHASE, phases, |script, phase| {
            in_phase(&headers, phase).for_each(|it| script.unannounced_ops(&it.copies));
            self.await_result(script, sinks);
            if !copies_first {
                self.check_control(script, page_fault, true);
            }
            self.check_deadline(script);
            match self.shaders.works_while_sending {
                true => in_phase(sinks, phase).for_each(|it| script.ops(&it.send.start)),
                false => publish(script, phase),
            }
        });
        self.clear_output(script);
        if self.shaders.works_while_sending {
            self.take_ahead(script);
            script.switch(SINK_PHASE, phases, publish);
        }
    }

    /// Takes the copies away that need not wait for the kernel. An attendant would be asked twice.
    fn split_headers(&self, sink: &mut SinkHandshake) -> SinkHandshake {
        let is_header = |op: &mut Op| {
            !self.run.is_attended && matches!(*op, Op::Copy(from, ..) if from == mailbox::HEADER)
        };
        let headers = |it: &mut SinkPhase| SinkPhase {
            copies: it.copies.extract_if(.., is_header).collect(),
            ..SinkPhase::default()
        };
        SinkHandshake {
            phases: sink.phases.iter_mut().map(headers).collect(),
            ..SinkHandshake::default()
        }
    }

    /// What the kernel does not write must not be an older frame's.
    fn clear_output(&self, script: &mut Script) {
        let output = self.kernel.output;
        script.add(&self.shaders.copier.zero(output.at(0), output.size().0));
    }

    /// The command processor watches the kernel in place of waiting, so that it can give up on it.
    pub fn await_kernel(&self, script: &mut Script, computed: u32) {
        let watch = Watch {
            aborted: None,
            ..self.watch(FRAME_DUE, Ending::KernelHung)
        };
        watch.until(script, Wait(None, Condition::is(COMPUTED, computed)));
    }

    fn await_result(&self, script: &mut Script, sinks: &[SinkHandshake]) {
        self.await_kernel(script, 1);
        script.add(self.shaders.digest.as_slice().as_flattened());
        sinks.iter().for_each(|it| script.ops(it.stage.as_slice()));
        self.check_kernel(script);
    }

    fn check_deadline(&self, script: &mut Script) {
        if self.run.limits.deadline < self.kernel_timeout {
            let in_time = script.label();
            script.timestamp(LOOKED);
            script.jump_if_before(LOOKED, FRAME_DUE, in_time);
            script.jump(self.exit(Ending::Late));
            script.place(in_time);
        }
    }

    /// Sends one frame, and says whether the GPU has copied any of it.
    fn send(
        &self,
        script: &mut Script,
        sinks: &[SinkHandshake],
        (phase, is_started): (usize, bool),
        watch: Watch,
    ) -> bool {
        for sink in in_phase(sinks, phase) {
            if !is_started {
                script.ops(&sink.send.start);
            }
            if sink.send.done.is_some() && watch.due == DUE {
                say(script, Waiting::Sink);
                start_timer(script, self.shaders, self.sink_limit());
            }
            watch.transfer(script, &sink.send, self.exit(Ending::DmaError));
            if let (Some(at), Some(compare)) = (sink.send.written, self.shaders.compare)
                && watch.due == DUE
            {
                let slot = self.run.output;
                script.ops(&[Op::Copy(at, slot.frame(0), slot.frame_bytes.into())]);
                script.run(compare);
                script.jump_if_cached(!Condition::is(ENDING, 0), self.exit(Ending::ResultDiffers));
            }
            // A frame that needs no announcement is past holding back.
            if sink.send.done.is_some() && !sink.publish.is_empty() {
                script.check_register(self.run.source.intact, self.exit(Ending::DmaError));
            }
            script.unannounced_ops(&sink.copies);
        }
        let copies = |it: &SinkPhase| {
            !it.copies.is_empty() || it.send.done.is_none() && !it.send.start.is_empty()
        };
        in_phase(sinks, phase).any(copies)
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
        self.check_safe_copies(script);
        script.switch(SINK_PHASE, self.shaders.sink_phases, |script, phase| {
            for room in in_phase(&cards, phase).filter_map(|it| it.room) {
                watch.until(script, room);
            }
            if self.send(script, &cards, (phase, false), watch) {
                self.check_safe_copies(script);
            }
            in_phase(&cards, phase).for_each(|it| script.ops(&it.publish));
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
