//! `--params`: a file that is read again at each SIGHUP.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use peerlane::Parameters;

use crate::outcome::Failure;

pub struct Reload {
    pub path: PathBuf,
    asked: Arc<AtomicBool>,
}

impl Reload {
    /// From now on SIGHUP no longer ends the program. Call it before any thread is started.
    pub fn on_hang_up(path: &Path) -> Result<Self, Failure> {
        let (path, asked) = (path.to_owned(), Arc::new(AtomicBool::new(false)));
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
        Ok(Self { path, asked })
    }

    /// After a SIGHUP, loads the file. A bad one changes nothing, and the run goes on.
    pub fn follow(&self, parameters: &Parameters) {
        if self.asked.swap(false, Ordering::Relaxed) {
            match parameters.load(&self.path) {
                Ok(()) => log::info!("the parameters are now those in {}", self.path.display()),
                Err(error) => log::warn!("the parameters stay as they were: {error}"),
            }
        }
    }
}
