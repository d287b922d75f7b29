//! A seeded sample of the cases that PoCL and piglit judge.

use std::fs;
use std::process::Command;

use system_tests::{output_of, root};
use tempfile::TempDir;

fn judge(arguments: &[&str], scratch: &TempDir) -> Command {
    let mut command = Command::new(root().join("tests/judge/judge.py"));
    command.args(arguments).arg(scratch.path().join("cases"));
    command
}

#[test]
fn a_sample_of_other_peoples_kernels_gives_what_pocl_and_piglit_expect() {
    let scratch = TempDir::new().unwrap();
    output_of(&mut judge(&["make", "--sample=2", "--no-cuda"], &scratch));
    let said = output_of(&mut judge(&["run"], &scratch));
    let passed = said.lines().filter(|line| line.ends_with(" passed"));
    assert_eq!(passed.count(), 4, "{said}");

    // The judge must be able to say no.
    let expected = scratch.path().join("cases/000.expected");
    fs::write(&expected, vec![0x40; fs::read(&expected).unwrap().len()]).unwrap();
    let refused = judge(&["run"], &scratch).output().unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&refused.stdout).contains(" differ; element "));
}
