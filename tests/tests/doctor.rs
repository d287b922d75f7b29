//! `peerlane doctor`: on made-up dumps, on outside ones, and live on the virtual board.

#![allow(clippy::panic, clippy::unwrap_used)]

#[path = "../../pcie/tests/pastes/mod.rs"]
mod pastes;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use system_tests::{Board, output_of, outside_data, peerlane, root};
use tempfile::TempDir;

/// The program, run with `--json`.
struct Doctor(Command);

impl Doctor {
    fn new() -> Self {
        Self(peerlane())
    }

    fn run(&self, option: &str, file: &Path, rest: &str) -> (i32, Value) {
        let output = Command::new(self.0.get_program())
            .args(["doctor", "--json", option])
            .arg(file)
            .args(rest.split_whitespace())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let json = serde_json::from_slice(&output.stdout).unwrap();
        (output.status.code().unwrap(), json)
    }
}

fn messages(report: &Value, severity: &str) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let such = findings.filter(|finding| finding["severity"] == severity);
    such.map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_dump_on_stdin_is_drawn_with_its_path() {
    let dump = File::open(root().join("pcie/tests/dumps/switch.txt")).unwrap();
    let output = peerlane()
        .args(["doctor", "--lspci", "-"])
        .stdin(dump)
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(0), "{text}");
    for part in [
        "Lines that were not understood: 1, such as `This listing is made up",
        "\n      `- 0000:01:00.0 ",
        "\nto       |  `- 0000:03:00.0 ",
        "\nvia      `- 0000:02:09.0 ",
        "\n0000:04:00.0 writes to 0000:03:00.0: direct\n",
        "direct 3601 MB/s, through RAM 457 MB/s",
        "BUS_ADDR (allowed), distance 4",
    ] {
        assert!(text.contains(part), "{part} in\n{text}");
    }
}

#[test]
fn a_garbled_line_is_given_back_beside_the_route() {
    let dump = fs::read_to_string(root().join("pcie/tests/dumps/switch.txt")).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, dump.replace("at 800000000", "at 8?")).unwrap();
    let (_, report) = Doctor::new().run("--lspci", file.path(), "");
    assert_eq!(report["from"], "0000:04:00.0");
    assert!(report["unread"][1].as_str().unwrap().contains("at 8?"));
    let last = messages(&report, "warning").pop().unwrap();
    assert!(last.starts_with("1 of lspci's lines"), "{report}");
}

#[test]
fn bad_input_is_status_2_with_its_cause() {
    let (doctor, scratch) = (Doctor::new(), TempDir::new().unwrap());
    let dump = root().join("pcie/tests/dumps/switch.txt");
    let huge = scratch.path().join("huge");
    File::create(&huge).unwrap().set_len(100_000_000).unwrap();
    let cases = [
        ("--lspci", &huge, "", "limit of 16 MiB"),
        (
            "--lspci",
            &scratch.path().join("absent"),
            "",
            "cannot read it",
        ),
        (
            "--lspci",
            &root().join("Cargo.toml"),
            "",
            "lists no PCI function",
        ),
        ("--dmesg", &dump, "", "not a Linux log"),
        (
            "--lspci",
            &dump,
            "--from 09:00.0 --to 03:00.0",
            "no function 09:00.0",
        ),
        (
            "--lspci",
            &dump,
            "--from fpga --to 03:00.0",
            "not a PCI address",
        ),
        (
            "--lspci",
            &dump,
            "--from 04:00.0 --to 03:00.0 --bar 1",
            "no memory BAR 1",
        ),
        ("--lspci", &"-".into(), "--dmesg -", "both read stdin"),
    ];
    for (option, file, rest, cause) in cases {
        let (status, report) = doctor.run(option, file, rest);
        assert_eq!(status, 2, "{report}");
        assert!(
            report["error"].as_str().unwrap().contains(cause),
            "{report}"
        );
    }
}

