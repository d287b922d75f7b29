//! The `[direct]` table: what the direct routes may use of the card.

use pcie::{CardAddr, Size, Span};
use serde::Deserialize;

/// How much card memory `scratch` names.
pub const SCRATCH_SIZE: Size = Size::kib(4);

/// Without these settings, frames bounce.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Direct {
    /// The start of [`SCRATCH_SIZE`] bytes of card memory that the design does not use.
    pub scratch: Option<CardAddr>,
    /// The MM queue that reaches them, if not the first that is free.
    pub scratch_queue: Option<u16>,
    /// The card memory that a BAR shows.
    pub window: Option<Window>,
    /// Whether the source and the sink are the self-test's. They share the scratch memory and a
    /// register of the QDMA, which no design may, so no file can set this.
    #[serde(skip)]
    pub is_loopback: bool,
}

/// Card memory as a BAR shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// The BAR's number.
    pub bar: u8,
    /// Where in the BAR the memory starts.
    #[serde(default = "start_of_bar")]
    pub offset: Size,
    /// The card address that appears there.
    pub memory: CardAddr,
    /// How much of it appears.
    pub size: Size,
}

fn start_of_bar() -> Size {
    Size(0)
}

impl Direct {
    /// All of the scratch memory.
    pub fn scratch_span(self) -> Option<Span<CardAddr>> {
        self.scratch.map(|start| Span::at(start.0, SCRATCH_SIZE))
    }
}

impl Window {
    /// The card memory that it shows.
    pub fn span(self) -> Span<CardAddr> {
        Span::at(self.memory.0, self.size)
    }

    /// Where in the BAR `memory` starts, if all of it is shown.
    pub fn offset_of(self, memory: Span<CardAddr>) -> Option<u64> {
        let inside = memory.start.offset_from(self.memory);
        inside
            .filter(|_| self.span().contains(memory))?
            .checked_add(self.offset.0)
    }
}
