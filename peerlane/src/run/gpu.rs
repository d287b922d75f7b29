//! A run that the GPU drives. It needs nothing from here to go on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fpga_xilinx::Direction;
use pcie::Size;
use ring::control::{Abort, Alarm, Ending, Status, Waiting};
use ring::handshake::Condition;
use ring::{Delivery, GpuError, Latency, Limits, Location, LoopSettings, Resident, Timeout};

use super::driver::{Activity, Driver};
use super::parameters::Parameters;
use super::plan::Plan;
use crate::devices::{Endpoint, Setup};
use crate::error::{Error, Fault};
use crate::files::FrameFile;
use crate::report::Counts;
use crate::route::Path;
use crate::spec::length;

/// The least and the most between two looks at the control block.
const INTERVALS: (Duration, Duration) = (Duration::from_micros(50), Duration::from_millis(10));
/// Longer than a driver takes to recover its GPU from another program's hang.
const START_LIMIT: Duration = Duration::from_secs(15);
/// How much of a reference is read at a time.
const CHUNK: u64 = 1 << 20;

pub struct Supervised {
    /// The source, and then the sinks.
    ends: Vec<Box<dyn Endpoint>>,
    resident: Resident,
    parameters: Option<Parameters>,
    standstill: Timeout,
    limits: Limits,
    kernel_timeout: Duration,
    stall_limit: Duration,
    /// Whether results are read back from a `[[loop.card]]`.
    has_card_output: bool,
    /// When it was launched, or was last asked to do something.
    asked: Instant,
    wanted: u64,
    /// At the last look.
    heartbeat: u64,
    is_busy: bool,
    /// The frames that only the ends know to be lost, and to be corrupt.
    spoiled: [u64; 2],
}

/// Puts a reference into VRAM.
fn upload(setup: &mut Setup, file: &FrameFile) -> Result<(Location, u32), Error> {
    let frames = file.frames.unwrap_or(1);
    let size = frames * setup.spec.config.stream.frame_size.0;
    let (vram, mut chunk) = (setup.gpu.allocate(Size(size))?, Vec::new());
    for offset in (0..size.div_ceil(CHUNK)).map(|it| it * CHUNK) {
        chunk.resize(usize::try_from(CHUNK.min(size - offset)).unwrap_or(0), 0);
        file.read_at(offset, &mut chunk)?;
        setup.gpu.write(vram.plus(offset), &chunk)?;
    }
    Ok((vram, u32::try_from(frames).unwrap_or(u32::MAX)))
}

/// Puts the safe frame there.
fn repeat(setup: &mut Setup, pattern: &[u8]) -> Result<Location, Error> {
    let size = setup.spec.frame_size(Direction::ToCard);
    let (vram, bytes) = (setup.gpu.allocate(size)?, pattern.iter().copied().cycle());
    setup
        .gpu
        .write(vram, &Vec::from_iter(bytes.take(length(size) as usize)))?;
    Ok(vram)
}

