//! The steps that settle what only silicon can tell, each on a board that answers no.

use crate::*;

/// With `no-window.toml`, which rules out the steps that pull, and `none.toml`, which has no design.
fn with_designs(board: Board) -> Board {
    let no_window = edited(&config(MM), "window = ", "# window = ");
    let small = |text: &str| edited(text, "64 KiB", "4 KiB");
    board
        .config(&small(&edited(&config(MM), "\"64 MiB\"", "\"2 MiB\"")))
        .file("no-window.toml", small(&no_window))
        .file("none.toml", config(""))
}

#[test]
fn frames_that_are_not_there_when_they_should_be_fail_each_route_and_a_cards_loop() {
    let small = edited(VISION, "60 KiB", "2 KiB");
    // Slow enough that the GPU is waiting when the flag comes.
    let vision = edited(&small, "0x20, value = 0", "0x20, value = 1_000_000");
    let board = with_designs(Board::new())
        .config(&vision)
        .file("cards.toml", &vision)
        .file("mm.toml", edited(&config(MM), "64 KiB", "4 KiB"))
        .model("cards=vision")
        .model("lose-peer-writes=1024")
        .model("early-flag=3");
    let script = "
        selftest pull --config mm.toml; selftest push --config no-window.toml
        selftest early --config cards.toml --verify
        frames=3 selftest fed --config cards.toml --verify --sink --until loop-ends";
    let (said, run) = selftests(board, script);
    said["pull"].fails_at("order-pull", "frame 1 reached the kernel with old");
    said["push"].fails_at("order-push", "frame 1 reached the kernel with old");
    said["early"].fails_at("loop-ends", "1 of 5 frames were corrupt in a loop");
    assert_eq!(said["early"].json["sink_left_out"], true);
    assert_eq!(said["fed"].status, 0);
    assert_eq!(run.report["output_runs"].as_array().unwrap().len(), 1);
    assert_eq!(run.report["output_card"]["good"], 3);
}

#[test]
fn a_card_that_misses_the_gpus_words_passes_streams_and_fails_both_loops() {
    let board = with_designs(Board::new()).model("lose-peer-writes=4");
    let script = "selftest pull; selftest push --config no-window.toml";
    let (said, _) = selftests(board, script);
    said["pull"].fails_at("loop-pull", "a word that the GPU wrote");
    said["push"].fails_at("loop-push", "did not answer the GPU's doorbell");
}

#[test]
fn a_gpu_that_can_run_no_loop_fails_by_its_cause() {
    let board = with_designs(Board::new()).model("gpu-release=blocking");
    let (said, _) = selftests(board, "selftest unfit --config none.toml");
    said["unfit"].fails_at("loop", "waits at RELEASE_MEM");
}

#[test]
fn what_a_loop_cannot_try_before_it_starts_fails_its_own_step() {
    let board = with_designs(Board::new()).model("gpu-hdp-bursts=kept");
    let attended = edited(&config(MM), "64 KiB", "4 KiB") + "[loop]\nattended = true";
    let board = board.file("attended.toml", attended);
    let script = "
        selftest stale; selftest strayed --config none.toml
        selftest attended --config attended.toml";
    let (said, _) = selftests(board.model("gpu-fault-status=hidden"), script);
    said["stale"].fails_at("loop-push", "reached the kernel with old or wrong words");
    said["strayed"].fails_at("page-fault", "though frame 8 had a page fault");
    said["attended"].passes_without(&[]);
}
