//! The `[loop]` table.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use super::{Card, Role};
use crate::Config;
use platform::LONGEST_STANDSTILL;

/// The module looks at the heartbeat four times in this.
const SHORTEST_KERNEL_TIMEOUT: Duration = Duration::from_millis(100);

/// What only `peerlane loop` reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Loop {
    /// What happens when frames come faster than they leave.
    pub overrun: Overrun,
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

    pub(super) fn check(&self, config: &Config) -> Result<(), String> {
        for (role, name) in [(Role::Source, "source"), (Role::Sink, "sink")] {
            let mut cards = self.cards.iter().filter(|card| card.role == Some(role));
            if let Some((first, second)) = cards.next().zip(cards.next()) {
                return Err(format!(
                    "the cards {:?} and {:?} are both the {name}; a loop has only one",
                    first.name, second.name
                ));
            }
        }
        self.cards.iter().try_for_each(|card| {
            let blame = |why| format!("card {:?}: {why}", card.name);
            card.check(config).map_err(blame)
        })
    }
}

pub fn kernel_timeout<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let (least, most) = (SHORTEST_KERNEL_TIMEOUT, LONGEST_STANDSTILL);
    let time = Duration::try_from_secs_f64(f64::deserialize(input)?).ok();
    time.filter(|time| (least..=most).contains(time))
        .ok_or_else(|| {
            let [least, most] = [least, most].map(|time| time.as_secs_f64());
            de::Error::custom(format!(
                "kernel_timeout_seconds must be from {least} to {most}"
            ))
        })
}
