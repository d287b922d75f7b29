//! What is refused before any device is touched, and so needs no board.

use std::fs;

use crate::*;

#[track_caller]
fn is_refused(config: &str, options: &[&str], cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("peerlane.toml");
    fs::write(&path, config).unwrap();
    let mut command = peerlane();
    command
        .arg("loop")
        .arg("--kernel")
        .arg(&*PROBE)
        .arg("--config")
        .arg(path);
    let output = command.args(options).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && said.contains(cause),
        "no {cause:?} in {said}"
    );
}

#[test]
fn a_design_that_the_gpu_cannot_drive_is_refused() {
    let with = |design: &str| format!("{BOARD}\n{design}");
    is_refused(BOARD, &[], "no [source]");
    is_refused(&with(MM), &["--frame-size", "1001"], "a multiple of 4");
    is_refused(&with(MM), &["--overrun", "drop"], "wait, skip or stop");
    is_refused(&with(MM), &["--params", "/dev/null"], "take 4104");
    is_refused(&with(ST), &["--route", "direct-pull"], "moves packets");
    let blind = edited(
        &edited(MM, "ready = 0xff_f028", ""),
        "acknowledge = 0xff_f02c",
        "",
    );
    is_refused(&with(&blind), &[], "add source.ready");
    let many = edited(MM, "buffers = 4", "buffers = 33");
    is_refused(&with(&many), &["--frame-size", "4K"], "33 buffers");
    let hasty = edited(BOARD, "[stream]", "[stream]\nkernel_timeout_seconds = 0");
    is_refused(&hasty, &[], "from 0.1 to 60");
}

#[test]
fn a_card_that_is_described_wrongly_is_refused() {
    for (from, to, cause) in [
        (
            "name = \"grabber\"",
            "name = \"camera\"",
            "no [[device]] has that name",
        ),
        ("address = \"0001:05:00.0\"", "", "add its address"),
        ("role = \"sink\"", "role = \"source\"", "both the source"),
        (
            "role = \"source\"",
            "role = \"input\"",
            "choose source or sink",
        ),
        ("role = \"source\"", "", "add role"),
        ("value = \"records\"", "value = 0", "must tell it its ring"),
        (
            "value = \"stride\"",
            "value = \"pitch\"",
            "one of: frame_size, slots",
        ),
        ("stop = [{ register = 0x00, value = 0 }]", "", "add stop"),
        ("errors = 0x34", "errors = 0x1_0000", "outside all its BARs"),
        ("errors = 0x34", "timeout_seconds = -1", "above zero"),
    ] {
        is_refused(&edited(VISION, from, to), &[], cause);
    }
}
