//! Saving frames.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pcie::Region;

use super::frames::FrameFile;
use crate::error::Error;

/// A file that keeps its old contents until there is a frame to put in their place, and then only
/// ever holds whole frames.
pub struct Output {
    path: PathBuf,
    file: File,
    /// A pipe or a device can be neither cut nor synced.
    regular: bool,
    existed: bool,
    /// The bytes of its whole frames.
    saved: AtomicU64,
}

impl Output {
    /// Refuses a file that the run `reads`.
    pub fn open<'a>(
        path: &Path,
        mut reads: impl Iterator<Item = &'a FrameFile>,
    ) -> Result<Arc<Self>, Error> {
        let identity = path
            .metadata()
            .ok()
            .filter(|it| it.is_file())
            .map(|it| (it.dev(), it.ino()));
        if let Some(FrameFile { role, .. }) = reads.find(|it| Some(it.identity) == identity) {
            let why = format!(
                "it is the {role} file, which cannot be also the output; choose another name"
            );
            return Err(Error::bad_file(path, "output", why));
        }
        let existed = path.symlink_metadata().is_ok();
        let open = || {
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)?;
            io::Result::Ok((file.metadata()?.is_file(), file))
        };
        let (regular, file) = open().map_err(|error| Error::bad_file(path, "output", error))?;
        Ok(Arc::new(Self {
            path: path.to_owned(),
            file,
            regular,
            existed,
            saved: 0.into(),
        }))
    }

    pub fn append(&self, frame: &Region) -> Result<(), Error> {
        let failed = |cause| Error::file("write", &self.path, cause);
        let saved = self.saved.load(Ordering::Relaxed);
        let cut = || {
            if self.regular {
                self.file.set_len(saved).map_err(failed)
            } else {
                Ok(())
            }
        };
        if saved == 0 {
            cut()?;
        }
        let mut done = 0;
        while done < frame.len() {
            match frame.view(done, frame.len() - done)?.write_to(&self.file) {
                Ok(written @ 1..) => done += written,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                other => {
                    return cut().and(Err(failed(
                        other.err().unwrap_or(io::ErrorKind::WriteZero.into()),
                    )));
                }
            }
        }
        self.saved.store(saved + done as u64, Ordering::Relaxed);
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
            && *self.saved.get_mut() == 0
            && let Err(cause) = fs::remove_file(&self.path)
        {
            log::warn!("cannot remove {}: {cause}", self.path.display());
        }
    }
}
