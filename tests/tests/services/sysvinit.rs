//! The init scripts, with which the virtual board boots by default.

use std::fs;

use system_tests::{Board, Run, root};

use crate::{COMMANDS, clean_runs, said};

const HELPERS: &str = r#"
syslogd -O /tmp/log
service=/etc/init.d/peerlane-stream
configure() { printf "$1" >/etc/peerlane/command; }
state() { $service status >/dev/null; echo "$1: status $?, $(pidof peerlane | wc -w) running"; }
until_saved() { until [ -s /tmp/saved ]; do sleep 0.01; done; }
until_ended() { while $service status >/dev/null; do sleep 0.05; done; }
log() { sleep 0.1; sed -n 's/^[^]]*info peerlane: //p' /tmp/log; : >/tmp/log; }
"#;

fn run(board: Board, script: &str) -> Run {
    board.run(&format!("{COMMANDS}{HELPERS}{script}")).exits(0)
}

#[test]
fn a_recording_is_restarted_when_it_fails_and_stops_cleanly() {
    let script = r#"
        configure "$recorder --verify --frame-size 256K --output /tmp/saved"
        $service start; $service start; until_saved; state started
        kill -KILL $(pidof peerlane); sleep 1; rm /tmp/saved; state killed
        until_saved; state restarted
        $service stop; state stopped; log
        sleep 5; $service stop; state later

        rm /tmp/saved; $service start; until_saved
        kill -STOP $(pidof peerlane); $service stop 2>&1; state stuck
        $service start; $service stop; sleep 5; state hasty"#;
    let run = run(Board::new(), script);
    said(
        &run,
        &[
            "started: status 0, 1 running",
            "killed: status 0, 0 running",
            "restarted: status 0, 1 running",
            "stopped: status 3, 0 running",
            "ended with status 137; restarting",
            "later: status 3, 0 running",
            "killing it",
            "stuck: status 3, 0 running",
            "hasty: status 3, 0 running",
        ],
    );
    assert_eq!(clean_runs(&run), 1);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn a_recording_comes_back_by_itself_from_a_gpu_reset_and_keeps_its_earlier_frames() {
    let script = r#"
        configure "$recorder --verify --frame-size 4K --output=/tmp/saved"
        $service start; until_saved
        devmem 0xf08000008 32 6
        until [ -e /tmp/saved.1 ]; do sleep 0.5; done
        until_saved; state recovered; $service stop; log
        echo "kept $(wc -c </tmp/saved.1) bytes""#;
    let board = Board::new().model("panel=on").model("camera-fps=100");
    let run = run(board, script);
    let first = run.stdout.lines().find(|line| line.contains(" frames of "));
    let frames: u64 = first.unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    said(
        &run,
        &[
            "recovered: status 0, 1 running",
            "the GPU was reset",
            "ended with status 1; restarting",
            "the earlier /tmp/saved is now /tmp/saved.1",
            " 0 lost, 0 corrupt",
            &format!("kept {} bytes", 4096 * frames),
        ],
    );
    assert_eq!(run.report["gpu"]["resets"], 1);
}

#[test]
fn a_run_that_fed_a_sink_stays_stopped_until_it_is_started_by_hand() {
    let script = r#"
        configure 'stream --frame-size 4K'
        after() { until_running; eval "$2"; sleep 4; state "$1"; verdict; log; }
        peerlane fpga detach; $service start; sleep 1; peerlane fpga attach; after unstarted :
        pid=$(pidof peerlane); after reloaded '$service reload 2>&1; $service force-reload'
        [ $pid = $(pidof peerlane) ] || exit
        after killed 'kill -KILL $(pidof peerlane)'
        $service force-reload; state forced
        $service start; after 'all killed' 'kill -KILL -$(cat /run/peerlane-stream.pid)'
        $service start; after 'hung up' 'kill -HUP -$(cat /run/peerlane-stream.pid)'
        $service restart; after stopped '$service stop'
        $service start; after failed 'devmem 0xf08000004 32 9000000; devmem 0xf08000008 32 7; sleep 7'
        "#;
    let run = run(
        Board::new().model("panel=on").model("camera-fps=10"),
        script,
    );
    said(
        &run,
        &[
            "unstarted: status 0, 1 running",
            "ended with status 1; restarting",
            "nothing to reload",
            "reloaded: status 0, 1 running",
            "status 0, 0 trips",
            "killed: status 3, 0 running",
            "status 1, 1 trips",
            "status 137. It stays stopped until you run '/etc/init.d/peerlane-stream start'",
            "forced: status 3, 0 running",
            "all killed: status 3, 0 running",
            "status 1, 1 trips",
            "hung up: status 3, 0 running",
            "status 1, 1 trips",
            " 0 lost, 0 corrupt",
            "stopped: status 3, 0 running",
            "status 0, 0 trips",
            "failed: status 3, 0 running",
            "status 1, 1 trips",
            "the sink took no frame",
            "status 1. It stays stopped",
        ],
    );
}

#[test]
fn a_bad_parameter_file_fails_the_reload_but_not_the_next_start() {
    let script = r#"
        reload() { $service reload 2>&1; echo "reload $?"; }
        { printf '\1\0\0\0\1'; head -c 39 /dev/zero; } >/tmp/gains
        configure "$drive --verify"; $service start; until_running
        black; reload; echo bad >/tmp/gains; reload; state reloaded; $service stop; log

        configure "$drive --frames 3 --output /tmp/saved"; $service start; until_ended; log
        echo "saved $(wc -c </tmp/saved) bytes, $(tr -d '\0' </tmp/saved | wc -c) not black"
        peerlane $drive --frames 3; echo "by hand $?"
        echo >>/usr/share/peerlane/kernels/filter.hsaco; $service start; until_ended; log"#;
    let run = run(Board::new().model("camera-fps=100"), script);
    said(
        &run,
        &[
            "reload 0",
            "/tmp/gains: it has 4 bytes",
            "reload 2",
            "reloaded: status 0, 1 running",
            "starting with the last good parameters",
            "saved 12288 bytes, 0 not black",
            "by hand 2",
            "/tmp/gains: it has 4 bytes",
            "bad input; not restarting",
        ],
    );
    assert!(!run.stdout.contains("; restarting"));
    assert_eq!(clean_runs(&run), 2);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn an_endless_recording_leaves_a_reserve_and_is_then_not_restarted() {
    let script = r#"
        mkdir /disk; mount -t tmpfs -o size=2m none /disk; echo first >/disk/saved
        configure "$recorder --frame-size 20000 --output /disk/saved"
        $service start; until_ended; log
        cat /disk/saved.1; echo kept $(ls /disk), $(wc -c </disk/saved.2), $(stat -fc %a /disk) free
        peerlane $recorder --frame-size 20000 --frames 9 --output /disk/saved.2; echo "in its place $?"
        configure "$recorder --output /etc/recorder.toml"; $service start; until_ended; log
        mount -t tmpfs -o nr_inodes=40 none /disk; touch $(seq 37 | sed 's|^|/disk/|')
        peerlane $recorder --frames 1 --output /disk/saved 2>&1; echo "no inodes $?""#;
    let run = run(Board::new().model("camera-fps=100"), script);
    said(
        &run,
        &[
            "cannot write /disk/saved: its file system is nearly full, and frames leave the last 100 KiB free",
            "ended with status 1; restarting",
            "bad input; not restarting",
            "first",
            "kept saved.1 saved.2, 1980000, 27 free",
            "in its place 0",
            "it is the configuration, which would be lost",
            "the last 2 inodes",
            "no inodes 2",
        ],
    );
    assert_eq!(run.stdout.matches("; restarting").count(), 1);
}

#[test]
fn bad_input_and_a_finished_run_are_not_restarted() {
    let shipped = root().join("yocto/recipes-peerlane/peerlane-config/peerlane-config/command");
    let script = r#"
        once() { $service start; until_ended; sleep 5; log; state $1; }
        cp command /etc/peerlane/; once shipped
        configure "stream --config /etc/$(printf %0240d 0)/absent.toml"; once bad
        configure 'stream --frames 2 --frame-size 4K'; once finished"#;
    let run = run(Board::new().copy(shipped), script);
    said(
        &run,
        &[
            "nothing to run",
            "shipped: status 3",
            "/absent.toml",
            "bad input; not restarting",
            "bad: status 3",
            "finished: status 3",
        ],
    );
    assert_eq!(run.stdout.matches("/absent.toml").count(), 1);
    assert_eq!(clean_runs(&run), 1);
}

#[test]
fn the_command_file_is_read_as_people_write_it() {
    let script = r#"
        printf '#!/bin/sh\nprintf "<%%s>" "$@"' >/usr/bin/peerlane
        try() { configure "$1"; /usr/libexec/peerlane/run-command 2>&1; echo " $?"; }
        try 'stream --frame-size "1 MiB" *\n'
        try '\357\273\277# Ours\r\n\r\n  peerlane stream \\\r\n\t--frame-size 1\\ MiB # why\r\n*'
        try 'stream\r--frame-size\r"1 MiB" *\r'
        try 'stream --output "a'
        try 'stream > /tmp/out'
        try 'stream; reboot'
        try '\377\376s\000t\000'"#;
    let run = run(Board::new().flag("--bare"), script);
    let clean = "<stream><--frame-size><1 MiB><*> 0";
    let unsplit = ["/etc/peerlane/command: cannot split", " 2"];
    let binary = ["save it as UTF-8", " 2"];
    said(
        &run,
        &[&[clean; 3][..], &unsplit, &unsplit, &unsplit, &binary].concat(),
    );
}

#[test]
fn no_driver_loads_and_no_stream_starts_unless_the_board_is_set_up() {
    let script = r#"
        configure stream
        /etc/init.d/peerlane-setup status; echo "setup $?"
        $service start 2>&1; echo "start $?"; state after
        echo "$(wc -l </proc/modules) modules""#;
    for (board, reason, start) in [
        (Board::new().model("link=down"), "setup failed", "start 1"),
        (
            Board::new().option("--append", "peerlane=off"),
            "peerlane=off",
            "start 0",
        ),
    ] {
        let after = "after: status 3, 0 running";
        said(
            &run(board, script),
            &["setup 3", reason, start, after, "0 modules"],
        );
    }
}

#[test]
fn the_ptest_passes_on_the_layers_own_configuration_and_fails_without_a_driver() {
    let recipes = root().join("yocto/recipes-peerlane");
    let config = recipes.join("peerlane-config/peerlane-config/peerlane.toml");
    let board = Board::new()
        .config(&fs::read_to_string(config).unwrap())
        .copy(recipes.join("peerlane/peerlane/run-ptest"));
    let script = r#"
        ./run-ptest; echo "ptest $?"
        rmmod peerlane; ./run-ptest; echo "ptest $?""#;
    said(
        &run(board, script),
        &[
            "PASS: starts",
            "PASS: plan",
            "PASS: set-up",
            "PASS: status",
            "PASS: selftest",
            "ptest 0",
            "FAIL: set-up",
            "ptest 1",
        ],
    );
}
