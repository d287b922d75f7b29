//! What a QDMA queue can be asked for.

/// The most queues that a QDMA can be built with.
pub const MAX_QUEUES: u16 = 2048;
const MOST_BUFFERS_IN_A_PACKET: u32 = 31;
/// The largest size in the table of Xilinx's driver.
const LARGEST_BUFFER: u32 = 16 << 10;

/// The largest buffer size that packets of `packet_size` fill exactly.
///
/// Each packet starts in a fresh buffer, so with such a size they lie end to end.
pub fn receive_buffer_size(packet_size: u32) -> Option<u32> {
    (1..=MOST_BUFFERS_IN_A_PACKET)
        .filter(|&parts| packet_size <= u16::MAX.into() && packet_size.is_multiple_of(parts))
        .map(|parts| packet_size / parts)
        .find(|size| (1..=LARGEST_BUFFER).contains(size))
}
