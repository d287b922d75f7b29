//! `--params`: a file that is read at the start, and again at each SIGHUP.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use peerlane::config::FileError;
use peerlane::kernel::Kernel;
use peerlane::stream::Error;

use crate::outcome::Failure;

type Reader = Box<dyn Fn(&Path) -> Result<Vec<u8>, FileError>>;

pub struct Parameters {
    file: Option<(Reader, PathBuf)>,
    asked: Arc<AtomicBool>,
}

impl Parameters {
    /// As [`watch`](Self::watch), for a file that must fit `kernel`.
    pub fn of_kernel(path: Option<&Path>, kernel: Option<Kernel>) -> Result<Self, Failure> {
        Self::watch(path, move |path| {
            kernel
                .as_ref()
                .map_or(Ok(Vec::new()), |it| it.read_parameters(path))
        })
    }

    /// With a file, SIGHUP no longer ends the program. Call it before any thread is started.
    pub fn watch(
        path: Option<&Path>,
        read: impl Fn(&Path) -> Result<Vec<u8>, FileError> + 'static,
    ) -> Result<Self, Failure> {
        let asked = Arc::new(AtomicBool::new(false));
        let file = path.map(|path| (Box::new(read) as Reader, path.to_owned()));
        if file.is_none() {
            return Ok(Self { file, asked });
        }
        let (hang_up, flag) = (SigSet::from(Signal::SIGHUP), Arc::clone(&asked));
        let listen = move || {
            while hang_up.wait().is_ok() {
                flag.store(true, Ordering::Relaxed);
            }
        };
        // The thread inherits this mask, so that no other signal is delivered to it.
        let mut mask = SigSet::all()
            .thread_swap_mask(SigmaskHow::SIG_SETMASK)
            .map_err(Failure::run)?;
        thread::Builder::new().spawn(listen).map_err(Failure::run)?;
        mask.add(Signal::SIGHUP);
        mask.thread_set_mask().map_err(Failure::run)?;
        Ok(Self { file, asked })
    }

    pub fn read(&self) -> Result<Option<Vec<u8>>, Failure> {
        let bytes = self.file.as_ref().map(|(read, path)| read(path));
        bytes.transpose().map_err(Failure::input)
    }

    /// After a SIGHUP, passes the file to `set`. A bad one changes nothing, and the run goes on.
    pub fn follow(&self, set: impl FnOnce(&[u8]) -> Result<(), Error>) {
        let asked = self.asked.swap(false, Ordering::Relaxed);
        let Some((read, path)) = self.file.as_ref().filter(|_| asked) else {
            return;
        };
        let bytes = read(path).map_err(Error::from);
        match bytes.and_then(|bytes| set(&bytes)) {
            Ok(()) => log::info!("the parameters are now those in {}", path.display()),
            Err(error) => log::warn!("the parameters stay as they were: {error}"),
        }
    }
}
