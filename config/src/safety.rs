//! `stream.deadline_microseconds` and `stream.safe_frame`.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

/// From 1 µs to a minute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Deadline(Duration);

/// A number that is no [`Deadline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a deadline is a number of microseconds, from 1 to 60000000")]
pub struct BadDeadline;

impl Deadline {
    /// How long it is.
    pub fn get(self) -> Duration {
        self.0
    }
}

impl TryFrom<f64> for Deadline {
    type Error = BadDeadline;

    fn try_from(microseconds: f64) -> Result<Self, BadDeadline> {
        (1.0..=60e6)
            .contains(&microseconds)
            .then(|| Self(Duration::from_secs_f64(microseconds / 1e6)))
            .ok_or(BadDeadline)
    }
}

impl FromStr for Deadline {
    type Err = BadDeadline;

    fn from_str(text: &str) -> Result<Self, BadDeadline> {
        text.trim().parse::<f64>().or(Err(BadDeadline))?.try_into()
    }
}

/// What a sink gets last, in a run that fails.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum SafeFrame {
    /// A frame of zeroes.
    Zeroes,
    /// Nothing. It is only stopped.
    None,
    /// The one frame in this file.
    File(PathBuf),
}

impl From<String> for SafeFrame {
    fn from(text: String) -> Self {
        match &*text.trim().to_lowercase() {
            "zeroes" | "zeros" => Self::Zeroes,
            "none" => Self::None,
            _ => Self::File(text.into()),
        }
    }
}
