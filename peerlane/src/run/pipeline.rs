//! A run that is yet to start.

use std::ops::ControlFlow;

use config::Config;

use super::choice;
use super::parameters::Parameters;
use super::plan::Plan;
use super::running::Running;
use crate::devices::Locate;
use crate::error::Error;
use crate::health;
use crate::options::Options;
use crate::report::{Counts, Report};
use crate::sink::Program;
use crate::spec::Spec;

/// A source, a route, a kernel and sinks, whose settings and files are good.
pub struct Pipeline {
    plan: Plan,
    locate: Locate,
}

impl Pipeline {
    /// As [`prepare`](Self::prepare), on the machine that `locate` finds.
    ///
    /// CUDA's driver starts threads, so block any signals that they are not to take before this.
    pub fn prepare_on(locate: Locate, config: Config, options: Options) -> Result<Self, Error> {
        Plan::new(config, options).map(|plan| Self { plan, locate })
    }

    /// Sets its kernel's parameters, before the run or during it, from any thread.
    pub fn parameters(&self) -> Option<Parameters> {
        self.plan.parameters.clone()
    }

    /// What an NVIDIA GPU calls itself.
    pub fn gpu_name(&self) -> Option<&str> {
        self.plan.cuda.as_ref().map(|it| &*it.name)
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.plan.spec
    }

    /// Has each good frame pass through `program` before any other sink.
    pub(crate) fn lend_to(&mut self, program: Program) {
        self.plan.spec.takes_results = true;
        self.plan.sinks.insert(0, Box::new(program));
    }

    /// Takes the devices, but leaves the source stopped.
    pub(crate) fn arm(self) -> Result<Running, Error> {
        health::latched(self.spec().feeds_a_card(), || {
            choice::open(self.plan, self.locate)
        })
    }

    /// Takes the devices, and starts the source. An `Err` means that the run did not start.
    pub fn start(self) -> Result<Running, Error> {
        let mut running = self.arm()?;
        running.start();
        Ok(running)
    }

    /// Runs until the last frame, a failure, or until `watch` says to stop.
    ///
    /// `watch` is called about every millisecond, or every 20 while a backlog is moved or the GPU
    /// drives, or every 50 while an `input` is awaited. After it breaks, the frames that have arrived
    /// are still seen through.
    pub fn run(self, mut watch: impl FnMut(Counts) -> ControlFlow<()>) -> Result<Report, Error> {
        let mut running = self.start()?;
        while watch(running.counts()).is_continue() && !running.step(None) {}
        running.stop()
    }
}
