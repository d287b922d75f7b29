//! Boards with faults, and with switches and cards that rule routes out.

use crate::*;

#[test]
fn a_link_that_is_down_is_found_without_a_bar() {
    let (said, run) = selftests(board().flag("--bare").model("link=down"), "selftest it");
    said["it"].fails_at("link", "is down");
    assert_eq!(said["it"].observed("SerDes protocol"), "0x66");
    assert_eq!(run.report["cpu_bar_bytes"], 0);
}

#[test]
fn whatever_cuts_the_way_to_a_bar_is_found_before_the_bar_is_read() {
    let script = "
        peerlane apply >&2; modprobe peerlane
        without() { old=$(devmem $2); devmem $2 32 0; selftest $1; devmem $2 32 $old; }
        without our-law 0xffe000ce8; without stock-law 0xffe000c88
        without outbound 0xffe250c30; without inbound 0xffe250dd0
        poke 02:09.0 4 5; selftest port-off; poke 02:09.0 4 7
        poke 04:00.0 4 0; selftest card-off; poke 04:00.0 4 2
        poke 02:09.0 84 3; selftest asleep; poke 02:09.0 84 0
        poke 04:00.0 19 0; selftest moved";
    let (said, run) = selftests(board().flag("--bare"), script);
    for (name, step, cause) in [
        ("our-law", "laws", "no LAW sends 512 MiB"),
        ("stock-law", "laws", "no LAW sends 256 MiB"),
        ("outbound", "windows", "outbound window 1 is off"),
        ("inbound", "windows", "inbound window 1 is off"),
        ("port-off", "switch", "0001:02:09.0 has memory decoding off"),
        ("card-off", "fpga", "0001:04:00.0"),
        ("asleep", "switch", "0001:02:09.0 is asleep"),
        ("moved", "switch", "BAR0 of 0001:04:00.0"),
    ] {
        said[name].fails_at(step, cause);
    }
    assert_eq!(run.report["cpu_bar_bytes"], 0);
}

#[test]
fn a_missing_bitstream_is_found_without_a_bar() {
    let late = edited(&config(MM), "[fpga]", "[fpga]\nloaded_late = true");
    let board = Board::new()
        .config(&late)
        .model("fpga=absent")
        .flag("--bare");
    let (said, run) = selftests(board, "peerlane apply >&2; selftest it");
    said["it"].fails_at("fpga", "load its bitstream");
    assert_eq!(run.report["cpu_bar_bytes"], 0);
}

#[test]
fn a_dma_error_the_stock_amdgpu_and_a_stall_each_fail_their_step() {
    // A whole DMA step takes 64 descriptors.
    let board = board().model("qdma-error=3").model("qdma-stall=70");
    let script = "selftest error; selftest stock; selftest stall";
    let (said, _) = selftests(board.flag("--stock-amdgpu"), script);
    said["error"].fails_at("dma", "reported");
    said["stock"].fails_at("gpu", "byte-order patches");
    said["stall"].fails_at("dma", "stalled");
}

#[test]
fn a_hung_gpu_and_a_corrupt_frame_fail_but_a_switch_that_loses_requests_does_not() {
    let board = board().model("gpu-hang=0").model("flip-camera=3");
    let script = "
        selftest hung; selftest by-sink --sink; selftest by-us --verify
        selftest unchecked --no-sink";
    let (said, run) = selftests(board.model("peers=dropped"), script);
    said["hung"].fails_at("sdma", "was reset");
    said["by-sink"].fails_at("bounce", "1 of 5 frames were corrupt");
    said["by-us"].fails_at("bounce", "1 of 5 frames were corrupt");
    assert_eq!(run.report["output"]["good"], 4);

    // As with any real design, whose frames are not our counter.
    let last = &said["unchecked"];
    last.passes_without(&direct_steps());
    assert_eq!(
        last.observed("the switch routes as its registers say"),
        "no"
    );
    assert_eq!(
        last.observed("the engines work after a failed probe"),
        "yes"
    );
}

#[test]
fn redirection_is_a_warning_and_lost_frames_fail_on_the_route_that_a_stream_takes() {
    let board = board()
        .ram("4G")
        .option("--acs", "on")
        .model("camera-fps=8000");
    let board = board.file("pull.toml", config_for("direct-pull"));
    let board = board
        .file("bounce.toml", config_for("bounce"))
        .file("slow.toml", edited(&config(MM), "64 KiB", "4 KiB"));
    let (said, _) = selftests(
        board,
        "selftest pull --config pull.toml; frames=100 selftest auto
        selftest slow --config slow.toml
        frames=100 selftest bounce --config bounce.toml",
    );
    said["slow"].passes_without(&direct_steps());
    said["auto"].fails_at("direct-push", "frames on bounce, which a stream takes");
    said["bounce"].fails_at("bounce", "frames on bounce, which a stream takes");
    said["auto"].finds("warning", "are redirected");
    said["pull"].fails_at("direct-pull", "stream.route is direct-pull");
}

#[test]
fn frames_lost_on_a_route_that_a_stream_does_not_take_are_a_warning() {
    let (said, _) = selftests(board().model("camera-fps=8000"), "frames=100 selftest it");
    said["it"].passes_without(&[]);
    said["it"].finds("warning", "frames on bounce");
}

#[test]
fn an_engine_that_we_cannot_drive_leaves_only_direct_pull_and_a_stream_is_left_alone() {
    let board = board().model("qdma=bypass-only").model("camera-fps=20");
    let board = board
        .file("st.toml", config(ST))
        .file("bounce.toml", config_for("bounce"));
    let script = "
        frames=1 selftest mm; selftest st --config st.toml; selftest bounce --config bounce.toml
        peerlane --json stream --frames 50 --verify >streamed & stream=$!
        sleep 0.1; selftest beside --report beside; test ! -e beside || exit
        wait $stream; status=$?; cat streamed; (exit $status); ended stream";
    let (said, _) = selftests(board, script);
    let needs_qdma = ["fpga-registers", "dma", "bounce", "direct-push", "rates"];
    said["mm"].passes_without(&[&needs_qdma[..], &LOOPBACK].concat());
    said["st"].fails_at("direct-push", "every route is ruled out");
    said["bounce"].fails_at("fpga-registers", "bypass-only");

    assert_eq!(said["beside"].status, 1);
    said["beside"].finds("error", "in use by another process");
    assert_eq!(
        (said["stream"].status, &said["stream"].json["frames"]),
        (0, &50.into())
    );
}
