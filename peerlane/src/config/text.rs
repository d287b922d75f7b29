//! A configuration's text, kept so that a fault found later can still name its line.

use std::path::{Path, PathBuf};

use pcie::Size;
use toml::de::{DeTable, DeValue};

use super::{Config, FileError, read_text};

const LARGEST_FILE: Size = Size::mib(1);

/// A configuration file that has been read.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    /// Reads the text.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        // TOML knows LF and CRLF, but not CR alone.
        let text = read_text(path, LARGEST_FILE)?
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Ok(Self {
            path: path.to_owned(),
            text,
        })
    }

    /// Makes a configuration of it.
    pub fn parse(&self) -> Result<Config, FileError> {
        toml::from_str(&self.text).map_err(|error| {
            // A table that is missing has an empty span, and no line.
            let span = error
                .span()
                .filter(|span| *span != (0..0) || !error.message().starts_with("missing field"));
            let offset = span.map(|span| span.start);
            let cause = match offset.and_then(|offset| self.lookalike_near(offset)) {
                Some(odd) => format!(
                    "{}; the line has {odd:?} (U+{:04X}), so retype it in plain ASCII",
                    error.message(),
                    u32::from(odd)
                ),
                None => error.message().to_owned(),
            };
            FileError::new(&self.path, cause).at(&self.text, offset)
        })
    }

    /// A character in the line of `offset` that is invisible or looks like another, as word
    /// processors and web pages leave them.
    fn lookalike_near(&self, offset: usize) -> Option<char> {
        let start = self
            .text
            .get(..offset)?
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let code = self.text[start..].split(['\n', '#']).next()?;
        code.chars()
            .find(|&c| !c.is_ascii() && !c.is_alphanumeric() || c.is_control() && c != '\t')
    }

    /// A fault of a key such as `pool.size` or `device.0.bars`, at its line or else its table's.
    pub fn fault(&self, key: &str, cause: impl ToString) -> FileError {
        let root = DeTable::parse(&self.text)
            .ok()
            .map(|table| DeValue::Table(table.into_inner()));
        let mut value = root.as_ref();
        let mut offset = None;
        for part in key.split('.') {
            let next = value.and_then(|value| {
                part.parse::<usize>()
                    .map_or_else(|_| value.get(part), |index| value.get(index))
            });
            offset = next.map(|found| found.span().start).or(offset);
            value = next.map(|found| found.get_ref());
        }
        FileError::new(&self.path, cause).at(&self.text, offset)
    }
}
