//! Reading the files that users hand us.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use pcie::Size;

/// Spells out control characters, which a terminal would obey, in a way that is also good JSON.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for it in text.to_string().chars() {
        match it.is_control() && !matches!(it, '\n' | '\t') {
            true => shown += &format!("\\u{:04x}", u32::from(it)),
            false => shown.push(it),
        }
    }
    shown
}

/// What is wrong with a file, and where.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {}", printable(path.display()), line.map(|line| format!(":{line}")).unwrap_or_default(), printable(cause))]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1, if the fault has one.
    pub line: Option<usize>,
    /// The cause and its fix.
    pub cause: String,
}

impl FileError {
    /// A fault of the whole file.
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            cause: cause.to_string(),
        }
    }

    /// The same fault, at the line of `text` that holds byte `offset`.
    pub fn at(self, text: &str, offset: Option<usize>) -> Self {
        let line = offset.map(|end| text.bytes().take(end).filter(|&b| b == b'\n').count() + 1);
        Self { line, ..self }
    }
}

/// Reads a file, but no further than `most` bytes. `-` is stdin.
pub fn read_start(path: &Path, most: Size) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    let mut read = |from: &mut dyn Read| from.take(most.0).read_to_end(&mut bytes);
    let result = match path.to_str() {
        Some("-") => read(&mut io::stdin()),
        _ => File::open(path).and_then(|mut file| read(&mut file)),
    };
    result.map_err(|error: io::Error| FileError::new(path, format!("cannot read it: {error}")))?;
    Ok(bytes)
}

/// Reads a whole file, which may have at most `limit` bytes.
pub fn read_bytes(path: &Path, limit: Size) -> Result<Vec<u8>, FileError> {
    let bytes = read_start(path, Size(limit.0.saturating_add(1)))?;
    if bytes.len() as u64 > limit.0 {
        let cause = format!("it is larger than the limit of {limit}; is it the right file?");
        return Err(FileError::new(path, cause));
    }
    Ok(bytes)
}

/// Reads UTF-8, or the UTF-16 that a byte order mark announces. Stray bytes become U+FFFD, which
/// does no harm in a comment and is refused in a key or a number.
pub fn read_text(path: &Path, limit: Size) -> Result<String, FileError> {
    Ok(UTF_8.decode(&read_bytes(path, limit)?).0.into_owned())
}
