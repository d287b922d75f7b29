//! The ways out of the loop. Each stops the sinks, and then the source.

use ring::control::{self, Ending};
use ring::handshake::{Condition, Op};

use super::builder::Builder;
use super::script::{Script, control, must_end_now};
use super::shaders::{ENDING, LOOKED};
use crate::Step;

/// The endings that the command processor finds for itself, and after which it sends the safe frame.
const TRIPS: &[Ending] = &[
    Ending::Silent,
    Ending::Late,
    Ending::SourceStuck,
    Ending::KernelFault,
    Ending::PageFault,
];
/// Those after which it cannot, or is not to.
const STOPS: &[Ending] = &[
    Ending::Aborted,
    Ending::DmaError,
    Ending::SinkStuck,
    Ending::ResultDiffers,
];

impl Builder<'_> {
    pub fn endings(&self, script: &mut Script) {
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
            self.or_late(self.kernel_timeout, Ending::KernelHung),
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
        let (from, to) = (self.kernel.error, script.find(control(control::ERROR)));
        script.add(&[Step::Copy { from, to, len: 4 }]);
        script.ops(&[Op::Copy(ENDING, control(control::ENDING), 4)]);
    }
}
