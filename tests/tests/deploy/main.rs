//! `scripts/deploy`, on files, mocks and loop devices of the tests' own.
#![cfg(test)]

mod card;
mod server;
mod u_boot;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use system_tests::{bash, output_of};
use tempfile::TempDir;

/// Makes what BitBake would leave in images/, with a few bytes for Linux.
const BUILD: &str = r#"
mkdir -p images/peerlane tftp rootfs/etc && echo board >rootfs/etc/hostname && cd images
seq 1000 | gzip | uimage
echo '/dts-v1/; / { };' | dtc -o peerlane/board.dtb
echo '  "ram": 1073741824,' >peerlane/plan.json
boot_script pci=pcie_bus_safe pcie_port_pm=off
seq 2000000 | head -c 8M >dated.wic && echo 4M,4M | sfdisk -q dated.wic 2>/dev/null
ln -s dated.wic peerlane-image-images.rootfs.wic
tar -czf peerlane-image-images.rootfs.tar.gz -C ../rootfs .
"#;
const PRELUDE: &str = r#"
PATH=/usr/bin:/usr/sbin
uimage() { cat >linux; mkimage -A powerpc -O linux -T kernel -C gzip -a 0 -e 0 -d linux "$@" uImage; }
boot_script() {
    echo "$*" >peerlane/bootargs
    "$PROJECT/yocto/recipes-peerlane/peerlane-plan/files/make-boot-script" peerlane
}
deploy() { "$PROJECT/scripts/deploy" "$@"; }
"#;
/// Options that put the image on a server.
const SERVER: &str = "--tftp tftp --nfs nfs --server 10.0.2.2";

/// A folder with `images/` and an empty `tftp/`.
struct Bench(TempDir);

/// What one run said.
#[derive(Debug)]
struct Said {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Bench {
    fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.sh(BUILD);
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn bash(&self, script: &str) -> Command {
        bash(self.0.path(), &format!("{PRELUDE}{script}"))
    }

    /// Runs a script that must succeed.
    fn sh(&self, script: &str) -> String {
        output_of(&mut self.bash(script))
    }

    /// Runs a script, with `typed` as its input.
    fn answering(&self, typed: &str, script: &str) -> Said {
        let mut command = self.bash(script);
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        // A refusal may end it before it reads.
        let _ = child.stdin.take().unwrap().write_all(typed.as_bytes());
        let output = child.wait_with_output().unwrap();
        Said {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn refuses(&self, script: &str, cause: &str) {
        let said = self.answering("", script);
        let is_refusal = said.status == 2 && said.stdout.is_empty();
        assert!(
            is_refusal && said.stderr.contains(cause),
            "{script}: {said:?}"
        );
    }
}

#[test]
fn files_that_would_not_boot_are_refused_before_anything_is_written() {
    let bench = Bench::new();
    let cases = [
        ("rm uImage", "cannot read"),
        ("echo ELF >uImage", "no uImage for PowerPC"),
        ("echo | uimage -A arm", "no uImage for PowerPC"),
        ("echo | uimage -C lzma", "compress it with gzip"),
        ("truncate -s 200 uImage", "cut short"),
        ("echo | gzip | uimage -a 3800000", "ends above 56 MiB"),
        ("truncate -s 20 peerlane/board.dtb", "no whole device tree"),
        ("truncate -s 99 peerlane/boot.scr", "no whole boot script"),
        ("echo >peerlane/boot.scr", "no whole boot script"),
        ("truncate -s 0 dated.wic", "no image of a card"),
        ("truncate -s 7M dated.wic", "cut short"),
        ("rm dated.wic", "IMAGE_FSTYPES"),
        ("cp dated.wic other.rootfs.wic", "choose one with --image"),
    ];
    for (change, cause) in cases {
        bench.sh(&format!("rm -rf bad; cp -a images bad; cd bad; {change}"));
        bench.refuses("deploy bad --card card.img", cause);
    }
    let server = format!("deploy images --dry-run {SERVER}");
    bench.refuses("cd images; boot_script \"a'; reset; '\"", "cannot take");
    bench.sh("cd images; boot_script {1..200}");
    bench.refuses(&server, "U-Boot takes 511");
    bench.sh("cd images; cp uImage peerlane/boot.scr");
    bench.refuses(&server, "too old");
    bench.refuses("deploy images --card card.img --nfs nfs", "either --card");
    bench.refuses("deploy images --card --yes", "needs a value");
    assert!(!bench.path("card.img").exists());
}

#[test]
fn a_dry_run_prints_the_commands_and_writes_nothing() {
    let bench = Bench::new();
    let commands = bench.sh(&format!("deploy images {SERVER} --dry-run --json"));
    assert!(commands.ends_with("\"run peerlane_boot\"]}\n"));
    assert!(!bench.path("nfs").exists());
}
