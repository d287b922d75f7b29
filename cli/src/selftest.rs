//! `peerlane selftest`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use bring_up::selftest::{Error, Options, Progress, Selftest, Step, Summary, Verdict};
use peerlane::config;
use peerlane::stream::Expected;
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::report::{table, with_findings};
use crate::run::catch_stop_signals;

/// Test a board step by step, from the link to each route and the loop, and write a report
#[derive(clap::Args)]
#[command(after_help = "\
It stops at the first failure, with exit status 1. A route that the switch or the design rules out
is a warning. The last steps start your design's source, and only with --sink its sink.

Examples:
  peerlane selftest
  peerlane selftest --until sdma            # never starts the design
  peerlane selftest --verify --report /media/usb/report.txt")]
pub struct Args {
    /// The configuration
    #[arg(long, value_name = "FILE", default_value = config::DEFAULT_PATH)]
    config: PathBuf,
    /// A new file for the report [default: the first free peerlane-selftest-N.txt]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Stop after this step, such as switch (no BAR is read), dma or sdma
    #[arg(long, value_name = "STEP")]
    until: Option<Step>,
    /// How many frames each step carries
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    frames: u64,
    /// Compare the design's frames with a 32-bit little-endian counter, or with those in a file
    #[arg(long, value_name = "REFERENCE_FILE")]
    verify: Option<Option<PathBuf>>,
    /// Also start and feed the design's sink and the loop's cards. Whatever they drive will move
    #[arg(long)]
    sink: bool,
    /// Earlier releases needed this to leave the sink out
    #[arg(long, hide = true, conflicts_with = "sink")]
    no_sink: bool,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let verify = args.verify.clone();
    let options = Options {
        config: args.config.clone(),
        report: args.report.clone(),
        until: args.until,
        frames: args.frames,
        verify: verify.map(|file| file.map_or(Expected::Counter, Expected::File)),
        sink: args.sink,
    };
    let selftest = Selftest::prepare(options).map_err(blame)?;
    let signal = catch_stop_signals()?;
    let summary = selftest.run(|progress| {
        if let Progress::Next(step) = progress {
            // The terminal may have gone.
            let _ = writeln!(io::stderr(), "{step}: about to {}", step.action());
        }
        signal
            .get()
            .map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
    });
    Ok(outcome(&summary.map_err(blame)?))
}

fn blame(error: Error) -> Failure {
    match error {
        Error::File(_) | Error::Stream(_) => Failure::input(error),
        Error::InUse(finding) => finding.into(),
        Error::Report { .. } => Failure::run(error),
    }
}

fn outcome(summary: &Summary) -> Outcome {
    let steps = summary.steps.iter().map(|record| {
        // The findings give the cause.
        let has_passed = record.result == Verdict::Passed;
        let detail = if has_passed { &record.detail } else { "" };
        [
            record.step.to_string(),
            record.result.to_string(),
            detail.to_owned(),
        ]
    });
    let mut text = table(["Step", "Result", "Found"], steps) + "\n";

    let observations = summary.steps.iter().flat_map(|record| &record.observations);
    let surprises = Vec::from_iter(observations.filter(|it| it.differs).map(|it| {
        let assumed = it.assumed.clone().unwrap_or_default();
        [it.what.to_owned(), assumed, it.observed.clone()]
    }));
    if !surprises.is_empty() {
        text += &(table(["Not as assumed", "Assumed", "Observed"], surprises) + "\n");
    }

    let report = summary.report.display().to_string();
    let json = json!({
        "report": report,
        "steps": summary.steps,
        "sink_left_out": summary.sink_left_out,
    });
    let mut outcome = with_findings(text, json, &summary.findings());
    outcome.text += &format!("{} The report is {report}\n", summary.conclusion());
    outcome
}
