//! A few of each fault, from `scripts/soak`. What each must end in is in `peerlane/examples/faults`.

#![cfg(test)]

use std::process::{Command, Stdio};

use system_tests::root;

struct Soaked {
    status: Option<i32>,
    table: String,
    log: String,
}

fn soak(arguments: &str) -> Soaked {
    let mut command = Command::new(root().join("scripts/soak"));
    command.args(["--faults=0", "--frames=20", "--timeout=300"]);
    let output = command.args(arguments.split(' ')).stdin(Stdio::null());
    let output = output.output().unwrap();
    let [table, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    println!("{log}{table}");
    let status = output.status.code();
    Soaked { status, table, log }
}

#[track_caller]
fn survives(arguments: &str, faults: usize) -> Soaked {
    let soaked = soak(arguments);
    assert_eq!(soaked.status, Some(0));
    assert!(soaked.table.contains(&format!("\n{faults} faults, ")));
    soaked
}

#[test]
fn faults_of_the_process_the_module_and_the_consumer() {
    survives("kill second-instance rmmod unbind slow-consumer stream", 25);
}

#[test]
fn faults_of_the_fpga_the_link_and_the_switch() {
    let names = "descriptor-error completion-error never-idle link-down acs-on";
    survives(&format!("{names} stream"), 23);
}

#[test]
fn faults_of_the_gpu() {
    survives("page-fault gpu-hang gpu-reset stream", 15);
}

#[test]
fn a_flipped_bit_fails_the_run() {
    let soaked = soak("flipped-bit stream/direct-pull");
    assert_eq!(soaked.status, Some(1));
    assert!(soaked.log.contains("bad frames were delivered as good"));
}

#[test]
fn dma_for_an_earlier_owner_fails_the_run() {
    let soaked = soak("false-handover stream/bounce/mm");
    assert_eq!(soaked.status, Some(1));
    assert!(soaked.log.contains("rule broken: pool changed hands"));
}
