//! Tables and findings, for people.

use board_t1040::apply::Error;
use board_t1040::setup::SetupError;
use board_t1040::{Finding, Severity};
use serde_json::{Value, json};

use crate::outcome::{Failure, Outcome};

/// Columns as wide as their widest cell, under a heading row.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = [heading.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// `text` and then the findings; `json` with a `findings` key. Warnings alone are exit status 0.
pub fn with_findings(mut text: String, mut json: Value, findings: &[Finding]) -> Outcome {
    for Finding {
        severity,
        message,
        fix,
    } in findings
    {
        let severity = match severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        text += &format!("{severity}: {message}\n    fix: {fix}\n");
    }
    json["findings"] = json!(findings);
    Outcome {
        text,
        json,
        fine: !findings.iter().any(Finding::is_error),
    }
}

/// A board that is not as planned is a finding; a plan that cannot be read is bad input.
pub fn of_setup(result: Result<Outcome, SetupError>) -> Result<Outcome, Failure> {
    result.map_err(|error| match error {
        SetupError::Plan(error) => Failure::input(error),
        SetupError::Board(Error::Finding(finding)) => Failure::Finding(finding, json!({})),
        other => Failure::Finding(
            Finding::error(
                other.to_string(),
                "see `peerlane status` and the kernel's log",
            ),
            json!({}),
        ),
    })
}
