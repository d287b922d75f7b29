//! What a compiled file holds beyond one code object, in a section of its own. It is MessagePack.

use serde::{Deserialize, Serialize};

use crate::types::Field;

pub const SECTION: &str = ".peerlane";
pub const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Description {
    pub version: u32,
    pub parameters: Vec<Field>,
    /// At least one.
    pub steps: Vec<StepDescription>,
    /// Without it, the one step's code says how it is launched.
    pub chain: Option<Chain>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StepDescription {
    pub kernel: String,
    /// Its code object. The first step's is the file itself.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// The same as statements for a CUDA kernel, or why there are none.
    pub ptx: Option<Result<String, String>>,
    pub groups: u32,
    pub has_barrier: bool,
    pub prints: bool,
    /// The buffers that it gets, each with whether it may write to it.
    pub buffers: Vec<(String, bool)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Chain {
    /// The least and the most.
    pub input_bytes: [u32; 2],
    /// Without it, the input's.
    pub output_bytes: Option<u32>,
    #[serde(with = "serde_bytes")]
    pub parameters: Vec<u8>,
    pub buffers: Vec<Buffer>,
}

/// Memory that a chain's steps share, and that lasts from frame to frame.
#[derive(Debug, Serialize, Deserialize)]
pub struct Buffer {
    /// As the chain calls it.
    pub name: String,
    /// Its size.
    pub bytes: u32,
    /// What it starts with. The rest is zero.
    #[serde(with = "serde_bytes")]
    pub contents: Vec<u8>,
}
