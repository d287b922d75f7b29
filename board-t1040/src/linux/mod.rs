//! What Linux 6.12 will do with a device tree, worked out beforehand.

pub mod bridges;
mod windows;

pub use windows::{MEMORY_RANGES, Windows, pieces};
