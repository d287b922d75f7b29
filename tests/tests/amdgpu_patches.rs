//! The form of the patches to Linux. `scripts/upkeep/compare-amdgpu` tests what they do.

#![cfg(test)]

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use system_tests::{built, output_of, root};

fn patches() -> Vec<PathBuf> {
    let files = root().join("bsp-layer/recipes-kernel/linux/files");
    let mut find = Command::new("find");
    find.arg(files).args(["-mindepth", "2", "-type", "f"]);
    output_of(&mut find).lines().map(PathBuf::from).collect()
}

#[test]
fn checkpatch_finds_nothing_but_the_missing_sign_off() {
    let checkpatch = built("linux").join("scripts/checkpatch.pl");
    for patch in patches() {
        let mut command = Command::new(&checkpatch);
        command.args(["--no-tree", "--no-signoff", "--show-types"]);
        // This one is not for upstream, and serves both sides of a change within 6.12.
        if patch.parent().unwrap().ends_with("fsl-pci") {
            command.arg("--ignore=LINUX_VERSION_CODE,CONSTANT_COMPARISON");
        }
        // Given by name, a file that Git tracks would be taken for source.
        command.arg("-").stdin(File::open(&patch).unwrap());
        let output = command.output().unwrap();
        let findings = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{}: {findings}", patch.display());
    }
}

#[test]
fn each_patch_names_its_upstream_status_and_its_test() {
    for patch in patches() {
        let text = fs::read_to_string(&patch).unwrap();
        for field in ["Upstream-Status: ", "Test: "] {
            let lines = text.lines().filter(|line| line.starts_with(field));
            assert_eq!(lines.count(), 1, "{field}in {}", patch.display());
        }
    }
}
