//! The direct routes, where the switch allows them.

use crate::files::camera_frames;
use crate::*;

/// Each route with each design that it can serve.
const WAYS: [(&str, &str); 3] = [
    ("direct-push", "mm"),
    ("direct-push", "st"),
    ("direct-pull", "mm"),
];

/// `body` once for each of [`WAYS`], with `$way` set.
fn each_way(body: &str) -> String {
    WAYS.map(|(route, design)| format!("way='{route} {design}'\n{body}\n"))
        .concat()
}

/// The bytes that crossed the switch's upstream link, both directions together.
fn upstream_bytes(run: &Run) -> u64 {
    let link = &run.report["links"][0];
    assert_eq!(link["name"], "upstream");
    number(&link["up_bytes"]) + number(&link["down_bytes"])
}

#[test]
fn under_a_hundredth_of_the_payload_crosses_the_upstream_link() {
    const FRAMES: u64 = 100;
    // Starting amdgpu loads its firmware over that link.
    let booting = upstream_bytes(&board().run("true").exits(0));
    for (route, design) in WAYS {
        let script = format!("via {route} {design} --frame-size 1M --frames {FRAMES}");
        let ([said], run) = streams(board(), &script);
        said.is_clean_on(route, FRAMES);
        assert_eq!(judged_by_board(&run), [FRAMES, 0]);
        let crossed = upstream_bytes(&run) - booting;
        println!("{route} {design}: {crossed} bytes upstream");
        assert!(crossed < FRAMES * MIB / 100);

        // Scratch memory, and the sink's four buffers if it has any.
        let named = [[0, 4096], [MIB, 5 * MIB]];
        let named = &named[..if design == "mm" { 2 } else { 1 }];
        assert_eq!(run.written_below_source(), named);
    }
}

/// The last run's rings are still being wiped, and new ones get their blocks in any order.
#[test]
fn rings_that_fill_half_of_the_bar_find_room_in_every_run() {
    let script = "
        for size in 6751K 7238K 4318K 7378K 6858K 8294400 4663K 7680K; do
            via auto mm --frame-size $size --frames 1 --kernel /usr/share/peerlane/kernels/controller.hsaco
        done";
    let (said, _) = streams::<8>(board(), script);
    said.iter().for_each(|it| it.is_clean_on("direct-push", 1));
}

#[test]
fn every_size_and_shape_is_verified_and_saved() {
    let (mm_source, mm_sink) = MM.split_at(MM.find("[sink]").unwrap());
    let st_source = &ST[..ST.find("[sink]").unwrap()];
    let board = board().ram("8G").file("camera", camera_frames(20));
    let board = with_design(board, "in", mm_source);
    let board = with_design(board, "st-to-mm", &format!("{st_source}{mm_sink}"));
    let unaligned = edited(MM, "0x90_0000", "0x90_0804").replace("0x10_0000", "0xf_f00c");
    let board = with_design(board, "unaligned", &unaligned);
    let script = each_way(
        "via $way --verify --frame-size 5 --frames 20
         via $way --verify=camera --frame-size 4097 --frames 20 --output saved
         cmp saved camera || exit; rm saved
         via $way --verify --frames 10",
    ) + "
        via auto mm --frame-size 8M --frames 3
        via auto st-to-mm --frame-size 64K --frames 20
        via auto in --frame-size 64K --frames 20
        via direct-pull in --frame-size 64K --frames 20 --verify
        via direct-pull unaligned --frame-size 70001 --frames 20 --verify";
    let (said, run) = streams::<14>(board, &script);
    let each = WAYS.map(|(route, _)| [20, 20, 10].map(|frames| (route, frames)));
    let (push, pull) = ("direct-push", "direct-pull");
    let rest = [(push, 3), (push, 20), (push, 20), (pull, 20), (pull, 20)];
    for (said, &(route, frames)) in said.iter().zip(each.as_flattened().iter().chain(&rest)) {
        said.is_clean_on(route, frames);
    }
    assert_eq!(judged_by_board(&run), [3 * 50 + 3 + 20 + 20, 0]);
    assert_eq!(run.stderr.matches("auto takes direct-push: ").count(), 3);
}

/// Frames take 2 ms longer than the writes to DDR that announce them.
#[test]
fn no_frame_is_passed_on_before_it_has_arrived() {
    let script = each_way("via $way --verify --frame-size 4K --frames 20");
    let (said, run) = streams::<3>(board().model("peer-delay=2000000"), &script);
    for (said, (route, _)) in said.iter().zip(WAYS) {
        said.is_clean_on(route, 20);
    }
    assert_eq!(judged_by_board(&run), [60, 0]);
}

#[test]
fn a_flipped_bit_is_caught_and_an_overrun_delivers_no_torn_frame() {
    let script = each_way("via $way --verify --frame-size 64K --frames 10");
    let (said, run) = streams::<3>(board().model("flip-camera=3"), &script);
    for said in said {
        assert_eq!((said.status, said.counts()), (1, [10, 0, 1]));
    }
    assert_eq!(judged_by_board(&run), [3 * 9, 0]);

    let script = each_way("via $way --verify --frame-size 256K --frames 30");
    let board = with_short_rings(with_short_rings(Board::new(), "mm", MM), "st", ST);
    let (said, run) = streams::<3>(board.model("camera-fps=2500"), &script);
    for said in said {
        let [frames, lost, corrupt] = said.counts();
        assert_eq!((said.status, frames, corrupt), (1, 30, 0));
        assert!(lost > 0);
    }
    assert_eq!(judged_by_board(&run), [3 * 30, 0]);
}
