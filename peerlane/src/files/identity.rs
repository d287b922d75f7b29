//! Telling one file under two names from two files.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

/// A file's device and inode.
pub type Identity = (u64, u64);

pub(super) fn identity_of(file: &Metadata) -> Option<Identity> {
    (!file.file_type().is_char_device()).then(|| (file.dev(), file.ino()))
}

/// A character device such as `/dev/null` has none, since it holds nothing that could be lost.
pub fn identity(path: &Path) -> Option<Identity> {
    identity_of(&path.metadata().ok()?)
}

/// Whether `path` is `-`, or names the file or pipe that standard output goes to.
pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
        || identity(path).is_some_and(|it| Some(it) == identity("/proc/self/fd/1".as_ref()))
}
