//! Streams that are ended from outside.

use crate::*;

/// Sends a signal to an endless stream, once it is known to be moving frames.
const INTERRUPT: &str = r#"
interrupt() {
    rm -f saved
    peerlane --json stream --route ${3-bounce} --config $1.toml --verify --frame-size 256K --output saved &
    until [ -s saved ]; do sleep 0.01; done
    sleep 0.02
    kill -$2 $!
    wait $!
}
"#;

#[test]
fn ctrl_c_and_sigterm_stop_cleanly_and_print_the_counts() {
    let script = "interrupt mm INT; ended; interrupt st TERM; ended; stat -c 'saved %s' saved";
    let ([ctrl_c, term], run) = streams(board(), &format!("{INTERRUPT}{script}"));
    let [first, second] = [&ctrl_c, &term].map(|said| said.counts()[0]);
    ctrl_c.is_clean(first.max(1));
    term.is_clean(second.max(1));
    assert_eq!(
        [&ctrl_c.json["signal"], &term.json["signal"]],
        ["SIGINT", "SIGTERM"]
    );
    assert_eq!(judged_by_board(&run), [first + second, 0]);
    assert!(
        run.stdout
            .contains(&format!("saved {}\n", second * MIB / 4))
    );
}

#[test]
fn so_does_sighup_except_under_nohup() {
    let script = "
        interrupt mm HUP; ended
        trap '' HUP; (sleep 3; killall peerlane) & interrupt mm HUP; ended";
    let (said, _) = streams::<2>(
        board().model("camera-fps=10"),
        &format!("{INTERRUPT}{script}"),
    );
    for (said, signal) in said.iter().zip(["SIGHUP", "SIGTERM"]) {
        said.is_clean(said.counts()[0].max(1));
        assert_eq!(said.json["signal"], signal);
    }
}

#[test]
fn a_killed_stream_leaves_the_board_fit_for_the_next() {
    let script = "
        for killed in mm st; do for next in mm st; do
            interrupt $killed KILL
            stream $next --verify --frames 12
        done; done";
    let (said, _) = streams::<4>(board(), &format!("{INTERRUPT}{script}"));
    said.iter().for_each(|said| said.is_clean(12));
}

#[test]
fn so_does_one_that_is_killed_on_a_direct_route() {
    let script = "
        interrupt st KILL direct-push; via direct-pull mm --verify --frames 3
        interrupt mm KILL direct-pull; via direct-push st --verify --frames 3
        interrupt mm KILL direct-push; stream mm --verify --frames 3";
    let ([pull, push, bounce], _) = streams(board(), &format!("{INTERRUPT}{script}"));
    pull.is_clean_on("direct-pull", 3);
    push.is_clean_on("direct-push", 3);
    bounce.is_clean(3);
}
