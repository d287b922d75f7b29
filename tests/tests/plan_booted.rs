//! Varied plans, booted: Linux programs what was predicted, and a stream is clean.
//!
//! The registers and BARs are read with BusyBox, not with our own code.

#![allow(clippy::unwrap_used)]

mod plan_support;

use std::collections::BTreeSet;

use plan_support::{address, config, items};
use serde_json::Value;
use system_tests::{Board, Run};

const SCRIPT: &str = r#"set -e
peerlane stream --route bounce --frames 3 --frame-size 64K --verify --json
peerlane status --json
tr -d ' \n' </etc/peerlane/plan.json; echo
base=0x$(sed -n 's/.*"controller": "pcie@\(.*\)".*/\1/p' /etc/peerlane/plan.json)
for at in c20 c40 c60 c80 dc0 da0 d80; do
    echo window $(for field in 0 8 16; do devmem $((base + 0x$at + field)); done)
done
for function in /sys/bus/pci/devices/*:0[1-9]:*; do sed 's/^/resource /' $function/resource; done
"#;

fn rows(run: &Run, label: &str) -> Vec<[u64; 3]> {
    let number = |word: &str| u64::from_str_radix(&word[2..], 16).unwrap();
    let rows = run
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix(label));
    rows.map(|row| {
        Vec::from_iter(row.split_whitespace().map(number))
            .try_into()
            .unwrap()
    })
    .collect()
}

fn assert_windows(run: &Run, plan: &Value) {
    let registers = |window: &Value, to: &str, from: &str| {
        [
            address(&window[to]) >> 12,
            address(&window[from]) >> 12,
            window["attributes"].as_u64().unwrap(),
        ]
    };
    let mut predicted = [None; 7];
    for (first, windows, to, from) in [(0, "outbound", "bus", "cpu"), (4, "inbound", "cpu", "bus")]
    {
        for window in items(&plan["linux"][windows]) {
            predicted[first + usize::try_from(window["number"].as_u64().unwrap()).unwrap() - 1] =
                Some(registers(window, to, from));
        }
    }
    let pool = &plan["pool"];
    if pool["path"] == "own-window" {
        let code = u64::from(pool["size"].as_u64().unwrap().ilog2() - 1);
        predicted[6] = Some([
            address(&pool["cpu"]) >> 12,
            address(&pool["bus"]) >> 12,
            0xa0f5_5000 | code,
        ]);
    }
    if !plan["cutoff"].is_null() {
        assert_eq!(address(&plan["cutoff"]), 0xc000_0000);
        predicted[4] = Some([0, 0, 0xa0f5_501e]);
        predicted[6] = Some([0x8_0000, 0x8_0000, 0xa0f5_501d]);
    }
    let found: Vec<_> = rows(run, "window ")
        .into_iter()
        .map(|row| (row[2] >> 31 == 1).then_some(row))
        .collect();
    assert_eq!(found, predicted);
    let csr_bar = format!(
        "PCICSRBAR @ {:#x}",
        address(&plan["linux"]["csr_bar"]["start"])
    );
    assert!(run.console.contains(&csr_bar), "{csr_bar}");
}

/// Every memory BAR, ROM and bridge window below the root port, after amdgpu has had its way.
fn assert_places(run: &Run, plan: &Value) {
    const MEMORY: u64 = 0x200;
    let found: BTreeSet<_> = rows(run, "resource ")
        .into_iter()
        .filter(|row| row[2] & MEMORY != 0)
        .map(|row| (row[0], row[1] + 1 - row[0]))
        .collect();
    let on_cpu = |place: &Value| {
        let bus = address(&place["start"]);
        let holds = |range: &&Value| {
            bus.wrapping_sub(address(&range["bus"])) < range["size"].as_u64().unwrap()
        };
        let range = items(&plan["ranges"]).iter().find(holds).unwrap();
        (
            bus - address(&range["bus"]) + address(&range["cpu"]),
            place["size"].as_u64().unwrap(),
        )
    };
    assert_eq!(found, items(&plan["places"]).iter().map(on_cpu).collect());
}

/// Boots, holds the board against its plan, and gives the plan.
fn boot_after(board: Board, settings: &[&str], preamble: &str, pool_window: &str) -> Value {
    let run = board
        .config(&config(settings))
        .run(&format!("{preamble}\n{SCRIPT}"))
        .exits(0);
    let [stream, status, plan] = run.json().try_into().unwrap();
    assert_eq!(
        [&stream["frames"], &stream["lost"], &stream["corrupt"]],
        [3, 0, 0]
    );
    assert_eq!(
        [&run.report["output"]["good"], &run.report["output"]["bad"]],
        [3, 0]
    );
    for window in ["iw1", "iw2", "iw3"] {
        assert_eq!(
            run.report["pool"][window] != 0,
            window == pool_window,
            "pool traffic in {window}"
        );
    }
    assert_eq!(items(&status["findings"]), [] as [Value; 0]);
    assert!(
        items(&status["places"])
            .iter()
            .all(|place| place["planned_for"].is_string())
    );
    assert_windows(&run, &plan);
    assert_places(&run, &plan);
    plan
}

fn boot(settings: &[&str], pool_window: &str) -> Value {
    boot_after(Board::new(), settings, "", pool_window)
}

fn laws(plan: &Value) -> Vec<&str> {
    items(&plan["laws"])
        .iter()
        .map(|law| law["origin"].as_str().unwrap())
        .collect()
}

#[test]
fn one_gib_with_a_pool_placed_by_hand() {
    let plan = boot(
        &[
            "board.ram = '1G'",
            "pool.size = '24M'",
            "pool.address = 0x3100_0000",
        ],
        "iw1",
    );
    assert_eq!(
        (address(&plan["pool"]["cpu"]), laws(&plan)),
        (0x3100_0000, vec!["stock", "added"])
    );
}

#[test]
fn a_4_gib_vram_bar() {
    assert_eq!(
        boot(&["gpu.vram_bar = '4G'"], "iw1")["ranges"][1]["size"],
        8u64 << 30
    );
}

#[test]
fn eight_gib_with_a_1_gib_vram_bar() {
    assert_eq!(
        address(&boot(&["board.ram = '8G'", "gpu.vram_bar = '1G'"], "iw2")["linux"]["dma_offset"]),
        8 << 30
    );
}

#[test]
fn sixteen_gib_with_a_pool_near_the_top() {
    boot(
        &[
            "board.ram = '16G'",
            "gpu.vram_bar = '4G'",
            "pool.address = '15G'",
        ],
        "iw2",
    );
}

#[test]
fn the_first_controller() {
    boot(
        &[
            "board.controller = 'pcie@ffe240000'",
            "board.ram = '4G'",
            "gpu.vram_bar = '512M'",
        ],
        "iw2",
    );
}

#[test]
fn the_fourth_controller_with_its_own_law_moved() {
    let plan = boot(
        &[
            "board.controller = 'PCIe4'",
            "board.free_laws = 0",
            "pool.bus_address = '0x8000_0000'",
        ],
        "iw3",
    );
    assert_eq!(laws(&plan), ["moved"]);
}

#[test]
fn six_gib_which_leave_no_law_free() {
    assert_eq!(
        laws(&boot(&["board.ram = '6G'", "gpu.vram_bar = '4G'"], "iw2")),
        ["moved"]
    );
}

#[test]
fn ram_that_ends_among_the_32_bit_windows() {
    let plan = boot(&["board.ram = '3840M'"], "iw2");
    assert_ne!(plan["ranges"][1]["cpu"], plan["ranges"][1]["bus"]);
}

#[test]
fn a_pool_window_where_the_bars_would_have_gone() {
    let plan = boot(
        &[
            "board.ram = '3G'",
            "gpu.vram_bar = '2G'",
            "pool.bus_address = '0x8_0000_0000'",
        ],
        "iw3",
    );
    assert_ne!(address(&plan["ranges"][1]["bus"]), 0x8_0000_0000);
}

#[test]
fn an_fpga_with_32_address_bits() {
    let settings = [
        "board.ram = '8G'",
        "fpga.dma_bits = 32",
        "stream.route = 'direct-push'",
    ];
    let preamble = r#"peerlane apply --json | grep -qF '"writes":[]' || exit 9"#;
    let plan = boot_after(Board::new(), &settings, preamble, "iw1");
    assert_eq!(address(&plan["ranges"][1]["bus"]), 0xc000_0000);
    assert_eq!(plan["cutoff"], plan["ranges"][1]["bus"]);
}

#[test]
fn a_switch_with_a_large_bar() {
    let plan = boot_after(
        Board::new().model("switch-bar=16777216"),
        &["switch.bars = ['16M']", "board.ram = '4G'"],
        "",
        "iw2",
    );
    assert_eq!(plan["ranges"][0]["size"], 32 << 20);
}

#[test]
fn an_fpga_that_is_loaded_after_boot() {
    let board = Board::new().model("fpga=absent").model("fpga-reset-gpio=5");
    let settings = [
        "fpga.loaded_late = true",
        "fpga.reset = { chip = '/dev/gpiochip0', line = 5 }",
    ];
    let preamble = "peerlane status | grep -q 'no FPGA answers' && peerlane fpga attach || exit 9";
    boot_after(board, &settings, preamble, "iw1");
}
