//! What ARCHITECTURE.md says of who may use whom.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use system_tests::root;

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(root().join(folder)).into_iter().flatten();
    all.map(|entry| entry.unwrap().path()).collect()
}

/// The source files at or under `path`.
fn sources(path: &Path) -> Vec<PathBuf> {
    match path.extension().and_then(|it| it.to_str()) {
        None => entries(path).iter().flat_map(|it| sources(it)).collect(),
        Some("rs" | "cl" | "cu") if !path.ends_with("tests.rs") => vec![path.to_owned()],
        Some(_) => Vec::new(),
    }
}

/// The files under `folder` that have `word`, in any case.
fn mentions(folder: &str, word: &str) -> Vec<String> {
    let has = |file: &PathBuf| text(file).to_lowercase().contains(word);
    let found = sources(Path::new(folder)).into_iter().filter(has);
    found
        .map(|it| it.file_name().unwrap().display().to_string())
        .collect()
}

#[test]
fn a_crate_uses_only_those_above_it_in_the_table() {
    let page = text("ARCHITECTURE.md");
    let rows = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("/` |"));
    let crates = rows
        .map(|(name, _)| name)
        .filter(|it| root().join(it).join("Cargo.toml").exists());
    let crates = Vec::from_iter(crates);
    let workspace = text("Cargo.toml");
    let listed = workspace
        .lines()
        .filter_map(|line| line.split_once(" = { path = "));
    assert!(
        listed
            .map(|(name, _)| name)
            .all(|name| crates.contains(&name))
    );
    for (index, name) in crates.iter().enumerate() {
        let manifest = text(format!("{name}/Cargo.toml"));
        for later in &crates[index..] {
            let is_used = [".workspace", " = "]
                .iter()
                .any(|it| manifest.contains(&format!("\n{later}{it}")));
            assert!(!is_used, "{name} uses {later}");
        }
    }
}

#[test]
fn the_pipeline_knows_no_board_and_the_gpus_no_fpga() {
    assert_eq!(mentions("peerlane/src", "board_t1040"), ["t1040.rs"]);
    for gpu in ["gpu-e9171/src", "gpu-cuda/src"] {
        assert_eq!(mentions(gpu, "qdma"), [""; 0]);
        assert_eq!(mentions(gpu, "xilinx"), [""; 0]);
    }
}

/// Holds the modules in `folder` to having no circle, where each names another after `prefix`.
fn has_no_circle(folder: &Path, prefix: &str) {
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for entry in entries(folder) {
        let name = entry.file_stem().unwrap().display().to_string();
        let used = uses.entry(name.clone()).or_default();
        for file in sources(&entry) {
            let code = text(&file);
            let code = code.split("#[cfg(test)]\nmod tests").next().unwrap();
            let lines = code.lines().filter(|line| !line.trim().starts_with("//"));
            for path in lines.flat_map(|line| line.split(prefix).skip(1)) {
                let word = path
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
                    .next();
                used.extend(word.filter(|it| *it != name).map(str::to_owned));
            }
        }
        if entry.is_dir() {
            has_no_circle(&entry, "super::");
        }
    }
    // A name that is no module comes from the parent, which uses them all.
    while let Some(leaf) = uses
        .iter()
        .find(|it| it.1.is_empty())
        .map(|it| it.0.clone())
    {
        uses.remove(&leaf);
        uses.values_mut().for_each(|used| _ = used.remove(&leaf));
    }
    assert!(uses.is_empty(), "{}: {uses:#?}", folder.display());
}

#[test]
fn imports_run_one_way() {
    for folder in ["peerlane/src", "config/src", "ring/src"] {
        has_no_circle(Path::new(folder), "crate::");
    }
}
