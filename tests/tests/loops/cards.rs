//! Cards that are not QDMA, and keep their own side of a ring.

use serde_json::Value;

use crate::*;

#[test]
fn a_grabber_writes_vram_and_an_output_card_gets_every_frame_across_the_wrap() {
    let first = u32::MAX - 100;
    let config = edited(VISION, "0x24, value = 0", &format!("0x24, value = {first}"));
    let board = vision_board().file("wraps.toml", config);
    let ([said], run) = runs(board, "loop wraps --frames 500 --verify");
    said.is_clean_on("direct-push", 500);
    assert_eq!(judged_by("output_card", &run), [500, 0]);

    let card = &run.report["output_card"];
    assert_eq!(card["checksum"], probe_checksum(500, first, 0));
    assert_eq!(card["last_sequence"], u64::from(first) + 499);
    assert_eq!(
        [&card["doorbells"], &card["doorbell"]],
        [500, first.wrapping_add(499)]
    );
    assert!(number(&card["heartbeats"]) > 400);
    assert_eq!(
        [
            &run.report["unattended_frames"],
            &run.report["camera"]["frames"]
        ],
        [500, 0]
    );
}

#[test]
fn a_frame_whose_flag_arrives_before_its_last_256_bytes_goes_no_further() {
    // Slow enough that the GPU is waiting when the flag comes.
    let config = edited(VISION, "0x20, value = 0", "0x20, value = 1_000_000");
    let board = vision_board()
        .model("early-flag=12")
        .file("slow.toml", config);
    let ([said], run) = runs(board, "loop slow --frames 20");
    assert_eq!((said.status, said.counts()), (1, [20, 0, 1]));
    assert!(
        run.stderr
            .contains("frame 12 is the first corrupt one, from the word at byte 768")
    );
    assert_eq!(judged_by("output_card", &run), [19, 0]);

    // The board times each result from its own frame, and sees more of its way than the loop does.
    let [frames, median, most] =
        ["frames", "median", "most"].map(|it| number(&run.report["round_trip_ns"][it]));
    assert_eq!(frames, 19);
    assert!(number(&said.json["latency"]["least_ns"]) < median && most < 1_000_000);
}

#[test]
fn every_frame_that_a_grabber_drops_or_the_loop_skips_is_counted() {
    let config = edited(VISION, "0x20, value = 0", "0x20, value = 5000");
    let sequence = "echo last $(register 06 0 0x2c)";
    let script = format!(
        "for it in wait skip; do loop fast --overrun $it --frames 100 --verify; {sequence}; done"
    );
    let (said, run) = runs::<2>(vision_board().file("fast.toml", config), &script);
    for (said, last) in said.iter().zip(noted(&run, "last")) {
        assert!(last > 150);
        assert_eq!((said.status, said.counts()), (1, [100, last + 1 - 100, 0]));
    }
}

/// The FPGA is the source, and the output card stands in for a DAC that is only written to.
#[test]
fn cards_mix_with_the_design_and_the_gpu_writes_their_bars() {
    let (head, cards) = VISION.split_once("[[loop.card]]").unwrap();
    let (grabber, _) = cards.split_once("[[loop.card]]").unwrap();
    let dac = r#"
        [[loop.card]]
        name = "display"
        address = "0001:06:00.0"
        register_bar = 0
        output = 0x1000
        each_frame = [{ register = 0x2c, value = 77 }]
        [[loop.card]]
        name = "fpga"
        register_bar = 2
        each_frame = [{ register = 0xff_f004, value = "sequence" }]"#;
    let (camera, _) = ST.split_once("[sink]").unwrap();
    let board = vision_board()
        .file("in.toml", format!("{head}[[loop.card]]{grabber}{MM}"))
        .file("dac.toml", format!("{head}{dac}\n{camera}"));
    let script = "loop in --frames 30 --verify; loop dac --frames 40 --verify
        echo scratch $(register 04 2 0xfff004)";
    let ([grabbed, converted], run) = runs(board, script);
    grabbed.is_clean_on("direct-push", 30);
    assert_eq!(run.report["output_checksum"], probe_checksum(30, 0, 0));

    converted.is_clean_on("direct-push", 40);
    let card = &run.report["output_card"];
    assert_eq!([&card["doorbells"], &card["doorbell"]], [40, 77]);
    let last = Vec::from_iter(probe_output(39, 0, 0).take(4));
    assert_eq!(card["memory"], Value::from(last));
    assert_eq!(noted(&run, "scratch"), [39]);
}

#[test]
fn a_card_that_is_absent_or_cut_off_is_refused() {
    let at = |address| edited(VISION, "0001:05:00.0", address);
    let board = vision_board().file("absent.toml", at("0001:07:00.0"));
    let dac = "[[loop.card]]\nname = \"fpga\"\nregister_bar = 2\noutput = 0";
    let board = board.file("unannounced.toml", format!("{VISION}\n{dac}"));
    let script = "loop absent; loop vision; loop unannounced";
    let ([absent, cut_off, unannounced], run) = runs(board.model("acs-fpga=0x1d"), script);
    unannounced.fails(2, "add each_frame");
    absent.fails(2, "there is no card at 0001:07:00.0");
    cut_off.fails(1, "the card \"grabber\" needs a direct route");
    assert_eq!(run.report["grabber"]["frames"], 0);
}

#[test]
fn a_switch_that_loses_requests_is_found_before_any_card_is_started() {
    let (head, cards) = VISION.split_once("[[loop.card]]").unwrap();
    let (grabber, _) = cards.split_once("[[loop.card]]").unwrap();
    let named = format!("{head}[[loop.card]]{grabber}probe = 0x24");
    let board = vision_board().model("peers=dropped");
    let script = "loop vision; loop named; loop mm";
    let ([vision, named, design], run) = runs(board.file("named.toml", named), script);
    vision.fails(1, "the card \"grabber\" needs a direct route");
    vision.fails(1, "the GPU read 0xffffffff from its register 0x10");
    named.fails(1, "from its register 0x24");
    design.fails(1, "from its register 0xfff028");
    assert_eq!(run.report["output_runs"], Value::Array(Vec::new()));
}
