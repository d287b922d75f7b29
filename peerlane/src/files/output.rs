//! Saving frames.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pcie::Region;

use super::frames::FrameFile;
use super::identity::{identity, identity_of, is_stdout};
use crate::error::Error;

/// A file that keeps its old contents until there is a frame to put in their place, and then only
/// ever holds whole frames.
pub struct Output {
    path: PathBuf,
    file: File,
    /// A pipe or a device can be neither cut nor synced.
    regular: bool,
    existed: bool,
    /// Standard output, which goes on from wherever `>` or `>>` left it.
    is_inherited: bool,
    has_frames: AtomicBool,
}

impl Output {
    /// Refuses a file that the run `reads`.
    pub fn open<'a>(
        path: &Path,
        mut reads: impl Iterator<Item = &'a FrameFile>,
    ) -> Result<Arc<Self>, Error> {
        let is_inherited = is_stdout(path);
        let existed = is_inherited || path.symlink_metadata().is_ok();
        let name = if is_inherited {
            "standard output".as_ref()
        } else {
            path
        };
        let refuse = |why: String| Error::bad_file(name, "output", why);
        let open = || {
            let file = match is_inherited {
                true => io::stdout().as_fd().try_clone_to_owned()?.into(),
                false => File::options()
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .open(path)?,
            };
            io::Result::Ok((file.metadata()?, file))
        };
        let (metadata, file) = open().map_err(|error| refuse(error.to_string()))?;
        if is_inherited && file.is_terminal() {
            return Err(refuse(
                "it is a terminal; redirect it, or name a file".into(),
            ));
        }
        let is_it = |other: Option<_>| other.is_some() && other == identity_of(&metadata);
        if let Some(FrameFile { role, .. }) =
            reads.find(|it| metadata.is_file() && is_it(it.identity))
        {
            return Err(refuse(format!(
                "it is the {role} file, which cannot be also the output; choose another name"
            )));
        }
        if is_it(identity("/proc/self/fd/2".as_ref())) {
            return Err(refuse("standard error goes there too, and messages would get among the frames; send that elsewhere".into()));
        }
        Ok(Arc::new(Self {
            path: name.to_owned(),
            file,
            regular: metadata.is_file(),
            existed,
            is_inherited,
            has_frames: false.into(),
        }))
    }

    /// Takes back the last `bytes` that were written.
    fn cut(&self, bytes: usize) -> io::Result<()> {
        if !self.regular || bytes == 0 {
            return Ok(());
        }
        let end = (&self.file).stream_position()?;
        self.file.set_len(end.saturating_sub(bytes as u64))
    }

    pub fn append(&self, frame: &Region) -> Result<(), Error> {
        let failed = |cause| Error::file("write", &self.path, cause);
        if self.regular && !self.is_inherited && !self.has_frames.load(Ordering::Relaxed) {
            self.file.set_len(0).map_err(failed)?;
        }
        let mut done = 0;
        while done < frame.len() {
            match frame.view(done, frame.len() - done)?.write_to(&self.file) {
                Ok(written @ 1..) => done += written,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                other => {
                    return self.cut(done).map_err(failed).and(Err(failed(
                        other.err().unwrap_or(io::ErrorKind::WriteZero.into()),
                    )));
                }
            }
        }
        self.has_frames.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Returns once its frames are on the disk.
    pub fn finish(&self) -> Result<(), Error> {
        let synced = if self.regular {
            self.file.sync_data()
        } else {
            Ok(())
        };
        synced.map_err(|cause| Error::file("write", &self.path, cause))
    }
}

/// A run that came to nothing leaves no empty file behind.
impl Drop for Output {
    fn drop(&mut self) {
        if !self.existed
            && !*self.has_frames.get_mut()
            && let Err(cause) = fs::remove_file(&self.path)
        {
            log::warn!("cannot remove {}: {cause}", self.path.display());
        }
    }
}
