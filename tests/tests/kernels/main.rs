//! Kernels, from `peerlane compile` through the real driver to the model's shader core.
//!
//! What runs in the guest is in `tests/programs/src/bin/run_kernels`.
#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod chain_files;
mod chains;
mod compile;
mod examples;
mod judges;
mod results;
mod rules;
mod runs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use system_tests::{Board, built, output_of, root};
use tempfile::TempDir;

const RUN: &str = "./run_kernels 0001:03:00.0";
const SIGNATURE: &str = "global const uint *in, global uint *out, global const void *parameters, \
    global void *state, global const peerlane_frame *frame";

fn board() -> Board {
    Board::new().example("run_kernels")
}

fn compiler() -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| built("peerlane").join("host/peerlane"));
    let mut command = Command::new(&*PROGRAM);
    command.arg("compile");
    command
}

/// The file, and what the command said of it.
fn compiled(source: &Path) -> (Vec<u8>, serde_json::Value) {
    let scratch = TempDir::new().unwrap();
    let out = scratch.path().join("kernel.hsaco");
    let said = output_of(compiler().arg(source).arg("--json").arg("--out").arg(&out));
    (fs::read(out).unwrap(), serde_json::from_str(&said).unwrap())
}

fn source_with(body: &str) -> String {
    format!(
        "PEERLANE_LAUNCH(.input_bytes_per_item = 4);\nkernel void k({SIGNATURE})\n{{\n{body}\n}}\n"
    )
}

fn kernel_with(body: &str) -> Vec<u8> {
    kernel_of(&source_with(body))
}

fn kernel_of(text: &str) -> Vec<u8> {
    let scratch = TempDir::new().unwrap();
    let source = scratch.path().join("k.cl");
    fs::write(&source, text).unwrap();
    compiled(&source).0
}
