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
    command.args(["--frames=20", "--timeout=300"]);
    let output = command.args(arguments.split(' ')).stdin(Stdio::null());
    let output = output.output().unwrap();
    let [table, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    println!("{log}{table}");
    let status = output.status.code();
    Soaked { status, table, log }
}

#[test]
fn three_of_each_fault_from_a_lost_link_to_a_hung_gpu() {
    let soaked = soak("--faults=42");
    assert_eq!(soaked.status, Some(0));
    assert_eq!(soaked.table.matches("` | 3 |").count(), 14);
}

#[test]
fn acs_passes_no_bad_frame_with_the_vram_bar_among_the_addresses_of_ram() {
    let soaked = soak("--faults=8 --dma-bits=32 acs-on stream/direct-push loop/direct-push");
    assert_eq!(soaked.status, Some(0));
    assert!(soaked.table.contains("`acs-on` | 8 | 0 | 8 |"));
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
