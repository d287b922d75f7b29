//! What kernels compute on the board, against the same source run by PoCL.

use std::fs;
use std::process::Command;

use system_tests::{Board, output_of, root};
use tempfile::TempDir;

use crate::cases::{self, Case};
use crate::{RUN, board, compiled};

fn by_pocl(case: &Case, group_size: &str) -> String {
    let scratch = TempDir::new().unwrap();
    fs::write(scratch.path().join("input"), case.frames.concat()).unwrap();
    fs::write(scratch.path().join("parameters"), &case.parameters).unwrap();
    let frame_bytes = case.frames[0].len().to_string();
    output_of(
        Command::new(root().join("tests/judge/frames.py"))
            .current_dir(&scratch)
            .arg(case.source())
            .args([group_size, &frame_bytes, "input", "parameters"]),
    )
}

/// Each case's output on the board, and its group size. `then` is a script to run afterwards.
fn on_board(mut board: Board, cases: &[Case], then: &str) -> Vec<(String, String)> {
    let (mut script, mut group_sizes) = (String::from("set -e\n"), Vec::new());
    for (n, case) in cases.iter().enumerate() {
        let (file, said) = compiled(&case.source());
        group_sizes.push(said["group_size"].to_string());
        board = board
            .file(&format!("{n}.hsaco"), file)
            .file(&format!("{n}.in"), case.frames.concat());
        script += &format!("{RUN} frames {n}.hsaco {} {n}.in", case.frames[0].len());
        if !case.parameters.is_empty() {
            board = board.file(&format!("{n}.parameters"), &case.parameters);
            script += &format!(" {n}.parameters");
        }
        script += "; echo ==\n";
    }
    let run = board.run(&(script + then)).exits(0);
    let frames = cases
        .iter()
        .map(|case| case.frames.len() as u64)
        .sum::<u64>();
    assert!(run.report["gpu"]["compute"]["dispatches"].as_u64().unwrap() >= frames);
    let outputs: Vec<_> = run
        .stdout
        .split_terminator("==\n")
        .map(str::to_owned)
        .zip(group_sizes)
        .collect();
    assert_eq!(outputs.len(), cases.len());
    outputs
}

/// Where two outputs first differ, which is more use than both in full.
fn difference(found: &str, wanted: &str) -> Option<String> {
    let same = found
        .bytes()
        .zip(wanted.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    let frame = found[..same].matches('\n').count();
    let digit = same - found[..same].rfind([' ', '\n']).map_or(0, |at| at + 1);
    let [found_part, wanted_part] = [found, wanted].map(|text| &text[same - digit % 16..]);
    (found != wanted).then(|| {
        format!(
            "frame {frame}, byte {}: {found_part:.32} in place of {wanted_part:.32}",
            digit / 16 * 8
        )
    })
}

/// Bit for bit, division and square roots included. The same boot checks jumps.
#[test]
fn kernels_give_the_same_bits_as_pocl() {
    let cases = cases::all();
    let outputs = on_board(board(), &cases, &format!("{RUN} jumps"));
    let mut differences = Vec::new();
    for (case, (output, group_size)) in cases.iter().zip(outputs) {
        assert_eq!(output.lines().count(), case.frames.len());
        // PoCL's own `abs` and `abs_diff` fail that kernel's checks.
        let pocl = (case.name != "builtins").then(|| by_pocl(case, &group_size));
        let references = [pocl, case.expected.clone()];
        let found = references
            .iter()
            .flatten()
            .filter_map(|wanted| difference(&output, wanted));
        differences.extend(found.map(|difference| format!("{}: {difference}", case.name)));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn ignoring_either_cache_flush_gives_wrong_results() {
    let cases = [cases::documented("controller")];
    let expected: Vec<_> = cases[0].expected.as_ref().unwrap().lines().collect();

    // The kernel goes on seeing the first input and state, so it misses the fault in the third.
    let stale = &on_board(board().model("gpu-invalidate=ignored"), &cases, "")[0].0;
    let stale: Vec<_> = stale.lines().collect();
    assert_ne!(expected[0], expected[1]);
    assert_eq!(stale, vec![expected[0]; expected.len()]);

    // Nothing reaches memory before the job ends.
    let unwritten = &on_board(board().model("gpu-write-back=ignored"), &cases, "")[0].0;
    assert_eq!(
        *unwritten,
        format!("0 {}\n", "00".repeat(256)).repeat(expected.len())
    );
}