impl Supervised {
    /// Returns once the GPU is known to run the loop, and to be allowed to for ever.
    pub fn launch(plan: &Plan, mut setup: Setup, path: &dyn Path) -> Result<Self, Error> {
        let spec = setup.spec;
        setup.owner.pool().map_or(Ok(()), |it| it.mark_faults())?;
        let (source, end) = plan.source.handshake(&mut setup, path)?;
        let output = setup.vram_ring(false, spec.frame_size(Direction::ToCard))?;
        let sinks = plan
            .sinks
            .iter()
            .map(|it| it.handshake(&mut setup, path, output));
        let (sinks, mut ends): (Vec<_>, Vec<_>) = sinks.collect::<Result<_, _>>()?;
        let reference = plan.verifier.as_ref().and_then(|it| it.reference.as_ref());
        let settings = LoopSettings {
            witness: match path.delivery() {
                Delivery::Pulled(at, word) => Some(Condition::is(at, word)),
                _ => source.intact,
            },
            source,
            output,
            sinks,
            safe_frame: spec
                .safe_pattern
                .as_deref()
                .map(|it| repeat(&mut setup, it))
                .transpose()?,
            limits: spec.limits(),
            frames: plan.frames.unwrap_or(u64::MAX),
            overrun: spec.config.looping.overrun as u32,
            verifies: spec.verifies,
            is_attended: spec.config.looping.attended,
            reference: reference.map(|it| upload(&mut setup, it)).transpose()?,
        };
        let resident = setup.gpu.resident(&settings)?;
        ends.insert(0, end);
        let mut it = Self {
            ends,
            standstill: Timeout::new(resident.standstill),
            resident,
            parameters: plan.parameters.clone(),
            limits: settings.limits,
            kernel_timeout: spec.config.stream.kernel_timeout,
            stall_limit: spec.pulse().limit,
            has_card_output: (spec.config.looping.cards.iter())
                .any(|it| it.registers.output.is_some() && !it.counts_output),
            asked: Instant::now(),
            wanted: settings.frames,
            heartbeat: 0,
            is_busy: false,
            spoiled: [0; 2],
        };
        while let Status {
            heartbeat: 0,
            ending: None,
            ..
        } = it.check()?
        {
            if it.asked.elapsed() > START_LIMIT {
                return Err(Fault::NotStarted(START_LIMIT).into());
            }
            it.rest(Duration::MAX);
        }
        match setup.owner.pool().map_or(Ok(None), |it| it.job_timeout())? {
            Some(timeout) => Err(Fault::JobTimeout(timeout).into()),
            None => Ok(it),
        }
    }

    /// Gives a status that was read before the GPU was found sound, so the GPU has the last word.
    fn check(&mut self) -> Result<Status, Error> {
        let status = self.resident.control.status()?;
        self.resident.job.check()?;
        Ok(status)
    }

    fn offer_parameters(&mut self) -> Result<(), Error> {
        let Resident {
            control, staged, ..
        } = &self.resident;
        if !control.has_parameters_pending()?
            && let Some(bytes) = self.parameters.as_ref().and_then(|it| it.take_pending())
        {
            staged.write_bytes(0, &bytes)?;
            control.offer_parameters()?;
        }
        Ok(())
    }

    fn explain(&mut self, ending: Ending, status: &Status) -> Result<(), Error> {
        let (code, sequence) = (status.error, status.stats.sequence);
        // A page fault spoils whatever the GPU reads, and amdgpu may not have heard of it yet.
        if matches!(
            ending,
            Ending::PageFault | Ending::DmaError | Ending::BadInput | Ending::ResultDiffers
        ) {
            self.resident.job.finish()?;
        }
        Err(match ending {
            Ending::Finished => return Ok(()),
            Ending::KernelFault => GpuError::KernelFault { code, sequence }.into(),
            Ending::Aborted if self.resident.control.has(Alarm::Stalled)? => {
                Fault::Stalled(self.stall_limit).into()
            }
            Ending::Aborted => Fault::Aborted.into(),
            Ending::Overrun => Fault::Overrun.into(),
            Ending::BadInput => Fault::BadInput(sequence).into(),
            Ending::PageFault => Fault::ForeignPageFault.into(),
            Ending::DmaError => Fault::Dma.into(),
            Ending::ResultDiffers if self.has_card_output => Fault::OutputDiffers.into(),
            Ending::ResultDiffers => GpuError::CardOutOfReach.into(),
            Ending::Silent => Fault::Silent(self.limits.silence).into(),
            Ending::Late => Error::Late(self.limits.deadline),
            Ending::KernelHung => GpuError::KernelHung(self.kernel_timeout).into(),
            Ending::SourceStuck => Fault::SourceStuck(self.limits.source).into(),
            Ending::SinkStuck if self.limits.deadline < self.limits.sink => {
                Error::Late(self.limits.deadline)
            }
            Ending::SinkStuck => Error::SinkStuck(self.limits.sink),
            Ending::Unwritten => Error::Unwritten(sequence),
            Ending::ShortFrame => Error::ShortFrame(sequence),
            Ending::NoneThrough => Error::NoneThrough(self.limits.source),
        })
    }
}

