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

use gpu_e9171::{Label, Step};
use ring::control::{self, Abort, Ending, Waiting};

use super::books::{ASK_AGAIN, DISCARD, Mail, NOTHING_WRONG, RUN, Steward};
use super::script::{Condition, Script, copy_word, write};
use super::turn::{SinkTurn, SourceTurn, Transfer, Watch};
use crate::stream::loaded::Loaded;

/// All that the ends and the cards want done.
#[derive(Default)]
pub struct Duties {
    pub source: Vec<SourceTurn>,
    /// Copies the source's counters into the mail.
    pub read_source: Vec<Step>,
    pub sink: Vec<SinkTurn>,
    /// Copy the sink's registers, where it has them.
    pub read_errors: Option<Step>,
    pub read_checksum: Option<Step>,
    /// If the sink tells when it has taken a frame: what copies its count, if it keeps one.
    pub read_taken: Option<Vec<Step>>,
    /// What the GPU writes to the cards as it ends, in case no process is left to.
    pub stop: Vec<Step>,
}

/// What `--verify` adds.
#[derive(Clone, Copy)]
pub struct Checks {
    pub input: bool,
    pub wipes: bool,
    pub output: bool,
}

pub struct Author<'a> {
    pub loaded: &'a Loaded,
    pub steward: &'a Steward,
    pub mail: Mail,
    pub duties: &'a Duties,
    pub checks: Checks,
}

/// The ways out.
#[derive(Clone, Copy)]
struct Exits {
    finished: Label,
    aborted: Label,
    dma_error: Label,
    kernel_fault: Label,
    page_fault: Label,
    /// For an ending that the steward has set.
    drain: Label,
}

