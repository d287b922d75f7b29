//! The part of a file system that frames leave free, for logs and for everything else.

use std::fs::File;
use std::io;

use nix::sys::statvfs::fstatvfs;
use pcie::Size;

/// One in so many of its blocks and of its inodes, up to these limits.
const SHARE: u64 = 20;
const MOST_BYTES: Size = Size::gib(1);
const MOST_INODES: u64 = 1000;

/// How much `file` may grow by, if it first gives up `freed` bytes. An error if that is less than `needed`.
pub fn room(file: &File, freed: u64, needed: u64) -> io::Result<u64> {
    let disk = fstatvfs(file)?;
    let block = disk.fragment_size().max(1);
    let reserve = (disk.blocks() / SHARE).min(MOST_BYTES.0 / block) * block;
    let inodes = (disk.files() / SHARE).min(MOST_INODES);
    let free = disk.blocks_available().saturating_mul(block);
    let room = match reserve {
        // It does not tell its size, or is a few blocks small.
        0 => u64::MAX,
        _ => free.saturating_add(freed).saturating_sub(reserve),
    };
    let kept = match room < needed {
        true => Size(reserve).to_string(),
        false if disk.files_available() < inodes => format!("{inodes} inodes"),
        false => return Ok(room),
    };
    let why = format!(
        "its file system is nearly full, and frames leave the last {kept} free; \
         move recordings away, or record to another disk"
    );
    Err(io::Error::new(io::ErrorKind::StorageFull, why))
}
