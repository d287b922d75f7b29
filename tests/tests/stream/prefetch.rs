//! On `bounce`, the GPU starts on a lone frame before all of it is in the pool.

use crate::*;

fn source_of(design: &str) -> &str {
    &design[..design.find("[sink]").unwrap()]
}

#[test]
fn both_hops_of_a_lone_frame_are_under_way_at_once() {
    let board = with_design(Board::new(), "in", &paced(source_of(MM), 7_000_000));
    let ([said], run) = streams(board, "stream in --frame-size 1M --frames 10");
    said.is_clean(10);
    // Each takes 2.3 ms, and the FPGA rests before the next frame.
    assert!(number(&run.report["both_busy_ns"]) > 10 * 1_000_000);
    assert_eq!(number(&run.report["gpu"]["vram_written"]) / MIB, 10);
}

/// User queues copy the parts of the shorter frames, and SDMA those of the longer.
#[test]
fn frames_of_odd_sizes_are_put_together_again() {
    let board = with_short_rings(Board::new(), "mm", &paced(MM, 4_000_000));
    let script = "
        for design in mm st; do for size in 40001 300003; do
            stream $design --verify --frame-size $size --frames 20
        done; done";
    let (said, run) = streams::<4>(with_short_rings(board, "st", &paced(ST, 4_000_000)), script);
    said.iter().for_each(|it| it.is_clean(20));
    assert_eq!(judged_by_board(&run), [4 * 20, 0]);
}

/// The camera is a little too fast for the link, so a frame is overwritten while its first parts go on.
#[test]
fn no_part_of_a_frame_that_was_given_up_passes_for_the_next() {
    let board = with_short_rings(Board::new(), "in", &paced(source_of(MM), 500_000));
    let ([said], _) = streams(board, "stream in --verify --frame-size 300003 --frames 30");
    let [frames, lost, corrupt] = said.counts();
    assert!(frames == 30 && lost > 0 && corrupt == 0, "{said:?}");
}
