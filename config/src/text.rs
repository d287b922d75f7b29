//! A configuration's text, kept so that a fault found later can still name its line.

use std::path::{Path, PathBuf};

use pcie::Size;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::file::{FileError, read_text};
use crate::safety::SafeFrame;
use crate::tables::Config;

/// Where a board keeps its configuration.
pub const DEFAULT_PATH: &str = "/etc/peerlane.toml";

const LARGEST_FILE: Size = Size::mib(1);

/// A TOML file that has been read: a configuration, or a chain of kernels.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl Config {
    /// Reads a configuration file.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        ConfigFile::read(path)?.parse()
    }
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
        let mut config: Config =
            self.deserialize("add it, or start from what `peerlane init` writes")?;
        if let SafeFrame::File(path) = &mut config.stream.safe_frame {
            *path = self.beside(path);
        }
        Ok(config)
    }

    /// A path that the file names, which counts from its own folder.
    pub fn beside(&self, path: &Path) -> PathBuf {
        self.path.with_file_name("").join(path)
    }

    /// Makes any tables of it. `if_missing` is the advice for a key that it lacks.
    pub fn deserialize<T: DeserializeOwned>(&self, if_missing: &str) -> Result<T, FileError> {
        toml::from_str(&self.text).map_err(|error| {
            let is_missing = error.message().starts_with("missing field");
            // A table that is missing has an empty span, and no line.
            let span = error.span().filter(|span| !(is_missing && span.is_empty()));
            let offset = span.map(|span| span.start);
            let advice = if is_missing {
                Some(if_missing.to_owned())
            } else {
                offset.and_then(|offset| self.advice_on_line(offset))
            };
            let cause = advice.map_or(error.message().to_owned(), |advice| {
                format!("{}; {advice}", error.message())
            });
            FileError::new(&self.path, cause).at(&self.text, offset)
        })
    }

    /// What the parser's message does not show of the line that holds `offset`.
    fn advice_on_line(&self, offset: usize) -> Option<String> {
        let start = self
            .text
            .get(..offset)?
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let code = self.text[start..].split(['\n', '#']).next()?;
        // Word processors and web pages leave characters that are invisible or look like others.
        let is_odd =
            |c: &char| !c.is_ascii() && !c.is_alphanumeric() || c.is_control() && *c != '\t';
        match code.chars().find(is_odd) {
            Some(odd) => Some(format!(
                "the line has {odd:?} (U+{:04X}), so retype it in plain ASCII",
                u32::from(odd)
            )),
            None => DeTable::parse(&self.text)
                .is_err()
                .then(|| format!("this is not TOML: {:.60}", code.trim())),
        }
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
