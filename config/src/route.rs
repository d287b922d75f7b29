//! The way that frames take.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The way that frames take between the FPGA and VRAM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all(serialize = "kebab-case"))]
pub enum Route {
    /// The best one that works here.
    #[default]
    Auto,
    /// Through the pool in DDR.
    Bounce,
    /// The GPU reads and writes the FPGA's BAR.
    DirectPull,
    /// The FPGA reads and writes the VRAM BAR.
    DirectPush,
}

/// A text that names no route.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a route; choose auto, bounce, direct-pull or direct-push")]
pub struct UnknownRoute(String);

impl FromStr for Route {
    type Err = UnknownRoute;

    fn from_str(text: &str) -> Result<Self, UnknownRoute> {
        let plain = text.trim().to_lowercase().replace(['_', ' '], "-");
        [Self::Auto, Self::Bounce, Self::DirectPull, Self::DirectPush]
            .into_iter()
            .find(|route| route.name() == plain)
            .ok_or_else(|| UnknownRoute(text.to_owned()))
    }
}

impl TryFrom<String> for Route {
    type Error = UnknownRoute;

    fn try_from(text: String) -> Result<Self, UnknownRoute> {
        text.parse()
    }
}

impl Route {
    /// As it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Bounce => "bounce",
            Self::DirectPull => "direct-pull",
            Self::DirectPush => "direct-push",
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
