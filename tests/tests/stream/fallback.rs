//! Boards on which a direct route does not count.
//!
//! The board ends any run in which a redirected request, or any of the FPGA's, reaches DDR outside
//! the pool. With 4 GiB of RAM there is DDR at the BARs' bus addresses for it to reach.

use crate::*;

const EACH_ROUTE: &str = "
    for route in auto direct-push direct-pull; do
        via $route mm --verify --frame-size 64K --frames 5
    done";

/// Reads and writes bytes of the configuration space that `choose FUNCTION` has chosen.
const CONFIG_SPACE: &str = r#"
choose() { config=/sys/bus/pci/devices/0001:$1/config; }
byte() { echo $(od -An -tu1 -j$(($1)) -N1 $config); }
poke() { printf "\\$(printf %o $(($2)))" | dd of=$config bs=1 seek=$(($1)) conv=notrunc 2>/dev/null; }
"#;

/// The sink's four buffers, and so no probe.
fn only_frames_were_written(run: &Run) {
    assert_eq!(run.written_below_source(), [[MIB, MIB + 4 * 65536]]);
}

#[test]
fn a_port_that_redirects_is_named_and_nothing_is_probed() {
    for (side, port) in [("gpu", "0001:02:08.0"), ("fpga", "0001:02:09.0")] {
        let board = board().ram("4G").model(&format!("acs-{side}=0x1d"));
        let ([auto, push, pull], run) = streams(board, EACH_ROUTE);
        auto.is_clean(5);
        for named in [push, pull] {
            named.fails(1, "are redirected");
            named.fails(1, port);
        }
        let passed_over = |line: &&str| line.contains("auto passes over") && line.contains(port);
        assert_eq!(run.stderr.lines().filter(passed_over).count(), 2);
        only_frames_were_written(&run);
    }
}

#[test]
fn source_validation_is_no_obstacle_and_every_start_looks_again() {
    let script = format!(
        "{CONFIG_SPACE}{EACH_ROUTE}
        choose 02:09.0; at=256
        while [ $(byte $at) != 13 ]; do at=$(($(byte at+3) << 4 | $(byte at+2) >> 4)); done
        poke at+6 0x1d
        via auto mm --frame-size 64K --frames 5"
    );
    let board = board().ram("4G").model("acs-gpu=0x1").model("acs-fpga=0x1");
    let ([auto, push, pull, later], _) = streams(board, &script);
    auto.is_clean_on("direct-push", 5);
    push.is_clean_on("direct-push", 5);
    pull.is_clean_on("direct-pull", 5);
    later.is_clean(5);
}

#[test]
fn a_switch_that_loses_peer_requests_fails_the_probe() {
    let ([auto, push, pull], run) = streams(board().model("peers=dropped"), EACH_ROUTE);
    auto.is_clean(5);
    push.fails(1, "pattern did not come back");
    pull.fails(1, "pattern did not come back");
    assert_eq!(judged_by_board(&run), [5, 0]);
}

#[test]
fn auto_says_what_it_passed_over() {
    let board = with_design(board(), "plain", without_direct(MM));
    let ([plain], run) = streams(board, "via auto plain --frame-size 64K --frames 5");
    plain.is_clean(5);
    for reason in [
        "add direct.scratch",
        "add direct.window",
        "auto takes bounce",
    ] {
        assert!(run.stderr.contains(reason), "{reason}");
    }
    only_frames_were_written(&run);
}

#[test]
fn auto_pulls_from_a_card_that_cannot_push() {
    let script = "via auto mm --verify --frame-size 64K --frames 5";
    let ([said], run) = streams(board().model("qdma=bypass-only"), script);
    said.is_clean_on("direct-pull", 5);
    assert!(run.stderr.contains("DMA engine is a bypass-only QDMA"));

    let narrow = edited(BOARD, "[fpga]", "[fpga]\ndma_bits = 31");
    let board = board().file("narrow.toml", narrow + MM);
    let ([said], run) = streams(board, "via auto narrow --frame-size 64K --frames 5");
    said.is_clean_on("direct-pull", 5);
    assert!(run.stderr.contains("beyond the card's 31 address bits"));
}

#[test]
fn a_payload_mismatch_is_named_before_any_transfer() {
    let script = format!(
        "{CONFIG_SPACE}
        for function in 00:00.0 01:00.0 02:08.0 02:09.0 03:00.0; do
            choose $function; at=$(byte 0x34)
            while [ $(byte $at) != 16 ]; do at=$(byte at+1); done
            poke at+8 $(($(byte at+8) & 0x1f | 0x20))
        done
        {EACH_ROUTE}; stream mm; peerlane status >&2; [ $? = 1 ]"
    );
    let (said, run) = streams::<4>(board().model("fpga-payload=128"), &script);
    for said in said {
        ["0001:04:00.0", "128", "256"]
            .iter()
            .for_each(|part| said.fails(1, part));
    }
    assert_eq!(run.report["camera"]["frames"], 0);
    assert_eq!(run.report["card_written"], serde_json::json!([]));
    assert_eq!(run.report["gpu"]["vram_written"], 0);
}
