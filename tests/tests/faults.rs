//! A few of each fault, from `scripts/upkeep/soak`. What each must end in is in `tests/programs/src/bin/faults`.

#![cfg(test)]

use std::process::{Command, Stdio};

use system_tests::root;

struct Soaked {
    status: Option<i32>,
    table: String,
    log: String,
}

fn soak(arguments: &str) -> Soaked {
    let mut command = Command::new(root().join("scripts/upkeep/soak"));
    command.args(["--jobs=1", "--timeout=300"]);
    let output = command.args(arguments.split(' ')).stdin(Stdio::null());
    let output = output.output().unwrap();
    let [table, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    println!("{log}{table}");
    let status = output.status.code();
    Soaked { status, table, log }
}

#[test]
fn each_fault_and_some_pairs_on_a_push_a_loop_and_a_pull() {
    let soaked = soak("--faults=62");
    assert_eq!(soaked.status, Some(0));
    assert_eq!(soaked.table.matches("\n| `").count(), 22);
}

#[test]
fn a_stream_and_a_loop_end_when_the_slots_link_or_the_gpus_goes_down() {
    let soaked = soak("--first=2 --faults=2 gpu-link-down slot-link-down");
    assert_eq!(soaked.status, Some(0));
    assert!(soaked.log.contains("the slot's link") && soaked.log.contains("the GPU's link"));
}

#[test]
fn a_reset_under_a_slow_sink_or_a_failure_that_is_over_at_once_passes_no_bad_frame() {
    let soaked = soak("--faults=18 reset-in-pause brief-acs failed-read stream/direct");
    assert_eq!(soaked.status, Some(0));
    assert!(soaked.table.contains("`reset-in-pause` | 6 | 0 | 6 |"));
}

#[test]
fn nor_does_such_a_failure_in_a_loop() {
    let soaked = soak("--faults=24 brief-acs failed-read failed-word loop");
    assert_eq!(soaked.status, Some(0));
    assert_eq!(soaked.table.matches("\n| `").count(), 3);
}

#[test]
fn acs_passes_no_bad_frame_with_the_vram_bar_among_the_addresses_of_ram() {
    let soaked = soak("--faults=16 --dma-bits=32 acs-on brief-acs stream/direct loop/direct-push");
    assert_eq!(soaked.status, Some(0));
    assert!(soaked.table.contains("`acs-on` | 8 | 0 | 8 |"));
}

#[test]
fn an_xdma_passes_no_bad_frame_either() {
    let soaked = soak(
        "--xdma --faults=16 kill descriptor-error completion-error brief-acs stream/direct-push loop/direct-push/mm loop/direct-push/st",
    );
    assert_eq!(soaked.status, Some(0));
    assert!(soaked.log.contains("has status"));
}

#[test]
fn a_sink_that_is_left_running_fails_the_run() {
    let soaked = soak("--faults=1 left-running stream/bounce/mm");
    assert_eq!(soaked.status, Some(1));
    assert!(soaked.log.contains("a sink was left running"));
    assert!(soaked.log.contains("--first 1 --faults 1"));
}

#[test]
fn a_flipped_bit_fails_the_run() {
    let soaked = soak("--faults=1 flipped-bit stream/direct-pull");
    assert_eq!(soaked.status, Some(1));
    assert!(soaked.log.contains("bad frames were delivered as good"));
}

#[test]
fn dma_for_an_earlier_owner_fails_the_run() {
    let soaked = soak("--faults=1 false-handover stream/bounce/mm");
    assert_eq!(soaked.status, Some(1));
    assert!(soaked.log.contains("rule broken: pool changed hands"));
}
