//! Writing files so that none is ever seen half written.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use peerlane::config::FileError;
use tempfile::{Builder, NamedTempFile};

/// Writes `bytes` to a new file beside `path`, ready to take its place.
pub fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path
        .parent()
        .filter(|_| !path.is_dir())
        .ok_or(io::ErrorKind::IsADirectory)?;
    let mut file = Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(Path::new(".").join(folder))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Replaces no file in `folder` until every one is written in full.
pub fn write_all(folder: &Path, files: &[(&str, Vec<u8>)]) -> Result<(), FileError> {
    let failed = |path: &Path, error: io::Error| {
        FileError::new(
            path,
            format!("cannot write it: {error}; choose another --out"),
        )
    };
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    let mut staged = Vec::new();
    for (name, bytes) in files {
        let path = folder.join(name);
        let file = stage(&path, bytes).map_err(|error| failed(&path, error))?;
        staged.push((file, path));
    }
    for (file, path) in staged {
        file.persist(&path)
            .map_err(|error| failed(&path, error.error))?;
    }
    Ok(())
}
