//! What people build on: the Rust and C libraries, the man pages and the completions.
#![cfg(test)]

mod c;
mod manual;
mod on_board;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use system_tests::{built, output_of, root};

const BOARD: &str = include_str!("../../../examples/virtual-board.toml");
const MM: &str = include_str!("../../../examples/virtual-design.toml");

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| built("library"));

/// The library, as it is installed for `host` or `e5500`.
fn installed(machine: &str) -> PathBuf {
    LIBRARY.join(machine).join("usr")
}

/// Builds a program as its users would, with `compiler` and the flags that pkg-config gives.
fn compile(source: &str, machine: &str, compiler: &str) -> PathBuf {
    // Two tests may build one program at once.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(std::thread::current().name().unwrap().replace(':', "-"))
        .join(compiler.replace(' ', ""));
    std::fs::create_dir_all(&folder).unwrap();
    let program = folder.join(Path::new(source).file_stem().unwrap());
    let script = format!(
        r#"{compiler} -O2 -Wall -Wextra -Wpedantic -Werror "$1" -o "$2" $(pkg-config $3 --cflags --libs peerlane)"#
    );
    let linking = if compiler.contains("-static") {
        "--static"
    } else {
        ""
    };
    output_of(
        Command::new("sh")
            .args(["-ec", &script, "sh"])
            .args([&root().join(source), &program])
            .arg(linking)
            .env("PKG_CONFIG_SYSROOT_DIR", LIBRARY.join(machine))
            .env(
                "PKG_CONFIG_LIBDIR",
                installed(machine).join("lib/pkgconfig"),
            ),
    );
    program
}

fn for_the_board(source: &str) -> PathBuf {
    compile(
        source,
        "e5500",
        "powerpc64-linux-gnu-gcc -mcpu=e5500 -static -s",
    )
}
