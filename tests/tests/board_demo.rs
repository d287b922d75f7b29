//! The commands that the README gives a newcomer.
#![cfg(test)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use system_tests::{Board, built, output_of, root, stock_dtb};
use tempfile::{NamedTempFile, TempDir};

/// Runs a line of shell in the checkout that must succeed, and gives what its terminal showed.
fn at_a_terminal(line: &str) -> String {
    // `script` must see no end of input before the line is over.
    let script = r#"mkfifo "$1/keys"; script -qec "stty rows 24 cols 100; $0" /dev/null <>"$1/keys" >"$1/screen" ||
        { cat "$1/screen" >&2; exit 1; }; cat "$1/screen""#;
    let scratch = TempDir::new().unwrap();
    output_of(
        Command::new("sh")
            .args(["-c", script, line])
            .arg(scratch.path())
            .current_dir(root())
            .env("SHELL", "/bin/bash")
            .env("TERM", "xterm"),
    )
}

#[test]
fn the_demo_blurs_photographs_in_three_ways_and_leaves_a_picture() {
    let screen = at_a_terminal("exec timeout --foreground 1500 scripts/demo");
    for said in ["12 frames equal Pillow's blur", "12 frames good, 0 bad"] {
        assert_eq!(screen.matches(said).count(), 3, "{screen}");
    }
    let picture = fs::read(root().join("demo.png")).unwrap();
    assert!(picture.starts_with(b"\x89PNG"));
}

#[test]
fn the_demos_check_fails_on_no_frame_too_few_or_one_wrong_byte() {
    let scratch = TempDir::new().unwrap();
    let file = |name| scratch.path().join(name);
    let script = || Command::new(root().join("scripts/lib/photographs.py"));
    let photographs = ["chelsea.png", "coffee.png"].map(|name| built("photographs").join(name));
    let size = output_of(script().arg("make").arg(scratch.path()).args(photographs));
    let size: usize = size.trim().parse().unwrap();
    let camera = fs::read(file("camera.raw")).unwrap();
    let board = Board::new().camera(&camera).copy(file("params.bin"));
    let run = board.take("output.raw").run(&format!(
        "peerlane stream --kernel /usr/share/peerlane/kernels/filter.hsaco --params params.bin \
         --frame-size {size} --frames 2 --output output.raw"
    ));
    let (good, report) = (&run.taken["output.raw"], &run.report);

    let check = |output: &[u8], report: &Value, status, cause: &str| {
        fs::write(file("output.raw"), output).unwrap();
        fs::write(file("report.json"), report.to_string()).unwrap();
        let result = script()
            .args("check camera.raw output.raw --frames 2 --report report.json".split(' '))
            .current_dir(scratch.path())
            .output()
            .unwrap();
        let said = String::from_utf8(result.stderr).unwrap();
        assert_eq!(result.status.code(), Some(status), "{said}");
        assert!(said.contains(cause), "{said}");
    };
    check(good, report, 0, "");
    check(&[], report, 1, "0 of 2 frames");
    check(&good[..size], report, 1, "1 of 2 frames");
    check(&camera, report, 1, "of frame 0");
    check(&good[..size].repeat(2), report, 1, "of frame 1");
    for at in [0, size / 2 + 1, size - 1] {
        let mut damaged = good.clone();
        damaged[size + at] ^= 1;
        check(&damaged, report, 1, &format!("byte {at} of frame 1"));
    }
    for (key, value) in [
        ("/output/good", 0),
        ("/output/bad", 1),
        ("/output_checksum", 0),
    ] {
        let mut wrong = report.clone();
        *wrong.pointer_mut(key).unwrap() = value.into();
        check(good, &wrong, 1, "output counted");
    }
}

#[test]
fn a_slow_build_shows_its_progress_at_a_terminal_and_sparingly_in_a_log() {
    let cache = TempDir::new().unwrap();
    let build = |name| {
        let script =
            ". scripts/lib/common.sh; build() { echo compiling; sleep 3; }; DURATION=ages cached";
        format!(
            "PEERLANE_CACHE={:?} bash -c '{script}' {name}",
            cache.path()
        )
    };
    let screen = at_a_terminal(&build("shown"));
    assert!(
        screen.contains("0:0") && screen.contains("  compiling"),
        "{screen}"
    );
    let log = at_a_terminal(&format!("{} 2>&1 >/dev/null | cat", build("logged")));
    assert_eq!(log.trim_end(), "Building logged, once: about ages.");
}

#[test]
fn a_thousand_checked_frames_stream_with_a_progress_bar() {
    let report = NamedTempFile::new().unwrap();
    let screen = at_a_terminal(&format!(
        "exec scripts/board --timeout 900 --report {:?} -- \
         peerlane stream --route bounce --frame-size 128K --frames 1000 --verify",
        report.path()
    ));
    assert!(screen.contains("/1000"), "{screen}");
    let report: Value = serde_json::from_reader(report).unwrap();
    assert_eq!(report["output"], json!({ "good": 1000, "bad": 0 }));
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
        assert!(fs::copy(file, scratch.join(name)).is_ok());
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
