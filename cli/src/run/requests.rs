//! `peerlane reload` and `peerlane set`, and the run's side of them. Unlike a signal, they get an answer.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;
use std::{fs, thread};

use peerlane::Setting;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::outcome::{Failure, Outcome};

const SOCKET: &str = "/run/peerlane/requests";
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// More than a command line holds.
const LONGEST_REQUEST: u64 = 4 << 20;

/// Have the running stream or loop read its --params again
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  peerlane reload

The exit status is 2 if the file is bad, and 1 if no run with --params answers. Either way nothing is stopped.")]
pub struct Reload {}

/// Change parameters of the running stream's or loop's kernel, all in the same frame
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane set gain=1.5 offset=3
  peerlane set weights=0,-1,0,-1,5,-1,0,-1,0 shift=0

`peerlane status` shows the parameters. The exit status is 2 if a name or a value is wrong, and 1 if
no run with a kernel answers. Either way nothing is changed.")]
pub struct Set {
    /// A parameter and its value. A name may go on to a field or an element, as in 'pid.gains[2]'
    #[arg(required = true, value_name = "NAME=VALUE")]
    settings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Reload,
    Set(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Done,
    Refused(String),
    /// The run has no `--params`.
    NoFile,
}

pub(super) fn parse(settings: &[String]) -> Result<Vec<Setting>, String> {
    settings.iter().map(|it| it.parse()).collect()
}

/// Only the run that holds the devices may call this.
pub(super) fn serve(answer: impl Fn(Request) -> Answer + Send + 'static) -> io::Result<()> {
    // An earlier run's, to which nobody listens.
    let _ = fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)?;
    let serve_one = move |mut asker: UnixStream| {
        asker.set_read_timeout(Some(LONGEST_WAIT))?;
        let request = io::read_to_string((&asker).take(LONGEST_REQUEST))?;
        let answer = answer(serde_json::from_str(&request)?);
        asker.write_all(json!(answer).to_string().as_bytes())
    };
    let serve = move || {
        for asker in listener.incoming().map_while(Result::ok) {
            let _ = serve_one(asker);
        }
    };
    thread::Builder::new().spawn(serve).map(drop)
}

/// `nobody` is the message if no run can do it.
fn ask(request: &Request, nobody: &str) -> Result<(), Failure> {
    let mut run = UnixStream::connect(SOCKET).map_err(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => {
            Failure::run(format!("{SOCKET}: {cause}; run this as root"))
        }
        _ => Failure::run(nobody),
    })?;
    let mut exchange = || -> io::Result<Answer> {
        run.set_read_timeout(Some(LONGEST_WAIT))?;
        run.set_write_timeout(Some(LONGEST_WAIT))?;
        run.write_all(json!(request).to_string().as_bytes())?;
        run.shutdown(Shutdown::Write)?;
        Ok(serde_json::from_reader(&run)?)
    };
    match exchange() {
        Ok(Answer::Done) => Ok(()),
        Ok(Answer::Refused(why)) => Err(Failure::input(why)),
        Ok(Answer::NoFile) => Err(Failure::run(nobody)),
        Err(_) => Err(Failure::run(format!(
            "the run ended, or gave no answer in {LONGEST_WAIT:?}; see `peerlane status` and its log"
        ))),
    }
}

pub fn reload() -> Result<Outcome, Failure> {
    let nobody = "nothing to reload, since no stream or loop with --params is running; \
                  any other change takes a restart";
    ask(&Request::Reload, nobody).map(|()| Outcome {
        text: "Reloaded the parameters".into(),
        json: json!({ "reloaded": true }),
        fine: true,
    })
}

pub fn set(args: &Set) -> Result<Outcome, Failure> {
    let settings = parse(&args.settings).map_err(Failure::input)?;
    let nobody = "nothing to set, since no `peerlane stream` or `loop` with a kernel is running \
                  on this board; start one, with --set for its first values";
    ask(&Request::Set(args.settings.clone()), nobody)?;
    let values = settings.into_iter().map(|it| (it.name, json!(it.value)));
    Ok(Outcome {
        text: format!("Set {}", args.settings.join(" ")),
        json: json!({ "parameters": serde_json::Map::from_iter(values) }),
        fine: true,
    })
}
