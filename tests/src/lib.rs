//! What the whole-system tests share: the project's builds, and the virtual board.

// A harness reports by panicking.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod board;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use board::{Board, Run};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Runs a program that must succeed, and gives its stdout.
pub fn output_of(command: &mut Command) -> String {
    let output = command
        .stdin(Stdio::null())
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The folder that `scripts/build/NAME` makes: `linux`, `initramfs`, `peerlane` and so on.
pub fn built(name: &str) -> PathBuf {
    output_of(&mut Command::new(root().join("scripts/build").join(name)))
        .trim_end()
        .into()
}

/// The `peerlane` program for this machine.
pub fn peerlane() -> Command {
    Command::new(built("peerlane").join("host/peerlane"))
}

/// Debian's own QEMU, which has none of our models.
pub fn stock_qemu() -> PathBuf {
    built("qemu-stock").join("qemu-system-ppc64")
}

/// Linux's own tree for the board.
pub fn stock_dtb() -> PathBuf {
    built("linux").join("arch/powerpc/boot/dts/fsl/t1040rdb.dtb")
}

/// Builds one of `tests/programs` for the e5500.
pub fn example(name: &str) -> PathBuf {
    output_of(Command::new(root().join("scripts/build/program")).arg(name))
        .trim_end()
        .into()
}

/// Writes the board's initramfs (BusyBox and the modules) to `to`, with the folder `overlay` laid
/// over it. An `init` in there replaces ours.
pub fn initramfs(overlay: &Path, to: &Path) {
    let script = r#". "$1/scripts/lib/common.sh"; cat "$2/root.cpio" <(archive "$3") >"$4""#;
    output_of(
        Command::new("bash")
            .args(["-c", script, "initramfs"])
            .args([root(), &built("initramfs"), overlay, to]),
    );
}

/// The folder of outside test files, for a test that is ignored without `cfg(has = "data")`.
pub fn outside_data() -> PathBuf {
    std::env::var_os("PEERLANE_DATA")
        .expect("PEERLANE_DATA names a folder")
        .into()
}

/// Bash in `folder`, stopping at the first failure, with the checkout in `$PROJECT`.
pub fn bash(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-ec", script]);
    command.env("PROJECT", root()).current_dir(folder);
    command
}
