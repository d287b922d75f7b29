//! The virtual T1040RDB's PCIe fabric and cards.
//!
//! QEMU supplies the CPU, RAM, the interrupt controller and the UARTs. Every other physical
//! address ends here. Nothing in this crate is shared with the drivers that it judges.

// Cutting a field out of a wider word is what a register model does.
#![allow(clippy::cast_possible_truncation)]

mod board;
mod cards;
mod fabric;
mod faults;
mod ffi;
mod fpga;
mod gpu;
mod memory;
mod options;
mod pc;
mod rule;
mod sim;
mod soc;
mod uboot;

pub use board::{Board, Host};
pub use fabric::order::{Access, Barriers};
pub use options::Options;
pub use rule::{Broken, Checked};

/// Bits `high` to `low` of `word`, both included, as manuals name them.
const fn bits(word: u32, high: u32, low: u32) -> u32 {
    (word >> low) & (u32::MAX >> (31 - high + low))
}

const fn bit(word: u32, n: u32) -> bool {
    word >> n & 1 != 0
}

const fn join(low: u32, high: u32) -> u64 {
    (high as u64) << 32 | low as u64
}

/// Little-endian bytes as words.
fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

/// Words as little-endian bytes.
fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Cuts `len` bytes from `start` at every multiple of `boundary`. Gives each piece's address, and
/// its place in the whole.
fn pieces(
    start: u64,
    len: usize,
    boundary: u64,
) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (from, at) = (done, start.wrapping_add(done as u64));
        done = len.min(from + (boundary - at % boundary) as usize);
        (from < len).then_some((at, from..done))
    })
}
