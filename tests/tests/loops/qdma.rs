//! What the QDMA does without a word in a completion or a status. No run has `--verify`.

use peerlane::{SinkKind, SourceKind};

use crate::*;

/// A design whose frames are four packets of one size, so that no length gives a drop away.
fn with_small_packets(board: Board) -> Board {
    let design = edited(ST, "packet_size = 4096", "packet_size = 256");
    with_design(board, "small", &design).model("credits=ignored")
}

/// That the sink's last run had the first frames of `said`, and nothing else but zeroes.
#[track_caller]
fn sent_only_right_frames(said: &Said, run: &Run) {
    let frames = u32::try_from(said.counts()[0]).unwrap();
    assert!(frames > 0, "{said:?}");
    assert_eq!(run.report["output_checksum"], probe_checksum(frames, 0, 0));
}

#[test]
fn a_dropped_packet_trips_the_loop_before_its_kernel_has_a_shifted_frame() {
    let board = with_small_packets(board()).model("camera-fps=50000");
    let ([said], run) = runs(board, "loop small --frames 500");
    sent_only_right_frames(&said, &run);
    said.fails(1, "have the design wait for descriptor credits");
    assert!(said.counts()[1] > 0, "{said:?}");
    assert_eq!(said.json["safe_frame"], true);
}

#[test]
fn packets_that_wait_for_a_buffer_do_not_reach_the_next_loop() {
    let board = with_small_packets(board()).model("no-buffer=stall");
    let (said, run) = runs::<2>(board, &"loop small --frames 30;".repeat(2));
    said.iter().for_each(|it| it.is_clean_on("direct-push", 30));
    sent_only_right_frames(&said[1], &run);
}

#[test]
fn a_frame_that_the_qdmas_ram_has_spoilt_is_not_published() {
    for (fault, design) in [("c2h", "st"), ("c2h", "mm"), ("h2c", "mm")] {
        let board = board().model(&format!("ram-error-{fault}=20"));
        let script = format!("loop {design} --route direct-push --frames 50");
        let ([said], run) = runs(board, &script);
        sent_only_right_frames(&said, &run);
        said.fails(1, "uncorrectable RAM error");
    }
}

#[test]
fn nor_is_one_that_came_from_a_card() {
    let config = crate::combinations::config(SourceKind::Card, SinkKind::Memory);
    let board = vision_board().model("ram-error-h2c=20");
    let script = "loop mixed --route direct-push --frames 50";
    let ([said], run) = runs(board.file("mixed.toml", config), script);
    sent_only_right_frames(&said, &run);
    said.fails(1, "uncorrectable RAM error");
}
