//! An output that grows frame by frame.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use config::printable;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use pcie::{Size, View};

use super::identity::{STDERR, is_same};
use super::reserve;
use super::target::Target;
use crate::error::Error;
use crate::health::is_service;

/// How long a full pipe is waited for at a time.
const PIPE_MILLISECONDS: u8 = 10;
/// How long its reader may take nothing, once there is a [deadline](Output::set_deadline).
const LONGEST_STALL: Duration = Duration::from_secs(5);
/// How much is written between two looks at the free space, which others use too.
const LARGEST_ALLOWANCE: Size = Size::mib(1);

/// A file that keeps its old contents until there is a frame to put in their place, and then only
/// ever holds whole frames.
pub struct Output {
    target: Target,
    file: File,
    /// A pipe or a device can be neither cut nor synced.
    regular: bool,
    is_new: bool,
    /// As it was opened. Standard output shares them with other processes.
    flags: OFlag,
    has_deadline: AtomicBool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    has_frames: bool,
    /// The bytes of the frame in hand that have gone.
    done: usize,
    /// The bytes that are known to fit.
    allowance: u64,
    stalled_since: Option<Instant>,
}

/// Renames a recording to the first free `FILE.N`.
fn set_aside(path: &Path) -> io::Result<()> {
    let old = fs::canonicalize(path)?;
    let mut names = (1u64..).map(|number| old.with_added_extension(number.to_string()));
    let is_free = |it: &PathBuf| it.symlink_metadata().is_err();
    let new = names.find(is_free).ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(&old, &new)?;
    let [old, new] = [old, new].map(|it| printable(it.display()));
    log::info!("the earlier {old} is now {new}");
    Ok(())
}

