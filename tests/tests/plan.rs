//! `plan`, `check` and `init` as users run them, on Linux's own tree.

#![allow(clippy::unwrap_used)]

mod plan_support;

use std::fs;

use plan_support::{Desk, address, config, items};
use serde_json::{Value, json};
use system_tests::{outside_data, root};

const FILES: [&str; 5] = [
    "board.dtb",
    "peerlane.dtso",
    "bootargs",
    "plan.json",
    "map.svg",
];
const LARGE: [&str; 3] = [
    "board.ram = '8G'",
    "gpu.vram_bar = '4G'",
    "pool.bus_address = '0x40_0000_0000'",
];

fn written(desk: &Desk, folder: &str) -> [Vec<u8>; 5] {
    FILES.map(|name| desk.read(&format!("{folder}/{name}")))
}

#[test]
fn the_same_input_or_its_own_output_gives_the_same_bytes() {
    let desk = Desk::new();
    let printed = desk.plan(config(&LARGE)).exits(0).json();
    assert_eq!(
        printed,
        serde_json::from_slice::<serde_json::Value>(&desk.read("out/plan.json")).unwrap()
    );
    assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), FILES.len());
    desk.run("plan board.toml --dtb stock.dtb --out again")
        .exits(0);
    assert!(written(&desk, "out") == written(&desk, "again"));
    desk.run("plan board.toml --dtb again/board.dtb --out again")
        .exits(0);
    assert!(written(&desk, "out") == written(&desk, "again"));
    assert_eq!(
        desk.run("check out/board.dtb --ram 8G --json")
            .exits(0)
            .json()["findings"],
        json!([])
    );
}

#[test]
fn dtc_and_fdtoverlay_make_the_same_tree_from_the_overlay() {
    let desk = Desk::new();
    desk.plan(config(&LARGE)).exits(0);
    desk.tool("dtc -q -I dts -O dtb -o overlay.dtbo out/peerlane.dtso");
    desk.tool("fdtoverlay -i stock.dtb -o merged.dtb overlay.dtbo");
    let source = |name: &str| desk.tool(&format!("dtc -q -s -I dtb -O dts {name}"));
    assert_eq!(source("merged.dtb"), source("out/board.dtb"));
    assert_ne!(source("stock.dtb"), source("out/board.dtb"));
}

#[test]
fn ports_keep_their_delays_where_u_boot_does_not_rewrite_them() {
    let desk = Desk::new();
    let port = |at: &str| format!("/soc@ffe000000/fman@400000/ethernet@{at}");
    let modes = || {
        desk.plan(config(&[])).exits(0);
        let read = |at| format!("fdtget -d none out/board.dtb {} phy-mode", port(at));
        ["e4000", "e6000", "e8000"].map(|at| desk.tool(&read(at)))
    };
    assert_eq!(modes(), ["none\n", "rgmii-id\n", "rgmii-id\n"]);
    let own = format!("fdtput -t s stock.dtb {} phy-mode rgmii", port("e8000"));
    desk.tool(&own);
    assert_eq!(modes(), ["none\n", "rgmii-id\n", "rgmii\n"]);
}

#[test]
fn check_notices_a_plan_booted_with_other_ram() {
    let desk = Desk::new();
    desk.plan(config(&[])).exits(0);
    let findings = desk
        .run("check out/board.dtb --ram 8G --json")
        .exits(1)
        .json()["findings"]
        .clone();
    assert!(
        findings[0]["message"]
            .as_str()
            .unwrap()
            .contains("bridge window")
    );
    assert!(findings[0]["severity"] == "error" && findings[0]["fix"].is_string());
}

#[test]
fn a_refusal_names_its_line_its_limit_and_the_nearest_request_and_keeps_the_old_files() {
    let desk = Desk::new();
    desk.plan(config(&[])).exits(0);
    let before = written(&desk, "out");
    let refused = desk
        .plan(config(&[
            "pool.size = '32M'",
            "pool.address = 0x3100_0000",
            "pool.bus_address = '256G'",
        ]))
        .exits(1);
    assert!(
        refused.stderr.contains("board.toml:4: pool.address: "),
        "{refused:?}"
    );
    assert_eq!(refused.json()["limit"], "inbound-window");
    assert_eq!(
        refused.json()["nearest"],
        json!([{ "key": "pool.address", "value": "\"0x3200_0000\"" }])
    );
    assert!(before == written(&desk, "out"));
}

#[test]
fn the_terminal_and_the_drawing_show_the_map_and_the_verdict_on_the_link() {
    let desk = Desk::new();
    desk.write(
        "board.toml",
        config(&[
            "device = [{ name = '<a> & \"b\"', bars = ['64M'] }]",
            "stream.frame_size = 8294400",
        ]),
    );
    let text = desk
        .run("plan board.toml --dtb stock.dtb --out out --frame-rate 60")
        .exits(0)
        .stdout;
    assert!(
        text.contains("60 a second (498 MB/s) do not fit") && text.contains("<a> & \"b\" BAR"),
        "{text}"
    );
    let drawing = String::from_utf8(desk.read("out/map.svg")).unwrap();
    assert!(drawing.contains("&lt;a&gt; &amp; \"b\" BAR") && !drawing.contains("<a>"));
    for word in text
        .split_whitespace()
        .filter(|word| word.starts_with("0x"))
    {
        assert!(drawing.contains(&format!(">{word}<")), "{word}");
    }
}