/// The verdicts are model-labelled, in a table of `SOURCES.md` beside the dumps.
#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn every_labelled_verdict_is_reached() {
    let data = outside_data();
    let (doctor, folder) = (Doctor::new(), data.join("lspci"));
    let sources = fs::read_to_string(folder.join("SOURCES.md")).unwrap();
    let (_, table) = sources.split_once("| File | A → B").unwrap();
    let rows: Vec<_> = table.lines().filter(|line| line.contains('→')).collect();
    assert!(rows.len() >= 20);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let mut names = fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        let name = names
            .find(|name| name.to_str().unwrap().starts_with(cells[1]))
            .unwrap();
        let pair = format!("--from {}", cells[2].replace('→', "--to"));
        let (status, report) = doctor.run("--lspci", &folder.join(name), &pair);

        let route = report["route"].as_str().unwrap();
        assert!(
            cells[3].contains(&route.replace('-', " ")),
            "{row}: {route}"
        );
        assert_eq!(status, i32::from(route != "direct"), "{row}");
        if let Some((_, port)) = cells[3].split_once(" at ") {
            assert!(report["at"].as_str().unwrap().ends_with(port), "{row}");
        }
        let (map, distance) = cells[4].split_once(", ").unzip();
        assert_eq!(report["kernel"]["map"], map.unwrap_or(cells[4]), "{row}");
        if let Some(distance) = distance {
            assert_eq!(report["kernel"]["distance"].to_string(), distance, "{row}");
        }
    }
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn real_listings_and_logs_survive_being_pasted() {
    let (doctor, scratch) = (Doctor::new(), tempfile::NamedTempFile::new().unwrap());
    let folders = ["lspci", "boards/logs"].map(|it| fs::read_dir(outside_data().join(it)).unwrap());
    let mut compared = 0;
    for path in folders.into_iter().flatten().map(|it| it.unwrap().path()) {
        let name = path.to_str().unwrap();
        // One that mail has wrapped is not what a terminal gets.
        if !name.ends_with(".txt") || name.contains("wrapped") || name.ends_with(".xxxx.txt") {
            continue;
        }
        let option = if name.contains("lspci") {
            "--lspci"
        } else {
            "--dmesg"
        };
        let report = |text: &str| {
            fs::write(&scratch, text).unwrap();
            let (status, mut report) = doctor.run(option, scratch.path(), "");
            (
                status,
                report["findings"].take(),
                report["functions"].take(),
            )
        };
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        let fold = output_of(Command::new("sh").args(["-c", "expand $0 | fold -w 80", name]));
        let clean = report(&text);
        for (form, pasted) in pastes::of(&text).into_iter().chain([("fold".into(), fold)]) {
            assert!(report(&pasted) == clean, "{name}: {form}");
            compared += 1;
        }
    }
    assert!(compared > 200, "{compared}");
}

/// lspci decodes each dump's hex to text. We must read the same from both.
#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn hex_is_decoded_as_lspci_decodes_it() {
    let data = outside_data();
    let (doctor, scratch) = (Doctor::new(), TempDir::new().unwrap());
    let mut compared = 0;
    for entry in fs::read_dir(data.join("lspci")).unwrap() {
        let dump = entry.unwrap().path();
        if !dump.to_str().unwrap().ends_with("xxx.txt") {
            continue;
        }
        let [hex, text] = ["-xxxx", "-vv"].map(|form| {
            let listing = output_of(Command::new("lspci").args(["-Dn", form, "-F"]).arg(&dump));
            let path = scratch.path().join("listing");
            fs::write(&path, listing + "ffff:00:00.0 0000: the end\n").unwrap();
            let (_, mut report) = doctor.run("--lspci", &path, "");
            let mut functions = report["functions"].take().as_array().unwrap().clone();
            functions.pop();
            functions
        });
        assert_eq!(hex.len(), text.len());
        for (mut ours, mut theirs) in hex.into_iter().zip(text) {
            // From a dump, lspci has only bus addresses to print.
            for bar in theirs["bars"].as_array_mut().unwrap() {
                bar["bus"] = bar["cpu"].take();
            }
            // Its text does not say whether extended space was empty or was not captured.
            for function in [&mut ours, &mut theirs] {
                if function["acs"].is_null() {
                    function["acs"] = json!(0);
                }
            }
            assert_eq!(ours, theirs, "{}", dump.display());
            compared += 1;
        }
    }
    assert!(compared > 300, "{compared}");
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn short_hex_alone_cannot_show_acs() {
    let data = outside_data();
    let dump = data.join("lspci/arm-n1sdp-pex8749.vvxxx.txt");
    let hex = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &hex,
        output_of(Command::new("lspci").args(["-xxx", "-F"]).arg(dump)),
    )
    .unwrap();
    let (status, report) = Doctor::new().run("--lspci", hex.path(), "--from 07:00.0 --to 08:00.0");
    assert_eq!((status, &report["route"]), (1, &json!("unknown")));
}

