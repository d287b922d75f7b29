//! `scripts/board`, as tests drive it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{example, root};

/// Real seconds; far more than any test needs, even on a busy machine.
const TIMEOUT: &str = "300";

/// A board that is yet to be booted.
#[must_use]
pub struct Board {
    options: Vec<OsString>,
    takes: Vec<String>,
    scratch: TempDir,
}

/// What came of one boot.
pub struct Run {
    /// The command's exit status, or 125 for a broken rule.
    pub status: i32,
    /// The command's output.
    pub stdout: String,
    /// The command's errors, and the board's.
    pub stderr: String,
    /// Linux's console.
    pub console: String,
    /// The board's counters.
    pub report: Value,
    /// Those files of [`Board::take`] that came back.
    pub taken: BTreeMap<String, Vec<u8>>,
}

impl Default for Board {
    fn default() -> Self {
        Self::new()
    }
}

impl Board {
    /// The default board.
    pub fn new() -> Self {
        Self {
            options: Vec::new(),
            takes: Vec::new(),
            scratch: TempDir::new().unwrap(),
        }
    }

    /// Any option of `scripts/board` that takes a value.
    pub fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.options.extend([name.into(), value.as_ref().into()]);
        self
    }

    /// `--bare`, `--systemd`, `--debug-linux` or `--stock-amdgpu`.
    pub fn flag(mut self, name: &str) -> Self {
        self.options.push(name.into());
        self
    }

    /// `--ram`.
    pub fn ram(self, size: &str) -> Self {
        self.option("--ram", size)
    }

    /// `--model`.
    pub fn model(self, setting: &str) -> Self {
        self.option("--model", setting)
    }

    /// A configuration, given as text.
    pub fn config(self, text: &str) -> Self {
        self.written("--config", "board.toml", text.as_bytes())
    }

    /// Puts a file with these contents into the guest's working folder.
    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.written("--copy", name, contents.as_ref())
    }

    /// Puts a file of this machine there.
    pub fn copy(self, path: impl AsRef<Path>) -> Self {
        self.option("--copy", path.as_ref())
    }

    /// Builds one of `tests/programs` and puts it there, to be run as `./NAME`.
    pub fn example(self, name: &str) -> Self {
        self.copy(example(name))
    }

    /// The camera and the grabber play these raw frames.
    pub fn camera(self, frames: impl AsRef<[u8]>) -> Self {
        self.written("--camera", ".camera", frames.as_ref())
    }

    /// Brings a file of the guest's working folder back, into [`Run::taken`].
    pub fn take(mut self, name: &str) -> Self {
        self.takes.push(name.into());
        self.option("--take", name)
    }

    fn written(self, option: &str, name: &str, contents: &[u8]) -> Self {
        let path = self.scratch.path().join(name);
        fs::write(&path, contents).unwrap();
        self.option(option, path)
    }

    /// Boots, and runs `script` with BusyBox's shell.
    pub fn run(self, script: &str) -> Run {
        let [log, report] = [".console", ".report"].map(|name| self.scratch.path().join(name));
        let mut command = Command::new(root().join("scripts/board"));
        let folder = TempDir::new().unwrap();
        let taken = |name: String| Some((name.clone(), fs::read(folder.path().join(name)).ok()?));
        command
            .current_dir(folder.path())
            .args(["--timeout", TIMEOUT])
            .arg("--log")
            .arg(&log)
            .arg("--report")
            .arg(&report);
        let output = command
            .args(&self.options)
            .args(["--", "sh", "-c", script])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let run = Run {
            status: output.status.code().expect("scripts/board exits"),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            console: text(&fs::read(log).unwrap_or_default()),
            report: fs::read(report)
                .map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap()),
            taken: self.takes.into_iter().filter_map(taken).collect(),
        };
        // The test runner shows this if the test fails.
        println!(
            "{}\n$ {script}\n{}{}status {}\n{}",
            run.console, run.stdout, run.stderr, run.status, run.report
        );
        run
    }
}

impl Run {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    /// Asserts that the run ended on `rule`, with a message that holds `detail`.
    #[track_caller]
    pub fn breaks(self, rule: &str, detail: &str) {
        let run = self.exits(125);
        let named =
            |line: &str| line.contains(&format!("rule broken: {rule}: ")) && line.contains(detail);
        assert!(
            run.stderr.lines().any(named),
            "expected {rule:?} with {detail:?} in:\n{}",
            run.stderr
        );
    }

    /// The card memory that was written below the example source's, whose buffers get marks.
    pub fn written_below_source(&self) -> Vec<[u64; 2]> {
        const SOURCE: u64 = 0x90_0000;
        let all: Vec<[u64; 2]> =
            serde_json::from_value(self.report["card_written"].clone()).unwrap();
        let below = all.into_iter().filter(|it| it[0] < SOURCE);
        Vec::from_iter(below.map(|[start, end]| [start, end.min(SOURCE)]))
    }

    /// Each line of stdout that starts like a JSON object.
    pub fn json(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .filter(|line| line.starts_with('{'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
