//! Streams that must be clean, by their own word and by the board's.

use crate::*;

/// Each size takes more frames than there are slots and card buffers.
const EVERY_SIZE: &str = "
    for design in mm st; do
        stream $design --verify --frame-size 64 --frames 40
        stream $design --verify --frame-size 4097 --frames 40
        stream $design --verify --frame-size 8M --frames 5
    done";
const FRAMES: [u64; 6] = [40, 40, 5, 40, 40, 5];
const PAYLOAD: u64 = 2 * (40 * 64 + 40 * 4097 + 5 * 8 * MIB);

fn every_size_is_clean(board: Board) -> Run {
    let (said, run) = streams::<6>(board, EVERY_SIZE);
    for (said, frames) in said.iter().zip(FRAMES) {
        said.is_clean(frames);
    }
    assert_eq!(judged_by_board(&run), [FRAMES.iter().sum(), 0]);
    for direction in ["vram_written", "vram_read"] {
        assert!(
            number(&run.report["gpu"][direction]) >= PAYLOAD,
            "{direction}"
        );
    }
    run
}

/// The pool's traffic in each inbound window that has any.
fn pool_windows(run: &Run) -> Vec<(&'static str, u64)> {
    let windows = ["iw1", "iw2", "iw3"].map(|name| (name, number(&run.report["pool"][name])));
    windows
        .into_iter()
        .filter(|&(_, bytes)| bytes > 0)
        .collect()
}

fn is_clean_with(ram: &str) {
    let shared = every_size_is_clean(board().ram(ram));
    let own_window = edited(BOARD, "[pool]", "[pool]\nbus_address = \"0x40_0000_0000\"");
    let own = every_size_is_clean(board().ram(ram).config(&own_window));

    // Each byte is written and read once by the FPGA, and once by the GPU.
    let [(window, bytes)] = pool_windows(&own)[..] else {
        panic!("{}", own.report)
    };
    assert!(bytes >= 4 * PAYLOAD);
    assert_eq!(
        number(&own.report["inbound"][window]),
        bytes,
        "the window is the pool's alone"
    );
    assert_eq!(number(&shared.report["pool"][window]), 0);
}

#[test]
fn clean_with_2_gib() {
    is_clean_with("2G");
}

#[test]
fn clean_with_4_gib() {
    is_clean_with("4G");
}

#[test]
fn clean_with_8_gib() {
    is_clean_with("8G");
}

#[test]
fn clean_on_eqdma_5() {
    every_size_is_clean(board().model("qdma=5.0"));
}

#[test]
fn both_devices_work_at_once_and_only_the_named_card_memory_is_written() {
    let ([said], run) = streams(board(), "stream mm --frame-size 8M --frames 8");
    said.is_clean(8);
    assert_eq!(judged_by_board(&run), [8, 0]);
    let busy = number(&run.report["both_busy_ns"]) as f64 / 1e9;
    assert!(
        busy > said.json["seconds"].as_f64().unwrap() / 2.0,
        "both busy for {busy} s"
    );
    // The sink's buffer, and the marks at both ends of the source's first two.
    let written = [
        [MIB, 9 * MIB + 4],
        [17 * MIB - 4, 17 * MIB + 4],
        [25 * MIB - 4, 25 * MIB],
    ];
    assert_eq!(run.report["card_written"], serde_json::json!(written));
}

#[test]
fn other_shapes_of_design_are_clean() {
    let (mm_source, mm_sink) = MM.split_at(MM.find("[sink]").unwrap());
    let (st_source, st_sink) = ST.split_at(ST.find("[sink]").unwrap());
    let designs = [
        ("mm-to-st", format!("{mm_source}{st_sink}")),
        ("st-to-mm", format!("{st_source}{mm_sink}")),
        (
            "lines",
            ST.replace("packet_size = 4096", "packet_size = 1921"),
        ),
        (
            "long-packets",
            ST.replace("packet_size = 4096", "packet_size = 65535"),
        ),
        ("one-buffer", MM.replace("buffers = 4", "buffers = 1")),
        (
            "fixed-buffers",
            edited(MM, "memory_size = \"8", "buffer_size = \"2"),
        ),
        ("one-queue", edited(MM, "queue = 1", "queue = 0")),
    ];
    let names = designs.each_ref().map(|(name, _)| *name).join(" ");
    let board = designs.iter().fold(board(), |board, (name, text)| {
        with_design(board, name, text)
    });
    let board = board
        .file(
            "one-slot.toml",
            edited(BOARD, "[stream]", "[stream]\nslots = 1") + MM,
        )
        .file(
            "many-slots.toml",
            edited(BOARD, "[stream]", "[stream]\nslots = 100") + ST,
        );
    let script = format!(
        "for it in {names} one-slot many-slots; do
            stream $it --verify --frame-size 70001 --frames 120
        done"
    );
    let (said, run) = streams::<9>(board, &script);
    said.iter().for_each(|said| said.is_clean(120));
    assert_eq!(judged_by_board(&run), [9 * 120, 0]);
}

#[test]
fn without_a_sink_frames_stay_in_vram_unless_they_are_verified() {
    let source = format!("{}read_only = true", &MM[..MM.find("[sink]").unwrap()]);
    let board = with_design(board(), "in", &source);
    let (said, run) = streams::<2>(
        board,
        "stream in --frames 20; stream in --frames 2 --verify",
    );
    said[0].is_clean(20);
    said[1].is_clean(2);
    let vram = ["vram_written", "vram_read"].map(|key| number(&run.report["gpu"][key]) / MIB);
    assert_eq!(vram, [22, 2]);
    assert_eq!(run.report["card_written"], serde_json::json!([]));
}
