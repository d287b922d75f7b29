//! `--output`, reference files, and what is refused before any device is needed.

use std::fs;

use crate::*;

/// The camera's first frames, of 4,097 bytes.
pub fn camera_frames(count: u32) -> Vec<u8> {
    let frame = |number: u32| (number * 1025..).flat_map(u32::to_le_bytes).take(4097);
    (0..count).flat_map(frame).collect()
}

/// The camera overwrites its buffers within 2 ms.
#[test]
fn an_output_that_pauses_loses_no_frame_while_slots_are_left() {
    let script = "
        mkfifo pipe
        (head -c 1 >/dev/null; usleep 60000; cat >/dev/null) <pipe &
        stream mm --frame-size 4K --frames 300 --output pipe";
    let ([said], _) = streams(board().model("camera-fps=2000"), script);
    said.is_clean(300);
}

#[test]
fn frames_are_saved_and_verified_against_a_file() {
    let frames = camera_frames(20);
    let mut flawed = frames.clone();
    flawed[7 * 4097] ^= 0x80;
    let rest = [&frames[..7 * 4097], &frames[8 * 4097..]].concat();
    let board = board()
        .file("camera", frames)
        .file("flawed", flawed)
        .file("rest", rest);
    let script = "
        twenty() { stream $* --frame-size 4097 --frames 20; }
        cat camera camera >saved
        twenty mm --output saved; cmp saved camera || exit
        twenty st --verify=camera
        twenty mm --verify=flawed --output saved; cmp saved rest || exit
        twenty st --output /dev/full";
    let ([saved, verified, flawed, full], _) = streams(board, script);
    saved.is_clean(20);
    verified.is_clean(20);
    assert_eq!((flawed.status, flawed.counts()), (1, [20, 0, 1]));
    full.fails(1, "cannot write /dev/full");
}

#[test]
fn bad_input_is_refused_without_a_board_and_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("board.toml"), BOARD).unwrap();
    fs::write(path("mm.toml"), format!("{BOARD}{MM}")).unwrap();
    fs::write(path("st.toml"), format!("{BOARD}{ST}")).unwrap();
    fs::write(path("plain.toml"), format!("{BOARD}{}", without_direct(MM))).unwrap();
    fs::write(path("kept"), "12345678").unwrap();
    fs::hard_link(path("kept"), path("alias")).unwrap();
    let program = system_tests::peerlane().get_program().to_owned();

    for (arguments, cause) in [
        ("board.toml --output kept", "no [source]"),
        (
            "mm.toml --output kept --route direct-pull --frame-size 8M",
            "the source's memory, 32 MiB at 0x90_0000, does not lie inside direct.window",
        ),
        (
            "st.toml --output kept --route direct-pull",
            "the source moves packets",
        ),
        (
            "plain.toml --output kept --route direct-pull",
            "add direct.window",
        ),
        (
            "plain.toml --output kept --route direct-push",
            "add direct.scratch",
        ),
        (
            "mm.toml --output kept --frame-size 9M",
            "does not fit a buffer of 8 MiB",
        ),
        ("st.toml --output kept --frame-size 32M", "raise pool.size"),
        (
            "st.toml --output kept --frame-size 0",
            "choose a size from 4 bytes",
        ),
        ("st.toml --output kept --frames 0", "--frames"),
        (
            "st.toml --output kept --verify=absent",
            "cannot use absent as the reference",
        ),
        ("st.toml --frame-size 5 --verify=kept", "whole frames"),
        (
            "st.toml --frame-size 4 --verify=kept --output alias",
            "it is the reference, which would be lost",
        ),
        (
            "st.toml --output absent/file",
            "cannot use absent/file as the output",
        ),
    ] {
        let mut command = std::process::Command::new(&program);
        command
            .current_dir(&folder)
            .args(["stream", "--config"])
            .args(arguments.split(' '));
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && stderr.contains(cause),
            "{arguments}: {stderr}"
        );
        assert_eq!(fs::read(path("kept")).unwrap(), b"12345678");
    }
}
