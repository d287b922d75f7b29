//! What the loop needs of the GPU that no document promises. Its job tries each before any card is
//! started, and the CPU stands in for a peer.

use std::thread::sleep;
use std::time::{Duration, Instant};

use pcie::{Le32, Mapping, Size};
use ring::control::{self, Block, Ending};
use ring::handshake::{Condition, Op};
use ring::{GpuError, Location};

use super::builder::Builder;
use super::script::{Script, control};
use super::shaders::{ALLOWANCE, COMPUTED, COPIED};
use super::waits::beat;
use crate::pipeline::buffers::Buffers;
use crate::pipeline::trials::Trials;
use crate::{Error, Gpu, Register};

const PATTERN: u32 = 0x5a3c_96e1;
/// Where in the window the CPU writes, and the GPU.
const TO_GPU: u16 = 0;
const FROM_GPU: u16 = 64;
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);

/// What the job is trying, in order.
#[derive(Clone, Copy)]
enum Stage {
    Refresh = 1,
    Branch,
    Release,
    Registers,
    Flush,
    Invalidate,
}

impl Stage {
    fn flaw(self) -> &'static str {
        match self {
            Self::Refresh => "reads an old word after a flush of 256 bytes",
            Self::Branch => "does not find a branch as it has just rewritten it",
            Self::Release => "waits at RELEASE_MEM for the kernel, and so could not give up on one",
            Self::Registers => "is refused the privileged registers",
            Self::Flush => "cannot flush the host data path, and would miss what a card writes",
            Self::Invalidate => {
                "cannot invalidate the host data path, so a card would read old frames"
            }
        }
    }

    fn enter(self, script: &mut Script) {
        script.ops(&[Op::Write(control(control::PROBE_STAGE), self as u32)]);
    }
}

/// Some VRAM that the CPU reaches as a peer does, through the BAR.
pub struct Window {
    pub at: Location,
    mapping: Mapping,
}

impl Builder<'_> {
    /// A stage that fails ends the job.
    pub fn probe(&self, script: &mut Script, window: Location) {
        let failed = self.exit(Ending::Aborted);
        let words = [0, 4].map(|it| script.find(ALLOWANCE.plus(it)));
        let trials = Trials { words, failed };
        let require = |script: &mut Script, holds: Condition| script.jump_if(!holds, failed);
        let wait_for = |script: &mut Script, word| {
            let again = script.here();
            beat(script, failed);
            script.jump_if(Condition::is(word, 0), again);
        };

        Stage::Refresh.enter(script);
        script.add(&trials.refresh());

        Stage::Branch.enter(script);
        let labels = [script.label(), script.label()];
        script.add(&trials.refetch(labels));

        Stage::Release.enter(script);
        script.start(&self.shaders.linger, COMPUTED);
        require(script, Condition::is(COMPUTED, 0));
        wait_for(script, COMPUTED);

        // The status is 0 both when all is well and when it cannot be read. Its neighbour is not.
        if !self.run.is_attended {
            Stage::Registers.enter(script);
            let at = script.find(COPIED);
            script.read_register(Register::VmControl, at);
            require(script, Condition::bits(COPIED, 1, 1));
        }

        Stage::Flush.enter(script);
        wait_for(script, control(control::PROBE_ANSWER));
        script.ops(&[Op::Copy(window.plus(TO_GPU.into()), COPIED, 4)]);
        require(script, Condition::is(COPIED, PATTERN));
        script.ops(&[Op::Write(window.plus(FROM_GPU.into()), PATTERN)]);
        Stage::Invalidate.enter(script);
    }
}

impl Window {
    pub fn new(gpu: &mut Gpu, buffers: &mut Buffers) -> Result<Self, Error> {
        let buffer = gpu.allocate_vram(Size::kib(4))?;
        let (at, mapping) = (buffers.add(buffer), gpu.map(buffer)?);
        buffers.share(at)?;
        // The first access may move the buffer, which would wait for the job.
        for offset in [TO_GPU, FROM_GPU] {
            mapping.store_ordered(offset.into(), Le32::ZERO)?;
        }
        Ok(Self { at, mapping })
    }

    /// Plays the CPU's part, within `limit`. Meanwhile `check` fails if the GPU has.
    pub fn answer(
        &self,
        block: &Block,
        limit: Duration,
        mut check: impl FnMut() -> Result<(), GpuError>,
    ) -> Result<(), GpuError> {
        use Stage::*;
        let start = Instant::now();
        let mut reaches = |wanted: Stage| loop {
            let (health, has_ended) = (check(), block.status()?.ending.is_some());
            let now: Le32 = block.0.load_ordered(control::PROBE_STAGE.into())?;
            let mut stages = [Refresh, Branch, Release, Registers, Flush].into_iter();
            match (health, stages.find(|&it| it as u32 == now.get())) {
                // A register that is refused may hang the queue.
                (Err(GpuError::KernelHung(_)), Some(Registers)) => {
                    return Err(Error::Unfit(
                        "hung at a privileged register, and the GPU was reset",
                    )
                    .into());
                }
                (Err(error), _) => return Err(error),
                _ if has_ended && block.is_aborted()? => return Ok(false),
                (_, Some(stage)) if has_ended => return Err(Error::Unfit(stage.flaw()).into()),
                _ if now.get() == wanted as u32 => return Ok(true),
                _ if start.elapsed() > limit => return Err(GpuError::Hung(limit)),
                _ => sleep(SHORTEST_PAUSE.max(start.elapsed() / 16)),
            }
        };
        let read = || self.mapping.load_ordered(FROM_GPU.into()).map(Le32::get);
        if reaches(Flush)? {
            self.mapping
                .store_ordered(TO_GPU.into(), Le32::new(PATTERN))?;
            // This takes the write as far as the GPU, and leaves the old word in its cache.
            read()?;
            block
                .0
                .store_ordered(control::PROBE_ANSWER.into(), Le32::new(1))?;
            if reaches(Invalidate)? && read()? != PATTERN {
                return Err(Error::Unfit(Invalidate.flaw()).into());
            }
        }
        Ok(())
    }
}
