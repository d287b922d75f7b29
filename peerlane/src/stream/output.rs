//! Saving frames to a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pcie::Region;

use super::Error;

const CHUNK: usize = 64 << 10;

/// A file that keeps its old contents until there is something to put in their place.
pub struct Output {
    path: PathBuf,
    file: File,
    /// A pipe or a device can be neither emptied nor synced.
    regular: bool,
    existed: bool,
    emptied: bool,
    chunk: Vec<u8>,
}

impl Output {
    pub fn open(path: &Path, reference: Option<&Path>) -> Result<Self, Error> {
        let bad = |why| Error::BadFile {
            path: path.to_owned(),
            role: "output",
            why,
        };
        let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        if reference
            .and_then(identity)
            .is_some_and(|it| Some(it) == identity(path))
        {
            return Err(bad(
                "it is the reference file; choose another name".to_owned()
            ));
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
        let (regular, file) = open().map_err(|error| bad(error.to_string()))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            regular,
            existed,
            emptied: false,
            chunk: vec![0; CHUNK],
        })
    }

    pub fn append(&mut self, frame: &Region) -> Result<(), Error> {
        self.empty_once()?;
        for offset in (0..frame.len()).step_by(CHUNK) {
            let len = CHUNK.min(frame.len() - offset);
            frame.read_bytes(offset, &mut self.chunk[..len])?;
            self.file
                .write_all(&self.chunk[..len])
                .map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }

    /// Ends a run that did not fail: the file now holds its frames, even if there were none.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.empty_once()?;
        if self.regular {
            self.file.sync_data().map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }

    fn empty_once(&mut self) -> Result<(), Error> {
        if self.regular && !self.emptied {
            self.file.set_len(0).map_err(|cause| self.failure(cause))?;
            self.emptied = true;
        }
        Ok(())
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::File {
            action: "write",
            path: self.path.clone(),
            cause,
        }
    }
}

/// A run that came to nothing leaves no empty file behind.
impl Drop for Output {
    fn drop(&mut self) {
        if !self.existed
            && !self.emptied
            && let Err(cause) = fs::remove_file(&self.path)
        {
            log::warn!("cannot remove {}: {cause}", self.path.display());
        }
    }
}
