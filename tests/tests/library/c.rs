//! The C library's header and files, and what it refuses without a board.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use system_tests::{output_of, root};
use tempfile::TempDir;

use crate::{BOARD, MM, compile, for_the_board, installed};

const MISUSE: &str = "tests/tests/library/misuse.c";

#[test]
fn the_header_is_current() {
    let scratch = TempDir::new().unwrap();
    let fresh = scratch.path().join("peerlane.h");
    let mut make = Command::new("make");
    let make = make.arg("header").current_dir(root().join("capi"));
    output_of(make.env("HEADER", &fresh));
    let committed = fs::read(root().join("capi/include/peerlane.h")).unwrap();
    let is_current = fs::read(fresh).unwrap() == committed;
    assert!(is_current, "run `make -C capi header`");
}

#[test]
fn the_shared_library_has_its_soname_and_exports_the_header_and_no_more() {
    let library = installed("host").join("lib/libpeerlane.so.0");
    let tags = output_of(Command::new("readelf").arg("--dynamic").arg(&library));
    assert!(tags.contains("soname: [libpeerlane.so.0]"), "{tags}");

    let mut nm = Command::new("nm");
    let exported = output_of(nm.args(["-Dj", "--defined-only"]).arg(&library));
    let header = fs::read_to_string(installed("host").join("include/peerlane.h")).unwrap();
    let code = header.lines().filter(|line| !line.starts_with(['/', ' ']));
    let declared = code.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let declared = BTreeSet::from_iter(declared);
    assert!(declared.contains("peerlane_next"));
    assert_eq!(BTreeSet::from_iter(exported.lines()), declared);
}

#[test]
fn bad_arguments_are_refused_in_c_and_cpp_and_either_byte_order() {
    let scratch = TempDir::new().unwrap();
    let config = scratch.path().join("peerlane.toml");
    fs::write(&config, format!("{BOARD}\n{MM}")).unwrap();
    let mut emulated = Command::new("qemu-ppc64");
    emulated.args(["-cpu", "e5500"]).arg(for_the_board(MISUSE));
    let shared = ["cc -std=c99", "c++ -std=c++11 -x c++"];
    let shared = shared.map(|compiler| Command::new(compile(MISUSE, "host", compiler)));
    for mut program in shared.into_iter().chain([emulated]) {
        program.env("LD_LIBRARY_PATH", installed("host").join("lib"));
        assert_eq!(output_of(program.arg(&config)), "refused\n");
    }
}
