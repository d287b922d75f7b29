//! Launching the loop, and seeing it end.

use ring::control::Abort;
use ring::{GpuError, LoopSettings, Resident, ResidentJob};

use super::builder::Builder;
use super::probe::Window;
use super::script::Script;
use super::shaders::Shaders;
use crate::pipeline::buffers::Buffers;
use crate::pipeline::kernel::Loaded;
use crate::pipeline::queue::JOB_LIMIT;
use crate::{Gpu, Job};

struct Launched {
    gpu: Gpu,
    kernel: Loaded,
    /// Until it has ended.
    job: Option<Job>,
}

pub fn launch(
    mut gpu: Gpu,
    mut buffers: Buffers,
    kernel: Loaded,
    settings: &LoopSettings,
) -> Result<Resident, GpuError> {
    gpu.hold_clocks_high()?;
    let frames = [kernel.input, kernel.output].map(|it| buffers.add(it));
    let shaders = Shaders::load(&mut gpu, &mut buffers, &kernel, settings)?;
    let window = Window::new(&mut gpu, &mut buffers)?;
    let script = Script::new(&buffers, shaders.page, kernel.control.0);
    let program = gpu.assemble(&Builder::steps(
        script,
        (&kernel, frames),
        window.at,
        &shaders,
        settings,
    )?)?;
    let limit = 2 * kernel.timeout + JOB_LIMIT;
    let mut it = Resident {
        control: kernel.control.1.clone(),
        staged: kernel.staged.1.clone(),
        hertz: gpu.clock_hz()?,
        // By then the watchdog has spoken.
        standstill: 2 * kernel.timeout,
        job: Box::new(Launched {
            job: Some(gpu.run(program, None)?),
            gpu,
            kernel,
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
        self.kernel.check_watchdog()?;
        Ok(health?)
    }

    fn finish(&mut self) -> Result<(), GpuError> {
        let Some(job) = self.job.take() else {
            return Ok(());
        };
        self.gpu.wait(job, 2 * self.kernel.timeout + JOB_LIMIT)?;
        Ok(self.gpu.finish(JOB_LIMIT)?)
    }
}
