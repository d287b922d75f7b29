//! What a queue is called.

use std::fmt;

/// The way that data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Host to card, H2C.
    ToCard,
    /// Card to host, C2H.
    FromCard,
}

/// One direction of one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueName {
    /// Its number.
    pub id: u16,
    /// Its direction.
    pub direction: Direction,
    /// ST rather than MM.
    pub streaming: bool,
}

impl QueueName {
    pub(crate) fn receives_packets(self) -> bool {
        self.streaming && self.direction == Direction::FromCard
    }

    pub(crate) fn new(id: u16, direction: Direction, streaming: bool) -> Self {
        Self {
            id,
            direction,
            streaming,
        }
    }
}

impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.streaming { "ST" } else { "MM" };
        let direction = match self.direction {
            Direction::ToCard => "H2C",
            Direction::FromCard => "C2H",
        };
        write!(f, "{mode} {direction} queue {}", self.id)
    }
}
