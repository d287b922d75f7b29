//! While the QDMA sends a long result, the GPU takes the next frame. `--verify` would keep it from that.

use crate::*;

const LONG: u32 = 40_004;

/// The grabber, with three slots, in front of the design's output.
fn grabber_board() -> Board {
    let (head, cards) = VISION.split_once("[[loop.card]]").unwrap();
    let (grabber, _) = cards.split_once("[[loop.card]]").unwrap();
    let head = edited(head, "[stream]", "[stream]\nslots = 3");
    vision_board().file("grabber.toml", format!("{head}[[loop.card]]{grabber}{MM}"))
}

/// The sum of what `probe.cl` makes of these frames of the counter, if it sees no others.
fn checksum(numbers: impl Iterator<Item = u32>) -> u64 {
    let words = LONG / 4;
    let output = |(count, number): (u32, u32)| {
        (0..words).map(move |at| 3 * (number * words + at) + 5 * number + 7 * count)
    };
    let all = (1..).zip(numbers).flat_map(output);
    all.fold(0, u32::wrapping_add).into()
}

#[test]
fn frames_that_are_taken_ahead_come_out_right_from_every_kind_of_source() {
    let script = format!(
        "for it in mm st grabber; do
            loop $it --route direct-push --frame-size {LONG} --frames 40
            echo sum $(register 04 2 0xfff080)
        done"
    );
    let (said, run) = runs::<3>(grabber_board(), &script);
    said.iter().for_each(|it| it.is_clean_on("direct-push", 40));
    assert_eq!(noted(&run, "sum"), [checksum(0..40); 3]);
    assert_eq!(judged_by("output", &run), [120, 0]);
}

#[test]
fn one_with_a_gap_reaches_neither_the_kernel_nor_the_sink() {
    let script = format!("loop grabber --frame-size {LONG} --frames 20");
    let ([said], run) = runs(grabber_board().model("early-flag=12"), &script);
    assert_eq!((said.status, said.counts()), (1, [20, 0, 1]));
    let others = (0..20).filter(|&it| it != 12);
    assert_eq!(run.report["output_checksum"], checksum(others));
}