impl Author<'_> {
    pub fn steps(&self) -> Vec<Step> {
        let (mail, script) = (self.mail, &mut Script::default());
        let exits = Exits {
            finished: script.label(),
            aborted: script.label(),
            dma_error: script.label(),
            kernel_fault: script.label(),
            page_fault: script.label(),
            drain: script.label(),
        };
        let gate = script.here();
        self.beat(script, exits);
        script.jump_if(Condition::is(self.loaded.word(control::GO), 0), gate);
        self.read_sink(script);
        script.add(&[
            copy_word(mail.errors, mail.first_errors),
            copy_word(mail.checksum, mail.first_checksum),
            Step::Timestamp { at: mail.started },
        ]);
        self.rounds(script, exits);
        self.endings(script, exits);
        std::mem::take(&mut script.steps)
    }

    fn rounds(&self, script: &mut Script, exits: Exits) {
        let Self {
            mail,
            steward,
            duties,
            checks,
            ..
        } = *self;
        let (release, unusual) = (script.label(), script.label());
        let round = script.here();
        self.take_frame(script, exits);

        let judge = script.here();
        script.add(&duties.read_source);
        script.add(&[Step::Timestamp { at: mail.now }]);
        script.add(&steward.admit);
        script.jump_if(!Condition::is(mail.verdict, RUN), unusual);
        if checks.input {
            script.add(&steward.compare);
            script.jump_if(!Condition::is(mail.wrong, NOTHING_WRONG), release);
        }
        script.add(&self.loaded.steps);
        self.check_pages(script, exits);
        script.jump_if(!Condition::is(self.loaded.error, 0), exits.kernel_fault);
        // amdgpu may end a hung kernel and let us go on, with half an output.
        script.jump_if(self.must_end_now(), exits.aborted);
        self.give_frame(script, exits);

        script.place(release);
        if checks.wipes {
            script.add(&steward.wipe);
        }
        script.switch(mail.source_turn, &duties.source, |script, turn| {
            script.add(&turn.release)
        });
        script.add(duties.read_errors.as_slice());
        script.add(&steward.settle);
        if checks.output {
            self.drain(script, exits);
        }
        script.jump_if(Condition::is(mail.ending, 0), round);
        script.jump(exits.drain);

        script.place(unusual);
        script.jump_if(Condition::is(mail.verdict, DISCARD), release);
        script.jump_if(!Condition::is(mail.verdict, ASK_AGAIN), exits.drain);
        self.beat(script, exits);
        script.jump(judge);
    }

    /// Room comes first, so that a frame does not grow old in our hands.
    fn take_frame(&self, script: &mut Script, exits: Exits) {
        let Self { mail, duties, .. } = *self;
        if duties.sink.iter().any(|turn| turn.room.is_some()) {
            self.say(script, Waiting::Sink);
            script.switch(mail.sink_turn, &duties.sink, |script, turn| {
                let Some(room) = &turn.room else { return };
                self.wait(script, room, self.must_end_now(), exits.aborted);
            });
        }
        self.say(script, Waiting::Input);
        let is_asked = !Condition::is(self.loaded.word(control::ABORT), 0);
        script.switch(mail.source_turn, &duties.source, |script, turn| {
            self.wait(script, &turn.ready, is_asked, exits.finished);
            script.add(&[Step::Timestamp { at: mail.arrived }]);
            self.transfer(script, &turn.fetch, Waiting::Source, exits);
        });
    }

    fn give_frame(&self, script: &mut Script, exits: Exits) {
        if self.checks.output {
            script.add(&self.steward.digest);
        }
        script.switch(self.mail.sink_turn, &self.duties.sink, |script, turn| {
            self.transfer(script, &turn.send, Waiting::Sink, exits);
            script.add(&turn.copies);
            if turn.send.witness.is_some() || !turn.copies.is_empty() {
                self.check_pages(script, exits);
            }
            script.add(&turn.publish);
        });
        script.add(&[Step::Timestamp {
            at: self.mail.published,
        }]);
    }

    /// An access that faults goes to a dummy page, and the job goes on. The module sets its word
    /// before amdgpu clears the status, so in this order one of the two shows the fault.
    fn check_pages(&self, script: &mut Script, exits: Exits) {
        let status = self.mail.fault_status;
        script.add(&[Step::FaultStatus { at: status }]);
        for word in [status, self.loaded.word(control::PAGE_FAULT)] {
            script.jump_if(!Condition::is(word, 0), exits.page_fault);
        }
    }

    fn endings(&self, script: &mut Script, exits: Exits) {
        let (ending, error) = (self.mail.ending, self.loaded.error);
        let last = script.label();
        let set = |script: &mut Script, why: Ending, then| {
            script.add(&[write(ending, why as u32)]);
            script.jump(then);
        };
        script.place(exits.kernel_fault);
        script.add(&[copy_word(error, self.loaded.word(control::ERROR))]);
        set(script, Ending::KernelFault, exits.drain);
        script.place(exits.page_fault);
        set(script, Ending::PageFault, last);
        script.place(exits.dma_error);
        set(script, Ending::DmaError, last);
        script.place(exits.finished);
        script.jump_if(self.must_end_now(), exits.aborted);
        set(script, Ending::Finished, exits.drain);
        script.place(exits.aborted);
        set(script, Ending::Aborted, last);

        script.place(exits.drain);
        self.drain(script, exits);
        script.place(last);
        script.add(&self.duties.stop);
        script.add(&[copy_word(ending, self.loaded.word(control::ENDING))]);
    }

    /// Waits until the sink has taken every frame, and notes what it makes of them.
    fn drain(&self, script: &mut Script, exits: Exits) {
        if let Some(read_taken) = &self.duties.read_taken {
            self.say(script, Waiting::Sink);
            let again = script.here();
            self.beat(script, exits);
            script.add(read_taken);
            script.add(&self.steward.drained);
            script.jump_if(Condition::is(self.mail.verdict, ASK_AGAIN), again);
        }
        self.read_sink(script);
        script.add(&self.steward.audit);
    }

    fn read_sink(&self, script: &mut Script) {
        let checksum = self.duties.read_checksum.filter(|_| self.checks.output);
        script.add(self.duties.read_errors.as_slice());
        script.add(checksum.as_slice());
    }

    fn transfer(&self, script: &mut Script, transfer: &Transfer, whose: Waiting, exits: Exits) {
        script.add(&transfer.start);
        if let Some(witness) = transfer.witness {
            script.jump_if(!witness, exits.dma_error);
        }
        if let Some((done, sound)) = transfer.done_and_sound {
            self.say(script, whose);
            let again = script.here();
            self.beat(script, exits);
            script.jump_if(!sound, exits.dma_error);
            script.jump_if(!done, again);
            // The status that says "done" may be the one that reports an error.
            script.jump_if(!sound, exits.dma_error);
            self.say(script, Waiting::Input);
        }
    }

    /// A wait between two frames, which is when new parameters are taken.
    fn wait(&self, script: &mut Script, watch: &Watch, is_over: Condition, exit: Label) {
        let Loaded {
            parameters,
            staged: (staged, _),
            ..
        } = *self.loaded;
        let (offered, unchanged) = (self.loaded.word(control::PARAMETERS), script.label());
        let again = script.here();
        script.add(&[self.heartbeat()]);
        script.jump_if(is_over, exit);
        script.jump_if(Condition::is(offered, 0), unchanged);
        let (from, to, len) = (staged.at(0), parameters.at(0), parameters.size().0);
        script.add(&[Step::Copy { from, to, len }, write(offered, 0)]);
        script.place(unchanged);
        script.add(watch.fetch.as_slice());
        script.jump_if(!watch.until, again);
    }

    fn heartbeat(&self) -> Step {
        Step::Timestamp {
            at: self.loaded.word(control::HEARTBEAT),
        }
    }

    fn beat(&self, script: &mut Script, exits: Exits) {
        script.add(&[self.heartbeat()]);
        script.jump_if(self.must_end_now(), exits.aborted);
    }

    fn must_end_now(&self) -> Condition {
        !Condition::bits(self.loaded.word(control::ABORT), !(Abort::Finish as u32), 0)
    }

    fn say(&self, script: &mut Script, waiting: Waiting) {
        script.add(&[write(self.loaded.word(control::WAITING), waiting as u32)]);
    }
}
