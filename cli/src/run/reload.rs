//! `peerlane reload`, and the run's side of it. Unlike a signal, it gets an answer.

use std::io::{self, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use crate::outcome::{Failure, Outcome};

const SOCKET: &str = "/run/peerlane/reload";
const LONGEST_WAIT: Duration = Duration::from_secs(10);

type Answer = Result<(), String>;

/// Have the running stream or loop read its --params again
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  peerlane reload

The exit status is 2 if the file is bad, and 1 if no run with --params answers. Either way nothing is stopped.")]
pub struct Args {}

/// Only the run that holds the devices may call this.
pub(super) fn serve(reload: impl Fn() -> Answer + Send + 'static) -> io::Result<()> {
    // An earlier run's, to which nobody listens.
    let _ = fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)?;
    let serve = move || {
        for mut asker in listener.incoming().map_while(Result::ok) {
            let _ = asker.write_all(json!(reload()).to_string().as_bytes());
        }
    };
    thread::Builder::new().spawn(serve).map(drop)
}

pub fn run() -> Result<Outcome, Failure> {
    let run = UnixStream::connect(SOCKET).map_err(|cause| {
        Failure::run(match cause.kind() {
            io::ErrorKind::PermissionDenied => format!("{SOCKET}: {cause}; run this as root"),
            _ => "nothing to reload, since no stream or loop with --params is running; \
                  any other change takes a restart"
                .into(),
        })
    })?;
    (run.set_read_timeout(Some(LONGEST_WAIT))).map_err(Failure::run)?;
    let answer: Answer = serde_json::from_reader(run).map_err(|_| {
        Failure::run(format!(
            "the run ended, or gave no answer in {LONGEST_WAIT:?}; see `peerlane status` and its log"
        ))
    })?;
    answer.map_err(Failure::input).map(|()| Outcome {
        text: "Reloaded the parameters".into(),
        json: json!({ "reloaded": true }),
        fine: true,
    })
}
