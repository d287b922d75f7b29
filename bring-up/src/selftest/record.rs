//! What can come of a step.

use std::fmt::Display;

use board_t1040::{Finding, Severity};
use peerlane::stream;
use serde::Serialize;

use super::step::Step;

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It did all that it set out to.
    #[strum(to_string = "passed")]
    Passed,
    /// The switch, the design or the configuration does not allow it. The next step still runs.
    #[strum(to_string = "ruled out")]
    RuledOut,
    /// No later step runs.
    #[strum(to_string = "FAILED")]
    Failed,
}

/// What the hardware showed, beside what Peerlane had assumed without seeing it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Observation {
    /// Its subject.
    pub what: &'static str,
    /// What was seen.
    pub observed: String,
    /// What was assumed, if anything.
    pub assumed: Option<String>,
    /// Whether that proved wrong. By itself this fails no step.
    pub differs: bool,
}

/// What came of one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Record {
    /// Which.
    pub step: Step,
    /// How it ended.
    pub result: Verdict,
    /// What it found, in a line.
    pub detail: String,
    /// What it saw on the way.
    pub observations: Vec<Observation>,
    /// An error first if it failed; a warning if it was ruled out.
    pub findings: Vec<Finding>,
}

/// Why a step did not pass: an error fails it, and a warning rules it out.
#[derive(Debug)]
pub(super) struct Halt(pub Finding);

/// A step that passes gives its detail.
pub(super) type Checked<T = String> = Result<T, Halt>;

impl Halt {
    pub fn failed(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self(Finding::error(message, fix))
    }

    pub fn ruled_out(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self(Finding::warning(message, fix))
    }

    pub fn interrupted() -> Self {
        Self::failed("the test was interrupted", "run it again")
    }

    /// Our errors read "cause; fix", and may have more semicolons in brackets.
    pub fn of(error: impl Display) -> Self {
        let text = error.to_string();
        let is_outside = |cause: &str| cause.matches('(').count() == cause.matches(')').count();
        let mut splits = text.match_indices("; ");
        match splits.find(|&(at, _)| is_outside(&text[..at])) {
            Some((at, mark)) => Self::failed(&text[..at], &text[at + mark.len()..]),
            None => Self::failed(text, "read Linux's log in the report"),
        }
    }

    /// The same cause, as one that only rules the step out.
    pub fn excused(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }
}

impl<E: Into<stream::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::of(error.into())
    }
}

/// What a step writes down as it goes, and so keeps if it then fails.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub observations: Vec<Observation>,
    pub findings: Vec<Finding>,
    /// For the report alone.
    pub dump: String,
}

impl Notes {
    /// Something of which nothing was assumed.
    pub fn saw(&mut self, what: &'static str, observed: impl Display) {
        self.observations.push(Observation {
            what,
            observed: observed.to_string(),
            assumed: None,
            differs: false,
        });
    }

    /// An assumption, and whether it `holds`.
    pub fn settle(
        &mut self,
        what: &'static str,
        assumed: impl Display,
        observed: impl Display,
        holds: bool,
    ) {
        self.observations.push(Observation {
            what,
            observed: observed.to_string(),
            assumed: Some(assumed.to_string()),
            differs: !holds,
        });
    }

    /// An assumption that holds if the two read alike.
    pub fn compare(&mut self, what: &'static str, assumed: impl Display, observed: impl Display) {
        let holds = assumed.to_string() == observed.to_string();
        self.settle(what, assumed, observed, holds);
    }

    /// An assumption that is answered with yes or no.
    pub fn confirm(&mut self, what: &'static str, holds: bool) {
        self.settle(what, "yes", if holds { "yes" } else { "no" }, holds);
    }

    /// An assumption that holds if `result` is good, which is passed on.
    pub fn prove<T>(&mut self, what: &'static str, result: Checked<T>) -> Checked<T> {
        self.confirm(what, result.is_ok());
        result
    }

    pub fn warn(&mut self, message: impl Into<String>, fix: impl Into<String>) {
        self.findings.push(Finding::warning(message, fix));
    }

    pub fn into_record(mut self, step: Step, result: Checked) -> Record {
        let (result, detail) = match result {
            Ok(detail) => (Verdict::Passed, detail),
            Err(Halt(finding)) => {
                let verdict = match finding.severity {
                    Severity::Error => Verdict::Failed,
                    Severity::Warning => Verdict::RuledOut,
                };
                let detail = finding.message.clone();
                self.findings.insert(0, finding);
                (verdict, detail)
            }
        };
        Record {
            step,
            result,
            detail,
            observations: self.observations,
            findings: self.findings,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_split_where_its_fix_begins() {
        let Halt(finding) = Halt::of("it stalled (one; two); reset it; or reboot");
        assert_eq!(finding.message, "it stalled (one; two)");
        assert_eq!(finding.fix, "reset it; or reboot");
    }
}
