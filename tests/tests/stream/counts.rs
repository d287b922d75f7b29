//! Status 0 means right frames and true counts.

use serde_json::{Value, json};

use crate::*;

/// `design` without these lines, and with `instead` in place of the first.
fn without(design: &str, lines: &[&str], instead: &str) -> String {
    let commented = lines
        .iter()
        .fold(design.to_owned(), |text, it| edited(&text, it, "#"));
    let table = if design[..design.find(lines[0]).unwrap()].contains("[sink]") {
        "[sink]"
    } else {
        "[source]"
    };
    edited(&commented, table, &format!("{table}\n{instead}"))
}

#[test]
fn an_end_that_cannot_count_is_refused_unless_it_is_said_to_run_free() {
    let ends = [
        (
            MM,
            &["ready = 0xff_f028", "acknowledge = 0xff_f02c"][..],
            "[source]: without ready",
        ),
        (ST, &["dropped = 0xff_f038"], "[source]: without dropped"),
        (
            MM,
            &["ready = 0xff_f068", "checksum = 0xff_f080"],
            "[sink]: without ready",
        ),
        (
            ST,
            &["ready = 0xff_f068", "checksum = 0xff_f080"],
            "[sink]: without ready",
        ),
    ];
    let (mut board, mut script) = (Board::new().model("camera-fps=1000"), String::new());
    for (index, (design, lines, _)) in ends.iter().enumerate() {
        for (name, key) in [("blind", ""), ("free", "free_running = true")] {
            board = with_design(
                board,
                &format!("{name}{index}"),
                &without(design, lines, key),
            );
            script += &format!("stream {name}{index} --frames 3 --frame-size 4K\n");
        }
    }
    script += "peerlane stream --config free1.toml --frames 3 --frame-size 4K";
    let (all, run) = streams::<8>(board, &script);
    let counts =
        |said: &Said| json!([said.json["frames"], said.json["lost"], said.json["corrupt"]]);
    for (pair, (design, _, cause)) in all.chunks(2).zip(ends) {
        pair[0].fails(2, cause);
        pair[0].fails(2, "free_running = true");
        let corrupt = if design == MM { Value::Null } else { 0.into() };
        // The board's output finds the empty buffers of a blind source bad.
        if !(design == MM && cause.contains("source")) {
            assert_eq!(pair[1].status, 0);
        }
        assert_eq!(counts(&pair[1]), json!([3, null, corrupt]));
    }
    assert!(run.stdout.contains("unknown lost"), "{}", run.stdout);
}

/// The camera that waits has made as many frames as last time before anyone can look.
#[test]
fn a_count_from_an_earlier_run_is_not_taken_for_new_frames() {
    let wrong = edited(MM, "0xff_f010, value = 1", "0xff_f004, value = 1");
    let board = with_design(board(), "wrong", &wrong);
    let script = "
        stream mm --frames 1 --frame-size 4K --verify; stream wrong --frames 1 --frame-size 4K --output old
        for it in 1 2 3; do stream mm --frames 1 --frame-size 4 --verify; done; [ ! -e old ]";
    let ([first, stale, rest @ ..], _) = streams::<5>(board, script);
    stale.fails(1, "source.ready stayed at");
    assert_eq!(stale.counts(), [0, 0, 0]);
    rest.iter().chain([&first]).for_each(|it| it.is_clean(1));
}

/// The stream is stopped twice, until all four buffers are full: in the pause before frame 8,
/// and while the camera writes frame 13 over frame 9.
#[test]
fn a_camera_that_has_paused_is_not_trusted_to_wait() {
    let board = with_design(Board::new(), "unread", &MM[..MM.find("[sink]").unwrap()]);
    let script = "
        hold() { until [ $(wc -c <out) -ge $(($1 << 18)) ]; do sleep 0.005; done; kill -STOP $!; sleep $2; kill -CONT $!; }
        touch out; peerlane --json stream --config unread.toml --frame-size 256K --frames 12 --verify --output out &
        hold 4 0.6; hold 9 0.43; wait $!; ended";
    let ([said], _) = streams(board.model("camera-fps=10").model("camera-pause=1"), script);
    assert!(matches!(said.counts(), [12, 1..6, 0]), "{said:?}");
}

/// Each run is stopped at another moment of the camera's period.
#[test]
fn all_that_is_lost_while_the_process_is_stopped_is_counted_and_nothing_else_is_blamed() {
    let unread = edited(
        &MM[..MM.find("[sink]").unwrap()],
        "timeout_seconds = 5",
        "timeout_seconds = 0.5",
    );
    let board = with_design(Board::new(), "unread", &unread).model("camera-fps=200");
    let script = "
        for delay in 0 1 2 3 4; do
            peerlane --json stream --route bounce --config unread.toml --frame-size 4K --frames 60 --verify &
            sleep 0.20$delay; kill -STOP $!; sleep 1; kill -CONT $!; wait $!; ended
        done";
    for said in streams::<5>(board, script).0 {
        assert!(matches!(said.counts(), [60, 195..210, 0]), "{said:?}");
        assert_eq!((said.status, &said.json["error"]), (1, &Value::Null));
    }
}
