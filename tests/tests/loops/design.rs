//! The loop on a plain QDMA design, whose doorbells the GPU rings.

use crate::*;

/// The design, the route, and so all the ways in which the GPU can drive the FPGA.
const WAYS: [(&str, &str); 3] = [
    ("mm", "direct-push"),
    ("st", "direct-push"),
    ("mm", "direct-pull"),
];

/// Runs `command` in each way, with `$design` and `$route` set.
fn each_way(command: &str) -> String {
    let line = |(design, route)| format!("design={design} route={route}; {command}\n");
    WAYS.map(line).concat()
}

#[test]
fn the_examples_run_with_the_default_configuration() {
    let script = "
        peerlane --json loop --kernel $K/controller.hsaco --frames 20 --verify; ended
        peerlane --json loop --kernel $K/filter.hsaco --frames 2 --verify; ended";
    let ([controller, filter], run) = runs(Board::new(), script);
    controller.is_clean_on("direct-push", 20);
    filter.is_clean_on("direct-push", 2);
    assert_eq!(judged_by("output", &run), [22, 0]);

    let latency = &controller.json["latency"];
    let buckets = latency["histogram"].as_array().unwrap();
    assert_eq!(buckets.iter().map(|it| number(&it[1])).sum::<u64>(), 20);
    let times = ["least_ns", "median_ns", "p999_ns", "most_ns"].map(|key| number(&latency[key]));
    // A MiB takes 266 µs on the FPGA's link.
    assert!(
        times.is_sorted() && (266_000..5_000_000).contains(&times[0]),
        "{times:?}"
    );
}

/// Such frames are fetched while the last is computed on, into the one slot that it came through.
#[test]
fn long_frames_that_wait_their_turn_come_out_right() {
    let script = "
        loop mm --route direct-push --frame-size 70004 --frames 100 --verify
        loop mm --route direct-push --frame-size 70004 --frames 1";
    let ([many, one], run) = runs(board(), script);
    many.is_clean_on("direct-push", 100);
    one.is_clean_on("direct-push", 1);
    assert_eq!(judged_by("output", &run), [101, 0]);
}

/// The camera pauses after eight frames, which is when the process is stopped.
#[test]
fn ten_thousand_frames_come_out_right_while_the_process_is_stopped() {
    let script = "
        (run loop mm --frames 10008) &
        until [ $(shown) = 8 ]; do sleep 0.05; done
        kill -STOP $!
        echo shown $(shown); sleep 3; echo shown $(shown)
        kill -CONT $!; wait $!; ended";
    let ([said], run) = runs(board().model("camera-pause=1"), script);
    assert_eq!(noted(&run, "shown"), [8, 10_008]);
    assert_eq!(run.report["unattended_frames"], 10_000);
    assert_eq!(judged_by("output", &run), [10_008, 0]);
    assert_eq!(run.report["output_checksum"], probe_checksum(10_008, 0, 0));
    said.is_clean_on("direct-push", 10_008);
}

/// Three buffers do not divide 2³², and 300 frames take every descriptor ring round twice.
#[test]
fn a_run_across_the_wrap_of_the_designs_counters_loses_nothing() {
    let first = u32::MAX - 100;
    let keeping = |design: &str| {
        let design = design.replace(
            "register_bar",
            "start_clears_counters = false\nregister_bar",
        );
        design.replace("buffers = 4", "buffers = 3")
    };
    let board = Board::new()
        .copy(&*PROBE)
        .model(&format!("counters-from={first}"));
    let board = with_design(with_design(board, "mm", &keeping(MM)), "st", &keeping(ST));
    let (said, run) = runs::<3>(
        board,
        &each_way("loop $design --route $route --frames 300 --verify"),
    );
    for (said, (_, route)) in said.iter().zip(WAYS) {
        said.is_clean_on(route, 300);
    }
    assert_eq!(judged_by("output", &run), [900, 0]);
}

#[test]
fn frames_of_many_descriptors_and_a_smaller_output_pass_in_every_way() {
    let large = "loop $design --route $route --frames 20 --frame-size 100004 --verify";
    let script = each_way(&format!("{large}; {large} --kernel $K/controller.hsaco"));
    let (said, run) = runs::<6>(board(), &script);
    for (pair, (_, route)) in said.chunks(2).zip(WAYS) {
        pair.iter().for_each(|said| said.is_clean_on(route, 20));
    }
    assert_eq!(judged_by("output", &run), [120, 0]);
}

