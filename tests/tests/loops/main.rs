//! `peerlane loop` and `stream --kernel` on the virtual board. Several runs share each boot.
#![cfg(test)]

mod cards;
mod clocks;
mod combinations;
mod debug_linux;
mod design;
mod failsafe;
mod files;
mod hdp;
mod input;
mod lost_requests;
mod overlap;
mod page_faults;
mod probe;
mod qdma;
#[path = "../said/mod.rs"]
mod said;
mod streams;
mod user_queues;
mod watchdog;

use std::path::PathBuf;
use std::sync::LazyLock;

use said::*;
use system_tests::{Board, Run, output_of, peerlane, root};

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

static PROBE: LazyLock<PathBuf> = LazyLock::new(|| compiled("probe"));

fn compiled(name: &str) -> PathBuf {
    let built = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.hsaco"));
    let source = root().join(format!("tests/tests/loops/{name}.cl"));
    output_of(
        peerlane()
            .args(["compile", "--clang=clang-22", "--linker=ld.lld-22"])
            .arg(source)
            .arg("-o")
            .arg(&built),
    );
    built
}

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

/// Boots, and gives what each of the script's `N` runs said.
#[track_caller]
fn runs<const N: usize>(board: Board, script: &str) -> ([Said; N], Run) {
    said_in(board, &format!("{SHELL}{script}"))
}

/// The numbers on the lines that the script began with `word`.
fn noted(run: &Run, word: &str) -> Vec<u64> {
    let rests = run
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix(word));
    rests.map(|rest| rest.trim().parse().unwrap()).collect()
}
