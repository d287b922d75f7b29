//! `peerlane stream --kernel`.

use crate::*;

const ROUTES: [&str; 3] = ["bounce", "direct-pull", "direct-push"];

#[test]
fn every_route_gives_the_sink_and_the_file_what_the_kernel_wrote() {
    let expected = (0..40).flat_map(|number| probe_output(number, 0, 9));
    let expected = Vec::from_iter(expected.flat_map(u32::to_le_bytes));
    let board = board()
        .file("expected", expected)
        .file("nine", parameters(0, 0, 9));
    let script = "for route in bounce direct-pull direct-push; do
        stream mm --route $route --frames 40 --params nine --verify --output saved
        cmp saved expected || exit
        stream mm --route $route --frames 40 --params nine
        echo checksum $(register 04 2 0xfff080)
        stream mm --route $route --frames 3 --frame-size 1M --verify --kernel $K/controller.hsaco
        stream mm --route $route --frames 3 --frame-size 9001 --verify --kernel $K/filter.hsaco
    done
    stream st --frames 40 --verify";
    let (said, run) = runs::<13>(board, script);
    for (said, route) in said.chunks(4).zip(ROUTES) {
        for (said, frames) in said.iter().zip([40, 40, 3, 3]) {
            said.is_clean_on(route, frames);
        }
    }
    said[12].is_clean_on("direct-push", 40);
    assert_eq!(
        noted(&run, "checksum"),
        [u64::from(probe_checksum(40, 0, 9)); 3]
    );
    assert_eq!(judged_by("output", &run), [3 * 86 + 40, 0]);
}

#[test]
fn a_bad_input_a_bad_output_and_a_fault_are_all_reported() {
    let board = board().model("flip-camera=5").model("flip-output=12");
    let script = "
        stream mm --frames 10 --verify --route bounce
        stream mm --frames 5 --verify
        stream mm --params faults --output saved; echo saved $(stat -c %s saved)";
    let ([input, output, fault], run) = runs(board.file("faults", parameters(4, 0, 0)), script);
    assert_eq!((input.status, input.counts()), (1, [10, 0, 1]));
    assert_eq!((output.status, output.counts()), (1, [5, 0, 1]));
    fault.fails(1, "fault 0xbad on frame 3");
    assert_eq!(fault.counts(), [3, 0, 0]);
    assert_eq!(noted(&run, "saved"), [3 * 1024]);
}

#[test]
fn sighup_changes_the_parameters_between_two_frames() {
    let board = board().model("camera-pause=1");
    let board = board
        .file("given", parameters(0, 0, 11))
        .file("changed", parameters(0, 0, 1000));
    let script = "
        (run stream mm --frames 20 --params given) &
        until [ $(shown) = 8 ]; do sleep 0.05; done
        cp changed given; kill -HUP $!; wait $!; ended";
    let ([said], run) = runs(board, script);
    said.is_clean_on("direct-push", 20);
    let offsets = WORDS * (8 * 11 + 12 * 1000);
    assert_eq!(
        run.report["output_checksum"],
        probe_checksum(20, 0, 0) + offsets
    );
}
