//! Changing a run's parameters: by `peerlane set`, or by the file of `--params`, which is read again
//! at each SIGHUP or `peerlane reload`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, thread};

use nix::sys::signal::{SigSet, Signal};
use peerlane::files::write_all;
use peerlane::kernel::read_parameters;
use peerlane::{Error, Parameters, Setting, Value, health};
use serde_json::json;

use super::requests::{self, Answer, Request, Served};
use crate::outcome::Failure;

/// Where the service keeps the last good parameters.
const KEPT: &str = "/var/lib/peerlane";

#[derive(Clone)]
pub struct ParameterFile {
    path: PathBuf,
    parameters: Parameters,
    /// Those of `--set`, which go on top of it.
    settings: Vec<Setting>,
    /// The name of the service's copy, which stands in only for this file, with this very kernel.
    kept: Option<String>,
}

/// From now on SIGHUP waits to be [followed](ParameterFile::follow). Call it before any thread is started.
pub fn hold_hang_up() -> Result<(), Failure> {
    (SigSet::from(Signal::SIGHUP).thread_block()).map_err(Failure::run)
}

impl ParameterFile {
    /// Loads it. The service does not let a bad one keep it from starting, if it has had a good one.
    pub fn open(
        path: &Path,
        kernel: &Path,
        parameters: Parameters,
        settings: &[Setting],
    ) -> Result<Self, Error> {
        let code = health::is_service().then(|| fs::read(kernel).ok());
        let key = |code| BuildHasherDefault::<DefaultHasher>::new().hash_one((path, code));
        let it = Self {
            path: path.to_owned(),
            parameters,
            settings: settings.to_vec(),
            kept: (code.flatten()).map(|code| format!("parameters-{:016x}", key(code))),
        };
        if let Err(error) = it.load() {
            match it.kept.as_ref().map(|name| Path::new(KEPT).join(name)) {
                Some(kept) if it.apply(&kept).is_ok() => log::error!(
                    "starting with the last good parameters, from {}: {error}",
                    kept.display()
                ),
                _ => return Err(error),
            }
        }
        Ok(it)
    }

    fn apply(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let bytes = read_parameters(path, self.parameters.size())?;
        self.parameters.change(Some(&bytes), &self.settings)?;
        Ok(bytes)
    }

    fn load(&self) -> Result<(), Error> {
        let bytes = self.apply(&self.path)?;
        let folder = Path::new(KEPT);
        let is_stale = |name: &&String| !fs::read(folder.join(name)).is_ok_and(|it| it == bytes);
        if let Some(name) = self.kept.as_ref().filter(is_stale)
            && let Err(error) = write_all(folder, "", &[(name, bytes)], &[])
        {
            log::warn!("a bad parameter file would now fail the next start: {error}");
            // Older ones must not pass for the last.
            let _ = fs::remove_file(folder.join(name));
        }
        Ok(())
    }

    /// A bad file changes nothing, and the run goes on.
    fn reload(&self) -> Result<(), String> {
        // SIGHUP and `peerlane reload` have a thread each, and an older reading must not win.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        self.load()
            .map_err(|error| format!("the parameters stay as they were: {error}"))
            .inspect(|()| log::info!("the parameters are now those in {}", self.path.display()))
            .inspect_err(|why| log::warn!("{why}"))
    }

    /// Reloads at each SIGHUP, in a thread, so that no frame waits for a disk.
    pub fn follow(&self) -> Result<(), Failure> {
        let it = self.clone();
        let follow = move || {
            while SigSet::from(Signal::SIGHUP).wait().is_ok() {
                let _ = it.reload();
            }
        };
        let thread = thread::Builder::new().spawn(follow);
        thread.map(drop).map_err(Failure::run)
    }
}

/// A line for each, after a line break.
pub fn describe(values: &[(String, Value)]) -> String {
    // A matrix would fill the screen.
    let line = |(name, value): &(String, Value)| match value.to_string() {
        text if text.len() > 100 => format!("\n  {name} = {text:.96} ..."),
        text => format!("\n  {name} = {text}"),
    };
    values.iter().map(line).collect()
}

/// Answers `peerlane set`, `reload` and `status --pid`, in a thread.
pub(super) fn serve(
    is_cuda: bool,
    parameters: Parameters,
    file: Option<ParameterFile>,
) -> Option<Served> {
    let answer = move |request| {
        let done = match (request, &file) {
            (Request::Show, _) => {
                let values = parameters.values();
                return Answer::Shown(describe(&values), json!(Value::Fields(values)));
            }
            (Request::Reload, None) => return Answer::NoFile,
            (Request::Reload, Some(file)) => file.reload(),
            (Request::Set(texts), _) => requests::parse(&texts)
                .and_then(|it| parameters.update(&it).map_err(|error| error.to_string()))
                .inspect(|()| log::info!("set {}", texts.join(" "))),
        };
        done.map_or_else(Answer::Refused, |()| Answer::Done)
    };
    requests::serve(is_cuda, answer)
        .inspect_err(|cause| {
            log::warn!("`peerlane set` and `reload` will not reach this run: {cause}")
        })
        .ok()
}
