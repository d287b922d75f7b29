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
pub(crate) const LARGEST_GROUP: u32 = 1024;
/// Where nothing says how large a work-group is.
pub(crate) const USUAL_GROUP: u32 = 256;
pub(crate) const MOST_LOCAL_BYTES: u32 = 64 << 10;
/// For each work-item.
pub(crate) const MOST_SCRATCH_BYTES: u32 = 64 << 10;
