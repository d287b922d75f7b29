//! The `[loop]` table.

use std::str::FromStr;

use serde::Deserialize;

use super::card::{Card, Role};

/// What only `peerlane loop` reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Loop {
    /// What happens when frames come faster than they leave.
    pub overrun: Overrun,
    /// Whether the CPU does what the GPU needs privileged registers for.
    pub attended: bool,
    /// Each `[[loop.card]]`
    #[serde(rename = "card")]
    pub cards: Vec<Card>,
}

/// What happens when frames come faster than they leave. Every lost one is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Overrun {
    /// Frames wait their turn. A source that cannot wait loses those that it has no room for.
    #[default]
    Wait = 0,
    /// A frame is passed over if a newer one is ready.
    Skip = 1,
    /// As `Wait`, but the first lost frame ends the loop.
    Stop = 2,
}

/// A text that names no [`Overrun`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an overrun cannot {0:?}; choose wait, skip or stop")]
pub struct UnknownOverrun(String);

impl FromStr for Overrun {
    type Err = UnknownOverrun;

    fn from_str(text: &str) -> Result<Self, UnknownOverrun> {
        match &*text.trim().to_lowercase() {
            "wait" => Ok(Self::Wait),
            "skip" => Ok(Self::Skip),
            "stop" => Ok(Self::Stop),
            _ => Err(UnknownOverrun(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Overrun {
    type Error = UnknownOverrun;

    fn try_from(text: String) -> Result<Self, UnknownOverrun> {
        text.parse()
    }
}

impl Loop {
    /// The card that has this role.
    pub fn card(&self, role: Role) -> Option<&Card> {
        self.cards.iter().find(|card| card.role == Some(role))
    }
}
