//! How a command ends: what it prints, and its exit status.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use board_t1040::Finding;
use peerlane::config::printable;
use serde_json::{Value, json};

/// `eprintln!` would panic once the terminal has closed.
fn complain(error: impl Display) {
    let _ = writeln!(io::stderr(), "peerlane: {}", printable(error));
}

/// What a command that ran has to say.
pub struct Outcome {
    /// For people.
    pub text: String,
    /// For `--json`: one object.
    pub json: Value,
    /// False for a finding or a failed run, which is exit status 1.
    pub fine: bool,
}

impl Outcome {
    /// Notes a failure. What came before it is still printed.
    pub fn fail(&mut self, error: impl Display) {
        complain(&error);
        self.json["error"] = error.to_string().into();
        self.fine = false;
    }
}

/// Why a command could not do its work. The message is printed alone, so it holds its cause.
pub enum Failure {
    /// Bad usage or input: exit status 2.
    Input(Box<dyn Error>),
    /// A failed run: exit status 1.
    Run(Box<dyn Error>),
    /// A finding that stops the work, and an object of details for `--json`: exit status 1.
    Finding(Finding, Value),
}

impl Failure {
    pub fn input(error: impl Into<Box<dyn Error>>) -> Self {
        Self::Input(error.into())
    }

    pub fn run(error: impl Into<Box<dyn Error>>) -> Self {
        Self::Run(error.into())
    }
}

impl From<peerlane::Error> for Failure {
    fn from(error: peerlane::Error) -> Self {
        if error.is_bad_input() {
            Self::input(error)
        } else {
            Self::run(error)
        }
    }
}

/// Prints the result and gives the exit status.
pub fn finish(result: Result<Outcome, Failure>, as_json: bool, mut to: impl Write) -> ExitCode {
    let (text, object, status) = match result {
        Ok(Outcome { text, json, fine }) => (text, json, u8::from(!fine)),
        Err(Failure::Run(error)) => failed(&*error, 1),
        Err(Failure::Finding(finding, mut details)) => {
            let (text, object, status) = failed(&finding, 1);
            details["error"] = object["error"].clone();
            details["findings"] = json!([finding]);
            (text, details, status)
        }
        Err(Failure::Input(error)) => failed(&*error, 2),
    };
    let output = if as_json { object.to_string() } else { text };
    if output.is_empty() {
        return ExitCode::from(status);
    }
    match writeln!(to, "{}", printable(output.trim_end())) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            complain(format!("cannot write to stdout: {error}"));
            ExitCode::from(status.max(1))
        }
        _ => ExitCode::from(status),
    }
}

fn failed(error: &dyn Error, status: u8) -> (String, Value, u8) {
    complain(error);
    (String::new(), json!({ "error": error.to_string() }), status)
}
