//! Code objects: what clang and ld.lld make of a kernel.

mod brief;
mod descriptor;
mod elf;
mod error;
mod groups;
mod limits;
mod metadata;

use std::collections::BTreeMap;
use std::ops::Range;

use self::brief::StraightWords;
pub use self::descriptor::Descriptor;
pub(crate) use self::elf::section;
pub use self::error::CodeError;
pub use self::groups::Groups;
pub use self::limits::{ARGUMENT_BYTES, DISPATCH_PACKET_AT, ENTRY_ALIGNMENT};
pub(crate) use self::limits::{LARGEST_GROUP, MOST_LOCAL_BYTES, USUAL_GROUP};
use self::metadata::Argument;

/// One kernel for gfx803 that can be launched.
#[derive(Clone, Debug)]
pub struct CodeObject {
    pub(crate) name: String,
    /// Those in its source.
    pub(crate) arguments: Vec<Argument>,
    /// The file's segments, each at its address.
    image: Vec<u8>,
    constants: BTreeMap<String, Range<usize>>,
    entry: u64,
    descriptor: Descriptor,
    group_size: u32,
    straight: StraightWords,
}

impl CodeObject {
    /// Checks a linked file that has one kernel.
    pub fn parse(file: &[u8]) -> Result<Self, CodeError> {
        Self::parse_one_of(file, None)
    }

    /// The same, for the kernel of this `name` among several.
    pub fn parse_one_of(file: &[u8], name: Option<&str>) -> Result<Self, CodeError> {
        let elf::Contents {
            image,
            constants,
            metadata,
        } = elf::read(file)?;
        let kernel = metadata::only_kernel(metadata, name)?;
        let (place, bytes) = constants
            .get(&kernel.symbol)
            .and_then(|place| Some((place, image.get(place.clone())?.try_into().ok()?)))
            .ok_or(CodeError::Damaged("the kernel has no descriptor"))?;
        let descriptor = Descriptor::parse(bytes)?;
        if kernel.uses_dynamic_stack {
            return Err(CodeError::Recursion);
        }
        let entry = (place.start as u64)
            .checked_add_signed(Descriptor::entry_offset(bytes))
            .filter(|&entry| entry < image.len() as u64 && entry.is_multiple_of(ENTRY_ALIGNMENT))
            .ok_or(CodeError::Damaged("the kernel's code is misplaced"))?;
        Ok(Self {
            group_size: kernel.group_size()?,
            arguments: kernel.own_arguments()?,
            straight: StraightWords::of(section(file, ".text")?),
            name: kernel.name,
            image,
            constants,
            entry,
            descriptor,
        })
    }

    /// The work-items in each of its groups.
    pub fn group_size(&self) -> u32 {
        self.group_size
    }

    /// Whether it has no loop, and is so short that a launch of these `groups` soon ends.
    pub fn is_brief(&self, groups: Groups) -> bool {
        self.straight.are_brief(groups, self.group_size)
    }

    /// The local memory of each group, in bytes.
    pub fn local_bytes(&self) -> u32 {
        self.descriptor.local_bytes
    }

    /// The bytes of a constant that the file exports.
    pub fn constant(&self, name: &str) -> Option<&[u8]> {
        self.image.get(self.constants.get(name)?.clone())
    }

    /// A block of arguments for a launch of `groups`, with the kernel's own yet to be filled in.
    pub fn argument_block(&self, groups: impl Into<Groups>) -> [u8; ARGUMENT_BYTES] {
        // One dimension; the group's size in three 16-bit fields; the launch's in three words.
        let items = groups.into().items(self.group_size);
        let packet = [1 << 16, self.group_size | 1 << 16, 1, items, 1, 1];
        let mut block = [0; ARGUMENT_BYTES];
        let packet = packet.map(u32::to_le_bytes);
        block[DISPATCH_PACKET_AT..][..size_of_val(&packet)].copy_from_slice(packet.as_flattened());
        block
    }

    /// The bytes to put into VRAM.
    pub fn image(&self) -> &[u8] {
        &self.image
    }

    /// Where in them its first instruction lies, and how it is launched.
    pub fn entry(&self) -> (u64, Descriptor) {
        (self.entry, self.descriptor)
    }
}
