//! A run that the CPU drives, which is what a [`Pipeline`](crate::Pipeline) is by default.
//!
//! ```text
//! bounce        source ─QDMA─► pool ─SDMA─► VRAM ─SDMA─► pool ─QDMA─► sink
//! direct-pull   source ──────SDMA─────────► VRAM ────────SDMA───────► sink
//! direct-push   source ──────QDMA─────────► VRAM ────────QDMA───────► sink
//! ```
//!
//! Every route has the same rings, whose flags and headers lie in the pool. The CPU passes their
//! slots from one device to the next, and reads a frame only to verify, save or lend it.

pub use crate::error::{Error, Misuse, Obstacle};
pub use crate::options::{Expected, Options};
pub use crate::report::{Counts, Report};
pub use crate::run::{Parameters, Pipeline as Stream};
