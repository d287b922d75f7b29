//! The designs that Vivado generates, with the descriptions that we ship and with none.

use super::*;

macro_rules! description {
    ($name:literal) => {
        include_str!(concat!("../../../examples/xilinx-", $name, ".toml"))
    };
}

/// The pattern of Xilinx's generator, in so many frames.
fn counting(frame: usize, frames: usize) -> Vec<u8> {
    let bytes = (0..=u16::MAX).cycle().flat_map(u16::to_le_bytes);
    Vec::from_iter(bytes.take(frame)).repeat(frames)
}

fn noise(len: u32) -> Vec<u8> {
    Vec::from_iter((0..len).map(|it| it.wrapping_mul(0x9e37_79b9).to_le_bytes()[3]))
}

#[track_caller]
fn assert_passed(selftest: &Said, steps: &[&str]) {
    let all = selftest.json["steps"].as_array().unwrap();
    let has_passed = |name: &&str| {
        all.iter()
            .any(|it| it["step"] == *name && it["result"] == "passed")
    };
    assert!(
        selftest.status == 0 && steps.iter().all(has_passed),
        "{selftest:?}"
    );
}

/// An end of the run has no counter, so `lost` is not known.
#[track_caller]
fn assert_intact(run: &Said, route: &str, frames: u64) {
    let counts = ["frames", "corrupt"].map(|it| number(&run.json[it]));
    let found = (run.status, run.json["route"].as_str(), counts);
    assert_eq!(found, (0, Some(route), [frames, 0]), "{run:?}");
}

fn measured(bench: &Said) -> Vec<&str> {
    let results = bench.json["results"].as_array().unwrap().iter();
    Vec::from_iter(results.map(|it| it["route"].as_str().unwrap()))
}

#[test]
fn the_qdma_example_works_unchanged() {
    let designs = [
        ("ram", description!("qdma-mm")),
        ("st", description!("qdma-st")),
        ("back", description!("qdma-loopback")),
    ];
    let (ram, burst, short) = (noise(300_001), counting(128 << 10, 1), counting(1000, 1));
    let board = board_with(r#"["256 KiB 64-bit", "4 KiB 64-bit"]"#, &designs)
        .model("design=qdma-example")
        .file("ram.raw", &ram)
        .file("burst.raw", &burst)
        .file("short.raw", &short)
        .file("odd.raw", counting(200_001, 1))
        .take("dump.raw");
    let script = "
        say fpga load 0 ram.raw
        stream auto ram 300001 --frames 3 --verify=ram.raw
        stream bounce st 128K --frames 5 --verify=burst.raw
        say fpga read 2 0x10
        peerlane stream --config st.toml --frame-size 128K &
        until peerlane status | grep -q 'frames'; do sleep 0.01; done
        say fpga write 2 0x60 1
        kill -9 $!; wait
        stream auto st 128K --frames 5 --verify=burst.raw
        stream auto st 1000 --frames 5 --verify=short.raw
        loop auto st 128K --frames 5 --verify=burst.raw
        stream auto st 1M --frames 1
        stream bounce back 200001 --frames 50 --verify=odd.raw
        stream auto back 200001 --frames 5 --verify=odd.raw
        say selftest --frames 2 --until direct-push
        say bench --frame-size 4K --amount 64K
        say fpga dump 1 300000 --output dump.raw
        say selftest --frames 2 --until direct-push --sink
        peerlane init >init.toml
        stream auto init 300001 --frames 1 --verify=ram.raw";
    let (said, run) = runs::<16>(board, script);
    assert_eq!(said[0].json["bytes"], 300_001);
    assert_intact(&said[1], "direct-push", 3);
    assert_intact(&said[2], "bounce", 5);
    assert_eq!(said[3].json["value"], 1 << 4 | 1, "the checker's verdict");
    said[4].fails(1, "in use");
    said[5..8]
        .iter()
        .for_each(|it| assert_intact(it, "direct-push", 5));
    said[8].fails(2, "outside its mask");
    said[9].is_clean_on("bounce", 50);
    said[10].is_clean_on("direct-push", 5);
    assert_passed(&said[11], &["bounce"]);
    assert_eq!(measured(&said[12]), ["baseline", "two-buffers", "bounce"]);
    assert!(
        run.taken["dump.raw"] == ram[1..],
        "nothing is written unasked"
    );
    assert_passed(&said[14], &["dma", "bounce", "direct-push"]);
    assert_intact(&said[15], "bounce", 1);
}

#[test]
fn the_xdma_example_works_unchanged() {
    let board = board_with(r#"["64 KiB"]"#, &[("ram", description!("xdma-mm"))]);
    let board = board
        .model("design=xdma-example")
        .file("ram.raw", noise(4096));
    let script = "
        say fpga load 0 ram.raw
        say selftest --frames 2 --until rates
        say bench --frame-size 4K,8K --amount 64K
        peerlane init >init.toml
        say stream --config init.toml --frames 3 --verify=ram.raw
        say fpga read 0 0x1_0000
        say fpga read 1 0
        say fpga dump 0 1G --output large.raw";
    let ([_, selftest, bench, stream, past, absent, large], _) = runs(board, script);
    assert_passed(&selftest, &["fpga-registers", "bounce", "rates"]);
    assert_eq!(measured(&bench), ["baseline", "two-buffers", "bounce"]);
    assert_intact(&stream, "bounce", 3);
    past.fails(2, "64 KiB");
    absent.fails(2, "BAR 1");
    large.fails(2, "at most 256 MiB");
}

#[test]
fn the_xdma_loopback_example_works_unchanged() {
    let board = board_with(r#"["64 KiB"]"#, &[("back", description!("xdma-st"))]);
    let board = board
        .model("design=xdma-example-st")
        .file("frame.raw", counting(200_001, 1));
    let script = "
        stream bounce back 200001 --frames 20 --verify=frame.raw
        stream auto back 200001 --frames 20 --verify=frame.raw
        say bench --frame-size 4K --amount 64K
        say bench --frame-size 4K --amount 64K --sink
        say selftest --frames 2 --until rates --sink";
    let ([bounced, pushed, unasked, bench, selftest], run) = runs(board, script);
    bounced.is_clean_on("bounce", 20);
    pushed.is_clean_on("direct-push", 20);
    unasked.fails(2, "no [source] table");
    assert!(run.stderr.contains("--sink sends frames through it"));
    assert_eq!(
        measured(&bench),
        ["baseline", "two-buffers", "bounce", "direct-push"]
    );
    assert_passed(&selftest, &["bounce", "direct-push", "rates"]);
}
