//! No emulator reorders accesses, so the barriers are checked in the e5500's machine code.

use std::process::Command;

use system_tests::{example, output_of};

/// The barriers and 32-bit accesses of one function, in order.
fn accesses<'a>(listing: &'a str, function: &str) -> Vec<&'a str> {
    let body = listing
        .lines()
        .skip_while(|line| !line.ends_with(&format!("::{function}>:")));
    body.take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_whitespace().nth(1))
        .filter(|&name| name.ends_with("sync") || ["lwz", "stw", "eieio"].contains(&name))
        .collect()
}

#[test]
fn registers_and_flags_are_fenced_with_a_full_sync() {
    let mut objdump = Command::new("powerpc64-linux-gnu-objdump");
    let listing = output_of(
        objdump
            .args(["--disassemble", "--demangle", "--no-show-raw-insn"])
            .arg(example("register_access")),
    );
    for (write, read) in [("write_one", "read_one"), ("store_one", "load_one")] {
        assert_eq!(accesses(&listing, write), ["hwsync", "stw"]);
        assert_eq!(accesses(&listing, read)[..3], ["hwsync", "lwz", "hwsync"]);
    }
}
