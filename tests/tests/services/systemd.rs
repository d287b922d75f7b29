//! The units, under the real systemd and udev.

use system_tests::{Board, Run};

use crate::{COMMANDS, clean_runs, said};

const HELPERS: &str = r#"
unit=peerlane-stream
start() { echo "$1" >/etc/peerlane/command; systemctl restart $unit; }
show() { systemctl show $unit -P $1; }
until_flowing() { until show StatusText | grep -q flowing; do sleep 0.5; done; }
state() { sleep $2; echo "$1: $(show SubState) after $(show NRestarts) restarts"; }
drivers() { udevadm settle; echo "$1: $(grep -cE '^(amdgpu|peerlane) ' /proc/modules) drivers"; }
log() { journalctl --sync; journalctl --unit $unit --output cat; }
"#;

fn run(board: Board, script: &str) -> Run {
    let board = board.flag("--systemd").model("camera-fps=10");
    board.run(&format!("{COMMANDS}{HELPERS}{script}")).exits(0)
}

#[test]
fn a_recording_comes_back_from_a_gpu_hang_before_the_watchdog_strikes() {
    let script = r#"
        drivers booted; state shipped 0
        start "$recorder --verify --frame-size 4K"; until_flowing
        devmem 0xf08000008 32 6; state hung 14; until_flowing
        systemctl reload $unit 2>/dev/null; state "reload gave $?" 3
        systemctl kill --signal KILL $unit; state killed 3; until_flowing
        systemctl stop $unit; state stopped 3
        start 'stream --config /absent.toml'; state bad 3
        start 'stream --frames 2 --frame-size 4K'; state finished 3; log"#;
    let run = run(Board::new().model("panel=on"), script);
    said(
        &run,
        &[
            "booted: 2 drivers",
            "shipped: dead after 0",
            "hung: running after 1",
            "reload gave 1: running after 1",
            "killed: running after 2",
            "stopped: dead after 2",
            "bad: failed after 0",
            "finished: dead after 0",
            "nothing to run",
            "the GPU was reset",
            "nothing to reload",
        ],
    );
    assert!(!run.stdout.contains("Watchdog timeout"));
    assert_eq!(clean_runs(&run), 3);
    assert_eq!(run.report["gpu"]["resets"], 1);
    assert_eq!(run.report["output"]["bad"], 0);
}

#[test]
fn the_watchdog_spares_a_healthy_run_and_a_shutdown_ends_it_cleanly() {
    let script = r#"
        mkdir /etc/systemd/system/$unit.service.d
        printf '[Service]\nWatchdogSec=2\n' >/etc/systemd/system/$unit.service.d/short.conf
        systemctl daemon-reload
        sed -i 's/^\[stream\]/&\nslots = 2/' /etc/peerlane.toml
        start 'stream --frame-size 4K'; state stream 4
        devmem 0xf08000004 32 4000000; devmem 0xf08000008 32 7; state stalled 8
        start 'loop --config /etc/recorder.toml --frame-size 4K --kernel /usr/share/peerlane/kernels/filter.hsaco'
        state loop 4
        systemctl kill --signal STOP $unit; state stopped 6; until_flowing; log"#;
    let board = Board::new()
        .model("panel=on")
        .option("--append", "systemd.journald.forward_to_console");
    let run = run(board, script);
    said(
        &run,
        &[
            "stream: running after 0",
            "stalled: failed after 0",
            "loop: running after 0",
            "stopped: running after 1",
            "ended with status ABRT. It stays stopped",
        ],
    );
    assert_eq!(run.stdout.matches("Watchdog timeout").count(), 2);
    let (_, shutdown) = run.console.rsplit_once("Multi-User System").unwrap();
    assert!(shutdown.contains(" 0 lost, 0 corrupt"));
    assert!(shutdown.contains("reboot: Restarting system"));
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn a_run_that_fed_a_sink_stays_stopped_until_it_is_started_by_hand() {
    let script = r#"
        black; start "$drive"
        trip() { until_running; kill -$1 $(show MainPID); }
        trip KILL; state killed 3; verdict; systemctl start $unit
        trip ABRT; until [ -e /run/peerlane/tripped ]; do sleep 0.01; done
        systemctl start $unit; state hasty 3; verdict
        systemctl kill --signal STOP $unit; sleep 1; systemctl restart $unit; until_running; state lossy 3
        echo bad >/tmp/gains; systemctl reload $unit 2>/dev/null; state "reload gave $?" 0
        devmem 0xf08000008 32 6; state hung 8; verdict
        systemctl restart $unit; until_running; black; systemctl reload $unit; state "reload gave $?" 0
        start 'stream --frame-size 4K'; trip HUP; state 'hung up' 3; verdict

        mount --bind /dev/null /usr/libexec/peerlane/after-run; systemctl start $unit
        trip KILL; state 'without after-run' 5; verdict; log"#;
    let run = run(Board::new().model("panel=on"), script);
    said(
        &run,
        &[
            "killed: failed after 0",
            "status 1, 1 trips",
            "hasty: running after 0",
            "status 0, 0 trips",
            "lossy: running after 0",
            "reload gave 1: running after 0",
            "hung: failed after 0",
            "status 1, 1 trips",
            "reload gave 0: running after 0",
            "hung up: dead after 0",
            "status 1, 1 trips",
            "without after-run: failed after 1",
            "status 1, 1 trips",
            "status KILL. It stays stopped until you run 'systemctl start peerlane-stream'",
            "status ABRT. It stays stopped",
            "they were: /tmp/gains: it has 4 bytes",
            "status 1. It stays stopped",
            "starting with the last good parameters",
            "SIGHUP ended the run",
            "'systemctl start peerlane-stream' starts another",
            "not restarting a run that fed a sink",
        ],
    );
    assert_eq!(run.stdout.matches("tripped: the run fed").count(), 3);
}

#[test]
fn no_driver_loads_and_no_stream_starts_if_the_set_up_fails() {
    let script = r#"
        systemctl is-active peerlane-setup
        start stream 2>&1; state stream 0; drivers after"#;
    said(
        &run(Board::new().model("link=down"), script),
        &["failed", "dependency", "stream: dead", "after: 0 drivers"],
    );
}

#[test]
fn only_the_blacklists_keep_udev_from_loading_amdgpu() {
    let script = r#"
        coldplug() { systemctl restart systemd-udevd; udevadm trigger --action add --subsystem-match pci; }
        drivers off
        peerlane apply; drivers rescanned
        mount --bind /dev/null /proc/cmdline; coldplug; drivers 'no argument'
        rm /etc/modprobe.d/peerlane.conf; coldplug; drivers 'no file either'"#;
    said(
        &run(Board::new().flag("--bare"), script),
        &[
            "off: 0",
            "rescanned: 0",
            "no argument: 0",
            "no file either: 1",
        ],
    );
}
