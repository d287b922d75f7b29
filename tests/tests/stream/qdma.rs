//! What the QDMA does without a word in a completion or a status. No faulty run has `--verify`.

use crate::*;

/// A slow reader starves the queue. The fast camera is then in the middle of a frame when buffers
/// come back, and the slow one drops no frame of its own.
#[test]
fn a_dropped_packet_ends_the_run_before_a_shifted_frame_gets_anywhere() {
    const WORDS: u32 = 8 << 10;
    let board = with_short_rings(board(), "fast", &paced(ST, 20_000));
    let board = with_short_rings(board, "slow", &paced(ST, 250_000));
    let script = "
        mkfifo pipe
        starved() {
            (sleep 0.5; cat >>saved) <pipe &
            via $1 $2 --frames $3 --frame-size 32K --output pipe; wait
        }
        starved bounce fast 200; starved direct-push fast 200
        starved bounce slow 200; starved direct-push slow 200
        starved bounce slow 3";
    let board = board.model("credits=ignored").take("saved");
    let ([failed @ .., drops_after_its_end], run) = streams::<5>(board, script);
    assert_eq!(judged_by_board(&run)[1], 0);
    for frame in run.taken["saved"].chunks(4 * WORDS as usize) {
        let first = u32::from_le_bytes(*frame.first_chunk().unwrap());
        let due = (first..first + WORDS).flat_map(u32::to_le_bytes);
        assert!(first % WORDS == 0 && due.eq(frame.iter().copied()));
    }
    for said in &failed {
        said.fails(1, "have the design wait for descriptor credits");
    }
    assert!(failed[2..].iter().all(|said| said.counts()[1] > 0));
    drops_after_its_end.is_clean(3);
}

#[test]
fn packets_that_wait_for_a_buffer_do_not_reach_the_next_run() {
    let board = with_short_rings(board(), "short", ST);
    let board = board.model("credits=ignored").model("no-buffer=stall");
    let script = "
        stream short --frames 20 --frame-size 16K
        peerlane stream --route bounce --config short.toml --frame-size 32K --output /dev/null &
        sleep 0.5; kill -STOP $!; sleep 0.01; kill -KILL $!; wait
        via direct-push short --frames 20 --frame-size 16K
        stream short --frames 20 --frame-size 16K";
    let ([first, after_kill, last], run) = streams(board, script);
    first.is_clean(20);
    after_kill.is_clean_on("direct-push", 20);
    last.is_clean(20);
    let [good, bad] = judged_by_board(&run);
    assert!(good > 3 * 20 && bad == 0, "{good} good, {bad} bad");
}

#[test]
fn nor_do_they_when_their_discarding_fails() {
    let board = with_short_rings(board(), "short", ST).model("panel=on");
    let board = board.model("credits=ignored").model("no-buffer=stall");
    let script = "
        for fault in 1 2; do
            peerlane stream --route bounce --config short.toml --frame-size 32K --output /dev/null &
            sleep 0.5; kill -STOP $!; sleep 0.01; kill -KILL $!; wait
            devmem 0xf08000008 32 $fault
            stream short --frames 20 --frame-size 16K
        done
        stream short --frames 20 --frame-size 16K";
    let ([unfetched, damaged, next], run) = streams(board, script);
    unfetched.fails(1, "descriptor fetch");
    damaged.fails(1, "an error in a packet");
    next.is_clean(20);
    assert_eq!(judged_by_board(&run)[1], 0);
}

/// The board has a rule for each: the prefetch fence, and a packet under way.
#[test]
fn eqdma_5_is_fenced_and_a_queue_that_is_quiet_for_30_ms_is_still_drained() {
    let board = board().model("qdma=5.0").model("peer-delay=30000000");
    let ([said], _) = streams(board, "via direct-push st --frames 2 --frame-size 8K");
    said.is_clean_on("direct-push", 2);
}

#[test]
fn a_frame_that_the_qdmas_ram_has_spoilt_on_its_way_in_goes_no_further() {
    let script = "
        for design in mm st; do for route in bounce direct-push; do
            via $route $design --frames 100 --frame-size 64K
        done; done
        via bounce bare --frames 100 --frame-size 64K --output saved
        stream mm --frames 4 --frame-size 64K --verify";
    let bare = MM[..MM.find("register_bar").unwrap()].to_owned() + "free_running = true";
    let board = with_design(board(), "bare", &bare).model("ram-error-c2h=101");
    let ([failed @ .., next], run) = streams::<6>(board, script);
    // A frame takes two descriptors.
    assert!(failed[4].json["frames"].as_u64().unwrap() <= 50);
    assert_eq!(judged_by_board(&run)[1], 0);
    for said in failed {
        said.fails(1, "uncorrectable RAM error");
    }
    next.is_clean(4);
}

#[test]
fn one_that_it_has_spoilt_on_its_way_out_is_held_back_or_dropped_or_the_sink_is_refused() {
    let script = "for design in mm st untold unchecked; do stream $design --frames 100 --frame-size 64K; done";
    let untold = edited(MM, "acknowledge = 0xff_f06c", "#");
    let board = with_design(board().model("ram-error-h2c=41"), "untold", &untold);
    let board = with_design(board, "unchecked", &edited(ST, "errors =", "#"));
    let ([held, dropped, untold, unchecked], run) = streams(board, script);
    let [good, bad] = judged_by_board(&run);
    assert!(good > 0 && bad == 0, "{good} good, {bad} bad");
    held.fails(1, "uncorrectable RAM error");
    dropped.fails(1, "uncorrectable RAM error");
    untold.fails(2, "[sink]: without acknowledge");
    unchecked.fails(2, "[sink]: without errors");
}
