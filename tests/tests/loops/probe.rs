//! A loop starts no card on a GPU that cannot do all that it relies on.

use crate::*;

/// A stream does without, and the error says to use one. Its frames go round its command buffers.
fn is_refused(fittings: &[&str], cause: &str) {
    let board = fittings
        .iter()
        .fold(board(), |it, fitting| it.model(fitting));
    let ([looped, streamed], run) = runs(board, "loop mm; stream mm --frames 20 --verify");
    looped.fails(1, "this GPU cannot run a loop");
    looped.fails(1, cause);
    streamed.is_clean_on("direct-push", 20);
    assert_eq!(run.report["output_runs"].as_array().map(Vec::len), Some(1));
}

#[test]
fn a_short_flush_that_does_nothing() {
    is_refused(&["gpu-short-flush=ignored"], "flush of 256 bytes");
}

#[test]
fn packets_that_are_cached() {
    is_refused(&["gpu-fetch=cached"], "does not find a branch");
}

#[test]
fn a_release_that_waits() {
    is_refused(&["gpu-release=blocking"], "waits at RELEASE_MEM");
}

#[test]
fn registers_that_hang_the_queue() {
    is_refused(&["gpu-privilege=ignored"], "hung at a privileged register");
}

#[test]
fn registers_that_read_as_zero() {
    is_refused(
        &["gpu-privilege=ignored", "gpu-refusal=drop"],
        "refused the privileged registers",
    );
}

#[test]
fn a_host_data_path_that_keeps_writes() {
    is_refused(&["gpu-hdp-flush=ignored"], "cannot flush");
}

#[test]
fn a_host_data_path_that_keeps_reads() {
    is_refused(&["gpu-hdp-invalidate=ignored"], "cannot invalidate");
}

#[test]
fn an_attended_loop_needs_no_privilege() {
    let attended = |design| format!("{design}\n[loop]\nattended = true");
    let board = vision_board()
        .copy(compiled("stray"))
        .model("gpu-privilege=ignored");
    let board = with_design(
        with_design(board, "a-mm", &attended(MM)),
        "a-st",
        &attended(ST),
    )
    .file(
        "a-vision.toml",
        edited(VISION, "[loop]", "[loop]\nattended = true"),
    );
    let script = r#"
        for it in a-mm a-st a-vision; do loop $it --frames 30 --verify; done
        for it in direct-push direct-pull; do loop a-mm --route $it --kernel stray.hsaco; done
        (run loop a-mm --deadline-microseconds 50000) &
        sleep 0.3; kill -STOP $!; sleep 0.5; echo enabled $(register 04 2 0xfff050)
        kill -CONT $!; wait $!; ended"#;
    let ([mm, st, vision, pushed, pulled, stopped], run) = runs(board, script);
    for said in [mm, st, vision] {
        said.is_clean_on("direct-push", 30);
    }
    assert_eq!(
        run.report["output_card"]["checksum"],
        probe_checksum(30, 0, 0)
    );
    for said in [pushed, pulled] {
        said.fails(1, "GPU page fault at 0x4_");
        assert_eq!(said.counts(), [8, 0, 0]);
    }
    // Each ends with its safe frame.
    let last_of =
        |at: usize| ["frames", "last_fill"].map(|key| number(&run.report["output_runs"][at][key]));
    assert_eq!([3, 4].map(last_of), [[9, 0]; 2]);
    assert_eq!((stopped.status, noted(&run, "enabled")), (1, vec![0]));
    assert_eq!(run.report["gpu"]["resets"], 0);
}
