//! What the commands do to the files that they are given, and to the terminal.

#![allow(clippy::unwrap_used)]

mod plan_support;

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::thread;

use plan_support::{Desk, config};
use system_tests::peerlane;

#[test]
fn no_output_takes_the_place_of_a_file_that_the_command_reads() {
    let desk = Desk::new();
    desk.write("board.toml", config(&[]));
    desk.write("k", "a kernel").write("p", "parameters");
    symlink("board.toml", desk.path("link")).unwrap();
    fs::hard_link(desk.path("k"), desk.path("twin")).unwrap();
    fs::create_dir(desk.path("a")).unwrap();
    desk.write("a/board.dtb", desk.read("stock.dtb"));
    fs::create_dir(desk.path("b")).unwrap();
    desk.write("b/bootargs", config(&[]));
    let names = ["board.toml", "k", "p", "a/board.dtb", "b/bootargs"];
    let before = names.map(|it| desk.read(it));

    for (line, role) in [
        (
            "stream --config board.toml --output board.toml",
            "configuration",
        ),
        (
            "loop --kernel k --config board.toml --output link",
            "configuration",
        ),
        ("stream --kernel k --output twin", "kernel"),
        ("loop --kernel k --params p --output ./p", "parameter file"),
        ("stream --gpu cuda --kernel k --pool k", "kernel"),
        ("stream --gpu cuda --input p --pool p", "input"),
        ("stream --gpu cuda --verify=p --pool p", "reference"),
        ("stream --gpu cuda --output p --pool p", "output"),
        ("bench --config link --svg board.toml", "configuration"),
        ("plan board.toml --dtb a/board.dtb --out a", "base tree"),
        ("plan b/bootargs --dtb stock.dtb --out b", "configuration"),
    ] {
        let said = desk.run(line).exits(2).stderr;
        assert!(
            said.contains(&format!("it is the {role}, which would be lost")),
            "{line}: {said}"
        );
    }
    assert!(names.map(|it| desk.read(it)) == before);
    for folder in ["a", "b"] {
        assert_eq!(fs::read_dir(desk.path(folder)).unwrap().count(), 1);
    }
}

#[test]
fn links_modes_and_pipes_stay_what_they_were() {
    let desk = Desk::new();
    desk.plan(config(&[])).exits(0);
    fs::create_dir(desk.path("kept")).unwrap();
    desk.write("booted.dtb", "old")
        .write("kept/plan.json", "old");
    symlink("../booted.dtb", desk.path("kept/board.dtb")).unwrap();
    symlink("../new.svg", desk.path("kept/map.svg")).unwrap();
    fs::set_permissions(desk.path("kept/plan.json"), Permissions::from_mode(0o600)).unwrap();
    desk.tool("mkfifo kept/bootargs");
    let pipe = desk.path("kept/bootargs");
    let reader = thread::spawn(move || fs::read(pipe).unwrap());

    desk.run("plan board.toml --dtb stock.dtb --out kept")
        .exits(0);
    let about = |name| desk.path(name).symlink_metadata().unwrap();
    assert!(about("kept/board.dtb").is_symlink() && about("kept/map.svg").is_symlink());
    assert!(about("kept/bootargs").file_type().is_fifo());
    assert_eq!(about("kept/plan.json").permissions().mode() & 0o777, 0o600);
    assert_eq!(reader.join().unwrap(), desk.read("out/bootargs"));
    for (name, due) in [
        ("booted.dtb", "out/board.dtb"),
        ("new.svg", "out/map.svg"),
        ("kept/plan.json", "out/plan.json"),
    ] {
        assert!(desk.read(name) == desk.read(due), "{name}");
    }
}

#[test]
fn frames_are_refused_to_a_terminal() {
    let desk = Desk::new();
    desk.write("board.toml", config(&[])).write("in", "1234");
    // Each open of it makes a new pseudo-terminal.
    let terminal = fs::File::options().write(true).open("/dev/ptmx").unwrap();
    let ended = peerlane()
        .current_dir(desk.path(""))
        .args("stream --config board.toml --input in --frame-size 4 --output -".split(' '))
        .stdout(terminal)
        .output()
        .unwrap();
    let said = String::from_utf8(ended.stderr).unwrap();
    assert_eq!(ended.status.code(), Some(2), "{said}");
    assert!(said.contains("it is a terminal"), "{said}");
}

#[test]
#[cfg_attr(not(has = "loop-device"), ignore = "needs root and a loop device")]
fn a_disk_is_neither_a_report_nor_a_pool() {
    let desk = Desk::new();
    let blank = vec![0; 1 << 20];
    desk.write("board.toml", config(&[])).write("disk", &blank);
    fs::create_dir(desk.path("out")).unwrap();
    let device = desk.tool("losetup --find --show disk");
    symlink(device.trim(), desk.path("out/map.svg")).unwrap();
    let ended = [
        "plan board.toml --dtb stock.dtb --out out",
        "bench --config board.toml --svg out/map.svg",
        "stream --gpu cuda --pool out/map.svg",
    ]
    .map(|line| desk.run(line));
    desk.tool(&format!("losetup --detach {}", device.trim()));
    for it in ended {
        let said = it.exits(2).stderr;
        assert!(said.contains("it is a disk"), "{said}");
    }
    assert!(desk.read("disk") == blank);
}

#[test]
fn control_characters_are_spelt_out() {
    let desk = Desk::new();
    for text in [
        "\"\\u001b]0;title\\u0007\\u009b2J\" = 1\n",
        "\u{1b}[2J\u{9b}\n",
    ] {
        let ended = desk.plan(text).exits(2);
        for said in [&ended.stdout, &ended.stderr] {
            assert!(!said.trim_end().contains(char::is_control), "{said:?}");
            assert!(said.contains("1b"), "{said:?}");
        }
        assert!(ended.json()["error"].is_string());
    }
    desk.plan(config(&[])).exits(0);
    let said = desk
        .run("plan board.toml --dtb stock.dtb --out \u{1b}c")
        .exits(0)
        .stdout;
    assert!(
        said.contains("to \\u001bc") && !said.contains('\u{1b}'),
        "{said:?}"
    );
}
