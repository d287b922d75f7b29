//! Why a direct route does not count.

use pcie::{BusAddr, CardAddr, Span, Verdict};

use super::Error;
use crate::config::Route;

/// What rules out one direct route, with its fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Obstacle {
    #[error(
        "it cannot be probed; add direct.scratch, the address of 4 KiB of card memory that may \
         be overwritten"
    )]
    NoScratch,
    #[error("no BAR is known to show card memory; add direct.window")]
    NoWindow,
    #[error("the {0} moves packets, which no BAR shows; use direct-push")]
    Packets(&'static str),
    #[error(
        "{what} memory, {memory}, does not lie inside direct.window, {window}; \
         move it there, use smaller frames, or use direct-push"
    )]
    OutsideWindow {
        what: &'static str,
        memory: Span<CardAddr>,
        window: Span<CardAddr>,
    },
    #[error("{requests} are {verdict}: {why}; `peerlane doctor` shows the path and the fix")]
    Fabric {
        requests: &'static str,
        verdict: Verdict,
        why: String,
    },
    #[error(
        "the VRAM, {vram}, lies beyond the card's {bits} address bits; \
         set stream.route = \"direct-push\" and plan again"
    )]
    BeyondReach { vram: Span<BusAddr>, bits: u8 },
    #[error(
        "the probe's pattern did not come back (wrong from byte {0}); the switch loses \
         requests between its ports, or direct.scratch is not memory"
    )]
    PatternLost(usize),
    #[error("preparing and probing it failed: {0}")]
    Failed(Box<Error>),
}

impl Obstacle {
    /// Whether the configuration is to blame, rather than the board.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::NoScratch | Self::NoWindow | Self::Packets(_) | Self::OutsideWindow { .. } => {
                true
            }
            Self::Fabric { .. } | Self::BeyondReach { .. } | Self::PatternLost(_) => false,
            Self::Failed(error) => error.is_bad_input(),
        }
    }

    pub(crate) fn on(self, route: Route) -> Error {
        Error::Obstructed {
            route,
            obstacle: self,
        }
    }
}

impl<E: Into<Error>> From<E> for Obstacle {
    fn from(error: E) -> Self {
        Self::Failed(Box::new(error.into()))
    }
}
