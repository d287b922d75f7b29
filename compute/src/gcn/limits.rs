//! The sizes and offsets that every launch keeps to.

/// The size of a dispatch's block of arguments.
///
/// | Offset | Holds |
/// |---|---|
/// | 0 | The kernel's own arguments, then zeroes |
/// | 128 | The part of an HSA dispatch packet that gives the launch's size |
/// | 192 | Whatever the caller likes |
pub const ARGUMENT_BYTES: usize = 256;
/// Where a block of arguments holds the dispatch packet.
pub const DISPATCH_PACKET_AT: usize = 128;
/// A shader starts at a multiple of this.
pub const ENTRY_ALIGNMENT: u64 = 256;
pub const LARGEST_GROUP: u32 = 1024;
