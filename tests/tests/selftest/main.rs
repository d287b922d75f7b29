//! `peerlane selftest` on the virtual board. Several runs share each boot.
//!
//! The board ends a run that reads a BAR which it cannot reach, so each test also shows that the
//! self-test did not.
#![cfg(test)]

mod faulty;
mod runs;
mod sound;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use system_tests::{Board, Run};

const BOARD: &str = include_str!("../../../examples/virtual-board.toml");
const MM: &str = include_str!("../../../examples/virtual-design.toml");
const ST: &str = include_str!("../../../examples/virtual-design-st.toml");
const VISION: &str = include_str!("../../../examples/virtual-vision.toml");

/// The steps that send frames of their own through the scratch memory.
const LOOPBACK: [&str; 4] = ["order-pull", "order-push", "loop-pull", "loop-push"];

/// All that need a way between the FPGA and the GPU.
fn direct_steps() -> Vec<&'static str> {
    [&LOOPBACK[..], &["direct-pull", "direct-push", "loop-ends"]].concat()
}

/// `selftest NAME OPTION...` prints the JSON, and then that name and the exit status. `poke FUNCTION OFFSET OCTAL`
/// writes a byte of configuration space. The example kernels are put aside, to save time.
const SHELL: &str = r#"
[ ! -e /usr/share/peerlane/kernels ] || mv /usr/share/peerlane/kernels .
ended() { echo "{\"status\": $?, \"name\": \"$1\"}"; }
selftest() { name=$1; shift; peerlane --json selftest --frames ${frames:-5} "$@"; ended $name; }
poke() { printf "\\$3" | dd of=/sys/bus/pci/devices/0001:$1/config bs=1 seek=$2 conv=notrunc 2>/dev/null; }
"#;

/// `text` with a change that must apply.
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

/// A configuration with small frames, which cost the models little.
fn config(design: &str) -> String {
    edited(BOARD, "frame_size = \"1 MiB\"", "frame_size = \"64 KiB\"") + design
}

/// The same, asking for one route.
fn config_for(route: &str) -> String {
    edited(&config(MM), "\"auto\"", &format!("{route:?}"))
}

fn board() -> Board {
    Board::new().config(&edited(&config(MM), "\"64 MiB\"", "\"2 MiB\""))
}

/// What one self-test said.
#[derive(Debug)]
struct Said {
    json: Value,
    status: u64,
}

/// Boots, and gives what each of the script's self-tests said, by name.
#[track_caller]
fn selftests(board: Board, script: &str) -> (BTreeMap<String, Said>, Run) {
    let run = board.run(&format!("{SHELL}{script}")).exits(0);
    let said = |pair: &[Value]| {
        let (json, status) = (pair[0].clone(), pair[1]["status"].as_u64().unwrap());
        (text(&pair[1]["name"]).to_owned(), Said { json, status })
    };
    (run.json().chunks(2).map(said).collect(), run)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Said {
    fn steps(&self) -> &[Value] {
        self.json["steps"].as_array().unwrap()
    }

    fn steps_that(&self, result: &str) -> Vec<&str> {
        let steps = self.steps().iter().filter(|step| step["result"] == result);
        steps.map(|step| text(&step["step"])).collect()
    }

    fn observations(&self) -> impl Iterator<Item = &Value> {
        let steps = self.steps().iter();
        steps.flat_map(|step| step["observations"].as_array().unwrap())
    }

    #[track_caller]
    fn observed(&self, what: &str) -> &str {
        text(&self.observations().find(|it| it["what"] == what).unwrap()["observed"])
    }

    #[track_caller]
    fn finds(&self, severity: &str, words: &str) {
        let is_it = |finding: &Value| {
            let whole = format!("{}; {}", text(&finding["message"]), text(&finding["fix"]));
            finding["severity"] == severity && whole.contains(words)
        };
        let findings = self.json["findings"].as_array().unwrap();
        assert!(findings.iter().any(is_it), "no {words:?} in {findings:#?}");
    }

    /// It stopped there, and named the cause.
    #[track_caller]
    fn fails_at(&self, step: &str, cause: &str) {
        assert_eq!(
            (self.status, self.steps_that("failed")),
            (1, vec![step]),
            "{}",
            self.json["findings"]
        );
        assert_eq!(self.steps().last().unwrap()["step"], step);
        self.finds("error", cause);
    }

    /// It went all the way, with no kernel to run.
    #[track_caller]
    fn passes_without(&self, ruled_out: &[&str]) {
        let ruled_out = BTreeSet::from_iter([ruled_out, &["kernel"]].concat());
        assert_eq!(
            (
                self.status,
                BTreeSet::from_iter(self.steps_that("ruled-out"))
            ),
            (0, ruled_out),
            "{}",
            self.json["findings"]
        );
        assert_eq!(self.steps().last().unwrap()["step"], "errors");
    }
}