/// amdgpu's own limit for a compute job is 60 s.
#[test]
fn input_that_pauses_for_longer_than_the_default_job_timeout_causes_no_reset() {
    let triggered = edited(MM, "timeout_seconds = 5", "timeout_seconds = inf");
    let board = with_design(board(), "triggered", &triggered).model("camera-pause=70");
    let ([said], run) = runs(board, "loop triggered --frames 20 --verify");
    said.is_clean_on("direct-push", 20);
    assert!(said.json["seconds"].as_f64().unwrap() > 70.0);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn verify_finds_a_flipped_bit_on_the_way_in_and_on_the_way_out() {
    let frames = Vec::from_iter((0..10 * WORDS).flat_map(u32::to_le_bytes));
    let board = board()
        .model("flip-camera=5")
        .model("flip-output=12")
        .file("frames", frames);
    let script = "
        loop mm --frames 10 --verify
        loop st --frames 5 --verify
        loop mm --frames 11 --verify=frames --route direct-pull";
    let ([input, output, file], run) = runs(board, script);
    assert_eq!((input.status, input.counts()), (1, [10, 0, 1]));
    assert!(
        run.stderr
            .contains("frame 5 is the first corrupt one, from the word at byte 512")
    );
    assert_eq!((output.status, output.counts()), (1, [5, 0, 1]));
    // The file starts again where the counter goes on.
    assert_eq!(file.counts(), [11, 0, 2]);
    assert_eq!(judged_by("output", &run), [9 + 5 + 9, 0]);
}

/// The camera runs free, and faster than the loop.
#[test]
fn an_overrun_is_counted_whatever_it_does_and_no_torn_frame_gets_through() {
    let policies = "for it in wait skip stop; do
        loop $design --route $route --overrun $it --frames 100 --verify
    done";
    let (said, _) = runs::<9>(board().model("camera-fps=50000"), &each_way(policies));
    for [wait, skip, stop] in said.as_chunks().0 {
        for said in [wait, skip] {
            let [frames, lost, corrupt] = said.counts();
            assert!(frames == 100 && lost > 0 && corrupt == 0, "{said:?}");
        }
        assert_eq!((wait.status, number(&wait.json["skipped"])), (1, 0));
        // What the source drops, nothing has passed over.
        let dropped = skip.counts()[1] - number(&skip.json["skipped"]);
        assert_eq!(skip.status, u64::from(dropped > 0), "{skip:?}");
        stop.fails(1, "a frame was lost");
        assert!(stop.counts()[0] < 100 && stop.counts()[1] > 0);
    }
    assert_eq!(said[1].status, 0);
}

/// Each frame takes several descriptors, and three buffers do not divide a ring of them evenly.
#[test]
fn a_loop_that_skips_takes_the_newest_frame_from_its_own_buffer() {
    let three = edited(
        MM,
        "buffers = 4\nmemory_size = \"32",
        "buffers = 3\nmemory_size = \"32",
    );
    let board = with_design(board(), "mm", &three).model("camera-fps=8000");
    let command =
        "loop $design --route $route --overrun skip --frames 40 --frame-size 70K --verify";
    let (said, _) = runs::<3>(board, &each_way(command));
    for said in said {
        let [frames, lost, corrupt] = said.counts();
        assert!(frames == 40 && corrupt == 0, "{said:?}");
        assert!((1..4 * frames).contains(&lost), "{said:?}");
    }
}

/// The loop waits for a paced camera's frames, and those of the other wait for the loop.
#[test]
fn the_loops_own_latency_is_what_the_board_sees() {
    for board in [board().model("camera-fps=9973"), board()] {
        let ([said], run) = runs(board, "loop mm --frames 100");
        let own = number(&said.json["latency"]["median_ns"]);
        let outside = number(&run.report["round_trip_ns"]["median"]);
        assert!(own.abs_diff(outside) < outside / 8, "{own} {outside}");
    }
}

#[test]
fn a_faulty_design_ends_the_loop_with_its_cause() {
    let short = edited(
        ST,
        "0xff_f034, value = \"packet_size\"",
        "0xff_f034, value = 512",
    );
    let deaf = edited(MM, "0xff_f050, value = 1", "0xff_f050, value = 0") + "timeout_seconds = 0.1";
    let board = with_design(with_design(board(), "short", &short), "deaf", &deaf);
    // The deaf sink's run takes 10 descriptors, and a probe takes two.
    let script = "loop deaf; loop mm; loop short; loop mm --frames 3 --verify";
    let ([sink, dma, packets, after], _) = runs(board.model("qdma-error=20"), script);
    dma.fails(1, "the DMA engine reported");
    packets.fails(1, "wrong length");
    sink.fails(1, "the sink took no frame");
    after.is_clean_on("direct-push", 3);
}

#[test]
fn without_a_direct_route_it_says_so() {
    let ([auto, bounce], run) = runs(
        board().option("--acs", "on"),
        "loop mm; loop mm --route bounce",
    );
    auto.fails(1, "needs a direct route");
    auto.fails(1, "redirected");
    bounce.fails(2, "needs a direct route");
    assert_eq!(run.report["camera"]["frames"], 0);
}

/// The command processor's DMA is slow, so it is left words and the safe frame.
#[test]
fn shaders_copy_long_frames() {
    let ([said], run) = runs(board(), "loop mm --frame-size 50004 --frames 20 --verify");
    said.is_clean_on("direct-push", 20);
    assert!(number(&run.report["gpu"]["vram_read"]) < 50_004);
}

/// A read that fails gives all ones too, so such a frame is fetched twice.
#[test]
fn a_pulled_frame_of_all_ones_passes_whole_and_in_its_turn() {
    let word = |at: u32| {
        if at / WORDS % 2 == 1 && at % WORDS >= 100 {
            u32::MAX
        } else {
            at
        }
    };
    let frames = Vec::from_iter((0..6 * WORDS).flat_map(|at| word(at).to_le_bytes()));
    let board = board().camera(&frames).file("due", frames.clone());
    let ([said], _) = runs(
        board,
        "loop mm --route direct-pull --frames 12 --verify=due",
    );
    said.is_clean_on("direct-pull", 12);
}
