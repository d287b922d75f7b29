//! Every way in which a loop can end.

use crate::*;

/// Starts a loop, and sends it a signal once frames come out. The first enables the cards' BARs.
pub const INTERRUPT: &str = r#"
loop vision --frames 1 >/dev/null
taken() { case $1 in vision) register 06 0 0x30 ;; *) shown ;; esac; }
begin() {
    before=$(taken $1)
    (run loop "$@") &
    until now=$(taken $1); [ $now != $before -a $now != 0 ]; do sleep 0.002; done
}
interrupt() { signal=$1; shift; begin "$@"; kill -$signal $!; wait $!; }
"#;

/// Its sources make a frame each millisecond, which keeps a loop that runs on cheap to simulate.
fn paced_board() -> Board {
    let paced = edited(VISION, "0x20, value = 0", "0x20, value = 1_000_000");
    let board = board().model("cards=vision").config(VISION);
    board.file("vision.toml", paced).model("camera-fps=1000")
}

/// The modules can be unloaded, once amdgpu has freed its imports, only if no reference has leaked.
#[test]
fn ctrl_c_sigterm_sigkill_and_unbinding_leave_the_gpu_usable_without_a_reset() {
    let script = "
        interrupt INT mm; ended; interrupt TERM vision --verify; ended
        for it in mm st vision; do interrupt KILL $it; loop $it --frames 5 --verify; done
        interrupt KILL mm --route direct-pull; stream mm --frames 5 --verify
        interrupt KILL vision; echo running $(register 06 0 0)
        begin vision >/dev/null; echo 0001:05:00.0 >/sys/bus/pci/drivers/peerlane/unbind; wait $!
        loop vision --frames 5 --verify
        sleep 1; rmmod peerlane amdgpu";
    let ([ctrl_c, term, rest @ ..], run) =
        runs::<7>(paced_board(), &format!("{INTERRUPT}{script}"));
    for (said, signal) in [(ctrl_c, "SIGINT"), (term, "SIGTERM")] {
        said.is_clean_on("direct-push", said.counts()[0].max(1));
        assert_eq!(said.json["signal"], signal);
    }
    rest.iter()
        .for_each(|said| said.is_clean_on("direct-push", 5));
    // No process was left to stop the card, so the GPU did.
    assert_eq!(noted(&run, "running"), [0]);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

/// The board reboots as the script ends. Only the GPU can have stopped the card.
#[test]
fn a_shutdown_ends_the_loop_of_a_stopped_process() {
    let script = "begin vision >/dev/null 2>&1; kill -STOP $!; echo running $(register 06 0 0)";
    let ([], run) = runs(paced_board(), &format!("{INTERRUPT}{script}"));
    assert_eq!(noted(&run, "running"), [1]);
    assert_eq!(run.report["output_card"]["running"], false);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

/// See `tests/programs/src/bin/loop_checks.rs`.
#[test]
fn the_order_of_the_descriptors_does_not_matter_and_no_frame_sees_half_a_change() {
    let script = r#"
        for order in gpu-first fpga-first; do
            ./loop_checks $order >said & until [ -s said ]; do sleep 0.01; done
            kill -KILL $!; wait $!; rm said
        done
        ./loop_checks parameters || exit
        (run loop mm --frames 20 --params given) &
        until [ $(shown) = 8 ]; do sleep 0.05; done
        echo short >given; kill -HUP $!; sleep 0.1
        cp changed given; kill -HUP $!; wait $!; ended"#;
    let board = board().example("loop_checks").model("camera-pause=1");
    let board = board
        .file("given", parameters(0, 0, 11))
        .file("changed", parameters(0, 0, 1000));
    let ([said], run) = runs(board, script);
    said.is_clean_on("direct-push", 20);
    assert!(run.stderr.contains("the parameters stay as they were"));
    let offsets = WORDS * (8 * 11 + 12 * 1000);
    assert_eq!(
        run.report["output_checksum"],
        probe_checksum(20, 0, 0) + offsets
    );
    assert_eq!(run.report["gpu"]["resets"], 0);
}

#[test]
fn a_kernel_that_hangs_has_the_gpu_reset_even_with_no_process_to_see_to_it() {
    let quick = edited(BOARD, "[stream]", "[stream]\nkernel_timeout_seconds = 0.2");
    let board = board().file("quick.toml", format!("{quick}\n{MM}"));
    let script = "
        loop quick --params hangs; loop mm --frames 5 --verify
        stream quick --params hangs; stream mm --frames 5 --verify
        (run loop quick --params hangs) & until [ $(shown) = 3 ]; do sleep 0.01; done
        kill -KILL $!; wait $!; loop mm --frames 5 --verify";
    let ([hung, next, hung_stream, next_stream, last], run) =
        runs(board.file("hangs", parameters(0, 4, 0)), script);
    for said in [&hung, &hung_stream] {
        said.fails(1, "did not finish a frame in 200ms, so the GPU was reset");
    }
    assert_eq!(hung.counts(), [3, 0, 0]);
    for said in [next, next_stream, last] {
        said.is_clean_on("direct-push", 5);
    }
    assert_eq!(run.report["gpu"]["resets"], 3);
}

#[test]
fn a_fault_ends_the_loop_and_a_job_timeout_keeps_it_from_starting() {
    let script = "
        loop mm --params faults
        sleep 1; rmmod peerlane amdgpu || exit
        sed -i /lockup_timeout/d /etc/modprobe.d/amdgpu.conf
        modprobe amdgpu && modprobe peerlane
        loop mm; stream mm --frames 5 --verify";
    let ([fault, refused, stream], run) = runs(board().file("faults", parameters(7, 0, 0)), script);
    fault.fails(1, "fault 0xbad on frame 6");
    assert_eq!(fault.counts(), [6, 0, 0]);
    refused.fails(1, "after 60s");
    refused.fails(1, "lockup_timeout=10000,-1,10000,10000");
    stream.is_clean_on("direct-push", 5);
    assert_eq!(judged_by("output", &run), [6 + 1 + 5, 0]);
}

/// Linux opens the hardware watchdog under the same lock as `vga_arbiter`.
#[test]
fn a_run_that_waits_for_the_last_ones_gpu_holds_up_no_other_device() {
    let script = r#"
        now() { cut -d' ' -f1 /proc/uptime | tr -d . | sed 's/^0*//'; }
        loop mm --frames 1 >/dev/null
        (run loop mm --params hangs) & until [ $(shown) = 3 ]; do sleep 0.01; done
        kill -KILL $!; sleep 0.1
        (run stream mm --frames 5) & sleep 0.1
        before=$(now); : </dev/vga_arbiter; echo centiseconds $(($(now) - before))
        wait $!; ended; echo centiseconds $(($(now) - before))"#;
    let (_, run) = runs::<1>(board().file("hangs", parameters(0, 4, 0)), script);
    let waited = noted(&run, "centiseconds");
    assert!(waited[0] < 5 && waited[1] > 100, "{waited:?}");
}
