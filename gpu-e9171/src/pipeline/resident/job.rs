//! Launching the loop, and seeing it end.

use std::time::{Duration, Instant};

use ring::control::Abort;
use ring::{GpuError, LoopSettings, Resident, ResidentJob};

use super::attendant::Attendant;
use super::builder::Builder;
use super::probe::Window;
use super::script::Script;
use super::shaders::Shaders;
use crate::pipeline::buffers::Buffers;
use crate::pipeline::control::Control;
use crate::pipeline::kernel::Loaded;
use crate::pipeline::queue::JOB_LIMIT;
use crate::{Error, Gpu, Job};

struct Launched {
    gpu: Gpu,
    control: Control,
    /// Until it has ended.
    job: Option<Job>,
    attendant: Option<Attendant>,
    /// How long it may take to send the safe frame after a page fault, and when that was first seen.
    grace: Duration,
    faulted: Option<Instant>,
}

pub fn launch(
    mut gpu: Gpu,
    (mut buffers, control): (Buffers, Control),
    kernel: Loaded,
    settings: &LoopSettings,
) -> Result<Resident, GpuError> {
    gpu.hold_clocks_high()?;
    let output = buffers.add(kernel.output);
    let shaders = Shaders::load(&mut gpu, &buffers, (&kernel, &control), settings)?;
    let window = Window::new(&mut gpu, &mut buffers)?;
    let script = Script::new(&buffers, shaders.page, control.buffer);
    let program = gpu.assemble(&Builder::steps(
        script,
        (&kernel, output, control.timeout),
        window.at,
        &shaders,
        settings,
    )?)?;
    let attend = || Attendant::start(gpu.address, control.block.clone());
    let attendant = settings.is_attended.then(attend).transpose()?;
    let limit = 2 * control.timeout + JOB_LIMIT;
    let mut it = Resident {
        control: control.block.clone(),
        staged: kernel.staged.1.clone(),
        hertz: gpu.clock_hz()?,
        // By then the watchdog has spoken.
        standstill: 2 * control.timeout,
        job: Box::new(Launched {
            job: Some(gpu.run(program)?),
            grace: control.timeout + settings.limits.safe_frame,
            faulted: None,
            gpu,
            control,
            attendant,
        }),
    };
    let probed = window.answer(&it.control, limit, || it.job.check());
    if probed.is_err() {
        it.control.abort(Abort::Now)?;
        // The first failure is the cause of any other.
        let _ = it.job.finish();
    }
    probed.map(|()| it)
}

impl ResidentJob for Launched {
    fn check(&mut self) -> Result<(), GpuError> {
        let health = self.gpu.check();
        self.control.check_watchdog()?;
        // The job finds a page fault by itself. To abort it now would cost the sink its safe frame.
        if matches!(health, Err(Error::PageFault { .. }))
            && self.control.block.is_about_to_trip()?
            && self.faulted.get_or_insert_with(Instant::now).elapsed() < self.grace
        {
            return Ok(());
        }
        health?;
        Ok(self.attendant.as_mut().map_or(Ok(()), Attendant::check)?)
    }

    fn finish(&mut self) -> Result<(), GpuError> {
        let Some(job) = self.job.take() else {
            return Ok(());
        };
        self.gpu.wait(job, 2 * self.control.timeout + JOB_LIMIT)?;
        Ok(self.gpu.finish(JOB_LIMIT)?)
    }
}
