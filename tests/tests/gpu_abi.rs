//! Our ioctl numbers, layouts and packets, as built for the e5500, against Linux's
//! headers as compiled for powerpc64.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use system_tests::{built, example, output_of, root};

#[test]
fn rust_agrees_with_the_headers_of_linux() {
    let run = |program| output_of(Command::new("qemu-ppc64").arg(program));
    let claims = run(example("linux_abi"));
    assert!(claims.starts_with("1 __BYTE_ORDER__"), "not big-endian");

    // The C program prints each expression again, with the value that it finds.
    let mut source = String::from("#include \"tests/tests/gpu_abi.h\"\nint main(void) {\n");
    for claim in claims.lines() {
        let (_, expression) = claim.split_once(' ').unwrap();
        let value = format!("(unsigned long long)({expression})");
        writeln!(source, r#"printf("%llu %s\n", {value}, "{expression}");"#).unwrap();
    }
    source.push_str("}\n");

    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join("abi");
    fs::write(program.with_extension("c"), source).unwrap();
    output_of(
        Command::new("powerpc64-linux-gnu-gcc")
            .args(["-static", "-Wall", "-Werror", "-o"])
            .args([&program, &program.with_extension("c")])
            .arg("-iquote")
            .arg(root())
            .arg("-iquote")
            .arg(built("linux")),
    );
    let facts = run(program);

    assert_eq!(claims.lines().count(), facts.lines().count());
    for (rust, c) in claims.lines().zip(facts.lines()) {
        assert_eq!(rust, c, "Rust is on the left and C on the right");
    }
    println!("{} values agree", facts.lines().count());
}
