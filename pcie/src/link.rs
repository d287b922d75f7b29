//! A link's speed and width, and the payload they carry.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// Framing, sequence number, a 64-bit header and the link CRC.
const PACKET_OVERHEAD: u64 = 24;

/// A trained link, written `Gen2 x1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(try_from = "String", into = "String")]
#[display("Gen{generation} x{lanes}")]
pub struct Link {
    generation: u8,
    lanes: u8,
}

/// A text that does not describe a link.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a link; write its generation (1 to 5) and lanes, like \"Gen2 x1\"")]
pub struct LinkError(String);

impl Link {
    /// The T1040RDB's slot.
    pub const GEN2_X1: Self = Self {
        generation: 2,
        lanes: 1,
    };

    /// A link, if one can have this generation and width.
    pub fn new(generation: u8, lanes: u8) -> Option<Self> {
        let exists = (1..=5).contains(&generation) && [1, 2, 4, 8, 12, 16, 32].contains(&lanes);
        exists.then_some(Self { generation, lanes })
    }

    /// Decodes the Link Status register.
    pub fn from_status(status: u16) -> Option<Self> {
        Self::new((status & 0xf) as u8, (status >> 4 & 0x3f) as u8)
    }

    /// 1 for 2.5 GT/s, 2 for 5 GT/s, and so on.
    pub fn generation(self) -> u8 {
        self.generation
    }

    /// The width.
    pub fn lanes(self) -> u8 {
        self.lanes
    }

    /// Bytes a second each way, after line coding.
    pub fn raw_rate(self) -> u64 {
        let lane = match self.generation {
            1 | 2 => 250_000_000 * u64::from(self.generation),
            later => (1_000_000_000 << (later - 3)) * 128 / 130,
        };
        lane * u64::from(self.lanes)
    }

    /// The most payload bytes a second, each way, in packets that carry `payload` bytes.
    pub fn payload_rate(self, payload: u16) -> u64 {
        self.raw_rate() * u64::from(payload) / (u64::from(payload) + PACKET_OVERHEAD)
    }
}

impl FromStr for Link {
    type Err = LinkError;

    fn from_str(text: &str) -> Result<Self, LinkError> {
        let plain: String = text.to_lowercase().split_whitespace().collect();
        let parse = || {
            let (generation, lanes) = plain.strip_prefix("gen")?.split_once(['x', '×'])?;
            Self::new(generation.parse().ok()?, lanes.parse().ok()?)
        };
        parse().ok_or_else(|| LinkError(text.to_owned()))
    }
}
