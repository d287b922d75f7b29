//! Where an output goes, and whether it may.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use config::FileError;

use super::identity::{STDIN, STDOUT, is_same, is_stdout, resolve};

/// What a command uses a file for, and the file if it has one. `-` is standard input.
pub type Used<'a> = (&'a str, Option<&'a Path>);

/// The name of an output, which is none of the command's other files. Nothing is written without one.
#[derive(Debug)]
pub struct Target {
    /// As messages give it.
    pub(super) path: PathBuf,
    option: &'static str,
    pub(super) is_stdout: bool,
    pub(super) old: Option<Metadata>,
}

impl Target {
    /// Refuses to have `option` write to one of the `others`, under whatever name.
    pub fn new(path: &Path, option: &'static str, others: &[Used]) -> Result<Self, FileError> {
        let (is_stdout, old) = (is_stdout(path), resolve(path, STDOUT).metadata().ok());
        let holds_data = |it: &&Metadata| it.is_file() || it.file_type().is_block_device();
        let lost = others.iter().find(|(_, other)| {
            let pair = old.as_ref().filter(holds_data).zip(*other);
            pair.is_some_and(|(old, other)| is_same(old, resolve(other, STDIN)))
        });
        let path = match is_stdout {
            true => "standard output".into(),
            false => path.into(),
        };
        let it = Self {
            path,
            option,
            is_stdout,
            old,
        };
        match lost {
            Some((role, _)) => Err(it.refuse(format!("it is the {role}, which would be lost"))),
            None => Ok(it),
        }
    }

    /// The error for a `cause` that another name would cure.
    pub fn refuse(&self, cause: impl Display) -> FileError {
        let option = self.option;
        FileError::new(&self.path, format!("{cause}; choose another {option}"))
    }

    pub(super) fn failed(&self, cause: impl Display) -> FileError {
        self.refuse(format!("cannot write it: {cause}"))
    }

    /// Opens it in place, with its contents. Standard output goes on from where `>` or `>>` left it.
    pub(super) fn open(&self) -> io::Result<File> {
        match self.is_stdout {
            true => Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
            false => (File::options().write(true).create(true).truncate(false)).open(&self.path),
        }
    }
}
