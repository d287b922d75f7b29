//! The commands for bringing a board up leave a sink alone unless asked: it may drive machinery.
#![cfg(test)]

#[allow(dead_code, reason = "shared with other tests")]
mod said;

use said::*;
use serde_json::json;
use system_tests::Board;

/// `sink` prints the registers that its `start` list writes, but for the one that `stop` clears.
const SHELL: &str = r#"
rm -r /usr/share/peerlane/kernels
say() { peerlane --json "$@"; echo "{\"status\": $?}"; }
bench="bench --amount 64K --frame-size 4K"
sink() {
    base=$(sed -n '3s/ .*//p' /sys/bus/pci/devices/0001:04:00.0/resource)
    echo sink $(for at in 54 5c 60 64; do devmem $((base + 0xfff0$at)); done)
}
"#;

fn board() -> Board {
    Board::new().config(&edited(BOARD, "1 MiB", "4 KiB"))
}

#[test]
fn by_default_none_starts_a_sink_or_writes_its_memory_and_they_say_so() {
    let script = "sink
        say selftest; say $bench; say $bench --stopped; say $bench --config overlap.toml
        peerlane selftest; peerlane $bench
        for it in doctor init status apply; do peerlane $it >/dev/null || exit; done
        sink";
    let overlap = edited(MM, "scratch = \"0x0\"", "scratch = \"0x10_0000\"");
    let board = with_design(board(), "overlap", &overlap);
    let ([selftest, bench, stopped, overlap], run) = said_in(board, &[SHELL, script].concat());
    for said in [selftest, bench, stopped] {
        assert_eq!(
            (said.status, &said.json["sink_left_out"]),
            (0, &json!(true))
        );
    }
    overlap.fails(2, "overlaps the sink's memory");
    assert_eq!(run.stdout.matches("--sink starts and feeds it").count(), 2);

    let registers = Vec::from_iter(run.stdout.lines().filter(|it| it.starts_with("sink ")));
    assert_eq!(registers[0], registers[1]);
    assert_eq!(judged_by("output", &run), [0, 0]);
    assert_eq!(run.written_below_source(), [[0, 4096]]);
}

#[test]
fn asked_to_both_feed_it_the_sources_frames() {
    let script = "say selftest --sink --frames 5; say $bench --sink";
    let ([selftest, bench], run) = said_in(board(), &[SHELL, script].concat());
    for said in [selftest, bench] {
        assert_eq!(
            (said.status, &said.json["sink_left_out"]),
            (0, &json!(false))
        );
    }
    // On each of three routes: 5 frames, and then 5 alone and 16 together. And 5 in a loop.
    assert_eq!(judged_by("output", &run), [3 * (5 + 5 + 16) + 5, 0]);
}

#[test]
fn a_frame_that_the_sink_finds_bad_fails_the_benchmark() {
    let board = board().model("flip-camera=15");
    let ([bench], _) = said_in(board, &[SHELL, "say $bench --sink"].concat());
    bench.fails(1, "the sink found 1 frames of 4 KiB corrupt on bounce");
}
