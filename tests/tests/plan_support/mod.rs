//! Configurations and trees for the tests of planning and applying.

#![allow(
    dead_code,
    clippy::unwrap_used,
    reason = "each test uses a part, and reports by panicking"
)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use system_tests::{output_of, peerlane, stock_dtb};
use tempfile::TempDir;

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| peerlane().get_program().into());
pub static STOCK: LazyLock<PathBuf> = LazyLock::new(stock_dtb);

/// The default board with `settings` such as `pool.size = "8M"` changed or added.
pub fn config(settings: &[&str]) -> String {
    let defaults = [
        "board.ram = '2 GiB'",
        "board.controller = 'pcie@ffe250000'",
        "fpga.bars = ['256 KiB', '16 MiB prefetchable']",
    ];
    let by_key: BTreeMap<_, _> = defaults
        .iter()
        .chain(settings)
        .map(|line| (line.split(' ').next(), *line))
        .collect();
    by_key.into_values().flat_map(|line| [line, "\n"]).collect()
}

/// How a run of the program ended.
#[derive(Debug, PartialEq)]
pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A folder to run the program in, which holds the stock tree as `stock.dtb`.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        fs::copy(&*STOCK, desk.path("stock.dtb")).unwrap();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs `peerlane` with these space-separated arguments.
    pub fn run(&self, arguments: &str) -> Ended {
        let output = Command::new(&*PROGRAM)
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Plans for the stock tree into `out`.
    pub fn plan(&self, config: impl AsRef<[u8]>) -> Ended {
        self.write("board.toml", config)
            .run("plan board.toml --dtb stock.dtb --out out --json")
    }

    /// Runs another program that must succeed.
    pub fn tool(&self, command: &str) -> String {
        let mut words = command.split(' ');
        output_of(
            Command::new(words.next().unwrap())
                .args(words)
                .current_dir(self.0.path()),
        )
    }

    /// Compiles a tree's source into `tree.dtb`.
    pub fn compile(&self, source: &Path) {
        self.write("tree.dts", fs::read(source).unwrap())
            .tool("dtc -q -O dtb -o tree.dtb tree.dts");
    }
}

/// The items of a JSON array.
pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// An address from the program's JSON.
pub fn address(text: &Value) -> u64 {
    u64::from_str_radix(&text.as_str().unwrap()[2..].replace('_', ""), 16).unwrap()
}
