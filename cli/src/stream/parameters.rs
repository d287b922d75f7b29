//! `--params`: a file that is read at the start, and again at each SIGHUP.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use peerlane::kernel::Kernel;
use peerlane::stream::Error;

use crate::outcome::Failure;

pub struct Parameters {
    file: Option<(Kernel, PathBuf)>,
    asked: Arc<AtomicBool>,
}

impl Parameters {
    /// With a file, SIGHUP no longer ends the program. Call it before any thread is started.
    pub fn watch(kernel: Option<&Kernel>, path: Option<&Path>) -> Result<Self, Failure> {
        let asked = Arc::new(AtomicBool::new(false));
        let file = kernel.cloned().zip(path.map(Path::to_owned));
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
        let bytes = self
            .file
            .as_ref()
            .map(|(kernel, path)| kernel.read_parameters(path));
        bytes.transpose().map_err(Failure::input)
    }

    /// After a SIGHUP, passes the file to `set`. A bad one changes nothing, and the run goes on.
    pub fn follow(&self, set: impl FnOnce(&[u8]) -> Result<(), Error>) {
        let asked = self.asked.swap(false, Ordering::Relaxed);
        let Some((kernel, path)) = self.file.as_ref().filter(|_| asked) else {
            return;
        };
        let bytes = kernel.read_parameters(path).map_err(Error::from);
        match bytes.and_then(|bytes| set(&bytes)) {
            Ok(()) => log::info!("the parameters are now those in {}", path.display()),
            Err(error) => log::warn!("the parameters stay as they were: {error}"),
        }
    }
}
