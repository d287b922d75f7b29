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

/// The product's crates, in the order of the table.
fn crates() -> Vec<String> {
    let page = text("ARCHITECTURE.md");
    let rows = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("/` |"));
    rows.map(|(name, _)| name.to_owned())
        .filter(|it| root().join(it).join("Cargo.toml").exists())
        .collect()
}

#[test]
fn a_crate_uses_only_those_above_it_in_the_table() {
    let crates = crates();
    let workspace = text("Cargo.toml");
    let listed = workspace
        .lines()
        .filter_map(|line| line.split_once(" = { path = "));
    assert!(
        listed
            .map(|(name, _)| name)
            .all(|name| crates.contains(&name.to_owned()))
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

/// A path in a crate, without `crate::`.
type Names = Vec<String>;

/// The paths that `code` starts with: several, if it ends in a list. Leaves what follows them.
fn paths(code: &mut &str) -> Vec<Names> {
    *code = code.trim_start();
    if code.starts_with('{') {
        let mut all = Vec::new();
        while !code.starts_with('}') {
            *code = &code[1..];
            all.extend(paths(code));
            *code = &code[code.find([',', '}']).unwrap()..];
        }
        *code = &code[1..];
        return all;
    }
    let end = code.find(|it: char| !it.is_alphanumeric() && !"_*".contains(it));
    let (word, rest) = code.split_at(end.unwrap());
    // A new name counts as a last step, so that a path ends in what it is called.
    let more = rest.strip_prefix("::").or(rest.strip_prefix(" as "));
    *code = more.unwrap_or(rest);
    let first = vec![word.to_owned()];
    match word {
        "" => Vec::new(),
        _ if more.is_none() || code.starts_with('<') => vec![first],
        _ => Vec::from_iter(
            paths(code)
                .into_iter()
                .map(|it| [first.clone(), it].concat()),
        ),
    }
}

/// The code of each module of a crate, without comments and tests.
struct Modules(BTreeMap<Names, String>);

impl Modules {
    fn of(name: &str) -> Self {
        let folder = root().join(name).join("src");
        let module = |file: PathBuf| {
            let path = file.strip_prefix(&folder).unwrap().with_extension("");
            let names = path.iter().map(|it| it.display().to_string());
            let names = names.filter(|it| !["lib", "main", "mod"].contains(&it.as_str()));
            let code = text(&file);
            let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let lines = code.lines().filter(|line| !line.trim().starts_with("//"));
            let code = String::from_iter(lines.flat_map(|it| [it, "\n"]));
            (names.collect(), code)
        };
        let is_rust = |file: &PathBuf| file.extension().unwrap() == "rs";
        let files = sources(&folder).into_iter().filter(is_rust);
        Self(files.map(module).collect())
    }

    /// The paths that start at each `word` in `module`.
    fn after(&self, module: &[String], word: &str) -> Vec<Names> {
        let code = &self.0[module];
        let is_inside = |at| code[..at].ends_with(|it: char| it.is_alphanumeric() || it == ':');
        let starts = code.match_indices(word).filter(|it| !is_inside(it.0));
        let found = starts.flat_map(|(at, _)| paths(&mut code[at..].trim_start_matches("use ")));
        found.collect()
    }

    /// The module that defines what `module` calls `path`, whoever passes the name on.
    fn home(&self, module: &[String], path: &[String]) -> Names {
        let Some((first, rest)) = path.split_first() else {
            return module.to_vec();
        };
        let child = [module, &path[..1]].concat();
        match first.as_str() {
            "crate" => self.home(&[], rest),
            "super" => self.home(&module[..module.len() - 1], rest),
            "self" => self.home(module, rest),
            _ if self.0.contains_key(&child) => self.home(&child, rest),
            _ => {
                let mut imports = self.after(module, "use ").into_iter();
                match imports.find(|it| it[0] != *first && it.last() == Some(first)) {
                    Some(import) => self.home(module, &[&import, rest].concat()),
                    None => module.to_vec(),
                }
            }
        }
    }

    /// The imports that close a circle. A folder counts as one to those outside it, and a
    /// `lib.rs` or `mod.rs` as using all that is under it.
    fn circles(&self) -> Vec<String> {
        let mut uses = BTreeMap::<(Names, Names), BTreeSet<String>>::new();
        for module in self.0.keys() {
            if let Some((_, parent)) = module.split_last() {
                uses.entry((parent.to_vec(), module.clone())).or_default();
            }
            for path in ["crate::", "super::"]
                .map(|it| self.after(module, it))
                .concat()
            {
                let home = self.home(module, &path);
                let shared = module.iter().zip(&home).take_while(|(a, b)| a == b).count();
                let cut = |it: &Names| it[..it.len().min(shared + 1)].to_vec();
                if shared < module.len() {
                    let why = format!("{} uses {}", module.join("::"), path.join("::"));
                    uses.entry((cut(module), cut(&home)))
                        .or_default()
                        .insert(why);
                }
            }
        }
        let leads = |from: &Names, to: &Names| {
            let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
            while let Some(at) = next.pop() {
                let used = uses.keys().filter(|it| it.0 == *at).map(|it| &it.1);
                next.extend(used.filter(|it| seen.insert(*it)));
            }
            seen.contains(to)
        };
        let closing = uses.iter().filter(|((from, to), _)| leads(to, from));
        closing.flat_map(|it| it.1.clone()).collect()
    }
}

#[test]
fn imports_run_one_way() {
    let all = crates()
        .into_iter()
        .map(|name| (name.clone(), Modules::of(&name).circles()));
    let found = BTreeMap::from_iter(all.filter(|it| !it.1.is_empty()));
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let circles = |back: &str| {
        let files = [
            ("", "pub use a::A; pub use b::{B, C}; struct Top;"),
            ("a", "use crate::b::B;"),
            ("b", "pub use inner::B; pub struct C;"),
            ("b inner", back),
        ];
        let names = |path: &str| path.split_whitespace().map(str::to_owned).collect();
        Modules(
            files
                .map(|(path, code)| (names(path), code.to_owned()))
                .into(),
        )
        .circles()
    };
    assert_eq!(circles("use std::fs;"), [""; 0]);
    for back in [
        "use crate::a::A;",
        "use crate::A;",
        "use crate::{\n    B as Same, a::{self},\n};",
        "let it = super::super::A::new();",
        "use super::C;",
        "use crate::Top;",
    ] {
        assert_ne!(circles(back), [""; 0], "{back}");
    }
}
