//! The GPU's clocks around a loop. hwmon asks the SMU for them.

use crate::*;

/// `start OPTION...` leaves a loop running, and `show` prints the level and both clocks.
const CLOCKS: &str = r#"
gpu=/sys/bus/pci/devices/0001:03:00.0 level=power_dpm_force_performance_level
show() { echo clocks $1 $(cd $gpu; cat $level hwmon/*/freq[12]_input); }
start() {
    (run loop mm "$@" >/dev/null) & pid=$!
    for try in $(seq 50); do peerlane status | grep -q "in process $pid" && break; sleep 0.1; done
}
end() { kill -$1 $pid; wait $pid; sleep 0.2; }
"#;
const IDLE: &str = "auto 214000000 300000000";
const HELD: &str = "high 1219000000 1500000000";

fn clocks(board: Board, script: &str) -> Vec<String> {
    let ([], run) = runs(board.model("camera-fps=100"), &format!("{CLOCKS}{script}"));
    let lines = run.stdout.lines();
    let shown = lines.filter_map(|line| line.strip_prefix("clocks "));
    shown.map(str::to_owned).collect()
}

#[test]
fn a_loop_holds_the_clocks_high_and_gives_them_back_however_it_ends() {
    let script = "
        show
        start; show; end TERM; show
        start; show; end KILL; show
        start; kill -KILL $pid; start; show; end TERM
        start --params hangs; show; wait $pid; sleep 0.2; show";
    assert_eq!(
        clocks(board().file("hangs", parameters(0, 100, 0)), script),
        [IDLE, HELD, IDLE, HELD, IDLE, HELD, HELD, IDLE]
    );
}

#[test]
fn the_clocks_are_given_back_by_a_process_that_ends_during_a_reset() {
    let script = "./board_checks 0001:04:00.0 0001:03:00.0 close-in-reset && show";
    assert_eq!(clocks(board().example("board_checks"), script), [IDLE]);
}

#[test]
fn a_level_that_the_user_forces_before_or_during_a_loop_outlasts_it() {
    let script = "
        start; echo high >$gpu/$level; end KILL; show
        start; show; end TERM; show
        echo low >$gpu/$level; start; show; end KILL; show";
    let low = "low 214000000 300000000";
    assert_eq!(clocks(board(), script), [HELD, HELD, HELD, low, low]);
}
