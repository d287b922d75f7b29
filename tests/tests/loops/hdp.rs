//! The host data path holds a card's writes back, lets a flag overtake its frame, and repeats reads.

use crate::*;

/// Paced, so that the GPU is looking when each frame comes, and at odd times, so at any point of a look.
#[test]
fn frames_pass_from_and_to_every_kind_of_card() {
    let paced = edited(VISION, "0x20, value = 0", "0x20, value = 61_013");
    let board = vision_board()
        .file("paced.toml", paced)
        .model("camera-fps=9973");
    let script = "for it in paced st mm; do loop $it --frames 150 --verify; done";
    let (said, run) = runs::<3>(board, script);
    said.iter()
        .for_each(|it| it.is_clean_on("direct-push", 150));
    assert_eq!(
        run.report["output_card"]["checksum"],
        probe_checksum(150, 0, 0)
    );
    assert_eq!(run.report["output_checksum"], probe_checksum(150, 0, 0));
}
