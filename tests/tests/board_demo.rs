//! The commands that the README gives a newcomer.

use std::path::{Path, PathBuf};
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
fn installs_and_plans(mut cargo: Command, source: &[&str], scratch: &Path) {
    output_of(
        cargo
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
fn installed_from_the_checkout_it_plans_anywhere() {
    let cargo = Command::new(root().join("scripts/cargo"));
    installs_and_plans(cargo, &["--path", "cli"], TempDir::new().unwrap().path());
}

#[test]
#[cfg_attr(not(has = "rustup"), ignore = "needs rustup")]
fn installed_from_a_git_url_it_plans_anywhere() {
    // Debian 12's cargo cannot fetch from git: it does not match the libgit2 that it is linked to.
    let found = output_of(Command::new("rustup").args(["which", "cargo"]));
    let program = PathBuf::from(found.trim_end());
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut cargo = Command::new(&program);
    cargo
        .env("RUSTC", program.with_file_name("rustc"))
        .env("CARGO_TARGET_DIR", cache.join("install"));

    // A repository of the files as they are now, whatever the checkout's history. Cargo takes
    // files from git never to change, so it must forget what it built from an earlier snapshot.
    let repository = cache.join("snapshot.git");
    let snapshot = "git init --quiet && git add --all && { git diff --cached --quiet || {
        \"$0\" clean --quiet --workspace --target-dir \"$1\" &&
        git -c user.name=test -c user.email=test -c commit.gpgsign=false commit --quiet -m Snapshot; }; }";
    output_of(
        Command::new("sh")
            .args(["-c", snapshot])
            .args([&program, &cache.join("install")])
            .current_dir(root())
            .env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", root()),
    );
    let url = format!("file://{}", repository.display());
    installs_and_plans(
        cargo,
        &["--git", &url, "peerlane-cli"],
        TempDir::new().unwrap().path(),
    );
}
