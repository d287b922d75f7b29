//! The faults, and how each must end.

use std::ops::Range;
use std::time::Duration;

use crate::program::{Ends, Path, has_xdma};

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
    /// The output pauses for longer than a reset takes, and then there is one.
    ResetInPause,
    /// Two of the others.
    Pair,
    /// A kill, with a stop list that does not stop the sink.
    KillUnstopped,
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
    GpuLinkDown,
    SlotLinkDown,
    BriefAcs,
    FailedRead,
    DroppedPacket,
    RamErrorIn,
    RamErrorOut,
    FailedWord,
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
pub static FAULTS: [Fault; 27] = {
    use Blow::*;
    use Injected::*;
    const QDMA: &[&str] = &["reported"];
    // The second comes from a probe.
    const STUCK: &[&str] = &["DMA requests that do not complete", "or reset the FPGA"];
    const SINK: &[&str] = &["the sink took no frame", "check that the design serves this queue"];
    const LOST: &[&str] = &["was lost", "reported", "no longer reach", "did not come back", "ACS"];
    // All but the first come from the check that a start begins with.
    const GPU_LINK: &[&str] = &["GPU's link", "the link to 0001:03:00."];
    const SLOT_LINK: &[&str] = &["slot's link", "the link to 0001:", "the link of pcie@"];
    const RAM: &[&str] = &["uncorrectable RAM error"];
    [
        fault("kill", Kill, &[], 1000),
        fault("second-instance", SecondInstance, &["in use by another process"], 2500),
        fault("descriptor-error", Board(DescriptorError, 0..1), QDMA, 2000),
        fault("completion-error", Board(CompletionError, 0..1), QDMA, 2000),
        fault("never-idle", Board(NeverIdle, 0..1), STUCK, 10_000),
        fault("link-down", Board(LinkDown, 1..4_000_000), &["went down"], 1000),
        fault("page-fault", Board(PageFault, 0..1_000_000), &["GPU page fault"], 1000),
        fault("gpu-hang", Board(GpuHang, 0..1), &["reset"], 12_000),
        fault("gpu-reset", GpuReset, &["reset"], 3000),
        fault("slow-consumer", Board(OutputPauses, 1..500_000), &[], 1000),
        fault("stuck-consumer", Board(OutputPauses, 60_000_000..60_000_001), SINK, 7000),
        fault("acs-on", Board(AcsOn, 1..4), &["ACS"], 2000),
        fault("rmmod", Rmmod, &[], 1000),
        fault("unbind", Unbind, &["was unbound", "is not bound"], 1000),
        fault("brief-acs", Board(BriefAcs, 0..4000), LOST, 2000),
        fault("failed-read", Board(FailedRead, 0..2), LOST, 1000),
        fault("failed-word", Board(FailedWord, 0..2), LOST, 1000),
        fault("reset-in-pause", ResetInPause, &["reset"], 3000),
        fault("dropped-packet", Board(DroppedPacket, 0..1), &["packets dropped"], 2000),
        fault("ram-error-in", Board(RamErrorIn, 0..1), RAM, 2000),
        fault("ram-error-out", Board(RamErrorOut, 0..1), RAM, 2000),
        fault("gpu-link-down", Board(GpuLinkDown, 1..20_000_000), GPU_LINK, 12_000),
        fault("slot-link-down", Board(SlotLinkDown, 1..20_000_000), SLOT_LINK, 12_000),
        fault("pair", Pair, &[], 0),
        fault("left-running", KillUnstopped, &[], 1000),
        fault("flipped-bit", Board(FlippedBit, 0..1), &[], 1000),
        fault("false-handover", Board(FalseHandover, 0..1), &[], 1000),
    ]
};

impl Fault {
    pub fn injected(&self) -> Option<Injected> {
        match self.blow {
            Blow::Board(injected, _) => Some(injected),
            _ => None,
        }
    }

    pub fn is(&self, injected: Injected) -> bool {
        self.injected() == Some(injected)
    }

    /// Nothing can survive these. They show that a trial can fail.
    pub fn tests_the_judge(&self) -> bool {
        self.is(Injected::FlippedBit)
            || self.is(Injected::FalseHandover)
            || self.blow == Blow::KillUnstopped
    }

    /// A loop may make up for it, and tell of it only at its end.
    pub fn is_brief(&self) -> bool {
        use Injected::*;
        matches!(self.injected(), Some(BriefAcs | FailedRead | FailedWord))
    }

    /// Its only repair is a reboot.
    pub fn ends_the_boot(&self) -> bool {
        self.is(Injected::GpuLinkDown) || self.is(Injected::SlotLinkDown)
    }

    pub fn can_strike(&self, path: Path) -> bool {
        use Injected::*;
        match self.injected() {
            // It drops no packet, and reports no error of its RAM.
            Some(DroppedPacket | RamErrorIn | RamErrorOut) if has_xdma() => false,
            Some(DescriptorError | CompletionError | RamErrorIn | RamErrorOut) => path.uses_dma(),
            Some(NeverIdle | LinkDown) => path.ends != Ends::Cards,
            Some(DroppedPacket) => path.ends == Ends::Packets,
            Some(FailedWord) => path.is_loop && path.ends != Ends::Cards,
            Some(BriefAcs) => path.route != "bounce",
            Some(FailedRead) => path.route == "direct-pull",
            _ => true,
        }
    }

    /// A rival and `rmmod` need a run that stays, and the rest are pairs already or end the boot.
    pub fn comes_in_pairs(&self) -> bool {
        use Blow::*;
        !matches!(self.blow, SecondInstance | Rmmod | ResetInPause | Pair)
            && !self.tests_the_judge()
            && !self.ends_the_boot()
    }

    /// Whether one would undo the other, or the panel could not tell them apart.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let both = [self, other].map(Self::injected);
        self.name == other.name
            || both[0].is_some() && both[0] == both[1]
            || both.contains(&Some(Injected::AcsOn)) && both.contains(&Some(Injected::BriefAcs))
    }

    /// A lap has all paths. Those that are mostly waiting cost the host most, so they sit some out.
    pub fn takes_part_in(&self, lap: usize) -> bool {
        lap.is_multiple_of(match self.name {
            "second-instance" | "stuck-consumer" => 8,
            "never-idle" | "gpu-hang" => 4,
            "link-down" | "unbind" | "reset-in-pause" => 2,
            _ => 1,
        })
    }

    /// Whether it means anything before a run has its frames. A start throws old packets away.
    pub fn may_come_early(&self) -> bool {
        use Blow::*;
        let needs_a_run = matches!(self.blow, SecondInstance | Rmmod | GpuReset | ResetInPause);
        !needs_a_run && !self.tests_the_judge() && !self.is(Injected::DroppedPacket)
    }

    pub fn errors(&self, path: Path) -> &'static [&'static str] {
        match self.is(Injected::AcsOn) && path.route == "bounce" {
            true => &[],
            false => self.errors,
        }
    }
}
