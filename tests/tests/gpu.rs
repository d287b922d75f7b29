//! `gpu-e9171` and the patched amdgpu on the virtual board.
//!
//! The checks that run in the guest are in `tests/programs/src/bin/board_checks/gpu.rs`.

use system_tests::Board;

const CHECK: &str = "./board_checks 0001:04:00.0 0001:03:00.0";

fn board() -> Board {
    Board::new().example("board_checks")
}

/// With 8 GiB, bus addresses differ from physical ones.
#[test]
fn bytes_come_back_from_vram_and_jobs_run_in_order() {
    let script = format!("{CHECK} round-trip job-order");
    let run = board().ram("8G").run(&script).exits(0);
    assert!(run.report["gpu"]["vram_written"].as_u64().unwrap() > 2 << 20);
    assert!(run.report["pool"]["iw2"].as_u64().unwrap() > 4 << 20);
}

#[test]
fn a_page_fault_is_an_error_and_reopening_works() {
    let run = board().run(&format!("{CHECK} page-fault round-trip"));
    assert!(run.exits(0).console.contains("GPU fault detected"));
}

#[test]
fn a_hang_ends_in_a_reset_error_and_reopening_works() {
    let script = format!("{CHECK} hang round-trip");
    let run = board().model("gpu-hang=0").run(&script).exits(0);
    assert!(run.console.contains("BACO reset"));
    assert!(run.console.contains("GPU reset succeeded"));
    assert!(!run.console.contains("amdgpu: Failed"));
}

#[test]
fn stock_amdgpu_fails_and_the_error_names_the_patches() {
    let script = format!("{CHECK} open-gpu");
    let run = board().flag("--stock-amdgpu").run(&script).exits(0);
    assert!(run.console.contains("SMU Firmware start failed"));
    assert!(run.stdout.contains("lacks the byte-order patches"));
}

#[test]
fn opening_says_which_step_of_bring_up_is_missing() {
    let script = format!(
        "{CHECK} open-gpu open-fpga
         modprobe amdgpu && {CHECK} open-gpu && rmmod amdgpu
         peerlane apply >&2
         mv /lib/firmware /lib/hidden && modprobe amdgpu && {CHECK} open-gpu && rmmod amdgpu
         mv /lib/hidden /lib/firmware && modprobe amdgpu && {CHECK} open-gpu"
    );
    let run = board().flag("--bare").run(&script).exits(0);
    let expected = [
        "amdgpu is not loaded",
        "the peerlane module is not loaded",
        "the GPU at 0001:03:00.0 is reserved for peerlane-held",
        "amdgpu is loaded but did not start the GPU",
        "ok",
    ];
    assert_eq!(run.stdout.lines().count(), expected.len());
    for (line, start) in run.stdout.lines().zip(expected) {
        assert!(line.starts_with(start), "{line:?} is not {start:?}");
    }
}
