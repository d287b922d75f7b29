//! A stream's long jobs, which the CPU feeds through memory.

use crate::*;

/// Each job of amdgpu ends with an interrupt.
#[test]
fn small_frames_share_their_jobs_on_every_route() {
    let interrupts = |frames: u32| {
        let script = format!(
            "for route in bounce direct-pull direct-push; do
                stream mm --route $route --frames {frames}
                echo checksum $(register 04 2 0xfff080)
            done"
        );
        let (said, run) = runs::<3>(board(), &script);
        assert!(said.iter().all(|it| it.status == 0), "{said:?}");
        let due = u64::from(probe_checksum(frames, 0, 0));
        assert_eq!(noted(&run, "checksum"), [due; 3]);
        number(&run.report["interrupts"])
    };
    let more = interrupts(1010).saturating_sub(interrupts(10));
    assert!(more < 3 * 1000 / 50, "{more}");
}

/// Frames come so often that no job ends for lack of work.
#[test]
fn a_job_ends_before_amdgpus_timeout_and_a_kernel_that_meets_it_gives_no_output() {
    let script = "
        rmmod peerlane amdgpu; modprobe amdgpu lockup_timeout=10000,300,10000,10000; modprobe peerlane
        stream mm --frames 2000
        stream mm --params hangs --output saved; echo saved $(stat -c %s saved)";
    let board = board()
        .model("camera-fps=4000")
        .file("hangs", parameters(0, 4, 0));
    let ([long, hung], run) = runs(board, script);
    long.is_clean_on("direct-push", 2000);
    assert_eq!((hung.status, hung.counts()[0]), (1, 3));
    assert_eq!(noted(&run, "saved"), [3 * 1024]);
}

#[test]
fn a_stopped_process_and_another_programs_page_fault_do_a_stream_no_harm() {
    let script = "
        (run stream mm --route direct-pull --frames 3000 --verify) &
        until [ $(shown) -gt 0 ]; do usleep 1000; done
        kill -STOP $!; sleep 3; kill -CONT $!
        ./board_checks 0001:04:00.0 0001:03:00.0 page-fault || exit
        echo shown $(shown); wait $!; ended";
    let ([said], run) = runs(board().example("board_checks"), script);
    said.is_clean_on("direct-pull", 3000);
    assert!(noted(&run, "shown")[0] < 3000);
    assert_eq!(run.report["gpu"]["resets"], 0);
}

/// The module then finds no way to hear of page faults.
#[test]
fn without_amdgpus_fault_patches_every_batch_is_a_job() {
    let script = "
        rmmod peerlane
        sed -i s/v8_fault_chain/v8_other_chain/g /lib/modules/*/updates/peerlane.ko
        modprobe peerlane
        for route in bounce direct-pull direct-push; do
            stream mm --route $route --frames 20 --verify
            peerlane --json stream --route $route --frame-size 1K --frames 20; ended
        done";
    let (said, run) = runs::<6>(board(), script);
    for (said, route) in said.chunks(2).zip(["bounce", "direct-pull", "direct-push"]) {
        said.iter().for_each(|it| it.is_clean_on(route, 20));
    }
    assert_eq!(judged_by("output", &run), [120, 0]);
}
