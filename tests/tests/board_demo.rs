//! The commands that the README gives a newcomer.

use std::path::Path;
use std::process::Command;

use system_tests::{output_of, root, stock_dtb};
use tempfile::TempDir;

#[test]
fn the_demo_streams_a_thousand_checked_frames_with_a_progress_bar() {
    // `script` gives it a terminal, and must see no end of input before the demo is over.
    let at_a_terminal = r#"mkfifo "$1/keys"; DEMO=$0 script -qec 'stty rows 24 cols 100; exec timeout --foreground 900 "$DEMO"' /dev/null <>"$1/keys""#;
    let scratch = TempDir::new().unwrap();
    let mut command = Command::new("sh");
    let screen = output_of(
        command
            .args(["-c", at_a_terminal])
            .arg(root().join("scripts/demo"))
            .arg(scratch.path())
            .env("TERM", "xterm"),
    );
    assert!(screen.contains("/1000"), "{screen}");
    assert!(screen.contains("1000 frames good, 0 bad"), "{screen}");
}

/// Installs with `source` as cargo's arguments, and plans in an empty folder.
fn installs_and_plans(source: &[&str], scratch: &Path) {
    let mut install = Command::new(root().join("scripts/cargo"));
    output_of(
        install
            .args(["install", "--locked", "--debug"])
            .args(source)
            .arg("--root")
            .arg(scratch),
    );
    for (file, name) in [
        (root().join("examples/virtual-board.toml"), "peerlane.toml"),
        (stock_dtb(), "base.dtb"),
    ] {
        assert!(std::fs::copy(file, scratch.join(name)).is_ok());
    }
    let mut plan = Command::new(scratch.join("bin/peerlane"));
    output_of(
        plan.args(["plan", "peerlane.toml", "--dtb", "base.dtb", "--out", "out"])
            .current_dir(scratch),
    );
    for name in [
        "board.dtb",
        "peerlane.dtso",
        "bootargs",
        "plan.json",
        "map.svg",
    ] {
        assert!(scratch.join("out").join(name).is_file(), "{name}");
    }
}

#[test]
fn cargo_install_gives_a_program_that_plans_anywhere() {
    let scratch = TempDir::new().unwrap();
    installs_and_plans(&["--path", "cli"], &scratch.path().join("from-path"));
    let url = format!("file://{}", root().display());
    installs_and_plans(
        &["--git", &url, "peerlane-cli"],
        &scratch.path().join("from-git"),
    );
}
