//! A run that holds the devices.

use std::any::Any;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use compute::Setting;
use config::Route;
use pcie::Region;
use platform::{Failsafe, Pulse};
use ring::{GpuError, Latency, Layout, Traces};

use super::cpu::Scheduler;
use super::debugger::Debugger;
use super::driver::{Activity, Driver};
use super::monitor::Monitor;
use super::parameters::Parameters;
use super::plan::Plan;
use crate::devices::{Fpga, Owner};
use crate::error::{Error, Fault, Misuse};
use crate::report::{Checks, Counts, Report};
use crate::route::Ceiling;
use crate::sink::destination::Destination;
use crate::source::Listener;

/// Between two looks at a GPU that is about to take new parameters.
const PARAMETER_POLL: Duration = Duration::from_micros(50);

/// A run that is under way. A stream moves only inside its calls. Dropping it ends it at once.
pub struct Running {
    // Dropped in this order.
    failsafe: Option<Failsafe>,
    driver: Box<dyn Driver>,
    debugger: Option<Debugger>,
    pub(super) monitor: Option<Monitor>,
    pub(crate) owner: Owner,
    pub(crate) route: Route,
    pub(crate) parameters: Option<Parameters>,
    pub(super) ceiling: Option<Ceiling>,
    outputs: Vec<Arc<dyn Destination>>,
    listener: Option<Listener>,
    slots: usize,
    checks: Checks,
    pulse: Pulse,
    /// Whether it began with no frame wanted, and goes on after each [`take`](Self::take).
    is_on_demand: bool,
    began: Option<Instant>,
    sent_safe_frame: bool,
    /// Once it is over: when that was seen, and what went wrong.
    outcome: Option<(Instant, Result<(), Error>)>,
}

impl Running {
    pub(super) fn new(
        plan: &Plan,
        driver: Box<dyn Driver>,
        owner: Owner,
        route: Route,
        layout: Layout,
        traces: Option<Traces>,
    ) -> Result<Self, Error> {
        let mut it = Self {
            failsafe: None,
            driver,
            debugger: None,
            monitor: None,
            owner,
            route,
            parameters: plan.parameters.clone(),
            ceiling: None,
            outputs: plan.outputs.clone(),
            listener: plan.listener.clone(),
            slots: layout.slots(),
            checks: plan.checks,
            pulse: plan.spec.pulse(),
            is_on_demand: plan.frames == Some(0),
            began: None,
            sent_safe_frame: false,
            outcome: None,
        };
        // Only now, so that a failure drops the parts in their order.
        it.debugger = traces.map(Debugger::start).transpose()?;
        Ok(it)
    }

    /// Starts the sinks and the source, unless they have been.
    pub(crate) fn start(&mut self) {
        if self.began.is_some() {
            return;
        }
        let armed = self.owner.fpga().map_or(Ok(None), |it| it.arm(self.pulse));
        self.began = Some(Instant::now());
        let started = armed.and_then(|it| {
            self.failsafe = it;
            self.driver.start()
        });
        if let Err(error) = started {
            self.end(Err(error));
        }
    }

    /// The cards stop here, however long the program then takes to call [`stop`](Self::stop).
    fn end(&mut self, result: Result<(), Error>) {
        let now = Instant::now();
        if result.is_err() || !self.is_on_demand {
            self.sent_safe_frame = self.driver.halt(result.is_err());
            self.failsafe = None;
        }
        self.outcome = Some((now, result));
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.outcome.is_some()
    }

    pub(crate) fn poll(&mut self) -> Activity {
        if self.has_ended() {
            return Activity::Done;
        }
        let polled = self
            .driver
            .poll()
            .and_then(|activity| match &mut self.monitor {
                Some(monitor) if activity != Activity::Done => monitor
                    .poll(&*self.driver, self.owner.fpga())
                    .map(|()| activity),
                _ => Ok(activity),
            });
        if let Ok(activity @ (Activity::Moved | Activity::Idle)) = polled {
            return activity;
        }
        self.end(polled.map(drop));
        Activity::Done
    }

    pub(crate) fn rest(&self, limit: Duration) {
        self.driver.rest(limit);
    }

    /// Polls, and rests if that is due, but not past the `deadline`. Says whether the run has ended.
    pub(super) fn step(&mut self, deadline: Option<Instant>) -> bool {
        let activity = self.poll();
        if activity == Activity::Idle {
            self.rest(deadline.map_or(Duration::MAX, |it| it - Instant::now()));
        }
        activity == Activity::Done
    }

    /// Looks after it for up to `limit`, and says whether it has ended or failed.
    pub fn wait(&mut self, limit: Duration) -> bool {
        let deadline = Instant::now().checked_add(limit);
        while !self.step(deadline) {
            if deadline.is_some_and(|it| Instant::now() >= it) {
                return false;
            }
        }
        true
    }

