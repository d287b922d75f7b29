//! The virtual board's camera and output behind each DMA engine.

use super::*;

/// The same design behind an XDMA, whose channels 2 and 3 carry packets.
fn xdma_board() -> Board {
    let moved = |design: &str| {
        let design = design.replace("register_bar = 2", "register_bar = 0");
        design.replace("0xff_f000", "16M").replace("0xff_f0", "0x0")
    };
    let (mm, st) = (moved(MM), moved(without_scratch(ST)));
    let st = st
        .replace("queue = 0", "queue = 2")
        .replace("queue = 1", "queue = 3");
    let designs = [
        ("mm", &*mm),
        ("one", &mm.replace("queue = 1", "queue = 0")),
        ("st", &st),
        (
            "whole",
            &st.replace("packet_size = 4096", "packet_size = '1M'"),
        ),
        (
            "odd",
            &st.replace("packet_size = 4096", "packet_size = 1000"),
        ),
        ("fifth", &mm.replace("queue = 0", "queue = 4")),
    ];
    board_with(r#"["1 MiB", "64 KiB", "16 MiB prefetchable"]"#, &designs).model("dma=xdma")
}

fn without_scratch(design: &str) -> &str {
    &design[design.find("[source]").unwrap()..]
}

#[test]
fn an_xdma_carries_both_modes_on_every_route_and_in_the_loop() {
    let script = "
        stream bounce mm 5001 --frames 1100 --verify
        stream direct-pull mm 5001 --frames 20 --verify
        stream auto one 4K --frames 1100 --verify
        stream direct-push mm 1M --frames 6 --verify --kernel copy.hsaco
        stream bounce st 5001 --frames 600 --verify
        stream auto st 5001 --frames 600 --verify
        stream direct-push whole 300001 --frames 10 --verify
        loop direct-push one 1K --frames 40 --verify
        loop direct-push mm 64K --frames 20
        loop direct-pull mm 1K --frames 20 --verify
        loop auto st 5000 --frames 40 --verify
        loop auto st 256 --frames 40
        stream bounce odd 5000 --frames 1
        stream bounce fifth 4K --frames 1";
    let (said, run) = runs::<14>(xdma_board().model("camera-fps=2000"), script);
    let [bounce, pull, push] = ["bounce", "direct-pull", "direct-push"];
    let routes = [
        bounce, pull, push, push, bounce, push, push, push, push, pull, push, push,
    ];
    let frames = [1100, 20, 1100, 6, 600, 600, 10, 40, 20, 20, 40, 40];
    for ((said, route), frames) in said.iter().zip(routes).zip(frames) {
        said.is_clean_on(route, frames);
    }
    said[12].fails(2, "a multiple of 64 bytes");
    said[13].fails(2, "there is no MM C2H queue 4");
    assert_eq!(judged_by("output", &run)[1], 0);
}

#[test]
fn an_xdma_starts_afresh_after_a_kill_or_an_error() {
    let script = "
        stream bounce mm 4K --frames 100 --verify
        for what in 'stream bounce mm' 'stream direct-push mm' 'stream bounce st' 'loop direct-push mm'; do
            set -- $what
            peerlane $1 --route $2 --config $3.toml --kernel copy.hsaco --frame-size 256K &
            until peerlane status | grep -q 'frames'; do sleep 0.01; done
            sleep 0.02; kill -9 $!; wait
            stream $2 $3 4K --frames 5 --verify
        done
        say selftest --config mm.toml --frames 3 --sink --verify --until rates";
    let ([error, after @ .., selftest], _) = runs::<6>(xdma_board().model("qdma-error=40"), script);
    error.fails(1, "has status");
    for (said, route) in after
        .iter()
        .zip(["bounce", "direct-push", "bounce", "direct-push"])
    {
        said.is_clean_on(route, 5);
    }
    let steps = selftest.json["steps"].as_array().unwrap();
    assert!(
        steps.iter().all(|it| it["result"] == "passed"),
        "{selftest:?}"
    );
}

#[test]
fn qdma_3_and_cpm5_stream_and_loop() {
    for version in ["qdma=3.x", "qdma=cpm5"] {
        let board = with_design(with_design(Board::new().copy(&*COPY), "mm", MM), "st", ST);
        let script = "
            stream bounce mm 40000 --frames 20 --verify
            stream direct-push st 5000 --frames 20 --verify
            loop direct-push mm 1K --frames 20 --verify
            loop direct-push st 5000 --frames 20 --verify";
        let ([bounced, pushed @ ..], _) =
            runs::<4>(board.model(version).model("camera-fps=2000"), script);
        bounced.is_clean_on("bounce", 20);
        pushed
            .iter()
            .for_each(|it| it.is_clean_on("direct-push", 20));
    }
}
