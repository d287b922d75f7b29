//! What all parts of the loop's program go by.

use std::time::Duration;

use ring::control::{self, Ending};
use ring::handshake::{Condition, Op, SinkHandshake};
use ring::{Location, LoopSettings};

use super::script::{Script, control};
use super::shaders::Shaders;
use super::waits::Watch;
use crate::Label;
use crate::pipeline::kernel::Loaded;

pub struct Builder<'a> {
    pub kernel: &'a Loaded,
    pub kernel_timeout: Duration,
    /// Its own output.
    pub output: Location,
    pub shaders: &'a Shaders,
    pub run: &'a LoopSettings,
    /// The one whose progress and counters are followed.
    pub sink: &'a SinkHandshake,
    /// By the number of the ending that each sets.
    pub exits: [Label; 16],
    /// For an ending that a shader has set.
    pub ended: Label,
    /// For a page fault on the way to the sinks.
    pub copy_faulted: Label,
    /// For a packet that the source's DMA engine has dropped.
    pub has_gap: Label,
    pub last: Label,
}

impl Builder<'_> {
    pub fn exit(&self, ending: Ending) -> Label {
        self.exits[ending as usize]
    }

    pub fn watch(&self, due: Location, ending: Ending) -> Watch {
        Watch {
            due,
            overdue: self.exit(ending),
            aborted: Some(self.exit(Ending::Aborted)),
        }
    }

    /// Only between two frames.
    pub fn take_parameters(&self, script: &mut Script) {
        let (offered, unchanged) = (control(control::PARAMETERS), script.label());
        script.jump_if(Condition::is(offered, 0), unchanged);
        script.add(&[self.kernel.take_parameters()]);
        script.ops(&[Op::Write(offered, 0)]);
        script.place(unchanged);
    }

    /// What it is when a wait of this `limit` runs out, unless the deadline comes first.
    pub fn or_late(&self, limit: Duration, ending: Ending) -> Ending {
        if self.run.limits.deadline < limit {
            Ending::Late
        } else {
            ending
        }
    }
}
