//! Comparing findings.

use board_t1040::Finding;

/// Asserts the findings, in order, by the start of each as `severity: message`.
#[track_caller]
pub fn assert_findings(findings: &[Finding], expected: &[&str]) {
    let said = findings
        .iter()
        .map(|f| format!("{:?}: {}", f.severity, f.message));
    let said: Vec<_> = said.collect();
    assert_eq!(said.len(), expected.len(), "{said:#?}");
    for (said, start) in said.iter().zip(expected) {
        assert!(said.starts_with(start), "{said}");
    }
}