impl Output {
    pub fn open(target: Target) -> Result<Arc<Self>, Error> {
        let refuse = |why: String| Error::bad_file(&target.path, "output", why);
        // Nobody is there to save the last run's frames before the next one overwrites them.
        let is_recording = (target.old.as_ref()).is_some_and(|it| it.is_file() && it.len() > 0);
        if is_recording && !target.is_stdout && is_service() {
            set_aside(&target.path)
                .map_err(|error| refuse(format!("cannot rename it: {error}")))?;
        }
        let is_new = !target.is_stdout && target.path.symlink_metadata().is_err();
        let open = || {
            let file = target.open()?;
            let flags = OFlag::from_bits_retain(fcntl(&file, FcntlArg::F_GETFL)?);
            io::Result::Ok((file.metadata()?, flags, file))
        };
        let (metadata, flags, file) = open().map_err(|error| refuse(error.to_string()))?;
        if target.is_stdout && file.is_terminal() {
            return Err(refuse(
                "it is a terminal; redirect it, or name a file".into(),
            ));
        }
        if is_same(&metadata, STDERR) {
            return Err(refuse("standard error goes there too, and messages would get among the frames; send that elsewhere".into()));
        }
        fcntl(&file, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))
            .map_err(|error| refuse(error.to_string()))?;
        Ok(Arc::new(Self {
            target,
            file,
            regular: metadata.is_file(),
            is_new,
            flags,
            has_deadline: false.into(),
            progress: Mutex::default(),
        }))
    }

    /// Refuses, as bad input, a file system that has no room for the first frame.
    pub fn check_room(&self, Size(frame): Size) -> Result<(), Error> {
        self.room(&self.progress(), frame)
            .map(drop)
            .map_err(|why| Error::bad_file(&self.target.path, "output", why))
    }

    /// From now on, a reader that stalls is an error. Until then it only holds the run up.
    pub fn set_deadline(&self) {
        self.has_deadline.store(true, Ordering::Relaxed);
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_old_contents(&self, progress: &Progress) -> bool {
        self.regular && !self.target.is_stdout && !progress.has_frames
    }

    fn room(&self, progress: &Progress, needed: u64) -> io::Result<u64> {
        match (self.regular, self.has_old_contents(progress)) {
            (false, _) => Ok(u64::MAX),
            (_, false) => reserve::room(&self.file, 0, needed),
            (_, true) => reserve::room(&self.file, self.file.metadata()?.blocks() * 512, needed),
        }
    }

    /// Makes way for a frame of so many bytes.
    fn begin(&self, progress: &mut Progress, bytes: u64) -> io::Result<()> {
        if progress.allowance < bytes {
            progress.allowance = self.room(progress, bytes)?.min(LARGEST_ALLOWANCE.0);
        }
        match self.has_old_contents(progress) {
            true => self.file.set_len(0),
            false => Ok(()),
        }
    }

    /// Takes back the last `bytes` that were written.
    fn cut(&self, bytes: usize) -> io::Result<()> {
        if !self.regular || bytes == 0 {
            return Ok(());
        }
        let end = (&self.file).stream_position()?;
        self.file.set_len(end.saturating_sub(bytes as u64))
    }

    /// Says whether a full pipe has room again.
    fn wait(&self, progress: &mut Progress) -> io::Result<bool> {
        let stalled = progress.stalled_since.get_or_insert_with(Instant::now);
        if self.has_deadline.load(Ordering::Relaxed) && stalled.elapsed() > LONGEST_STALL {
            return Err(io::Error::other(format!(
                "its reader took nothing for {LONGEST_STALL:?}, and misses the last frames; see why it stopped"
            )));
        }
        let mut pipe = [PollFd::new(self.file.as_fd(), PollFlags::POLLOUT)];
        Ok(poll(&mut pipe, PIPE_MILLISECONDS) == Ok(1))
    }

    /// Writes some of these `frames`, which have one length, and says how many have gone whole. A
    /// full pipe may have taken a part of the next, which must then be the first that is given again.
    pub fn append(&self, frames: &[View]) -> Result<usize, Error> {
        let failed = |cause| Error::file("write", &self.target.path, cause);
        let Some(len) = frames.first().map(|it| it.len()) else {
            return Ok(0);
        };
        let progress = &mut *self.progress();
        if progress.done == 0 {
            self.begin(progress, len as u64).map_err(failed)?;
        }
        let fit = usize::try_from(progress.allowance / len as u64).unwrap_or(usize::MAX);
        let (frames, mut whole) = (&frames[..fit.clamp(1, frames.len())], 0);
        while whole == 0 || progress.done > 0 {
            match pcie::write(&self.file, &frames[whole..], progress.done) {
                Ok(written @ 1..) => {
                    let all = progress.done + written;
                    (whole, progress.done) = (whole + all / len, all % len);
                    progress.allowance = progress.allowance.saturating_sub(written as u64);
                    progress.has_frames |= whole > 0;
                    progress.stalled_since = None;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                    if whole > 0 || !self.wait(progress).map_err(failed)? {
                        break;
                    }
                }
                other => {
                    let cause = other.err().unwrap_or(io::ErrorKind::WriteZero.into());
                    return self.cut(progress.done).and(Err(cause)).map_err(failed);
                }
            }
        }
        Ok(whole)
    }

    /// The error for a write that has not returned in so long.
    pub fn stalled(&self, limit: Duration) -> Error {
        let why = format!("its disk took nothing for {limit:?}, which kept the sink waiting");
        Error::file("write", &self.target.path, io::Error::other(why))
    }

    /// Returns once its frames are on the disk.
    pub fn finish(&self) -> Result<(), Error> {
        let synced = if self.regular {
            self.file.sync_data()
        } else {
            Ok(())
        };
        synced.map_err(|cause| Error::file("write", &self.target.path, cause))
    }
}

/// A run that came to nothing leaves no empty file behind.
impl Drop for Output {
    fn drop(&mut self) {
        let _ = fcntl(&self.file, FcntlArg::F_SETFL(self.flags));
        if self.is_new
            && !self.progress().has_frames
            && let Err(cause) = fs::remove_file(&self.target.path)
        {
            log::warn!("{}", Error::file("remove", &self.target.path, cause));
        }
    }
}
