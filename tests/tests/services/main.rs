//! The software layer's services, on the virtual board.

#![cfg(test)]

mod systemd;
mod sysvinit;

use system_tests::Run;

/// `$recorder` is a stream without a sink, and `$drive` a loop with one and with `/tmp/gains`.
/// `black` writes gains that make every output zero.
const COMMANDS: &str = r#"
sed '/^\[sink\]/,$d' /etc/peerlane.toml >/etc/recorder.toml
recorder='stream --config /etc/recorder.toml'
drive='loop --frame-size 4K --kernel /usr/share/peerlane/kernels/filter.hsaco --params /tmp/gains'
black() { { printf '\1'; head -c 43 /dev/zero; } >/tmp/gains; }
until_running() { until peerlane status | grep -q flowing; do sleep 0.1; done; }
verdict() { peerlane status >/tmp/said; echo "status $?, $(grep -c 'has tripped' /tmp/said) trips"; }
"#;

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
