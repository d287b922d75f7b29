//! The software layer's services, on the virtual board.

#![cfg(test)]

mod systemd;
mod sysvinit;

use system_tests::Run;

#[track_caller]
fn said(run: &Run, lines: &[&str]) {
    let mut output = run.stdout.lines();
    for line in lines {
        let found = output.any(|said| said.contains(line));
        assert!(found, "{line:?} is missing, or out of order");
    }
}

/// How many runs have logged their counts, with frames moved and none lost or corrupt.
fn clean_runs(run: &Run) -> usize {
    let clean = |line: &&str| line.contains(" 0 lost, 0 corrupt") && !line.contains(": 0 frames");
    run.stdout.lines().filter(clean).count()
}
