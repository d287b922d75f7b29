//! Finds the tree in the files that a build leaves behind, or says what they are.

use super::error::{LARGEST_TREE, TreeError};

const MAGIC: [u8; 4] = [0xd0, 0x0d, 0xfe, 0xed];
/// The offsets of the header's fields. Format 16 lacks the last.
const TOTAL_SIZE: usize = 4;
const STRUCTURE: usize = 8;
const STRINGS: usize = 12;
const VERSION: usize = 20;
const STRINGS_SIZE: usize = 32;
const STRUCTURE_SIZE: usize = 36;
/// Tokens of the structure.
const PROPERTY: usize = 3;
const NOTHING: usize = 4;

/// How each begins, what it is, and what to do.
const CONTAINERS: [(&[u8], &str, &str); 3] = [
    (b"\x1f\x8b", "a gzip file", "unpack it with `gunzip`"),
    (b"\xfd7zXZ", "an xz file", "unpack it with `unxz`"),
    (
        b"\x27\x05\x19\x56",
        "a uImage of U-Boot",
        "give the .dtb from Linux's build, or take it out with `dumpimage`",
    ),
];
const FIT: TreeError = TreeError::Container(
    "a FIT image of U-Boot",
    "`dumpimage -l FILE` lists its parts, and `dumpimage -T flat_dt -p N -o board.dtb FILE` takes one out",
);

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    usize::try_from(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?)).ok()
}

/// Only to word the refusal.
fn what_else(bytes: &[u8]) -> TreeError {
    if let Some((_, what, fix)) = CONTAINERS.iter().find(|it| bytes.starts_with(it.0)) {
        return TreeError::Container(what, fix);
    }
    // The marks are ASCII, whatever zero bytes lie between.
    let dense: Vec<_> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    let has = |mark: &str| dense.windows(mark.len()).any(|it| it == mark.as_bytes());
    match ["/dts-v1/", "/include/", "#include", "/ {"]
        .into_iter()
        .any(has)
    {
        true => TreeError::Source,
        false => TreeError::NotATree,
    }
}

/// A FIT image has a tree's format. It is told by its first node, since with a kernel in it the
/// rest is beyond our limit.
fn is_fit(bytes: &[u8]) -> Option<bool> {
    let mut at = word(bytes, STRUCTURE)? + 8;
    loop {
        at += match word(bytes, at)? {
            PROPERTY => 12 + word(bytes, at + 4)?.next_multiple_of(4),
            NOTHING => 4,
            _ => break,
        };
    }
    let name = bytes.get(at + 4..)?;
    Some(name.starts_with(b"images\0") || name.starts_with(b"configurations\0"))
}

/// The tree in format 17, without the padding that `dtc` or a flash chip may have given it.
pub(super) fn blob_in(bytes: &[u8]) -> Result<Vec<u8>, TreeError> {
    if !bytes.starts_with(&MAGIC) {
        return Err(what_else(bytes));
    } else if is_fit(bytes) == Some(true) {
        return Err(FIT);
    }
    let truncated = || TreeError::Truncated(bytes.len());
    let field = |at| word(bytes, at).ok_or_else(truncated);
    let (version, structure, strings) = (field(VERSION)?, field(STRUCTURE)?, field(STRINGS)?);
    let structure_size = match version {
        ..16 => return Err(TreeError::Version(version)),
        16 => strings.saturating_sub(structure),
        _ => field(STRUCTURE_SIZE)?,
    };
    let used = (structure + structure_size).max(strings + field(STRINGS_SIZE)?);
    let size = used.min(field(TOTAL_SIZE)?);
    if size as u64 > LARGEST_TREE.0 {
        return Err(TreeError::TooLarge);
    }
    let mut blob = bytes.get(..size).ok_or_else(truncated)?.to_vec();
    for (at, value) in [
        (TOTAL_SIZE, size),
        (VERSION, version.max(17)),
        (STRUCTURE_SIZE, structure_size),
    ] {
        let place = blob.get_mut(at..at + 4).ok_or_else(truncated)?;
        place.copy_from_slice(&u32::try_from(value).unwrap_or(u32::MAX).to_be_bytes());
    }
    Ok(blob)
}
