//! `peerlane reload`, `set` and `status --pid`, and the run's side of them. Unlike a signal, they get an answer.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, process, thread};

use peerlane::Setting;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::outcome::{Failure, Outcome};

const SOCKET: &str = "/run/peerlane/requests";
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// More than a command line holds.
const LONGEST_REQUEST: u64 = 4 << 20;

/// Which run is asked.
#[derive(clap::Args, Clone, Copy)]
pub struct Target {
    /// A run with --gpu cuda, by its process, in place of the board's
    #[arg(long, value_name = "PID")]
    pub pid: Option<u32>,
}

impl Target {
    /// A workstation may have many runs at once, by users who cannot write to /run.
    fn folder(self) -> Option<PathBuf> {
        self.pid.map(|it| format!("/tmp/peerlane-{it}").into())
    }

    fn socket(self) -> PathBuf {
        self.folder()
            .map_or(SOCKET.into(), |it| it.join("requests"))
    }
}

/// Dropping it removes what a run with CUDA listens on.
pub(super) struct Served(Target);

impl Drop for Served {
    fn drop(&mut self) {
        self.0
            .folder()
            .iter()
            .for_each(|it| _ = fs::remove_dir_all(it));
    }
}

/// Have the running stream or loop read its --params again
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  peerlane reload

The exit status is 2 if the file is bad, and 1 if no run with --params answers. Either way nothing is stopped.")]
pub struct Reload {
    #[command(flatten)]
    target: Target,
}

/// Change parameters of the running stream's or loop's kernel, all in the same frame
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane set gain=1.5 offset=3
  peerlane set weights=0,-1,0,-1,5,-1,0,-1,0 shift=0
  peerlane set --pid 4711 gain=2

`peerlane status` shows the parameters. The exit status is 2 if a name or a value is wrong, and 1 if
no run with a kernel answers. Either way nothing is changed.")]
pub struct Set {
    /// A parameter and its value. A name may go on to a field or an element, as in 'pid.gains[2]'
    #[arg(required = true, value_name = "NAME=VALUE")]
    settings: Vec<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Reload,
    Set(Vec<String>),
    Show,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Done,
    Refused(String),
    /// The run has no `--params`.
    NoFile,
    /// The parameters, as lines and as JSON.
    Shown(String, serde_json::Value),
}

pub(super) fn parse(settings: &[String]) -> Result<Vec<Setting>, String> {
    settings.iter().map(|it| it.parse()).collect()
}

/// Unless it `is_cuda`, only the run that holds the devices may call this.
pub(super) fn serve(
    is_cuda: bool,
    answer: impl Fn(Request) -> Answer + Send + 'static,
) -> io::Result<Served> {
    let target = Target {
        pid: is_cuda.then(process::id),
    };
    // An earlier run's, to which nobody listens.
    match target.folder() {
        Some(folder) => {
            let _ = fs::remove_dir_all(&folder);
            fs::DirBuilder::new().mode(0o700).create(folder)?;
        }
        None => _ = fs::remove_file(SOCKET),
    }
    let served = Served(target);
    let listener = UnixListener::bind(target.socket())?;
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
    thread::Builder::new().spawn(serve).map(|_| served)
}

/// `nobody` is the message if no run on the board can do it.
fn ask(target: Target, request: &Request, nobody: &str) -> Result<Answer, Failure> {
    let socket = target.socket();
    let mut run = UnixStream::connect(&socket).map_err(|cause| match (cause.kind(), target.pid) {
        (io::ErrorKind::PermissionDenied, _) => {
            Failure::run(format!("{}: {cause}; run this as root", socket.display()))
        }
        (_, Some(pid)) => Failure::run(format!(
            "process {pid} is no `peerlane stream` or `loop` with --gpu cuda and a kernel, or is \
             still starting; `pgrep peerlane` lists them"
        )),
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
        Ok(Answer::Refused(why)) => Err(Failure::input(why)),
        Ok(Answer::NoFile) => Err(Failure::run(nobody)),
        Ok(answer) => Ok(answer),
        Err(_) => Err(Failure::run(format!(
            "the run ended, or gave no answer in {LONGEST_WAIT:?}; see `peerlane status` and its log"
        ))),
    }
}

pub fn reload(args: &Reload) -> Result<Outcome, Failure> {
    let nobody = "nothing to reload, since no stream or loop with --params is running; \
                  any other change takes a restart";
    ask(args.target, &Request::Reload, nobody).map(|_| Outcome {
        text: "Reloaded the parameters".into(),
        json: json!({ "reloaded": true }),
        fine: true,
    })
}

pub fn set(args: &Set) -> Result<Outcome, Failure> {
    let settings = parse(&args.settings).map_err(Failure::input)?;
    let nobody = "nothing to set, since no `peerlane stream` or `loop` with a kernel is running \
                  on this board; start one, with --set for its first values, or name one with --gpu cuda by --pid";
    ask(args.target, &Request::Set(args.settings.clone()), nobody)?;
    let values = settings.into_iter().map(|it| (it.name, json!(it.value)));
    Ok(Outcome {
        text: format!("Set {}", args.settings.join(" ")),
        json: json!({ "parameters": serde_json::Map::from_iter(values) }),
        fine: true,
    })
}

/// `peerlane status` for a run with CUDA.
pub fn show(target: Target) -> Result<Outcome, Failure> {
    let nobody = "that run does not show its parameters";
    match ask(target, &Request::Show, nobody)? {
        Answer::Shown(lines, parameters) => Ok(Outcome {
            text: format!("Parameters:{lines}"),
            json: json!({ "running": { "pid": target.pid, "parameters": parameters } }),
            fine: true,
        }),
        _ => Err(Failure::run(nobody)),
    }
}
