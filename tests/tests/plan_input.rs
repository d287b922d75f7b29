//! Bad input, and good input as editors save it.

#![allow(clippy::unwrap_used)]

mod plan_support;

use std::fs;
use std::process::Command;

use plan_support::{Desk, Ended};
use system_tests::output_of;

const GOOD: &str = "\
[board]
ram = \"2 GiB\" # Größe
controller = \"pcie@ffe250000\"

[pool]
size = \"64 MiB\"

[fpga]
bars = [\"256 KiB\", \"16 MiB prefetchable\"]
";

#[track_caller]
fn assert_refused(desk: &Desk, ended: Ended, words: &[&str]) {
    let ended = ended.exits(2);
    assert!(
        words.iter().all(|word| ended.stderr.contains(word)),
        "no {words:?} in {ended:?}"
    );
    assert!(ended.json()["error"].is_string());
    assert!(!desk.path("out").exists());
}

#[test]
fn a_configuration_is_read_alike_however_it_was_saved() {
    let desk = Desk::new();
    let clean = desk.plan(GOOD).exits(0);
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{GOOD}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let saved: [Vec<u8>; 9] = [
        format!("\u{feff}{GOOD}").into(),
        GOOD.replace('\n', "\r\n").into(),
        GOOD.replace('\n', "\r").into(),
        GOOD.replace('\n', " \t\n").trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        // Latin-1.
        GOOD.chars().map(|c| u8::try_from(c).unwrap()).collect(),
        GOOD.replace("\"64 MiB\"", "0x400_0000")
            .replace("2 GiB", "2048m")
            .into(),
        GOOD.replace("pcie@ffe", "/PCIE@FFE")
            .replace("16 MiB prefetchable", "16M, 64-bit, Prefetchable")
            .into(),
    ];
    for bytes in saved {
        assert_eq!(desk.plan(bytes), clean);
    }
}

#[test]
fn a_fault_in_the_configuration_is_named_with_its_line() {
    let desk = Desk::new();
    for (good, bad, words) in [
        (
            "size =",
            "sise =",
            ["board.toml:6:", "unknown field `sise`"],
        ),
        (
            "[pool]",
            "[pools]",
            ["board.toml:5:", "unknown field `pools`"],
        ),
        (
            "64 MiB",
            "99999999999 TiB",
            ["board.toml:6:", "does not fit in 64 bits"],
        ),
        ("\"64 MiB\"", "-1", ["board.toml:6:", "expected a size"]),
        ("\"64 MiB\"", "64", ["board.toml:6:", "64 bytes"]),
        ("\"64 MiB\"", "“64 MiB”", ["board.toml:6:", "U+201C"]),
        ("2 GiB", "32 GiB", ["board.toml:2:", "1 GiB to 16 GiB"]),
        (
            "ffe25",
            "ffe29",
            ["board.toml:3:", "pcie@ffe240000, pcie@ffe250000"],
        ),
        ("256 KiB", "300 KiB", ["board.toml:9:", "power of two"]),
        (
            "prefetchable",
            "fetchable",
            ["board.toml:9:", "prefetchable, 32-bit"],
        ),
        ("ram =", "#", ["board.toml:1:", "missing field `ram`"]),
        (GOOD, "", ["board.toml: ", "missing field `board`"]),
    ] {
        assert_refused(&desk, desk.plan(GOOD.replace(good, bad)), &words);
    }
    assert_refused(
        &desk,
        desk.plan(format!("{GOOD}[[device]]\nname = 'a'\nbars = []")),
        &["board.toml:12:", "device.0.bars"],
    );
    assert_refused(
        &desk,
        desk.plan(format!("a = {}", "[".repeat(100_000))),
        &["board.toml:1:"],
    );
}

#[test]
fn a_file_that_is_no_tree_is_told_what_it_is() {
    let desk = Desk::new();
    let stock = desk.read("stock.dtb");
    let mut damaged = stock.clone();
    damaged[56..64].fill(0xff);
    desk.write("board.toml", GOOD)
        .write("cut.dtb", &stock[..9000])
        .write("damaged.dtb", damaged)
        .write("empty.dtb", "");
    desk.tool("dtc -q -I dtb -O dts -o source.dts stock.dtb");
    for (name, cause) in [
        ("source.dts", "device tree source (.dts)"),
        ("cut.dtb", "truncated"),
        ("damaged.dtb", "damaged"),
        ("empty.dtb", "not a compiled device tree"),
        ("board.toml", "not a compiled device tree"),
        ("absent.dtb", "No such file"),
        ("/dev/zero", "not a compiled device tree"),
    ] {
        assert_refused(
            &desk,
            desk.run(&format!("plan board.toml --dtb {name} --out out --json")),
            &[name, cause],
        );
        assert_refused(
            &desk,
            desk.run(&format!("check {name} --ram 2G --json")),
            &[name, cause],
        );
    }
    assert_refused(
        &desk,
        desk.run("plan board.toml --dtb stock.dtb --out out --ram 2 --json"),
        &["--ram", "2 bytes"],
    );
    assert_refused(
        &desk,
        desk.run("check stock.dtb --ram 2 --json"),
        &["--ram", "2 bytes"],
    );
}

#[test]
fn init_writes_nothing_that_plan_would_refuse() {
    let desk = Desk::new();
    desk.write("lspci.txt", include_str!("plan_support/switch.lspci.txt"));
    for (ram, cause) in [("8", "add a unit"), ("64G", "to 16 GiB")] {
        let run = desk.run(&format!(
            "init --lspci lspci.txt --ram {ram} --out out --json"
        ));
        assert_refused(&desk, run, &["--ram", cause]);
    }
}

/// dtc makes each file.
#[test]
fn the_trees_that_a_build_leaves_behind_are_read_or_named() {
    let desk = Desk::new();
    let fit =
        r#"/dts-v1/; / { description = "x"; images { kernel { data = /incbin/("blob"); }; }; };"#;
    desk.write("fit.its", fit);
    let check = |make: &str| {
        let script = format!("{make} > tree 2> /dev/null");
        output_of(
            Command::new("sh")
                .args(["-c", &script])
                .current_dir(desk.path("")),
        );
        desk.run("check tree --ram 2G --json")
    };
    let stock = check("cat stock.dtb").exits(0).json();
    assert!(
        stock["findings"][0]["message"]
            .to_string()
            .contains("GPU's 256 MiB BAR")
    );
    for make in [
        "dtc -O dtb -V 16 stock.dtb",
        "dtc -O dtb -S 4194304 stock.dtb",
        "dtc -O dtb -V 16 -p 4096 stock.dtb",
        "cat stock.dtb /dev/zero | head -c 32M",
    ] {
        assert_eq!(check(make).exits(0).json(), stock, "{make}");
    }
    for (make, format) in [
        ("cp stock.dtb blob; dtc -I dts -O dtb fit.its", "FIT image"),
        (
            "truncate -s 5M blob; dtc -I dts -O dtb fit.its",
            "FIT image",
        ),
        ("dtc -O dtb -V 3 stock.dtb", "old format 3"),
        ("gzip < stock.dtb", "gzip file"),
    ] {
        assert_refused(&desk, check(make), &[format]);
    }
    desk.write("big.dts", fit.replace("images", "board"));
    assert_refused(&desk, check("dtc -O dtb big.dts"), &["limit of 2 MiB"]);
}

#[test]
fn no_file_is_replaced_unless_all_can_be() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("out/map.svg")).unwrap();
    assert!(
        desk.write("out/board.dtb", "old")
            .plan(GOOD)
            .exits(2)
            .stderr
            .contains("out/map.svg")
    );
    assert_eq!(desk.read("out/board.dtb"), b"old");
    assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), 2);
}

#[test]
fn a_plan_that_was_edited_or_is_from_a_later_release_is_refused_before_the_board_is_looked_at() {
    let desk = Desk::new();
    desk.plan(GOOD).exits(0);
    let plan = String::from_utf8(desk.read("out/plan.json")).unwrap();
    fs::remove_dir_all(desk.path("out")).unwrap();
    for (text, cause) in [
        (plan.replace("\"version\": 1", "\"version\": 2"), "format 2"),
        (plan.replace("0x8_0000_0000", "0x0"), "no LAW can map"),
        (plan[..500].to_owned(), "EOF"),
    ] {
        desk.write("plan.json", text);
        assert_refused(
            &desk,
            desk.run("apply --dry-run --plan plan.json --json"),
            &["plan.json", cause],
        );
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let desk = Desk::new();
    for command in [
        "init",
        "plan",
        "check",
        "apply",
        "status",
        "fpga",
        "fpga detach",
        "fpga attach",
    ] {
        let help = desk.run(&format!("{command} --help")).exits(0).stdout;
        assert!(
            help.contains("--json")
                && help
                    .split_once("Example")
                    .unwrap()
                    .1
                    .contains(&format!("peerlane {command}")),
            "{help}"
        );
    }
}
