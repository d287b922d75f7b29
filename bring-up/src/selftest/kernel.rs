//! Runs with the self-test's own kernel, whose source is `kernel.cl`.

use std::path::Path;
use std::time::{Duration, Instant};

use config::Config;
use pcie::Size;
use peerlane::kernel::Kernel;
use peerlane::looping::Fault;
use peerlane::{Error, GpuError, Kind, Obstacle, Options, Pipeline, Report, device};

use super::options::{Progress, Watch};
use super::record::{Checked, Halt, Notes};
use crate::runs::{is_hang, is_other_engine};

/// Built by `scripts/upkeep/build-shaders`, so that the board needs no clang.
const CODE: &[u8] = include_bytes!("kernel.hsaco");
const LAST_FRAME: u32 = 1;
const WRONG_INPUT: u32 = 2;

/// Small enough to stay in any cache.
pub const FRAME: Size = Size::kib(1);
/// How long frames of our own may keep us waiting.
pub const PATIENCE: Duration = Duration::from_secs(1);
const LOOK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub enum Task {
    /// Passes its input on.
    Copy,
    /// Takes word n of its input to be n times `factor`. Its output is the input of `lag` frames
    /// later, and so many go unchecked at first. After checking so many `frames` it sets its error
    /// word, which shows that it ran.
    Check { factor: u32, lag: u64, frames: u64 },
    /// Passes its input on, but sends this frame to an address that is not mapped.
    Stray(u64),
}

impl Task {
    fn parameters(self) -> Vec<u8> {
        let (task, factor, lag, last) = match self {
            Self::Copy => (0, 0, 0, 0),
            Self::Check {
                factor,
                lag,
                frames,
            } => (1, factor, lag, frames.saturating_add(lag)),
            Self::Stray(frame) => (2, 0, 0, frame),
        };
        let fields = [task | u64::from(factor) << 32, lag, last];
        fields.map(u64::to_le_bytes).concat()
    }
}

/// What keeps a run from starting only rules a step out, unless the hardware has failed.
pub fn did_not_start(error: Error) -> Halt {
    let is_foreseen = |it: &Obstacle| match it {
        Obstacle::Fabric { .. } | Obstacle::BeyondReach { .. } | Obstacle::RamBehindVram => true,
        other => other.is_bad_input(),
    };
    let is_excused = match &error {
        Error::Obstructed { obstacle, .. } => is_foreseen(obstacle),
        Error::Card { obstacle, .. } => obstacle.is_bad_input(),
        Error::NeedsDirect(obstacles) => !obstacles
            .iter()
            .any(|it| matches!(it, Obstacle::Failed(cause) if is_hang(cause))),
        // Linux is not set up for loops.
        Error::Loop(Fault::JobTimeout(_)) | Error::Device(device::Error::FaultsUnannounced) => true,
        Error::Gpu(GpuError::Driver(it)) => {
            matches!(it.downcast_ref(), Some(gpu_e9171::Error::Unprivileged))
        }
        other => other.is_bad_input() || is_other_engine(other),
    };
    match is_excused {
        true => Halt::of(error).excused(),
        false => Halt::of(error),
    }
}

/// Sees a run through to its end.
pub fn run(task: Task, config: Config, options: Options, watch: Watch) -> Checked<Report> {
    let options = Options {
        kernel: Some(Kernel::parse(Path::new("the self-test's kernel"), CODE)?),
        parameters: Some(task.parameters()),
        ..options
    };
    // A loop keeps its own times, but by the means that are under test. The user's source may pause.
    let limit = match task {
        Task::Copy => Duration::MAX,
        _ => 2 * config.stream.kernel_timeout.max(PATIENCE),
    };
    let started = Pipeline::prepare(config, options).and_then(Pipeline::start);
    let mut running = started.map_err(did_not_start)?;
    let (mut counts, mut moved) = (running.counts(), Instant::now());
    while !running.wait(LOOK) {
        if watch(Progress::Streaming).is_break() {
            return Err(Halt::interrupted());
        }
        if running.counts() != counts {
            (counts, moved) = (running.counts(), Instant::now());
        } else if moved.elapsed() > limit {
            return Err(Halt::failed(
                format!("the GPU stood still after {} frames", counts.frames),
                "send us the report: it does not see the words that it waits for",
            ));
        }
    }
    Ok(running.stop()?)
}

/// What a [`Task::Check`] of so many `frames` came to.
pub fn judge(report: &Report, kind: Kind, lag: u64, frames: u64, notes: &mut Notes) -> Checked {
    let fault = match &report.failure {
        Some(Error::Gpu(GpuError::KernelFault { code, sequence })) => Some((*code, *sequence)),
        _ => None,
    };
    let cause = match (fault, &report.failure) {
        (Some(fault), _)
            if fault == (LAST_FRAME, frames.saturating_add(lag)) && report.counts.lost == 0 =>
        {
            let rounds = (kind == Kind::Loop).then(|| time_rounds(report, notes));
            let rounds = rounds.unwrap_or_default();
            return Ok(format!("{frames} changing frames were exact{rounds}"));
        }
        (Some((WRONG_INPUT, frame)), _) => {
            format!("frame {frame} reached the kernel with old or wrong words")
        }
        (None, Some(error)) => {
            let Halt(finding) = Halt::of(error);
            format!("after {} frames, {}", report.counts.frames, finding.message)
        }
        _ => "the kernel did not see each frame's number".to_owned(),
    };
    Err(Halt::failed(
        cause,
        "send us the report, and do not rely on such a run on this board",
    ))
}

/// Notes how long a loop's rounds took, and gives their median as the end of a sentence.
pub fn time_rounds(report: &Report, notes: &mut Notes) -> String {
    let latency = &report.latency;
    let times = [latency.least(), latency.quantile(0.5), latency.most()];
    let [least, median, most] = times.map(Option::unwrap_or_default);
    notes.saw(
        "a round's least, median and most",
        format!("{least:.1?}, {median:.1?}, {most:.1?}"),
    );
    format!(", in {median:.0?} each")
}
