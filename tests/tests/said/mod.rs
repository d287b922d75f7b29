//! What the tests of `stream` and `loop` share: the example designs, and the result of a run.

use serde_json::Value;
use system_tests::{Board, Run};

pub const BOARD: &str = include_str!("../../../examples/virtual-board.toml");
pub const MM: &str = include_str!("../../../examples/virtual-design.toml");
pub const ST: &str = include_str!("../../../examples/virtual-design-st.toml");

pub fn with_design(board: Board, name: &str, design: &str) -> Board {
    board.file(&format!("{name}.toml"), format!("{BOARD}\n{design}"))
}

/// `text` with a change that must apply.
pub fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

/// What one run said.
#[derive(Debug)]
pub struct Said {
    pub json: Value,
    pub status: u64,
}

/// Boots, and gives what each of the script's `N` runs said: its JSON, and then its status.
#[track_caller]
pub fn said_in<const N: usize>(board: Board, script: &str) -> ([Said; N], Run) {
    let run = board.run(script).exits(0);
    let said = |pair: &[Value]| Said {
        json: pair[0].clone(),
        status: number(&pair[1]["status"]),
    };
    let all = Vec::from_iter(run.json().chunks(2).map(said));
    (all.try_into().unwrap(), run)
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// How many frames `output` or `output_card` found good, and how many bad.
pub fn judged_by(output: &str, run: &Run) -> [u64; 2] {
    ["good", "bad"].map(|key| number(&run.report[output][key]))
}

impl Said {
    /// Frames, lost and corrupt.
    #[track_caller]
    pub fn counts(&self) -> [u64; 3] {
        ["frames", "lost", "corrupt"].map(|key| number(&self.json[key]))
    }

    #[track_caller]
    pub fn is_clean_on(&self, route: &str, frames: u64) {
        let found = (self.status, self.counts(), self.json["route"].as_str());
        assert_eq!(found, (0, [frames, 0, 0], Some(route)), "{self:?}");
    }

    #[track_caller]
    pub fn fails(&self, status: u64, cause: &str) {
        let error = self.json["error"].as_str().unwrap_or_default();
        assert!(
            self.status == status && error.contains(cause),
            "no {cause:?} in {self:?}"
        );
    }
}
