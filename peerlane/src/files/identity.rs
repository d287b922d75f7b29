//! Telling one file under two names from two files.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

pub const STDIN: &str = "/proc/self/fd/0";
pub const STDOUT: &str = "/proc/self/fd/1";
pub const STDERR: &str = "/proc/self/fd/2";

/// Whether `path` names `file`. A character device such as `/dev/null` is shared without harm.
pub fn is_same(file: &Metadata, path: impl AsRef<Path>) -> bool {
    let is_it = |other: Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    !file.file_type().is_char_device() && path.as_ref().metadata().is_ok_and(is_it)
}

/// The file that is meant, if `-` stands for this `stream`.
pub fn resolve<'a>(path: &'a Path, stream: &'static str) -> &'a Path {
    match path == Path::new("-") {
        true => stream.as_ref(),
        false => path,
    }
}

/// Whether `path` is `-`, or names the file or pipe that standard output goes to.
pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-") || path.metadata().is_ok_and(|it| is_same(&it, STDOUT))
}
