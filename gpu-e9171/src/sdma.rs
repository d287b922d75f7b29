//! SDMA 3 packets.
//!
//! Each is padded to eight words, the unit of a command buffer, and starts with a NOP: without
//! one the engine may overlap a packet with the one before it.

use pcie::GpuAddr;

/// Words as numbers. The engine reads them little-endian.
pub type Packet = [u32; 8];

const NOP: u32 = 0;
const COPY_LINEAR: u32 = 1;
const FENCE: u32 = 5;
const CONSTANT_FILL: u32 = 11;

/// The largest power of two that fits a copy's 22-bit count.
pub const MAX_COPY: u32 = 2 << 20;

/// Does nothing.
pub const IDLE: Packet = [NOP; 8];

#[expect(clippy::cast_possible_truncation, reason = "takes each half")]
fn halves(address: GpuAddr) -> (u32, u32) {
    (address.0 as u32, (address.0 >> 32) as u32)
}

/// Copies 1 to [`MAX_COPY`] bytes, at any alignment.
pub fn copy(from: GpuAddr, to: GpuAddr, len: u32) -> Packet {
    let (from, to) = (halves(from), halves(to));
    let no_swap = 0;
    [NOP, COPY_LINEAR, len, no_swap, from.0, from.1, to.0, to.1]
}

/// Sets 1 to [`MAX_COPY`] bytes, as amdgpu clears a buffer.
pub fn fill(at: GpuAddr, byte: u8, len: u32) -> Packet {
    let ((low, high), word) = (halves(at), u32::from_le_bytes([byte; 4]));
    [NOP, CONSTANT_FILL, low, high, word, len, NOP, NOP]
}

/// Writes an aligned little-endian word, after all earlier packets.
pub fn fence(at: GpuAddr, value: u32) -> Packet {
    let (low, high) = halves(at);
    [NOP, FENCE, low, high, value, NOP, NOP, NOP]
}
