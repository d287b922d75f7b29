//! Taking a frame from the source, and giving its room back.

use ring::control::{self, Ending, Waiting};
use ring::handshake::{Arrival, Condition, Op, Transfer, Wait, mailbox};

use super::builder::Builder;
use super::script::{Script, control};
use super::shaders::*;
use super::waits::{LOOKS, look_often, say, start_timer};
use crate::{Label, Step};

impl Builder<'_> {
    pub fn take_frame(&self, script: &mut Script) {
        self.heed_abort(script);
        self.take_parameters(script);
        self.choose(script);
        self.fetch(script);
    }

    fn heed_abort(&self, script: &mut Script) {
        script.timestamp(control(control::HEARTBEAT));
        let is_asked = !Condition::is(control(control::ABORT), 0);
        script.jump_if(is_asked, self.exit(Ending::Finished));
    }

    /// Whatever else the wait has to do is spread between its looks, so that a frame meets little of it.
    fn wait_for_frame(&self, script: &mut Script, ready: Option<Wait>) {
        let watch = self.watch(INPUT_DUE, Ending::Silent);
        let [again, found, believed] = [(); 3].map(|()| script.label());
        let looks = [(); 4 * LOOKS].map(|()| script.label());
        let count = match self.run.source.arrival {
            Arrival::Counter { read, .. } => Some(read),
            _ => None,
        };
        if count.is_some() {
            let from = script.find(MADE_BEFORE);
            script.refresh(MADE_BEFORE);
            script.add(&looks.map(|of| Step::SetReference { from, of }));
            script.jump(again);
        }
        script.place(again);
        for (part, looks) in looks.chunks(LOOKS).enumerate() {
            look_often(script, |script, turn| {
                script.timestamp(LAST_LOOKS[turn % 2]);
                ready.iter().for_each(|&it| script.look(it, found));
                if let Some(read) = count {
                    script.unconfirmed_ops(&[read]);
                    script.place(looks[turn]);
                    // Its constant has been replaced.
                    script.jump_if(!Condition::is(mailbox::MADE, 0), found);
                }
            });
            match part {
                0 => self.heed_abort(script),
                1 => watch.check(script),
                2 => self.take_parameters(script),
                _ => watch.go_round(script, again),
            }
        }
        script.place(found);
        if let Some(read) = count {
            script.jump_if_cached(!Condition::is(mailbox::MADE, u32::MAX), believed);
            script.check_witness();
            script.unconfirmed_ops(&[read]);
            script.jump_if_other(mailbox::MADE, MADE_BEFORE, believed);
            script.jump(again);
        }
        script.place(believed);
    }

    fn choose(&self, script: &mut Script) {
        let Some(choose) = &self.shaders.choose else {
            return;
        };
        let chosen = script.label();
        script.jump_if(Condition::is(CHOOSES, 0), chosen);
        script.timestamp(LAST_LOOKS[0]);
        script.timestamp(NOW);
        match self.run.source.arrival {
            Arrival::Flags(ring) => script.flush_for(ring.at),
            Arrival::Completions { at, .. } => script.flush_for(at),
            Arrival::Counter { read, .. } => script.ops(&[read]),
        }
        script.add(choose);
        if let Arrival::Counter {
            descriptors: Some(it),
            ..
        } = self.run.source.arrival
        {
            script.invalidate_for(it.by_phase);
        }
        script.place(chosen);
    }

    fn fetch(&self, script: &mut Script) {
        let (limits, source) = (self.run.limits, &self.run.source);
        say(script, Waiting::Input);
        script.switch(SOURCE_PHASE, source.phases.len(), |script, phase| {
            let transfer = &source.phases[phase].fetch;
            self.wait_for_frame(script, source.phases[phase].ready);
            self.start_once(script, transfer);
            if transfer.done.is_some() {
                say(script, Waiting::Source);
                start_timer(script, self.shaders, limits.source.min(limits.deadline));
            }
            let watch = self.watch(DUE, self.or_late(limits.source, Ending::SourceStuck));
            watch.transfer(script, transfer, self.exit(Ending::DmaError));
        });
        script.flush_for(source.input.at);
        script.check_register(source.intact, self.exit(Ending::DmaError));
        script.check_register(source.gapless, self.has_gap);
    }

    /// A doorbell may add to what the last has asked for.
    fn start_once(&self, script: &mut Script, transfer: &Transfer) {
        if !self.shaders.can_fetch_ahead || transfer.done.is_none() {
            return script.ops(&transfer.start);
        }
        let started = script.label();
        script.jump_if(!Condition::is(IS_FETCHING, 0), started);
        script.ops(&transfer.start);
        script.place(started);
        script.ops(&[Op::Write(IS_FETCHING, 0)]);
    }

    /// If `admit` has said so, starts the next phase's transfer into the slot that has just been
    /// taken from, and goes on at `then`.
    pub fn fetch_ahead(&self, script: &mut Script, then: Label) {
        let (phases, otherwise) = (&self.run.source.phases, script.label());
        script.jump_if(!Condition::is(DETOUR, FETCH_AHEAD), otherwise);
        self.shaders.wipe.iter().for_each(|&it| script.run(it));
        script.switch(SOURCE_PHASE, phases.len(), |script, phase| {
            script.ops(&phases[(phase + 1) % phases.len()].fetch.start);
        });
        script.ops(&[Op::Write(IS_FETCHING, 1)]);
        script.jump(then);
        script.place(otherwise);
    }

    /// Gives the kernel its next input, if that has come. The next round judges it as any other.
    pub fn take_ahead(&self, script: &mut Script) {
        let (source, not_yet) = (&self.run.source, script.label());
        script.jump_if(!Condition::is(DETOUR, FETCH_AHEAD), not_yet);
        let phases = &source.phases;
        script.switch(SOURCE_PHASE, phases.len(), |script, phase| {
            if let Some(done) = phases[(phase + 1) % phases.len()].fetch.done {
                script.look(Wait(None, !done), not_yet);
            }
        });
        script.flush_for(source.input.at);
        script.ops(&[Op::Write(IS_AHEAD, 1)]);
        script.add(self.shaders.take.as_slice().as_flattened());
        script.add(self.shaders.wipe.as_slice().as_flattened());
        script.place(not_yet);
    }

    /// Those that were passed over, and then the one in hand.
    pub fn release_slots(&self, script: &mut Script) {
        let phases = &self.run.source.phases;
        // One count acknowledges them all.
        if let (Arrival::Counter { .. }, Some(any)) = (self.run.source.arrival, phases.first()) {
            return script.ops(&any.release);
        }
        let starts = Vec::from_iter(phases.iter().map(|_| script.label()));
        script.switch(RELEASE_PHASE, phases.len(), |script, phase| {
            if !self.run.skips() {
                return script.ops(&phases[phase].release);
            }
            script.place(starts[phase]);
            script.ops(&phases[phase].release);
            let is_in_hand = Condition::is(SOURCE_PHASE, u32::try_from(phase).unwrap_or(u32::MAX));
            script.jump_if(!is_in_hand, starts[(phase + 1) % phases.len()]);
        });
    }
}
