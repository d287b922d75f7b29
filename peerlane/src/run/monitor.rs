//! What a run does ten times a second: publish, and look for a cause if nothing moves or frames are corrupt.

use std::time::Instant;

use config::Route;

use super::driver::Driver;
use super::parameters::Parameters;
use super::plan::Plan;
use crate::devices::{Fpga, Links};
use crate::error::Error;
use crate::health::Publisher;

/// Must be dropped before the pool, since only its owner may publish.
pub struct Monitor {
    /// Absent without an FPGA.
    pub links: Option<Links>,
    publisher: Publisher,
    parameters: Option<Parameters>,
}

impl Monitor {
    pub fn new(links: Option<Links>, plan: &Plan, route: Route) -> Self {
        let spec = &plan.spec;
        let it = Self {
            links,
            parameters: plan.parameters.clone(),
            publisher: Publisher::start(
                spec.kind,
                route,
                spec.config.stream.frame_size,
                plan.checks,
            ),
        };
        let first = it
            .parameters
            .as_ref()
            .and_then(Parameters::take_unpublished);
        it.publisher.show(first.as_ref());
        it
    }

    /// Nearly always just reads the clock.
    #[inline]
    pub fn poll(&mut self, driver: &dyn Driver, fpga: Option<&Fpga>) -> Result<(), Error> {
        let now = Instant::now();
        if !self.publisher.is_due(driver.is_busy(), now) {
            return Ok(());
        }
        if let Some(block) = self
            .parameters
            .as_ref()
            .and_then(Parameters::take_unpublished)
        {
            self.publisher.show(Some(&block));
        }
        let counts = driver.counts();
        let is_well = self.publisher.publish(counts, now) && counts.corrupt == 0;
        match self.links.as_ref().zip(fpga) {
            // A dead card, or a queue that has failed, can look like a source that pauses.
            Some((links, fpga)) if !is_well => links.check().and_then(|()| fpga.check()),
            _ => Ok(()),
        }
    }
}
