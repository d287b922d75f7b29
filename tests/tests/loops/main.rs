//! `peerlane loop` and `stream --kernel` on the virtual board. Several runs share each boot.
#![cfg(test)]

mod cards;
mod design;
mod input;
mod streams;
mod watchdog;

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;
use system_tests::{Board, Run, output_of, peerlane, root};

const BOARD: &str = include_str!("../../../examples/virtual-board.toml");
const MM: &str = include_str!("../../../examples/virtual-design.toml");
const ST: &str = include_str!("../../../examples/virtual-design-st.toml");
const VISION: &str = include_str!("../../../examples/virtual-vision.toml");

/// The frames of most runs, in words.
const WORDS: u32 = 256;

/// `loop NAME OPTION...` prints the JSON of a run with NAME.toml and then its exit status, and so
/// does `stream`. `register BUS BAR OFFSET` reads one, and `shown` the count of the design's output.
const SHELL: &str = r#"
K=/usr/share/peerlane/kernels
ended() { echo "{\"status\": $?}"; }
run() {
    command=$1 config=$2; shift 2
    case "$*" in *--kernel*) ;; *) set -- --kernel probe.hsaco "$@" ;; esac
    case "$*" in *--frame-size*) ;; *) set -- --frame-size 1K "$@" ;; esac
    exec peerlane --json $command --config $config.toml "$@"
}
loop() { (run loop "$@"); ended; }
stream() { (run stream "$@"); ended; }
register() {
    base=$(sed -n "$(($2 + 1))s/ .*//p" /sys/bus/pci/devices/0001:$1:00.0/resource)
    word=$(devmem $((base + $3)))
    echo $((word >> 24 | word >> 8 & 0xff00 | (word & 0xff00) << 8 | (word & 0xff) << 24))
}
shown() { register 04 2 0xfff068; }
"#;

static PROBE: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("probe.hsaco");
    let source = root().join("tests/tests/loops/probe.cl");
    output_of(
        peerlane()
            .args(["compile", "--clang=clang-22", "--linker=ld.lld-22"])
            .arg(source)
            .arg("-o")
            .arg(&built),
    );
    built
});

/// A board with `probe.hsaco`, and the designs `mm` and `st`.
fn board() -> Board {
    let board = Board::new().copy(&*PROBE);
    with_design(with_design(board, "mm", MM), "st", ST)
}

/// The same with a grabber and an output card, which `vision` describes.
fn vision_board() -> Board {
    let board = board().model("cards=vision").config(VISION);
    board.file("vision.toml", VISION)
}

fn with_design(board: Board, name: &str, design: &str) -> Board {
    board.file(&format!("{name}.toml"), format!("{BOARD}\n{design}"))
}

/// `text` with a change that must apply.
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

/// The parameters of `probe.cl`.
fn parameters(fault_at: u32, hang_at: u32, offset: u32) -> Vec<u8> {
    let words = [fault_at, hang_at].into_iter().chain([offset; 1024]);
    words.flat_map(u32::to_le_bytes).collect()
}

/// What `probe.cl` makes of the counter's frame `number`, if it has seen all before it.
fn probe_output(number: u32, first_sequence: u32, offset: u32) -> impl Iterator<Item = u32> {
    let sequence = first_sequence.wrapping_add(number).wrapping_mul(5);
    (0..WORDS).map(move |at| {
        let sum = 3 * (number * WORDS + at) + 7 * (number + 1) + offset;
        sum.wrapping_add(sequence)
    })
}

/// The sum of its first so many outputs, as an output's checksum register has it.
fn probe_checksum(frames: u32, first_sequence: u32, offset: u32) -> u32 {
    let words = (0..frames).flat_map(|number| probe_output(number, first_sequence, offset));
    words.fold(0, u32::wrapping_add)
}

/// What one run said.
#[derive(Debug)]
struct Said {
    json: Value,
    status: u64,
}

/// Boots, and gives what each of the script's `N` runs said.
#[track_caller]
fn runs<const N: usize>(board: Board, script: &str) -> ([Said; N], Run) {
    let run = board.run(&format!("{SHELL}{script}")).exits(0);
    let said = |pair: &[Value]| Said {
        json: pair[0].clone(),
        status: number(&pair[1]["status"]),
    };
    let all = Vec::from_iter(run.json().chunks(2).map(said));
    (all.try_into().unwrap(), run)
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// The numbers on the lines that the script began with `word`.
fn noted(run: &Run, word: &str) -> Vec<u64> {
    let rests = run
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix(word));
    rests.map(|rest| rest.trim().parse().unwrap()).collect()
}

/// How many frames `output` or `output_card` found good, and how many bad.
fn judged_by(output: &str, run: &Run) -> [u64; 2] {
    ["good", "bad"].map(|key| number(&run.report[output][key]))
}

impl Said {
    /// Frames, lost and corrupt.
    #[track_caller]
    fn counts(&self) -> [u64; 3] {
        ["frames", "lost", "corrupt"].map(|key| number(&self.json[key]))
    }

    #[track_caller]
    fn is_clean(&self, route: &str, frames: u64) {
        let found = (self.status, self.counts(), self.json["route"].as_str());
        assert_eq!(found, (0, [frames, 0, 0], Some(route)), "{self:?}");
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
