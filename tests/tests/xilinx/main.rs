//! The bitstreams that people have: other DMA engines, Xilinx's examples, and descriptions that are wrong.
#![cfg(test)]

mod engines;
mod examples;
mod mistakes;
#[path = "../said/mod.rs"]
mod said;

use std::path::PathBuf;
use std::sync::LazyLock;

use said::*;
use system_tests::{Board, Run, output_of, peerlane, root};

/// `say ARGUMENT...` prints a command's JSON and then its exit status. `stream` and `loop` take a
/// route, the name of a design and a frame size first.
const SHELL: &str = r#"
say() { peerlane --json "$@"; echo "{\"status\": $?}"; }
run() {
    command=$1 route=$2 design=$3 size=$4; shift 4
    say $command --route $route --config $design.toml --frame-size $size "$@"
}
stream() { run stream "$@"; }
loop() { run loop "$@" --kernel copy.hsaco; }
"#;

static COPY: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("copy.hsaco");
    let source = root().join("tests/benchmark/copy.cl");
    output_of(peerlane().arg("compile").arg(source).arg("-o").arg(&built));
    built
});

/// A board with `copy.hsaco`, an FPGA with these BARs, and these designs by their names.
fn board_with(bars: &str, designs: &[(&str, &str)]) -> Board {
    let config = edited(BOARD, r#"["256 KiB", "16 MiB prefetchable"]"#, bars);
    // A table keeps the virtual board's own design out.
    let board = Board::new().config(&format!("{config}\n[direct]"));
    designs
        .iter()
        .fold(board.copy(&*COPY), |board, (name, design)| {
            board.file(&format!("{name}.toml"), format!("{config}\n{design}"))
        })
}

#[track_caller]
fn runs<const N: usize>(board: Board, script: &str) -> ([Said; N], Run) {
    said_in(board, &format!("{SHELL}{script}"))
}