#[test]
#[cfg_attr(not(has = "data"), ignore = "needs PEERLANE_DATA")]
fn the_failures_of_real_boards_are_explained() {
    let data = outside_data();
    let doctor = Doctor::new();
    let cases: [(_, _, &[&str]); 5] = [
        (
            "--dmesg",
            "t1042d4rdb-e9171-8g-stock.dmesg",
            &[
                "0001:01:00.0: BAR 2 (2 MiB), BAR 5 (256 KiB); the host's windows hold 256 MiB",
                "0001:01:00.1: BAR 0",
            ],
        ),
        (
            "--dmesg",
            "t1042d4rdb-e9171-probe-failure.dmesg",
            &["error -12 before it had mapped its registers"],
        ),
        (
            "--dmesg",
            "t1042d4rdb-e9171-machine-check.console",
            &["that no LAW covers"],
        ),
        ("--dmesg", "t104x-switch-32bit-kernel.dmesg", &[]),
        (
            "--lspci",
            "t1042d4rdb-e9171-stock.lspci-v",
            &[
                "prefetchable BAR of 0001:01:00.0 has no address",
                "a BAR of 0001:01:00.0 has no address",
            ],
        ),
    ];
    for (option, name, expected) in cases {
        let (status, report) =
            doctor.run(option, &data.join(format!("boards/logs/{name}.txt")), "");
        let errors = messages(&report, "error");
        assert_eq!(
            (status, errors.len()),
            (i32::from(!expected.is_empty()), expected.len()),
            "{report}"
        );
        for (error, part) in errors.iter().zip(expected) {
            assert!(error.contains(part), "{error}");
        }
    }
}

#[test]
fn the_live_board_is_judged_with_and_without_root() {
    let script = "peerlane doctor --json && dmesg | peerlane doctor --json --dmesg - || exit
        mkdir -p /etc; echo 'user:x:1000:1000::/:/bin/sh' >> /etc/passwd; echo 'user:x:1000:' >> /etc/group
        su user -c \"$(which peerlane) doctor --json\"";
    let reports = Board::new().run(script).exits(1).json();
    let [as_root, log, as_user] = &reports[..] else {
        panic!("{reports:?}")
    };
    assert_eq!(
        (&as_root["from"], &as_root["to"]),
        (&json!("0001:04:00.0"), &json!("0001:03:00.0"))
    );
    assert_eq!(as_root["route"], "direct");
    assert_eq!(
        as_root["ceiling_mb_s"],
        json!({ "direct": 3601, "bounce": 457 })
    );
    assert_eq!(messages(log, "error"), [""; 0]);
    assert_eq!(as_user["route"], "unknown");
    assert!(
        as_user["findings"][0]["fix"]
            .as_str()
            .unwrap()
            .contains("sudo peerlane doctor")
    );
}

#[test]
fn an_unpatched_amdgpu_and_a_redirecting_port_are_named() {
    let board = Board::new().flag("--stock-amdgpu").model("acs-fpga=0x1d");
    let run = board.run("peerlane doctor --json");
    let report = &run.json()[0];
    let redirect = "ACS on 0001:02:09.0 redirects peer requests to the host".to_owned();
    assert!(messages(report, "error").contains(&redirect), "{report}");

    let log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&log, &run.console).unwrap();
    let (status, report) = Doctor::new().run("--dmesg", log.path(), "");
    let errors = messages(&report, "error");
    assert_eq!((status, errors.len()), (1, 1), "{report}");
    assert!(errors[0].contains("as an unpatched amdgpu cannot on a big-endian CPU"));
}
