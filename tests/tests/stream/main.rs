//! `peerlane stream` on the virtual board. Several streams share each boot.
#![cfg(test)]

mod clean;
mod counts;
mod direct;
mod fallback;
mod faults;
mod files;
mod prefetch;
mod qdma;
#[path = "../said/mod.rs"]
mod said;
mod signals;

use said::*;
use system_tests::{Board, Run};

const MIB: u64 = 1 << 20;

/// `via ROUTE DESIGN OPTION...` prints a stream's JSON, and `ended` then adds its exit status.
/// `stream` is `via bounce`.
const SHELL: &str = r#"
ended() { echo "{\"status\": $?}"; }
via() {
    route=$1 design=$2; shift 2
    peerlane --json stream --route $route --config $design.toml "$@"; ended
}
stream() { via bounce "$@"; }
"#;

/// A board with the designs `mm` and `st`.
fn board() -> Board {
    with_design(with_design(Board::new(), "mm", MM), "st", ST)
}

/// A design whose rings are too short to take in a whole run that overruns.
fn with_short_rings(board: Board, name: &str, design: &str) -> Board {
    let config = edited(BOARD, "[stream]", "[stream]\nslots = 8") + design;
    board.file(&format!("{name}.toml"), config)
}

/// `design`, with a camera that takes so many nanoseconds for a frame.
fn paced(design: &str, period: u32) -> String {
    let write = format!("start = [{{ register = 0xff_f018, value = {period} }},");
    edited(design, "start = [", &write)
}

/// A design that allows no direct route.
fn without_direct(design: &str) -> &str {
    &design[design.find("[source]").unwrap()..]
}

/// Boots, and gives what each of the script's `N` streams said.
#[track_caller]
fn streams<const N: usize>(board: Board, script: &str) -> ([Said; N], Run) {
    said_in(board, &format!("{SHELL}{script}"))
}

/// How many frames the FPGA's output found good, and how many bad.
fn judged_by_board(run: &Run) -> [u64; 2] {
    judged_by("output", run)
}

impl Said {
    #[track_caller]
    fn is_clean(&self, frames: u64) {
        self.is_clean_on("bounce", frames);
    }
}
