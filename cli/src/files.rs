//! Writing files so that none is lost, or ever seen half written.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use peerlane::config::FileError;
use peerlane::files::{identity, is_stdout};
use tempfile::{Builder, NamedTempFile};

/// A file that a command uses, if it does, and what for.
pub type Used<'a> = (&'a str, Option<&'a Path>);

/// Refuses to have `option` write to one of the `others`, under whatever name.
pub fn spare(others: &[Used], path: &Path, option: &str) -> Result<(), FileError> {
    let target = identity(path);
    let is_target = |it: &&Used| target.is_some() && it.1.and_then(identity) == target;
    others.iter().find(is_target).map_or(Ok(()), |(role, _)| {
        let why = format!("it is the {role}, which would be lost; choose another {option}");
        Err(FileError::new(path, why))
    })
}

/// Contents that are ready for their file.
pub enum Staged<'a> {
    /// Written in full, beside the regular file whose place it takes.
    Beside(NamedTempFile, PathBuf),
    /// For a character device, a pipe, or a link to a file that is yet to be made.
    Through(&'a Path, &'a [u8]),
    /// For standard output.
    Printed(&'a [u8]),
}

impl<'a> Staged<'a> {
    /// For a name that the user gave, which may mean standard output.
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> io::Result<Self> {
        match is_stdout(path) {
            true => Ok(Self::Printed(bytes)),
            false => Self::for_file(path, bytes),
        }
    }

    /// An old file's symbolic links, mode and owner stay.
    pub fn for_file(path: &'a Path, bytes: &'a [u8]) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        let target = match &old {
            Some(it) if it.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(it) if it.file_type().is_block_device() => {
                return Err(io::Error::other("it is a disk"));
            }
            Some(it) if it.is_file() => fs::canonicalize(path)?,
            None if !path.is_symlink() => Path::new(".").join(path),
            _ => return Ok(Self::Through(path, bytes)),
        };
        let mut file = Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().ok_or(io::ErrorKind::IsADirectory)?)?;
        if let Some(old) = old {
            // Only root may give a file away, and some file systems have neither owners nor modes.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            let _ = file.as_file().set_permissions(old.permissions());
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(Self::Beside(file, target))
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Beside(file, path) => Ok(file.persist(path).map(drop)?),
            Self::Through(path, bytes) => fs::write(path, bytes),
            Self::Printed(bytes) => io::stdout().write_all(bytes).and(io::stdout().flush()),
        }
    }

    /// Fails where there is anything of that name already.
    pub fn commit_as_new(self) -> io::Result<()> {
        match self {
            Self::Beside(file, path) => Ok(file.persist_noclobber(path).map(drop)?),
            Self::Through(..) => Err(io::ErrorKind::AlreadyExists.into()),
            printed @ Self::Printed(_) => printed.commit(),
        }
    }
}

/// Replaces no file in `folder` until every one is written in full, and none that is among the `read`.
pub fn write_all(folder: &Path, files: &[(&str, Vec<u8>)], read: &[Used]) -> Result<(), FileError> {
    let failed = |path: &Path, error: io::Error| {
        FileError::new(
            path,
            format!("cannot write it: {error}; choose another --out"),
        )
    };
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    let paths = Vec::from_iter(files.iter().map(|(name, _)| folder.join(name)));
    let mut staged = Vec::new();
    for (path, (_, bytes)) in paths.iter().zip(files) {
        spare(read, path, "--out")?;
        staged.push(Staged::for_file(path, bytes).map_err(|error| failed(path, error))?);
    }
    (paths.iter().zip(staged))
        .try_for_each(|(path, it)| it.commit().map_err(|error| failed(path, error)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_is_not_written_into_a_device() {
        let staged = || Staged::for_file("/dev/null".as_ref(), b"text").unwrap();
        staged().commit().unwrap();
        let refusal = staged().commit_as_new().unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::AlreadyExists);
    }
}
