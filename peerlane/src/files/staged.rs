//! An output that is written at once, and is never seen half written.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use config::FileError;
use tempfile::{Builder, NamedTempFile};

use super::target::{Target, Used};

/// Contents that are ready for their file.
pub struct Staged<'a> {
    target: &'a Target,
    bytes: &'a [u8],
    /// Written in full, beside the regular file whose place it takes. Standard output, a character
    /// device, a pipe, and a link to a file that is yet to be made have none.
    draft: Option<(NamedTempFile, PathBuf)>,
}

impl Target {
    /// Does all that can fail without changing it. An old file's symbolic links, mode and owner stay.
    pub fn stage<'a>(&'a self, bytes: &'a [u8]) -> Result<Staged<'a>, FileError> {
        Ok(Staged {
            target: self,
            bytes,
            draft: self.draft(bytes).map_err(|cause| self.failed(cause))?,
        })
    }

    /// Gives it these contents.
    pub fn write(&self, bytes: &[u8]) -> Result<(), FileError> {
        self.stage(bytes)?.commit()
    }

    /// The same, unless there is anything of that name already.
    pub fn write_new(&self, bytes: &[u8]) -> Result<(), FileError> {
        let staged = self.stage(bytes)?;
        let made = match staged.draft {
            Some((file, path)) => file.persist_noclobber(path).map_err(io::Error::from),
            None if self.is_stdout => return staged.commit(),
            None => Err(io::ErrorKind::AlreadyExists.into()),
        };
        made.map(drop)
            .map_err(|cause| self.refuse(format!("cannot create it: {cause}")))
    }

    fn draft(&self, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
        let path = match &self.old {
            Some(it) if it.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(it) if it.file_type().is_block_device() => {
                return Err(io::Error::other("it is a disk"));
            }
            _ if self.is_stdout => return Ok(None),
            Some(it) if it.is_file() => fs::canonicalize(&self.path)?,
            None if !self.path.is_symlink() => Path::new(".").join(&self.path),
            _ => return Ok(None),
        };
        let mut file = Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(path.parent().ok_or(io::ErrorKind::IsADirectory)?)?;
        if let Some(old) = &self.old {
            // Only root may give a file away, and some file systems have neither owners nor modes.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            let _ = file.as_file().set_permissions(old.permissions());
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(Some((file, path)))
    }
}

impl Staged<'_> {
    /// Puts them in its place.
    pub fn commit(self) -> Result<(), FileError> {
        let written = match self.draft {
            Some((file, path)) => file.persist(path).map(drop).map_err(io::Error::from),
            None => (self.target.open()).and_then(|mut it| it.write_all(self.bytes)),
        };
        written.map_err(|cause| self.target.failed(cause))
    }
}

/// Replaces no file under `folder` until every one is written in full, and none of the `others`.
pub fn write_all(
    folder: &Path,
    option: &'static str,
    files: &[(impl AsRef<Path>, Vec<u8>)],
    others: &[Used],
) -> Result<(), FileError> {
    let mut targets = Vec::new();
    for (name, _) in files {
        let path = Path::new(".").join(folder).join(name);
        let target = Target::new(&folder.join(name), option, others)?;
        if target.is_stdout {
            return Err(target.refuse(format!("it is {}", path.display())));
        }
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.map_err(|cause| target.failed(cause))?;
        targets.push(target);
    }
    let staged = (targets.iter().zip(files)).map(|(target, (_, bytes))| target.stage(bytes));
    let staged: Vec<_> = staged.collect::<Result<_, _>>()?;
    staged.into_iter().try_for_each(Staged::commit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_is_not_written_into_a_device() {
        let null = Target::new("/dev/null".as_ref(), "--out", &[]).unwrap();
        null.write(b"text").unwrap();
        let refusal = null.write_new(b"text").unwrap_err();
        assert!(refusal.cause.contains("already exists"), "{refusal}");
    }
}
