//! Bring-up, step by step: from the device tree to each route and the loop, as far as the board allows.
//!
//! No BAR is read until the registers on the way to it have been checked, and each step is on
//! record before it runs, since a wrong guess about the silicon can be a fatal machine check.

mod compute;
mod dma;
mod fpga;
mod gpu;
mod kernel;
mod latched_errors;
mod loopback;
mod loops;
mod options;
mod path;
mod pattern;
mod rates;
mod record;
mod report;
mod routes;
mod runner;
mod source;
mod step;
mod survey;

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use board_t1040::Finding;
use board_t1040::plan::Plan;
use board_t1040::setup::{DEFAULT_PLAN, load_plan};
use config::Config;
use itertools::Itertools;
use peerlane::device::{self, Device};
use peerlane::stream::{self, Stream};
use strum::VariantArray;

use crate::examples::Example;
use crate::runs::leave_sink_out;
pub use options::{Error, Options, Progress};
pub use record::{Observation, Record, Verdict};
use report::Report;
use runner::Runner;
pub use step::{Step, UnknownStep};

/// What came of a test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// Where the report is.
    pub report: PathBuf,
    /// The steps that were taken. Only the last can have failed.
    pub steps: Vec<Record>,
    /// Whether the design has a sink that was neither started nor fed.
    pub sink_left_out: bool,
}

impl Summary {
    /// Those of every step, the errors first.
    pub fn findings(&self) -> Vec<Finding> {
        let all = self.steps.iter().flat_map(|record| &record.findings);
        all.cloned().sorted_by_key(|it| it.severity).collect()
    }

    /// The outcome, in a sentence.
    pub fn conclusion(&self) -> String {
        let with = |verdict| {
            let records = self.steps.iter().filter(move |it| it.result == verdict);
            records.map(|record| record.step)
        };
        let not_run = match Step::VARIANTS.len() - self.steps.len() {
            0 => String::new(),
            count => format!(" Later steps not run: {count}."),
        };
        let ruled_out = match with(Verdict::RuledOut).join(", ") {
            names if names.is_empty() => names,
            names => format!(" Ruled out: {names}."),
        };
        let sink = match self.sink_left_out {
            true => " The sink was left out; --sink starts and feeds it.",
            false => "",
        };
        match with(Verdict::Failed).next() {
            Some(step) => format!("Step {step} failed.{ruled_out}{not_run}{sink}"),
            None => format!("No step failed.{ruled_out}{not_run}{sink}"),
        }
    }
}

/// A test whose files are good, and which has touched no register yet.
pub struct Selftest {
    options: Options,
    config: Config,
    /// Made while the queue of a sink that is left out was still known.
    loopback: Option<Config>,
    plan: Plan,
    sink_left_out: bool,
}

impl Selftest {
    /// Checks all that can be checked without the hardware.
    pub fn prepare(options: Options) -> Result<Self, Error> {
        let mut config = Config::load(&options.config)?;
        config
            .check(config.stream.frame_size)
            .map_err(stream::Error::from)?;
        // On a board that is not set up, a step will say what is wrong.
        if options.until.is_none_or(|it| it >= Step::Dma)
            && let Err(error) = Example::adopt(&mut config, options.sink)
        {
            log::debug!("looking for an example design: {error}");
        }
        let loopback = loopback::config(&config);
        let sink_left_out = !options.sink && leave_sink_out(&mut config)?;
        if config.source.is_some() {
            Stream::prepare(config.clone(), routes::stream_options(&options))?;
        }
        Ok(Self {
            plan: load_plan(Path::new(DEFAULT_PLAN))?,
            options,
            config,
            loopback,
            sink_left_out,
        })
    }

    /// Runs until the first failure, or until `watch` says to stop, which fails the step at hand.
    pub fn run(self, mut watch: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Summary, Error> {
        refuse_beside_a_stream()?;
        let mut report = Report::create(self.options.report.as_deref())?;
        report.begin(&self.options, &self.plan)?;
        let mut summary = Summary {
            report: report.path.clone(),
            steps: Vec::new(),
            sink_left_out: self.sink_left_out,
        };
        let mut runner = Runner::new(&self.config, self.loopback.as_ref(), &self.options);
        for &step in Step::VARIANTS {
            report.announce(step)?;
            let (record, dump) = runner.take(step, &mut watch);
            report.record(&record, &dump)?;
            let is_last = record.result == Verdict::Failed || Some(step) == self.options.until;
            summary.steps.push(record);
            if is_last {
                break;
            }
        }
        report.end(&summary.conclusion())?;
        Ok(summary)
    }
}

/// Even the steps that only read would cost a stream frames: the console is slow, and holds a CPU.
fn refuse_beside_a_stream() -> Result<(), Error> {
    let in_use = |what: String| {
        Err(Error::InUse(Finding::error(
            format!("{what} is in use by another process, so nothing was tested"),
            "stop that stream or its service first; `peerlane status` and `doctor` can run beside it",
        )))
    };
    let bound = fs::read_dir("/sys/bus/pci/drivers/peerlane");
    let entries = bound.into_iter().flatten().flatten();
    for address in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        // Any other failure is for the step that takes the FPGA to explain.
        match Device::open(address) {
            Err(device::Error::Busy(_)) => return in_use(format!("the FPGA at {address}")),
            Err(device::Error::PoolHeld) => return in_use("the pool".to_owned()),
            _ => {}
        }
    }
    Ok(())
}
