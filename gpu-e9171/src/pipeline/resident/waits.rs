//! The loop's waits. Each ends at a time that a shader has worked out, if not before.

use std::time::Duration;

use ring::Location;
use ring::control::{self, Waiting};
use ring::handshake::{Op, Transfer, Wait};

use super::script::{Script, control, must_end_now};
use super::shaders::{ALLOWANCE, LOOKED, Shaders};
use crate::{Label, pm4};

/// How often a wait looks before it does anything else. That takes longer than a look, and keeps a frame waiting.
pub const LOOKS: usize = 4;

/// What ends a wait that nothing else does.
#[derive(Clone, Copy)]
pub struct Watch {
    /// The time at which it is over, and where to go then.
    pub due: Location,
    pub overdue: Label,
    /// Where the abort word leads. Without it the heartbeat stands still, for a kernel that may hang.
    pub aborted: Option<Label>,
}

pub fn say(script: &mut Script, waiting: Waiting) {
    script.ops(&[Op::Write(control(control::WAITING), waiting as u32)]);
}

pub fn beat(script: &mut Script, aborted: Label) {
    script.timestamp(control(control::HEARTBEAT));
    script.jump_if(must_end_now(), aborted);
}

/// Sets the word `DUE` to so long from now.
pub fn start_timer(script: &mut Script, shaders: &Shaders, time: Duration) {
    let [low, high] = pm4::halves(shaders.ticks(time));
    script.ops(&[
        Op::Write(ALLOWANCE, low),
        Op::Write(ALLOWANCE.plus(4), high),
    ]);
    script.timestamp(LOOKED);
    script.add(&shaders.start_timer);
}

/// A wait is overdue if its last look began too late, so that is the one to time.
pub fn look_often(script: &mut Script, look: impl Fn(&mut Script, usize)) {
    (0..LOOKS - 1).for_each(|turn| look(script, turn));
    script.timestamp(LOOKED);
    look(script, LOOKS - 1);
}

impl Watch {
    /// Goes on at `again`, unless the wait is overdue.
    pub fn go_round(self, script: &mut Script, again: Label) {
        script.jump_if_before(LOOKED, self.due, again);
        script.jump(self.overdue);
    }

    /// Ends a long round early, if it is overdue.
    pub fn check(self, script: &mut Script) {
        let in_time = script.label();
        self.go_round(script, in_time);
        script.place(in_time);
    }

    /// Repeats `look` until it jumps to the label that it is given.
    pub fn repeat(self, script: &mut Script, look: impl FnOnce(&mut Script, Label)) {
        let (again, over) = (script.here(), script.label());
        script.timestamp(LOOKED);
        look(script, over);
        self.aborted.iter().for_each(|&it| beat(script, it));
        self.go_round(script, again);
        script.place(over);
    }

    pub fn until(self, script: &mut Script, wait: Wait) {
        self.repeat(script, |script, over| {
            look_often(script, |script, _| script.look(wait, over));
        });
    }

    /// Waits for a transfer that has been started.
    pub fn transfer(self, script: &mut Script, transfer: &Transfer, failed: Label) {
        let check = |script: &mut Script| {
            transfer
                .sound
                .iter()
                .for_each(|&it| script.jump_if(!it, failed));
        };
        let both = (transfer.done.zip(transfer.sound)).and_then(|(done, sound)| done.and(sound));
        if let Some(done) = both.or(transfer.done) {
            self.repeat(script, |script, over| {
                look_often(script, |script, _| script.look(Wait(None, done), over));
                check(script);
            });
        }
        // The status that says "done" may be the one that reports an error.
        if both.is_none() {
            check(script);
        }
    }
}