impl Driver for Supervised {
    fn start(&mut self) -> Result<(), Error> {
        self.offer_parameters()?;
        self.asked = Instant::now();
        let control = &self.resident.control;
        self.ends
            .iter_mut()
            .rev()
            .try_for_each(|it| it.start(control))?;
        Ok(control.go(self.asked.elapsed())?)
    }

    fn poll(&mut self) -> Result<Activity, Error> {
        let (now, status) = (Instant::now(), self.check()?);
        if let Some(ending) = status.ending {
            return self.explain(ending, &status).map(|()| Activity::Done);
        }
        if self.resident.control.has(Alarm::Stalled)? {
            return Err(Fault::Stalled(self.stall_limit).into());
        }
        let beats = std::mem::replace(&mut self.heartbeat, status.heartbeat) != status.heartbeat;
        if beats {
            self.standstill.renew();
        } else if self.standstill.has_expired(now) {
            return Err(GpuError::Hung(self.standstill.limit).into());
        }
        self.is_busy = !beats || status.waiting != Waiting::Input;
        self.offer_parameters().map(|()| Activity::Idle)
    }

    fn rest(&self, limit: Duration) {
        sleep(
            (self.asked.elapsed() / 16)
                .clamp(INTERVALS.0, INTERVALS.1)
                .min(limit),
        );
    }

    fn counts(&self) -> Counts {
        let stats = self
            .resident
            .control
            .status()
            .map(|it| it.stats)
            .unwrap_or_default();
        let [lost, corrupt] = self.spoiled;
        Counts {
            frames: stats.frames,
            lost: stats.lost + lost,
            corrupt: stats.corrupt + corrupt,
        }
    }

    fn is_busy(&self) -> bool {
        self.is_busy
    }

    fn stop(&mut self) {
        self.asked = Instant::now();
        // The block is mapped and whole, so this cannot fail.
        let _ = self.resident.control.abort(Abort::Finish);
    }

    fn halt(&mut self, _: bool) -> bool {
        let _ = self.resident.control.abort(Abort::Now);
        self.resident
            .control
            .status()
            .is_ok_and(|it| it.sent_safe_frame)
    }

    fn skipped(&self) -> u64 {
        self.resident.control.status().map_or(0, |it| it.skipped)
    }

    fn finish(&mut self, mut result: Result<(), Error>) -> Result<(), Error> {
        self.halt(result.is_err());
        result = result.and(self.resident.job.finish().map_err(Error::from));
        let stats = self.resident.control.status()?.stats;
        if let Some(byte) = stats.first_wrong_byte.checked_sub(1) {
            let frame = stats.first_wrong_frame;
            log::warn!("frame {frame} is the first corrupt one, from the word at byte {byte}");
        }
        let sent = if result.is_ok() {
            stats.frames.saturating_sub(stats.corrupt)
        } else {
            0
        };
        for end in &mut self.ends {
            match end.finish(sent) {
                Ok([lost, corrupt]) => {
                    self.spoiled = [self.spoiled[0] + lost, self.spoiled[1] + corrupt]
                }
                // A thread reads ahead, perhaps into a part of a frame that nobody asked for.
                Err(Error::BadFile { .. }) if stats.frames == self.wanted => {}
                // An end that fails aborts the loop.
                Err(error) if matches!(result, Ok(()) | Err(Error::Loop(Fault::Aborted))) => {
                    result = Err(error)
                }
                Err(error) => log::warn!("{error}"),
            }
        }
        result
    }

    fn latency(&self) -> Result<Latency, Error> {
        Ok(self.resident.control.latency(self.resident.hertz)?)
    }

    fn has_parameters_pending(&self) -> bool {
        let is_waiting = self.parameters.as_ref().is_some_and(Parameters::is_pending);
        is_waiting || self.resident.control.has_parameters_pending() == Ok(true)
    }
}

/// The GPU has to let go of the doorbells before their queues go.
impl Drop for Supervised {
    fn drop(&mut self) {
        self.halt(true);
        if let Err(error) = self.resident.job.finish() {
            log::debug!("ending the loop: {error}");
        }
    }
}
