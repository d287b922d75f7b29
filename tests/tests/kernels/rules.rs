//! Kernels that go wrong, and what the driver and the model make of them.

use system_tests::Run;

use crate::{RUN, board, kernel_with};

fn run(kernel: Vec<u8>) -> Run {
    board()
        .file("k.hsaco", kernel)
        .run(&format!("{RUN} failure k.hsaco"))
}

#[test]
fn a_stray_store_and_an_endless_kernel_are_errors_and_the_gpu_works_afterwards() {
    let script = format!(
        "set -e
         rmmod amdgpu
         modprobe amdgpu lockup_timeout=10000,1000,10000,10000
         {RUN} failure stray.hsaco
         {RUN} failure endless.hsaco
         {RUN} frames double.hsaco 4 input"
    );
    let run = board()
        .file("stray.hsaco", kernel_with("out[4096] = 1;"))
        .file(
            "endless.hsaco",
            kernel_with("while (!*(volatile global const uint *)in) {}"),
        )
        .file("double.hsaco", kernel_with("*out = 2 * *in;"))
        .file("input", [0x81, 0, 0, 1])
        .run(&script)
        .exits(0);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert!(lines[0].starts_with("GPU page fault"));
    assert!(lines[1].starts_with("the GPU was reset"));
    assert_eq!(lines[2..], ["0 02010002"]);
    assert_eq!(
        run.report["gpu"]["resets"]
            .as_u64()
            .map(|resets| resets > 0),
        Some(true)
    );
}

#[test]
fn an_instruction_that_the_model_lacks_stops_it_by_name() {
    run(kernel_with(
        "*out = __builtin_amdgcn_lerp(in[0], in[1], in[2]);",
    ))
    .breaks("GPU instruction", "cannot run v_lerp_u8");
}

#[test]
fn local_memory_has_bounds() {
    let body = "volatile local uint words[128]; words[4 * get_local_id(0)] = 1; *out = words[*in];";
    run(kernel_with(body)).breaks("GPU local memory", "at byte 512, and its group has 512");
}

#[test]
fn scratch_memory_starts_as_garbage_and_has_bounds() {
    let kernel = kernel_with("volatile uint words[500]; words[in[1]] = 1; *out = words[in[0]];");
    let on = |index: u32| {
        let board = board().file("k.hsaco", &kernel);
        (board.file("input", [index, 7].map(u32::to_le_bytes).concat()))
            .run(&format!("{RUN} frames k.hsaco 8 input"))
    };
    assert_eq!(on(499).exits(0).stdout, "0 efbeadde00000000\n");
    on(512).breaks("GPU scratch memory", "outside its wave's share");
}
