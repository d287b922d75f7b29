//! What a frame should hold: the counter, or a frame of a reference.

use std::ops::Range;

use pcie::{Le32, Region};

use crate::error::Error;
use crate::files::FrameFile;

/// How many bytes are compared at a time.
pub const CHUNK: usize = 16 << 10;

/// The first wrong byte in this `part` of the frame with that `number`.
pub fn compare(
    reference: &Option<FrameFile>,
    chunks: &mut [Vec<u8>; 2],
    number: u64,
    frame: &Region,
    part: Range<usize>,
) -> Result<Option<usize>, Error> {
    for offset in part.clone().step_by(CHUNK) {
        let len = CHUNK.min(part.end - offset);
        let [found, due] = chunks.each_mut().map(|it| &mut it[..len]);
        frame.read_bytes(offset, found)?;
        let error = match reference {
            Some(file) => {
                file.read_at(file.offset_of(number) + offset as u64, due)?;
                let is_wrong = due != found;
                is_wrong
                    .then(|| found.iter().zip(due).position(|(a, b)| a != b))
                    .flatten()
            }
            None => compare_with_counter(counter_at(number, frame.len(), offset), found),
        };
        if let Some(at) = error {
            return Ok(Some(offset + at));
        }
    }
    Ok(None)
}

/// The counter's value at byte `offset` of frame `number`.
fn counter_at(number: u64, length: usize, offset: usize) -> u32 {
    let before = number.wrapping_mul(length.div_ceil(4) as u64);
    (before.wrapping_add(offset as u64 / 4) & 0xffff_ffff) as u32
}

/// How many frames after `due` this one's first word belongs, if it starts a later frame at all.
pub fn counter_gap(due: u64, frame: &Region) -> Result<Option<u64>, Error> {
    let ahead = frame
        .load::<Le32>(0)?
        .get()
        .wrapping_sub(counter_at(due, frame.len(), 0));
    let words = frame.len().div_ceil(4) as u64;
    let ahead = u64::try_from(ahead.cast_signed()).ok();
    Ok(ahead
        .filter(|&ahead| ahead > 0 && ahead % words == 0)
        .map(|ahead| ahead / words))
}

pub fn compare_with_counter(first: u32, found: &[u8]) -> Option<usize> {
    // The usual case is one pass over pairs of words, with no branch in it. Where the counter wraps,
    // that would carry from one word into the other.
    let (pairs, tail) = found.as_chunks::<8>();
    let wraps = u64::from(first) + found.len() as u64 >= 1 << 32;
    let (pair, step) = (u64::from(first), 2 << 32 | 2);
    let start = (pair | (pair + 1) << 32, 0);
    let (next, wrong_bits) = pairs.iter().fold(start, |(due, wrong_bits), pair| {
        let wrong = u64::from_le_bytes(*pair) ^ due;
        (due.wrapping_add(step), wrong_bits | wrong)
    });
    if !wraps && wrong_bits == 0 && next.to_le_bytes().starts_with(tail) {
        return None;
    }
    let due = (0..).flat_map(|index| first.wrapping_add(index).to_le_bytes());
    found.iter().zip(due).position(|(&found, due)| found != due)
}

/// Writes the counter's frame `number`, of `length` bytes, from its byte `offset` on. Its last word
/// may be cut short.
pub fn write_counter(number: u64, length: usize, offset: usize, to: &Region) -> Result<(), Error> {
    let mut chunk = [[0; 4]; 1024];
    for done in (0..to.len()).step_by(size_of_val(&chunk)) {
        let (first, len) = (counter_at(number, length, offset + done), to.len() - done);
        for (word, index) in chunk.iter_mut().take(len.div_ceil(4)).zip(0..) {
            *word = first.wrapping_add(index).to_le_bytes();
        }
        let bytes = chunk.as_flattened();
        to.write_bytes(done, &bytes[..len.min(bytes.len())])?;
    }
    Ok(())
}
