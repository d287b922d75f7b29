//! A loop starts no card on a GPU that cannot do all that it relies on.

use crate::*;

/// A stream needs none of it, and the error says to use one.
fn is_refused(fittings: &[&str], cause: &str) {
    let board = fittings
        .iter()
        .fold(board(), |it, fitting| it.model(fitting));
    let ([looped, streamed], run) = runs(board, "loop mm; stream mm --frames 3 --verify");
    looped.fails(1, "this GPU cannot run a loop");
    looped.fails(1, cause);
    streamed.is_clean_on("direct-push", 3);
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
