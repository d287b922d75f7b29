//! Our amdgpu on the e5500 must send the GPU what the stock one sends on x86.

#![cfg(test)]

use std::process::Command;

use system_tests::{output_of, root};

fn compare() -> Command {
    Command::new(root().join("scripts/upkeep/compare-amdgpu"))
}

/// Two empty traces would agree too, so every kind of event must be there.
fn assert_same(run: &str) {
    let output = compare().arg(run).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}{errors}");
    for (kind, least) in [
        ("register", 50_000),
        ("config", 1),
        ("doorbell", 100),
        ("vram", 10),
        ("gart", 10),
        ("entries", 10),
        ("read", 20),
        ("pm4", 1000),
        ("sdma", 500),
        ("output", 20),
    ] {
        let count = report
            .lines()
            .find_map(|line| line.strip_suffix(kind)?.trim().parse::<u32>().ok());
        assert!(count >= Some(least), "too few of {kind}: {report}");
    }
}

#[test]
fn the_shipped_settings_send_the_same() {
    assert_same("shipped");
}

#[test]
fn so_do_a_large_bar_the_rom_fallback_and_the_other_reset() {
    assert_same("variants");
}

#[test]
fn a_file_that_is_no_vbios_is_refused() {
    let output = compare().args(["--vbios", "Cargo.toml"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("55 aa"));
    assert!(output_of(compare().arg("--help")).contains("example: "));
}
