//! Streams that must fail, and say why.

use crate::*;

fn hasty(design: &str) -> String {
    edited(design, "timeout_seconds = 5", "timeout_seconds = 0.1")
}

#[test]
fn one_flipped_bit_is_one_corrupt_frame_even_in_the_word_that_numbers_it() {
    let script = "
        stream mm --frames 10 --verify; stream st --frames 10 --verify
        stream st --frames 10 --verify --frame-size 4
        stream mm --frames 10";
    let (said, run) = streams::<4>(board().model("flip-camera=3").model("flip-byte=0"), script);
    for said in said {
        assert_eq!((said.status, said.counts()), (1, [10, 0, 1]));
    }
    assert!(run.stderr.contains("frame 3 is corrupt, first at byte 0"));
    // Only the stream that did not verify passed it on.
    assert_eq!(judged_by_board(&run), [4 * 9, 1]);
}

#[test]
fn a_last_frame_that_only_the_sink_finds_bad_is_counted() {
    let script = "stream mm --verify --frames 5";
    let ([said], run) = streams(board().model("flip-output=4"), script);
    assert_eq!((said.status, said.counts()), (1, [5, 0, 1]));
    assert_eq!(judged_by_board(&run), [4, 1]);
}

#[test]
fn an_overrun_loses_frames_counts_them_and_delivers_no_torn_one() {
    let designs = [
        ("mm", MM.to_owned()),
        ("st", ST.to_owned()),
        ("no-acknowledge", edited(MM, "acknowledge =", "#")),
        (
            "no-dropped",
            edited(ST, "dropped =", "free_running = true #"),
        ),
    ];
    let board = designs.iter().fold(Board::new(), |board, (name, text)| {
        with_short_rings(board, name, text)
    });
    let board = with_design(board, "hasty", &hasty(MM)).model("camera-fps=300");
    let script = "
        capture() { stream $* --frames 30 --output it; tail -c 4 it | od -An -tu1 | sed s/^/last/; }
        capture mm; capture no-acknowledge; capture no-dropped --verify; capture st
        stream mm --frames 30 --frame-size 64K --verify
        stream st --frames 30 --frame-size 64K --verify
        stream hasty --frame-size 8M";
    let (said, run) = streams::<7>(board, script);

    // The last word that was saved tells how many frames the camera had made by then.
    let made = run
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("last"))
        .map(|bytes| {
            let bytes = bytes
                .split_whitespace()
                .rev()
                .map(|byte| byte.parse::<u64>().unwrap());
            (bytes.fold(0, |word, byte| word << 8 | byte) + 1) / (MIB / 4)
        });
    let missing = Vec::from_iter(made.map(|made| made - 30));
    assert!(missing.len() == 4 && !missing.contains(&0), "{missing:?}");
    for (said, missing) in said[..3].iter().zip(&missing) {
        assert_eq!((said.status, said.counts()), (1, [30, *missing, 0]));
    }
    // The camera's own count includes drops behind the two frames in its FIFO.
    let [frames, lost, corrupt] = said[3].counts();
    assert_eq!((said[3].status, frames, corrupt), (1, 30, 0));
    assert!(
        (missing[3]..missing[3] + 8).contains(&lost),
        "{lost} against {missing:?}"
    );

    said[4..6]
        .iter()
        .for_each(|slow_enough| slow_enough.is_clean(30));
    said[6].fails(1, "the source overwrote every frame");
    assert_eq!(judged_by_board(&run), [6 * 30, 0]);
}

