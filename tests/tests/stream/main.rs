//! `peerlane stream` on the virtual board. Several streams share each boot.
#![cfg(test)]

mod clean;
mod direct;
mod fallback;
mod faults;
mod files;
mod signals;

use serde_json::Value;
use system_tests::{Board, Run};

const BOARD: &str = include_str!("../../../examples/virtual-board.toml");
const MM: &str = include_str!("../../../examples/virtual-design.toml");
const ST: &str = include_str!("../../../examples/virtual-design-st.toml");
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

fn with_design(board: Board, name: &str, design: &str) -> Board {
    board.file(&format!("{name}.toml"), format!("{BOARD}\n{design}"))
}

/// `text` with a change that must apply.
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

/// A design that allows no direct route.
fn without_direct(design: &str) -> &str {
    &design[design.find("[source]").unwrap()..]
}

/// What one `peerlane stream` said.
#[derive(Debug)]
struct Said {
    json: Value,
    status: u64,
}

/// Boots, and gives what each of the script's `N` streams said.
#[track_caller]
fn streams<const N: usize>(board: Board, script: &str) -> ([Said; N], Run) {
    let run = board.run(&format!("{SHELL}{script}")).exits(0);
    let said = |pair: &[Value]| Said {
        json: pair[0].clone(),
        status: number(&pair[1]["status"]),
    };
    (
        Vec::from_iter(run.json().chunks(2).map(said))
            .try_into()
            .unwrap(),
        run,
    )
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// How many frames the FPGA's output found good, and how many bad.
fn judged_by_board(run: &Run) -> [u64; 2] {
    ["good", "bad"].map(|key| number(&run.report["output"][key]))
}

impl Said {
    /// Frames, lost and corrupt.
    #[track_caller]
    fn counts(&self) -> [u64; 3] {
        ["frames", "lost", "corrupt"].map(|key| number(&self.json[key]))
    }

    #[track_caller]
    fn is_clean(&self, frames: u64) {
        self.is_clean_on("bounce", frames);
    }

    #[track_caller]
    fn is_clean_on(&self, route: &str, frames: u64) {
        assert_eq!(
            (self.status, self.counts()),
            (0, [frames, 0, 0]),
            "{self:?}"
        );
        assert_eq!(self.json["route"], route);
    }

    #[track_caller]
    fn fails(&self, status: u64, cause: &str) {
        let error = self.json["error"].as_str().unwrap_or_default();
        assert!(
            self.status == status && error.contains(cause),
            "no {cause:?} in {self:?}"
        );
    }
}
