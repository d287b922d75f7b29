//! Requests between the cards that are lost while all around them arrive. A loop cannot ask the bus.

use crate::*;

fn losing_frames(board: Board) -> Board {
    board.model("lose-peer-writes=1000")
}

#[test]
fn a_slot_that_was_announced_but_not_written_reaches_no_sink() {
    let script = "
        for config in mm st vision; do
            loop $config --route direct-push --frame-size 1000 --frames 5
        done";
    let (said, run) = runs::<3>(losing_frames(vision_board()), script);
    for said in said {
        assert_eq!((said.status, said.counts()), (1, [5, 0, 5]), "{said:?}");
    }
    assert_eq!(judged_by("output", &run), [0, 0]);
    assert_eq!(judged_by("output_card", &run), [0, 0]);
}

#[test]
fn a_result_that_did_not_reach_the_design_is_not_announced() {
    let script = "loop mm --route direct-pull --frame-size 1000 --frames 5";
    let ([said], run) = runs(losing_frames(board()), script);
    said.fails(1, "no longer reach");
    assert_eq!(judged_by("output", &run), [0, 0]);
}

#[test]
fn nor_is_one_that_did_not_reach_a_cards_output_unless_the_card_counts_its_words() {
    let (head, _) = VISION.split_once("[[loop.card]]").unwrap();
    let (camera, _) = MM.split_once("[sink]").unwrap();
    let dac = format!(
        "{head}{camera}[[loop.card]]\nname = 'display'\naddress = '0001:06:00.0'
        register_bar = 0\noutput = 0x1000\neach_frame = [{{ register = 0x2c, value = 1 }}]"
    );
    let board = losing_frames(vision_board())
        .file("counting.toml", format!("{dac}\ncounts_output = true"))
        .file("dac.toml", dac);
    let script = "for it in dac counting; do loop $it --route direct-pull --frame-size 1000 --frames 5; done";
    let ([read_back, counting], run) = runs(board, script);
    read_back.fails(1, "did not read back from a card's output");
    counting.is_clean_on("direct-pull", 5);
    assert_eq!(run.report["output_card"]["doorbells"], 5);
}

/// The camera pauses after eight frames, with its count one short of all ones.
#[test]
fn a_failed_read_of_the_count_does_not_pass_for_a_new_frame() {
    let keeping = MM.replace(
        "register_bar",
        "start_clears_counters = false\nregister_bar",
    );
    let board = with_design(board(), "keeping", &keeping)
        .model(&format!("counters-from={}", u32::MAX - 9))
        .model("camera-pause=1")
        .model("panel=on");
    let script = format!(
        "loop keeping --frames 9 &
        until [ $(shown) = {} ]; do sleep 0.01; done
        devmem 0xf08000008 32 18; wait",
        u32::MAX - 1
    );
    let ([said], run) = runs(board, &script);
    said.fails(1, "was lost");
    assert_eq!(judged_by("output", &run), [8, 0]);
}
