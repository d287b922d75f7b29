//! The time that packets take on a link, and the count of what crossed it.

use std::cell::Cell;

use serde_json::{Value, json};

use super::config::Width;
use crate::sim::{Counter, Nanos};

/// Through one link and the port at its far end.
const HOP_DELAY: Nanos = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    pub fn reversed(self) -> Self {
        if self == Self::Up {
            Self::Down
        } else {
            Self::Up
        }
    }
}

/// Packets that travel back to back.
#[derive(Clone, Copy)]
pub struct Train {
    pub packets: usize,
    /// Header, sequence number, CRC and framing of each.
    pub overhead: usize,
    pub payload: usize,
}

impl Train {
    pub fn overhead_at(address: u64) -> usize {
        if address >> 32 == 0 { 20 } else { 24 }
    }
}

/// When a train's first and last packets are at some place.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub head: Nanos,
    pub tail: Nanos,
}

pub struct Link {
    name: &'static str,
    width: Width,
    /// In picoseconds, so that rounding does not add up.
    free_at: [Cell<u64>; 2],
    last_tail: [Cell<Nanos>; 2],
    payload: [Counter; 2],
}

impl Link {
    pub fn new(name: &'static str, width: Width) -> Self {
        Self {
            name,
            width,
            free_at: Default::default(),
            last_tail: Default::default(),
            payload: Default::default(),
        }
    }

    fn picoseconds(&self, bytes: usize) -> u64 {
        // For 64 bytes on one lane: 8b/10b at 2.5 and 5 GT/s, 128b/130b at 8 GT/s.
        let per_64 = match self.width.generation {
            1 => 256_000,
            2 => 128_000,
            _ => 65_000,
        };
        bytes as u64 * per_64 / (64 * u64::from(self.width.lanes))
    }

    /// Sends a train as soon as the link is free. Each packet moves on without waiting for the rest.
    pub fn send(&self, direction: Direction, train: Train, ready: Arrival) -> Arrival {
        let side = direction as usize;
        let duration = self.picoseconds(train.payload + train.packets * train.overhead);
        let one_packet = duration / train.packets as u64 / 1000;
        let start = self.free_at[side].get().max(ready.head * 1000);
        self.free_at[side].set(start + duration);
        self.payload[side].add(train.payload);
        let tail = ((start + duration) / 1000).max(ready.tail + one_packet) + HOP_DELAY;
        // Nothing overtakes.
        self.last_tail[side].set(tail.max(self.last_tail[side].get()));
        Arrival {
            head: start / 1000 + one_packet + HOP_DELAY,
            tail: self.last_tail[side].get(),
        }
    }

    pub fn report(&self) -> Value {
        json!({ "name": self.name, "up_bytes": self.payload[0], "down_bytes": self.payload[1] })
    }
}
