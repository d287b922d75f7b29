//! The virtual board itself: its script, what it boots, and that it can fail.

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use system_tests::{Board, output_of, outside_data, root, stock_dtb};

const RESCAN: &str =
    "echo 1 >/sys/bus/pci/devices/0001:01:00.0/remove; echo 1 >/sys/bus/pci/rescan";

fn stock_board() -> Board {
    Board::new().flag("--bare").option("--dtb", stock_dtb())
}

#[test]
fn a_commands_output_and_status_pass_unchanged() {
    let run = Board::new().run(r#"printf 'a\r\n\t"$x" é\n'; seq 5000; echo problem >&2; [ ! -t 1 ] && [ ! -t 2 ] && exit 42"#).exits(42);
    let numbers: String = (1..=5000).map(|n| format!("{n}\n")).collect();
    assert_eq!(run.stdout, format!("a\r\n\t\"$x\" é\n{numbers}"));
    assert!(run.stderr.ends_with("problem\n"));
}

#[test]
fn with_no_command_it_is_a_shell() {
    let pipeline = r#"echo 'echo $((6 * 7))' | "$0" --bare --timeout 300"#;
    assert_eq!(
        output_of(
            Command::new("sh")
                .args(["-c", pipeline])
                .arg(root().join("scripts/board"))
        ),
        "42\n"
    );
}

#[test]
fn at_a_terminal_ctrl_c_stops_the_command_and_not_the_shell() {
    let mut terminal = Command::new("script")
        .args(["-qec", r#"exec "$BOARD" --timeout 300"#, "/dev/null"])
        .env("BOARD", root().join("scripts/board"))
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut keys, mut screen) = (
        terminal.stdin.take().unwrap(),
        terminal.stdout.take().unwrap(),
    );
    for (awaited, typed) in [
        ("/root # ", "peerlane stream --route bounce\n"),
        ("Ctrl-C stops", "\x03"),
        ("/root # ", "exit $(($? + 7))\n"),
    ] {
        let mut seen = Vec::new();
        while !seen.ends_with(awaited.as_bytes()) {
            let mut byte = [0];
            assert!(
                screen.read_exact(&mut byte).is_ok(),
                "no {awaited:?} in {}",
                String::from_utf8_lossy(&seen)
            );
            seen.extend(byte);
        }
        keys.write_all(typed.as_bytes()).unwrap();
    }
    assert_eq!(terminal.wait().unwrap().code(), Some(7));
}

#[test]
fn bad_options_are_named() {
    for (option, value, message) in [
        ("--acs", "maybe", "off or on"),
        ("--ram", "lots", "lots"),
        ("--model", "turbo=1", "turbo=1"),
        ("--config", "missing.toml", "missing.toml"),
        ("--seed", "-1", "whole number"),
        ("--rum", "2G", "--rum"),
    ] {
        assert!(
            Board::new()
                .option(option, value)
                .run("true")
                .exits(2)
                .stderr
                .contains(message),
            "{option}"
        );
    }
}

#[test]
fn a_complaint_of_linux_fails_the_run() {
    let run = Board::new()
        .flag("--bare")
        .run("echo 'WARNING: CPU: 0 PID: 1 at test.c' >/dev/kmsg")
        .exits(125);
    assert!(run.stderr.contains("Linux complained"));
}

#[test]
fn four_cores_run_at_full_speed_and_the_seed_decides_their_races() {
    let [first, again, other] = ["1", "1", "2"].map(|seed| {
        let board = Board::new().flag("--bare").example("racing_threads");
        let run = board.option("--seed", seed).run("./racing_threads");
        run.exits(0).json().remove(0)
    });
    let number = |key: &str| first[key].as_f64().unwrap();
    assert!((0.9..1.2).contains(&(number("four_ns") / number("one_ns"))));
    assert!(number("collisions") > 100.0);
    assert_eq!(first, again);
    assert_ne!(first["collisions"], other["collisions"]);
}

#[test]
fn it_is_a_big_endian_t1040rdb_with_the_tree_in_its_slot() {
    let script = "uname -m; cat /proc/device-tree/model; echo; grep -c e5500 /proc/cpuinfo; lspci | sort
        cd /sys/bus/pci/devices
        for port in 08 09; do hexdump -s 0x140 -n 8 -e '8/1 \"%02x\" \"\\n\"' 0001:02:$port.0/config; done
        cat 0001:00:00.0/current_link_speed 0001:00:00.0/current_link_width";
    let run = Board::new().option("--acs", "on").run(script).exits(0);
    let expected = [
        "ppc64",
        "fsl,T1040RDB\0",
        "4",
        "00:00.0 Class 0604: 1957:0820",
        "01:00.0 Class 0604: 1b21:2824",
        "02:08.0 Class 0604: 1b21:2824",
        "02:09.0 Class 0604: 1b21:2824",
        "03:00.0 Class 0300: 1002:6987",
        "03:00.1 Class 0403: 1002:aae0",
        "04:00.0 Class 0580: 10ee:9034",
        // ACS, in extended configuration space, with control 0x001d.
        "0d0001001f001d00",
        "0d0001001f001d00",
        "5.0 GT/s PCIe",
        "1",
    ];
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn with_the_stock_tree_the_gpus_probe_fails() {
    let run = stock_board()
        .run("modprobe amdgpu; ls /dev/dri/render*")
        .exits(1);
    assert!(
        run.console
            .contains("amdgpu 0001:03:00.0: amdgpu: Fatal error during GPU init")
    );
    assert!(
        run.console
            .contains("amdgpu 0001:03:00.0: probe with driver amdgpu failed with error -12")
    );
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn with_the_stock_tree_it_logs_what_a_real_board_does() {
    let data = outside_data();
    let log = |name: &str| {
        fs::read_to_string(data.join(format!("boards/logs/t1042d4rdb-e9171-{name}.dmesg.txt")))
            .unwrap()
    };
    let real = log("8g-stock") + &log("probe-failure");
    // There the GPU sat in the slot itself.
    let ours = stock_board()
        .ram("8G")
        .run("modprobe amdgpu")
        .exits(0)
        .console
        .replace("0001:03:00", "0001:01:00");
    let messages = |log: &str, wanted: &str| -> Vec<String> {
        let ours_too = |line: &&str| {
            !line.contains("0001:04:00")
                && ![" 0000:", " 0002:", " 0003:"]
                    .iter()
                    .any(|other| line.contains(other))
        };
        log.lines()
            .filter(ours_too)
            .filter_map(|line| Some(line[line.find(wanted)?..].trim().to_owned()))
            .collect()
    };
    for wanted in [
        "/pcie@ffe250000: ",
        "root bus resource [mem",
        "Cannot allocate resource region",
        "initializing kernel modesetting",
        "Fatal error",
        "failed with error",
    ] {
        assert!(!messages(&real, wanted).is_empty(), "{wanted}");
        assert_eq!(messages(&ours, wanted), messages(&real, wanted));
    }
}

#[test]
fn without_apply_the_gpus_driver_runs_into_the_missing_law() {
    Board::new()
        .flag("--bare")
        .run(&format!("{RESCAN}; modprobe amdgpu"))
        .breaks("no LAW", "CPU access at 0x");
}

#[test]
fn a_cpu_access_beside_every_outbound_window_fails_the_run() {
    let law = "devmem 0xffe000ce0 32 0xd; devmem 0xffe000ce8 32 0x8010001b";
    stock_board()
        .run(&format!("{law}; devmem 0xd00000040"))
        .breaks("no outbound window", "0xd00000040");
}

#[test]
fn dma_beside_every_inbound_window_fails_the_run() {
    let run = Board::new()
        .flag("--bare")
        .run("peerlane apply && devmem 0xffe250dd0 32 0 && modprobe amdgpu");
    run.breaks("no inbound window", "DMA by the GPU at bus address 0x");
}

#[test]
fn dma_through_a_port_that_is_no_bus_master_fails_the_run() {
    let clear =
        r"printf '\2' | dd of=/sys/bus/pci/devices/0001:02:09.0/config bs=1 seek=4 conv=notrunc";
    Board::new()
        .run(&format!(
            "{clear}; peerlane stream --route bounce --frames 1"
        ))
        .breaks("no bus mastering", "stops at the FPGA's port");
}
