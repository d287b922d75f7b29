//! The faults, and how each must end.

use std::ops::Range;
use std::time::Duration;

use crate::program::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blow {
    Kill,
    SecondInstance,
    Rmmod,
    Unbind,
    /// As another program's hang would bring about.
    GpuReset,
    /// One of the panel's, with a random argument.
    Board(Injected, Range<u32>),
}

/// By the panel's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injected {
    DescriptorError = 1,
    CompletionError,
    NeverIdle,
    LinkDown,
    PageFault,
    GpuHang,
    OutputPauses,
    AcsOn,
    FlippedBit,
    FalseHandover,
}

pub struct Fault {
    pub name: &'static str,
    pub blow: Blow,
    /// The error has one of these in it. With none, the run must go on.
    errors: &'static [&'static str],
    /// From the strike until frames flow again, or the process has ended.
    pub limit: Duration,
}

const fn fault(
    name: &'static str,
    blow: Blow,
    errors: &'static [&'static str],
    milliseconds: u64,
) -> Fault {
    Fault {
        name,
        blow,
        errors,
        limit: Duration::from_millis(milliseconds),
    }
}

#[rustfmt::skip]
pub static FAULTS: [Fault; 16] = {
    use Blow::*;
    use Injected::*;
    const QDMA: &[&str] = &["reported"];
    // The second comes from a probe.
    const STUCK: &[&str] = &["DMA requests that do not complete", "or reset the FPGA"];
    const SINK: &[&str] = &["the sink took no frame", "check that the design serves this queue"];
    [
        fault("kill", Kill, &[], 1000),
        fault("second-instance", SecondInstance, &["in use by another process"], 2500),
        fault("descriptor-error", Board(DescriptorError, 0..1), QDMA, 2000),
        fault("completion-error", Board(CompletionError, 0..1), QDMA, 2000),
        fault("never-idle", Board(NeverIdle, 0..1), STUCK, 10_000),
        fault("link-down", Board(LinkDown, 1..4_000_000), &["went down"], 4000),
        fault("page-fault", Board(PageFault, 0..1_000_000), &["GPU page fault"], 1000),
        fault("gpu-hang", Board(GpuHang, 0..1), &["reset"], 12_000),
        fault("gpu-reset", GpuReset, &["reset"], 3000),
        fault("slow-consumer", Board(OutputPauses, 1..500_000), &[], 1000),
        fault("stuck-consumer", Board(OutputPauses, 60_000_000..60_000_001), SINK, 7000),
        fault("acs-on", Board(AcsOn, 1..4), &["ACS"], 2000),
        fault("rmmod", Rmmod, &[], 1000),
        fault("unbind", Unbind, &["was unbound", "is not bound"], 4000),
        fault("flipped-bit", Board(FlippedBit, 0..1), &[], 1000),
        fault("false-handover", Board(FalseHandover, 0..1), &[], 1000),
    ]
};

impl Fault {
    pub fn is(&self, injected: Injected) -> bool {
        matches!(self.blow, Blow::Board(it, _) if it == injected)
    }

    /// Nothing can survive these. They show that a trial can fail.
    pub fn tests_the_judge(&self) -> bool {
        self.is(Injected::FlippedBit) || self.is(Injected::FalseHandover)
    }

    pub fn can_strike(&self, path: Path) -> bool {
        match self.blow {
            Blow::Board(Injected::DescriptorError | Injected::CompletionError, _) => {
                path.uses_qdma()
            }
            _ => true,
        }
    }

    /// Which of its turns this round is, if it has one. Those that are mostly waiting cost the
    /// host most, so after the first rounds they sit some out.
    pub fn turn_in(&self, round: usize) -> Option<usize> {
        const FULL_ROUNDS: usize = 8;
        let every = match self.name {
            "second-instance" | "stuck-consumer" => 4,
            "never-idle" | "link-down" => 2,
            _ => 1,
        };
        match round.checked_sub(FULL_ROUNDS) {
            None => Some(round),
            Some(later) => (later % every == 0).then_some(FULL_ROUNDS + later / every),
        }
    }

    /// Whether it means anything before a run has taken the devices.
    pub fn may_come_early(&self) -> bool {
        !matches!(
            self.blow,
            Blow::SecondInstance | Blow::Rmmod | Blow::GpuReset
        )
    }

    pub fn errors(&self, path: Path) -> &'static [&'static str] {
        match self.is(Injected::AcsOn) && path.route == "bounce" {
            true => &[],
            false => self.errors,
        }
    }
}
