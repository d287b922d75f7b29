//! Switch control in `apply`, on a virtual board whose ports redirect and whose FPGA takes only
//! 128-byte payloads.

#![allow(clippy::panic, clippy::unwrap_used)]

use std::fs;

use serde_json::{Value, json};
use system_tests::{Board, root};

fn unwilling_board() -> Board {
    let config = fs::read_to_string(root().join("examples/virtual-board.toml")).unwrap();
    Board::new()
        .config(&(config + "\n[switch]\nclear_redirect = true\nmatch_payload = true\n"))
        .option("--acs", "on")
        .model("fpga-payload=128")
        .option("--append", "pci=pcie_bus_tune_off")
        .flag("--bare")
}

/// One field of each function in the doctor's report: root port, switch, its two ports, the GPU's
/// two functions and the FPGA.
fn each(report: &Value, field: &str) -> Value {
    let functions = report["functions"].as_array().unwrap();
    functions
        .iter()
        .map(|function| function[field].clone())
        .collect()
}

fn count(report: &Value, key: &str, words: &str) -> usize {
    let items = report[key].as_array().unwrap().iter();
    items
        .filter(|item| item.to_string().contains(words))
        .count()
}

/// Sets every function but the FPGA to 256-byte payloads, as firmware might have.
const WIDEN: &str = r#"
byte() { od -An -tu1 -j $2 -N 1 $1/config; }
for f in /sys/bus/pci/devices/0001:0[0-3]:*; do
    at=$(byte $f 52)
    until [ $(byte $f $at) = 16 ]; do at=$(byte $f $((at + 1))); done
    printf "\\$(printf %o $(($(byte $f $((at + 8))) & 31 | 32)))" |
        dd of=$f/config bs=1 seek=$((at + 8)) conv=notrunc 2>/dev/null
done
"#;

#[test]
fn apply_opens_the_two_ports_and_matches_payloads_once() {
    let script = format!(
        "widen() {{ {WIDEN} }}; widen
        peerlane apply --json --dry-run; peerlane doctor --json
        peerlane apply --json; peerlane apply --json
        modprobe amdgpu && modprobe peerlane && peerlane doctor --json &&
            peerlane stream --json --route direct-push --frames 2 --frame-size 4K --verify || exit
        widen; peerlane apply --json"
    );
    let reports = unwilling_board().run(&script).exits(1).json();
    let [dry, before, first, second, after, stream, busy] = &reports[..] else {
        panic!("{reports:?}")
    };
    for report in [dry, first] {
        assert_eq!(count(report, "writes", "ACS control"), 2, "{report}");
        assert_eq!(count(report, "writes", "device control"), 6, "{report}");
    }
    assert_eq!(each(before, "acs"), json!([0, 0, 0x1d, 0x1d, 0, 0, 0]));
    assert_eq!(
        each(before, "payload"),
        json!([256, 256, 256, 256, 256, 256, 128])
    );
    assert_eq!(
        count(
            before,
            "findings",
            "0001:04:00.0 supports only payloads of 128 bytes"
        ),
        1
    );

    assert_eq!(
        (&second["writes"], &second["findings"]),
        (&json!([]), &json!([]))
    );
    // Source validation and upstream forwarding stay on.
    assert_eq!(each(after, "acs"), json!([0, 0, 0x11, 0x11, 0, 0, 0]));
    assert_eq!(each(after, "payload"), json!(vec![128; 7]));
    assert_eq!(
        (&after["route"], &stream["route"]),
        (&json!("direct"), &json!("direct-push"))
    );
    assert_eq!(
        count(busy, "findings", "amdgpu may be running DMA"),
        1,
        "{busy}"
    );
}

#[test]
fn the_switch_is_put_back_after_any_failure_and_left_alone_unless_asked() {
    let script = format!(
        "{WIDEN}
        ./apply_interrupted fail || exit
        sed 's/\\(clear_redirect\\|match_payload\\)\": true/\\1\": false/' /etc/peerlane/plan.json >off.json
        sed -i 's/ = true/ = false/' /etc/peerlane.toml
        peerlane apply --json --plan off.json"
    );
    let run = unwilling_board()
        .example("apply_interrupted")
        .run(&script)
        .exits(0);
    let [counts, unasked] = &run.json()[..] else {
        panic!("{}", run.stdout)
    };
    assert_eq!(count(unasked, "writes", " control"), 0, "{unasked}");
    for key in ["switch.clear_redirect", "switch.match_payload"] {
        assert_eq!(count(unasked, "findings", key), 1, "{unasked}");
    }
    // The 26 writes of any boot, two ACS controls and six payload sizes.
    assert_eq!(counts, &json!({ "interrupted": 34, "undone": 34 }));
}
