//! The example chains, on real data. `scripts/lib/examples.py` makes the frames and judges the results.

use std::fs;
use std::path::Path;
use std::process::Command;

use system_tests::{Board, output_of, root};
use tempfile::TempDir;

use crate::compiled;

const INSTALLED: &str = "/usr/share/peerlane/kernels";

/// Runs the judge's cases in one boot, each by its name and with its command.
/// The chain "edited" is the example after these replacements, as a user would adapt it.
fn judge(example: &str, edits: &[(&str, &str)], cases: &[(&str, String)]) {
    let scratch = TempDir::new().unwrap();
    let folder = scratch.path();
    let script = |command| {
        let mut script = Command::new(root().join("scripts/lib/examples.py"));
        let names = cases.iter().map(|it| it.0);
        output_of(script.current_dir(folder).arg(command).args(names))
    };
    script("make");
    let (mut board, mut commands) = (Board::new(), String::new());
    if !edits.is_empty() {
        board = board.file("edited", edited(example, edits, folder));
    }
    for (name, options) in cases {
        board = (board.copy(folder.join(format!("{name}.in")))).take(&format!("{name}.out"));
        commands += &format!("peerlane {options} --input {name}.in --output {name}.out || exit\n");
    }
    for (name, bytes) in board.run(&commands).exits(0).taken {
        fs::write(folder.join(name), bytes).unwrap();
    }
    println!("{}", script("check"));
}

fn edited(example: &str, edits: &[(&str, &str)], folder: &Path) -> Vec<u8> {
    let original = root().join("kernels").join(example).join(example);
    let mut text = fs::read_to_string(original.with_extension("toml")).unwrap();
    for (from, to) in edits {
        assert!(text.contains(from), "{from}");
        text = text.replace(from, to);
    }
    let copy = folder.join(example);
    fs::copy(original.with_extension("cl"), copy.with_extension("cl")).unwrap();
    fs::write(copy.with_extension("toml"), text).unwrap();
    compiled(&copy.with_extension("toml")).0
}

#[test]
fn vision_finds_what_numpy_finds_in_photographs() {
    let edits = [
        ("dark = { size = 2_073_600", "dark = { file = 'dark.raw'"),
        ("flat = { size = 2_073_600", "flat = { file = 'flat.raw'"),
        ("2_073_600", "143_360"),
        ("2_073_856", "143_616"),
        ("[480, 540]", "[112, 160]\ndefines = ['GROUP_HEIGHT=16']"),
        ("21_600", "1120"),
        ("1350", "70"),
    ];
    let full = format!("stream --kernel {INSTALLED}/vision.hsaco --frame-size 2073600");
    let corrected = "stream --kernel edited --frame-size 143360 \
        --set white=200 colour=1,-0.5,-0.5 level=45 blur=0.25,0.25,0.125";
    let cases = [("vision", full), ("corrected", corrected.into())];
    judge("vision", &edits, &cases);
}

#[test]
fn the_spectra_of_recordings_are_numpys() {
    let stereo = format!("stream --kernel {INSTALLED}/spectrum.hsaco --frame-size 1M");
    let eight = "stream --kernel edited --frame-size 1M --set window=0.42,0.5,0.08,0 full_scale=10";
    let cases = [("spectrum", stereo), ("blackman", eight.into())];
    judge("spectrum", &[("[256, 1, 256]", "[256, 4, 64]")], &cases);
}

fn motor() -> String {
    format!("stream --kernel {INSTALLED}/motor.hsaco --frame-size 48")
}

#[test]
fn the_motor_holds_its_current_and_does_not_wind_up() {
    let options = motor() + " --set enable=1 target=-1,5";
    judge("motor", &[], &[("motor", options)]);
}

#[test]
fn what_is_out_of_range_is_a_fault_and_a_motor_that_is_off_rests() {
    const GOOD: [f64; 6] = [1.0, -2.0, 1.0, 0.5, 100.0, 48.0];
    let with = |at: usize, value| {
        let mut sample = GOOD;
        sample[at] = value;
        sample
    };
    let faults = [
        (with(2, f64::NAN), "enable=1", 0x101),
        (with(0, -20.5), "enable=0", 0x101),
        (with(3, 7.0), "enable=1", 0x102),
        (with(4, f64::INFINITY), "enable=1", 0x103),
        ([0.0; 6], "enable=1", 0x104),
        (GOOD, "limits.duty=1.1", 0x201),
        (GOOD, "enable=2", 0x202),
        (GOOD, "target=15,15", 0x203),
        (GOOD, "ki.q=1e10", 0x204),
        (GOOD, "motor.flux=-1", 0x205),
        (GOOD, "timing.period=0", 0x206),
    ];
    let bytes = |sample: [f64; 6]| sample.map(f64::to_le_bytes).concat();
    let (mut board, motor) = (Board::new(), motor());
    let mut commands = format!(
        "peerlane --json stream --kernel {INSTALLED}/spectrum.hsaco --frame-size 1M --frames 1 --set window=0,1,0,0\n"
    );
    for (at, (sample, setting, _)) in faults.iter().enumerate() {
        board = board.file(&format!("in{at}"), bytes(*sample));
        commands += &format!("peerlane --json {motor} --input in{at} --set {setting}\n");
    }
    commands += &format!("peerlane {motor} --input off --output out --set target.q=5");
    let board = board.file("off", [GOOD, [0.0; 6]].map(bytes).concat());
    let run = board.take("out").run(&commands).exits(0);
    assert_eq!(run.taken["out"], [0; 64]);
    assert_eq!(run.json().len(), 1 + faults.len());
    let codes = [1].into_iter().chain(faults.map(|it| it.2));
    for (said, code) in run.json().iter().zip(codes) {
        let due = format!("fault {code:#x} on frame 0");
        assert!(said["error"].to_string().contains(&due), "{said}");
    }
}