#[test]
fn a_design_that_does_not_do_as_described_is_named() {
    let idle_sink = edited(MM, "f050, value = 1", "f050, value = 0") + "timeout_seconds = 0.1\n";
    let designs = [
        (
            "idle-mm",
            edited(&hasty(MM), "f010, value = 1", "f010, value = 0"),
        ),
        (
            "idle-st",
            edited(&hasty(ST), "f010, value = 3", "f010, value = 0"),
        ),
        ("stale-sink", idle_sink.clone()),
        ("idle-sink", idle_sink + "start_clears_counters = false"),
        (
            "short",
            edited(ST, "value = \"packet_size\"", "value = 1000"),
        ),
        ("no-queue", edited(MM, "queue = 0", "queue = 512")),
        (
            "wrong-bar",
            edited(MM, "register_bar = 2", "register_bar = 4"),
        ),
    ];
    let names = designs.each_ref().map(|(name, _)| *name).join(" ");
    let board = designs.iter().fold(board(), |board, (name, text)| {
        with_design(board, name, text)
    });
    let script = format!("for it in {names} mm st; do stream $it --frames 6 --frame-size 8K; done");
    let (
        [
            mm,
            st,
            stale_sink,
            sink,
            short,
            no_queue,
            wrong_bar,
            after_mm,
            after_st,
        ],
        _,
    ) = streams(board, &script);
    mm.fails(1, "the source was silent for 100ms");
    st.fails(1, "the source was silent for 100ms");
    sink.fails(1, "the sink took no frame for 100ms");
    stale_sink.fails(1, "sink.ready stayed at 1");
    short.fails(1, "a packet of 1000 bytes where one of 4096 was due");
    no_queue.fails(2, "the design has 512 queues");
    wrong_bar.fails(2, "BAR 4");
    after_mm.is_clean(6);
    after_st.is_clean(6);
}

#[test]
fn other_engines_are_refused_by_name() {
    for (variant, name) in [
        ("cpm4", "Versal CPM4"),
        ("versal", "Versal soft"),
        ("bypass-only", "a bypass-only QDMA"),
    ] {
        let ([said], run) = streams(board().model(&format!("qdma={variant}")), "stream mm");
        said.fails(1, &format!("DMA engine is {name}"));
        assert_eq!(run.report["camera"]["frames"], 0);
    }
}

/// The fault ends the run with its cause, and no bad frame is delivered. Gives the next run.
fn ends_with(fault: &str, design: &str, cause: &str) -> Said {
    let script = format!("stream {design} --verify --frames 50 --frame-size 64K;").repeat(2);
    let ([failed, next], run) = streams(board().model(fault), &script);
    failed.fails(1, cause);
    let ([frames, lost, corrupt], [good, bad]) = (failed.counts(), judged_by_board(&run));
    assert!(
        frames < 50 && good <= frames + next.json["frames"].as_u64().unwrap_or(0),
        "{frames} frames, {good} good"
    );
    assert_eq!([lost, corrupt, bad], [0; 3]);
    next
}

#[test]
fn a_stalled_engine_ends_every_run_until_the_fpga_is_reset() {
    ends_with("qdma-stall=61", "mm", "stalled").fails(1, "reset the FPGA");
}

#[test]
fn a_probe_does_not_wait_for_a_card_that_has_gone() {
    // It would wait 1 s for the stalled engine.
    let script = "
        via direct-push mm & sleep 0.2
        echo 0001:04:00.0 >/sys/bus/pci/drivers/peerlane/unbind & sleep 0.2
        ! pidof peerlane >&2 && wait";
    let ([said], _) = streams(board().model("qdma-stall=0"), script);
    said.fails(1, "was unbound");
}

#[test]
fn a_dma_error_ends_one_run() {
    ends_with("qdma-error=61", "mm", "reported a DMA error").is_clean(50);
    ends_with("qdma-error=3", "st", "ST C2H queue 0 reported an error").is_clean(50);
}

#[test]
fn a_gpu_hang_ends_one_run() {
    ends_with("gpu-hang=40", "mm", "reset").is_clean(50);
}

#[test]
fn nothing_is_touched_before_apply() {
    let script = "
        echo older >kept; stream mm --output kept; stream st --output new
        grep -qx older kept && [ ! -e new ]";
    let ([said, _], run) = streams(board().flag("--bare"), script);
    said.fails(1, "peerlane apply");
    assert_eq!(run.report["cpu_bar_bytes"], 0);
}