#[test]
fn the_example_configuration_plans_for_every_size_of_ram() {
    let desk = Desk::new();
    desk.write(
        "board.toml",
        fs::read(root().join("examples/virtual-board.toml")).unwrap(),
    );
    for gib in 1..=16u64 {
        assert_eq!(
            desk.run(&format!(
                "plan board.toml --dtb stock.dtb --out out --ram {gib}g --json"
            ))
            .exits(0)
            .json()["ram"],
            gib << 30
        );
        desk.run(&format!("check out/board.dtb --ram {gib}G"))
            .exits(0);
    }
}

#[test]
fn init_reads_a_listing_and_overwrites_nothing() {
    let desk = Desk::new();
    desk.write("lspci.txt", include_str!("plan_support/switch.lspci.txt"));
    assert_eq!(
        desk.run("init --lspci lspci.txt --ram 8G --out draft.toml --json")
            .exits(0)
            .json()["findings"],
        json!([])
    );
    let expected = config(&[
        "board.ram = '8G'",
        "board.controller = 'pcie@ffe260000'",
        "board.link = 'Gen1 x1'",
        "switch.bars = ['256K']",
        "fpga.bars = ['512K 64-bit', '32M prefetchable']",
        "fpga.address = '0002:04:00.0'",
        "device = [{ name = '0002:05:00.0', bars = ['1M', '32 io', '1M'] }]",
    ]);
    let draft = desk.read("draft.toml");
    assert_eq!(desk.plan(&draft).exits(0), desk.plan(expected));
    assert!(
        desk.run("init --lspci lspci.txt --out draft.toml")
            .exits(2)
            .stderr
            .contains("exists")
    );
    assert_eq!(desk.read("draft.toml"), draft);
    assert!(
        desk.run("init --lspci draft.toml")
            .exits(2)
            .stderr
            .contains("lspci -Dvvnn")
    );
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn stock_trees_have_no_errors_and_every_t104x_controller_can_be_planned_for() {
    let data = outside_data();
    let desk = Desk::new();
    let sources = Vec::from_iter(
        fs::read_dir(data.join("boards/flat"))
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(sources.len() >= 7);
    for source in sources {
        let name = source.file_name().unwrap().to_str().unwrap();
        desk.compile(&source);
        for ram in ["2G", "8G"] {
            let report = desk
                .run(&format!("check tree.dtb --ram {ram} --json"))
                .exits(0)
                .json();
            let findings = items(&report["findings"]);
            // The T2080RDB has a window of 512 MiB, and QEMU's tree a plain PCI controller.
            let cause = match name.starts_with("t2080") {
                true => "child",
                false => "GPU's 256 MiB BAR",
            };
            let is_such =
                |f: &Value| f["severity"] == "warning" && f["message"].to_string().contains(cause);
            assert!(findings.iter().all(is_such), "{name}");
            assert_eq!(findings.is_empty(), name.starts_with("qemu"), "{name}");
        }
        for pex in 1..=4 {
            desk.write(
                "board.toml",
                config(&[&format!("board.controller = 'PCIe{pex}'")]),
            );
            desk.run("plan board.toml --dtb tree.dtb --out out")
                .exits(if name.starts_with("t104") { 0 } else { 2 });
        }
    }
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn the_prediction_for_the_stock_tree_agrees_with_a_real_boards_log() {
    let data = outside_data();
    let log =
        fs::read_to_string(data.join("boards/logs/t1042d4rdb-e9171-8g-stock.dmesg.txt")).unwrap();
    let desk = Desk::new();
    desk.compile(&data.join("boards/flat/t1042d4rdb.dts"));
    let report = desk.run("check tree.dtb --ram 8G --json").exits(0).json();
    assert!(log.contains("end of DRAM 200000000"));
    assert_eq!(items(&report["controllers"]).len(), 4);
    for controller in items(&report["controllers"]) {
        let (name, linux) = (controller["name"].as_str().unwrap(), &controller["linux"]);
        let memory = &linux["outbound"][0];
        let ends = |side: &str| {
            (
                address(&memory[side]),
                address(&memory[side]) + memory["size"].as_u64().unwrap() - 1,
            )
        };
        let (cpu, bus) = (ends("cpu"), ends("bus"));
        for line in [
            format!(
                "/{name}: PCICSRBAR @ {:#x}",
                address(&linux["csr_bar"]["start"])
            ),
            format!(
                "/{name}: DMA window size is {:#x}",
                linux["dma_window_size"].as_u64().unwrap()
            ),
            format!(
                "[mem {:#x}-{:#x}] (bus address [{:#x}-{:#x}])",
                cpu.0, cpu.1, bus.0, bus.1
            ),
        ] {
            assert!(log.contains(&line), "{line}");
        }
        assert_eq!(
            log.contains(&format!("/{name}: Setup 64-bit PCI DMA window")),
            linux["dma_offset"].is_string()
        );
    }
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn init_on_real_listings_gives_a_configuration_that_plans() {
    let data = outside_data();
    let desk = Desk::new();
    for (listing, line) in [
        (
            "boards/logs/t1042d4rdb-e9171-stock.lspci-v.txt",
            "controller = \"pcie@ffe250000\"\n",
        ),
        (
            "lspci/pex8725-pex8748-xilinx.vvv.txt",
            "[fpga]\nbars = [\"256 KiB\"]\n",
        ),
    ] {
        let draft = desk
            .write("lspci.txt", fs::read(data.join(listing)).unwrap())
            .run("init --lspci lspci.txt")
            .exits(0)
            .stdout;
        assert!(draft.contains(line), "{draft}");
        desk.plan(draft).exits(0);
    }
}