    /// What has been counted so far.
    pub fn counts(&self) -> Counts {
        self.driver.counts()
    }

    /// In a loop, the times so far from a frame's being ready to its output's being published.
    pub fn latency(&self) -> Result<Latency, Error> {
        self.driver.latency()
    }

    /// The most that its narrowest link can carry, if the links tell.
    pub fn ceiling(&self) -> Option<Ceiling> {
        self.ceiling
    }

    /// Changes the kernel's parameters by name.
    ///
    /// The GPU takes them all at once, between two frames. In a loop this returns once it has.
    pub fn update_parameters(&mut self, settings: &[Setting]) -> Result<(), Error> {
        self.change_parameters(None, settings)
    }

    /// The same with the bytes of their structure, little-endian.
    pub fn set_parameters(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.change_parameters(Some(bytes), &[])
    }

    fn change_parameters(
        &mut self,
        bytes: Option<&[u8]>,
        settings: &[Setting],
    ) -> Result<(), Error> {
        let parameters = self.parameters.as_ref().ok_or(Misuse::NoKernel)?;
        parameters.change(bytes, settings)?;
        while self.poll() != Activity::Done {
            if !self.driver.has_parameters_pending() {
                return Ok(());
            }
            sleep(PARAMETER_POLL);
        }
        Err(Fault::Ended.into())
    }

    /// That of a stream which has not failed, and may now go on.
    fn resume(&mut self) -> Result<&mut Scheduler, Error> {
        if let Some((_, Err(error))) = &self.outcome {
            return Err(Error::Ended(error.to_string()));
        }
        self.outcome = None;
        let driver: &mut dyn Any = &mut *self.driver;
        driver
            .downcast_mut()
            .ok_or(Error::Unsupported("a loop takes its frames by itself"))
    }

    /// Sees so many more frames through, in a stream that began with none wanted.
    pub fn take(&mut self, frames: u64) -> Result<(), Error> {
        self.resume()?.want(frames);
        while !self.step(None) {}
        self.resume().map(drop)
    }

    /// In such a stream on bounce, shows the next frame to `read` in place of giving it to the GPU.
    /// Meanwhile spare slots are filled, with at most so many `more`. `wait` is called before each
    /// look at the source, with how many there have been.
    pub fn capture(
        &mut self,
        more: u64,
        wait: impl FnMut(u64),
        read: impl FnOnce(&Region) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.resume()?.capture(more, wait, read)
    }

    /// Takes no more frames, sees those that have arrived through to the sinks, and frees the devices.
    pub fn stop(mut self) -> Result<Report, Error> {
        self.outputs.iter().for_each(|it| it.set_deadline());
        self.driver.stop();
        while self.began.is_some() && !self.step(None) {}
        self.failsafe = None;
        let (ended, result) = self.outcome.take().unwrap_or((Instant::now(), Ok(())));
        let mut result = match self.driver.finish(result) {
            Err(Error::Loop(Fault::Dma)) if self.route == Route::DirectPull => {
                Err(GpuError::CardOutOfReach.into())
            }
            // A request that is lost can leave an old header, or hold a frame up.
            result @ (Ok(())
            | Err(
                Error::Loop(Fault::Dma | Fault::BadInput(_) | Fault::OutputDiffers)
                | Error::Late(_),
            )) => self.owner.fpga().map_or(Ok(()), Fpga::check).and(result),
            failed => failed,
        };
        let (mut counts, latency) = (self.counts(), self.latency()?);
        let skipped = self.driver.skipped();
        drop(self.driver);
        counts.lost = counts
            .lost
            .saturating_add(self.listener.map_or(0, |it| it.finish()));
        if let Owner::Fpga(fpga) = &mut self.owner {
            result = result.and_then(|()| fpga.await_stop());
        }
        if let Some(debugger) = self.debugger {
            result = result.map_err(|it| debugger.blame(it));
        }
        if let (
            Owner::Fpga(fpga),
            Some(Monitor {
                links: Some(links), ..
            }),
        ) = (&mut self.owner, &self.monitor)
        {
            result = links.outcome(result, fpga.close());
        }
        drop(self.monitor);
        Ok(Report {
            route: self.route,
            slots: self.slots,
            counts,
            skipped,
            unsent: self.outputs.iter().map(|it| it.unsent()).sum(),
            checks: self.checks,
            sent_safe_frame: self.sent_safe_frame,
            elapsed: self.began.map_or(Duration::ZERO, |began| ended - began),
            latency,
            failure: result.err(),
        })
    }
}
