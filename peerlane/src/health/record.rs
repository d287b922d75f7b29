//! The file in which a run shows its counters. It counts only while its writer holds a lock on it,
//! which ends with the process, however that ends.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::time::ClockId;

use super::state::{GRACE, Run, State, milliseconds};

pub const PATH: &str = "/run/peerlane/running";
/// Every version is this long, so that one write replaces it.
const BYTES: usize = 512;
/// A write takes microseconds, and comes ten times a second.
const MOST_READS: usize = 100;

pub struct Record {
    path: PathBuf,
    file: File,
}

/// The same in every process, unlike an `Instant`.
fn uptime() -> io::Result<u64> {
    Ok(milliseconds(ClockId::CLOCK_MONOTONIC.now()?.into()))
}

impl Record {
    /// It appears whole and locked, so no reader can get in its way.
    pub fn create(path: &Path, run: &Run) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let draft = path.with_extension("new");
        let mut record = Self {
            file: File::create(&draft)?,
            path: draft,
        };
        record.file.try_lock()?;
        record.write(run)?;
        fs::rename(&record.path, path)?;
        record.path = path.to_owned();
        Ok(record)
    }

    pub fn write(&self, run: &Run) -> io::Result<()> {
        let mut text = [b' '; BYTES];
        serde_json::to_writer(&mut text[..], &(uptime()?, run))?;
        self.file.write_all_at(&text, 0)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        // What stays behind is not locked, and so is ignored.
        let _ = fs::remove_file(&self.path);
    }
}

/// The stream or loop that is running on this board, in whichever process.
pub fn running() -> io::Result<Option<Run>> {
    read(Path::new(PATH)).map_err(|cause| io::Error::new(cause.kind(), format!("{PATH}: {cause}")))
}

pub(super) fn read(path: &Path) -> io::Result<Option<Run>> {
    let file = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    match file.try_lock_shared() {
        Ok(()) => return Ok(None),
        Err(TryLockError::WouldBlock) => {}
        Err(TryLockError::Error(cause)) => return Err(cause),
    }
    let (written, mut run): (u64, Run) = serde_json::from_slice(&steady_text(&file)?)?;
    run.age_milliseconds = uptime()?.saturating_sub(written);
    if Duration::from_millis(run.age_milliseconds) > GRACE {
        run.state = State::Unresponsive;
    }
    Ok(Some(run))
}

/// A read that overlaps a write can get parts of both versions.
fn steady_text(file: &File) -> io::Result<[u8; BYTES]> {
    let mut text = [0; BYTES];
    for _ in 0..MOST_READS {
        let before = text;
        file.read_exact_at(&mut text, 0)?;
        if text == before {
            return Ok(text);
        }
    }
    Err(io::Error::other("it keeps changing"))
}
