//! Tables and findings, for people.

use board_t1040::Finding;
use board_t1040::apply::Error;
use board_t1040::setup::SetupError;
use itertools::{Itertools, chain};
use peerlane::config::FileError;
use serde_json::{Value, json};

use crate::outcome::{Failure, Outcome};

/// Columns as wide as their widest cell, under a heading row.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = chain([heading.map(str::to_owned)], rows).collect_vec();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let pad = |(cell, width)| format!("{cell:width$}");
        let cells = row.iter().zip(widths).map(pad).join("  ");
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// `text` and then the findings; `json` with a `findings` key. Warnings alone are exit status 0.
pub fn with_findings(mut text: String, mut json: Value, findings: &[Finding]) -> Outcome {
    for it in findings {
        text += &format!("{}: {}\n    fix: {}\n", it.severity, it.message, it.fix);
    }
    json["findings"] = json!(findings);
    Outcome {
        text,
        json,
        fine: !findings.iter().any(Finding::is_error),
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::input(error)
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self::Finding(finding, json!({}))
    }
}

/// A board that is not as planned is a finding; a plan that cannot be read is bad input.
impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Self {
        let fix = "see `peerlane status` and Linux's log";
        match error {
            SetupError::Plan(error) => error.into(),
            SetupError::Board(Error::Finding(finding)) => finding.into(),
            other => Finding::error(other.to_string(), fix).into(),
        }
    }
}
