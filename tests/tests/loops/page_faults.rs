//! A frame whose kernel faults is not published, whether amdgpu has taken the fault by then or not.

use crate::*;

/// The process is stopped while the source pauses before that frame, so it cannot be what ends the loop.
/// Where it is not, it must leave the loop time for the safe frame.
#[test]
fn a_page_fault_ends_the_loop_before_its_frame_is_published() {
    let script = r#"
        for when in at-once after-amdgpu; do
            for it in mm st "mm --route direct-pull" vision; do
                (run loop $it --kernel stray.hsaco --params $when) &
                sleep 0.5; kill -STOP $!; sleep 0.7; kill -CONT $!; wait $!; ended
            done
        done
        loop mm --kernel stray.hsaco --params after-amdgpu
        (run loop mm) &
        sleep 0.5; ./board_checks 0001:04:00.0 0001:03:00.0 page-fault || exit; wait $!; ended
        loop mm --frames 5 --verify
        for it in loop stream; do $it unacknowledged --route direct-pull; done
        sleep 1; rmmod peerlane amdgpu; modprobe amdgpu privileged_ibs=0; modprobe peerlane; loop mm
        sleep 1; rmmod peerlane
        sed -i s/v8_fault_chain/v8_other_chain/g /lib/modules/*/updates/peerlane.ko
        modprobe peerlane; loop mm"#;
    let board = vision_board()
        .copy(compiled("stray"))
        .example("board_checks");
    let (camera, output) = MM.split_once("[sink]").unwrap();
    let output = edited(
        output,
        "\nacknowledge",
        "\nfree_running = true # acknowledge",
    );
    let board = with_design(board, "unacknowledged", &format!("{camera}[sink]{output}"))
        .model("camera-pause=1")
        .file("at-once", 0u32.to_le_bytes())
        .file("after-amdgpu", 50_000u32.to_le_bytes());
    let (
        [
            faulted @ ..,
            foreign,
            next,
            looped,
            streamed,
            forbidden,
            unpatched,
        ],
        run,
    ) = runs::<15>(board, script);
    for said in faulted {
        said.fails(1, "GPU page fault at 0x4_");
        assert_eq!(said.counts(), [8, 0, 0]);
    }
    foreign.fails(1, "page fault of another program");
    assert_eq!(foreign.counts(), [8, 0, 0]);
    next.is_clean_on("direct-push", 5);
    // Nothing could hold a copy back from such a sink.
    looped.fails(2, "add sink.acknowledge");
    streamed.fails(2, "add sink.acknowledge");
    forbidden.fails(1, "CAP_SYS_RAWIO");
    unpatched.fails(1, "amdgpu-fault patches");
    // Each ends with its safe frame.
    assert_eq!(judged_by("output", &run), [8 * 9 + 5, 0]);
    assert_eq!(judged_by("output_card", &run), [2 * 9, 0]);
    // That is for loading amdgpu again.
    assert_eq!(run.report["gpu"]["resets"], 1);
}
