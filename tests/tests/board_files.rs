//! `scripts/board --camera` and `--take`: files on their way to the board, and back.
#![cfg(test)]

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;
use system_tests::{Board, root};
use tempfile::TempDir;

const BOARD: &str = include_str!("../../examples/virtual-board.toml");
const ST: &str = include_str!("../../examples/virtual-design-st.toml");
const VISION: &str = include_str!("../../examples/virtual-vision.toml");
const FRAME: usize = 5000;

/// Bytes in which no frame is like another.
fn noise(len: usize) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005) ^ 1);
    let states = std::iter::successors(Some(1), next);
    Vec::from_iter(states.map(|state| state.to_be_bytes()[0]).take(len))
}

fn stream(options: &str) -> String {
    format!("peerlane stream --frame-size {FRAME} --frames 12 {options}")
}

fn vision() -> Board {
    Board::new().model("cards=vision").config(VISION)
}

#[test]
fn the_camera_plays_its_file_over_and_over_and_the_output_knows_the_frames() {
    let file = noise(3 * FRAME);
    let run = Board::new()
        .camera(&file)
        .file("st.toml", format!("{BOARD}{ST}"))
        .take("mm.raw")
        .take("st.raw")
        .run(
            &[
                stream("--output mm.raw"),
                stream("--output st.raw --config st.toml"),
            ]
            .join("&&"),
        )
        .exits(0);
    assert!(run.taken["mm.raw"] == file.repeat(4));
    assert!(run.taken["st.raw"] == file.repeat(4));
    assert_eq!(run.report["output"], json!({ "good": 24, "bad": 0 }));
}

#[test]
fn the_output_finds_a_frame_that_is_not_in_the_file() {
    let board = Board::new().camera(noise(3 * FRAME)).model("flip-camera=4");
    let run = board.run(&stream("")).exits(1);
    assert_eq!(run.report["output"], json!({ "good": 11, "bad": 1 }));
}

#[test]
fn the_grabber_plays_the_file_and_the_output_card_finds_the_one_wrong_frame() {
    let (file, any_contents) = (noise(3 * FRAME), "{ register = 0x28, value = 1 }");
    assert!(VISION.contains(any_contents));
    let identity = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0].map(u32::to_le_bytes);
    let run = vision()
        .config(&VISION.replace(any_contents, "{ register = 0x28, value = 0 }"))
        .camera(&file)
        .model("flip-output=7")
        .file("identity", identity.as_flattened())
        .file("frames", &file)
        .run(&format!(
            "peerlane loop --kernel /usr/share/peerlane/kernels/filter.hsaco --params identity \
             --frame-size {FRAME} --frames 12 --verify=frames"
        ))
        .exits(1);
    let card = &run.report["output_card"];
    assert_eq!([&card["good"], &card["bad"]], [11, 1]);
}

#[test]
fn a_file_without_whole_frames_is_refused_with_both_sizes() {
    let looping = format!(
        "peerlane loop --kernel /usr/share/peerlane/kernels/filter.hsaco --frame-size {FRAME}"
    );
    for (board, len, script) in [
        (Board::new(), 0, stream("")),
        (vision(), 2 * FRAME + 1, looping),
    ] {
        let said = board.camera(noise(len)).run(&script).exits(2).stderr;
        assert!(said.contains(&format!("has {len} bytes")), "{said}");
        assert!(said.contains(&format!("of {FRAME} bytes")), "{said}");
    }
}

#[test]
fn files_of_any_size_and_name_come_back_even_from_a_command_that_failed() {
    let (seed, odd) = (noise(1_000_003), "-a, 'b' $(c)*\n");
    let run = Board::new()
        .file("seed", &seed)
        .file("name", format!("{odd}."))
        .take("large")
        .take("empty")
        .take(odd)
        .run(
            r#"for i in $(seq 40); do cat seed; done >large; touch empty
               name=$(cat name); echo odd >"${name%.}"; exit 7"#,
        )
        .exits(7);
    assert!(run.taken["large"] == seed.repeat(40));
    assert_eq!(run.taken["empty"], b"");
    assert_eq!(run.taken[odd], b"odd\n");
}

#[test]
fn a_file_is_replaced_only_by_a_whole_one() {
    let folder = TempDir::new().unwrap();
    let names = ["made", "missing", "folder"];
    for name in names {
        fs::write(folder.path().join(name), "old").unwrap();
    }
    let run = |script: &str| {
        let output = Command::new(root().join("scripts/board"))
            .args(names.map(|name| format!("--take={name}")))
            .args(["--bare", "--timeout=300", "--", "sh", "-c", script])
            .current_dir(folder.path())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), names.len());
        let contents = names.map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
        let said = String::from_utf8(output.stderr).unwrap();
        (output.status.code().unwrap(), contents, said)
    };

    let (status, contents, said) = run("printf new >made; reboot -f");
    assert_eq!(status, 125, "{said}");
    assert_eq!(contents, ["old"; 3]);

    let (status, contents, said) = run("printf new >made; mkdir folder");
    assert_eq!(status, 1, "{said}");
    assert_eq!(contents, ["new", "old", "old"]);
    assert!(said.contains("no file 'missing'") && said.contains("no file 'folder'"));
}
