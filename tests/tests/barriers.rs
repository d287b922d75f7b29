//! The order of the CPU's accesses, on the board and in the e5500's machine code.
//!
//! The checks that run in the guest are in `tests/programs/src/bin/ordering.rs`.

use std::process::Command;

use system_tests::{Board, Run, example, output_of};

fn run(checks: &str) -> Run {
    let script = format!("./ordering 0001:04:00.0 0001:03:00.0 {checks}");
    Board::new().example("ordering").run(&script)
}

#[test]
fn the_drivers_keep_data_and_flags_in_order_and_nothing_traps_on_a_bar() {
    let run = run("memory stream gpu-flag window").exits(0);
    assert_eq!(run.report["alignment_interrupts"], 0);
}

#[test]
fn a_doorbell_behind_an_lwsync_breaks_a_rule() {
    run("early-doorbell").breaks("doorbell before data", "FPGA");
}

#[test]
fn a_frame_read_straight_after_its_status_breaks_a_rule() {
    run("early-read").breaks("data before flag", "FPGA");
}

#[test]
fn linux_finishes_a_dcbz_on_a_bar_but_not_an_atomic() {
    assert!(run("memset").exits(0).report["alignment_interrupts"].as_u64() > Some(0));
    run("atomic").breaks("atomic on a device", "");
}

/// The barriers and 32-bit accesses of one function, in order.
fn accesses<'a>(listing: &'a str, function: &str) -> Vec<&'a str> {
    let body = listing
        .lines()
        .skip_while(|line| !line.ends_with(&format!("::{function}>:")));
    body.take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_whitespace().nth(1))
        .filter(|&name| name.ends_with("sync") || ["lwz", "stw", "eieio"].contains(&name))
        .collect()
}

#[test]
fn registers_and_flags_are_fenced_with_a_full_sync() {
    let mut objdump = Command::new("powerpc64-linux-gnu-objdump");
    let listing = output_of(
        objdump
            .args(["--disassemble", "--demangle", "--no-show-raw-insn"])
            .arg(example("register_access")),
    );
    for (write, read) in [("write_one", "read_one"), ("store_one", "load_one")] {
        assert_eq!(accesses(&listing, write), ["hwsync", "stw"]);
        assert_eq!(accesses(&listing, read)[..3], ["hwsync", "lwz", "hwsync"]);
    }
}
