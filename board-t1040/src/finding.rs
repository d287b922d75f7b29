//! Something wrong, and what to do about it.

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Severity {
    /// It will not work.
    Error,
    /// It works, but perhaps not as meant.
    Warning,
}

/// A fault and its fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}; {fix}")]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub fix: String,
}

impl Finding {
    /// Something that will not work.
    pub fn error(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            fix: fix.into(),
        }
    }

    /// Something that works, but perhaps not as meant.
    pub fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(message, fix)
        }
    }

    /// The same, as something that will not work.
    pub fn into_error(self) -> Self {
        Self::error(self.message, self.fix)
    }

    /// Whether it will not work.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The first error among `findings`, or else all of them.
    pub fn only_warnings(mut findings: Vec<Self>) -> Result<Vec<Self>, Self> {
        match findings.iter().position(Self::is_error) {
            Some(first) => Err(findings.remove(first)),
            None => Ok(findings),
        }
    }
}
