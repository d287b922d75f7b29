//! Comparing every byte of a frame with what it should be.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use pcie::{Le32, Region, Size};
use ring::Header;

use super::Error;

const CHUNK: usize = 16 << 10;
/// From two whole words on, no single wrong word can make one frame of the counter into another.
const SELF_EVIDENT: usize = 8;

/// What the source is known to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    /// Little-endian 32-bit words that count up from 0. A frame's last word may be cut short.
    Counter,
    /// The frames in this file, over and over.
    File(PathBuf),
}

pub struct Reference {
    path: PathBuf,
    file: File,
    pub frames: u64,
    chunk: Vec<u8>,
}

pub struct Verifier {
    reference: Option<Reference>,
    chunk: Vec<u8>,
    /// Frames that the contents show to be missing, and the sequence numbers do not.
    skipped: u64,
}

impl Verifier {
    pub fn open(expected: &Expected, frame_size: Size) -> Result<Self, Error> {
        let reference = match expected {
            Expected::Counter => None,
            Expected::File(path) => Some(Reference::open(path, frame_size)?),
        };
        Ok(Self {
            reference,
            chunk: vec![0; CHUNK],
            skipped: 0,
        })
    }

    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Whether what a slot held before, an older frame or zeroes, could pass for a new frame.
    pub fn could_pass_stale(&self, length: usize) -> bool {
        self.reference.is_some() || length < SELF_EVIDENT
    }

    /// The offset of the first wrong byte, if there is one.
    ///
    /// A frame that is wholly a later one is good, and shows a gap. `dropped` is how many frames
    /// the source admits to having dropped so far.
    pub fn first_error(
        &mut self,
        header: Header,
        frame: &Region,
        dropped: u64,
    ) -> Result<Option<usize>, Error> {
        let due = header.sequence + self.skipped;
        let Some(offset) = self.compare(due, frame)? else {
            return Ok(None);
        };
        let admitted = dropped.saturating_sub(self.skipped);
        let gaps = match &self.reference {
            Some(reference) => 1..admitted.min(reference.frames - 1) + 1,
            None => counter_gap(due, frame)?
                .filter(|&gap| gap <= admitted || frame.len() >= SELF_EVIDENT)
                .map_or(0..0, |gap| gap..gap + 1),
        };
        for gap in gaps {
            if self.compare(due + gap, frame)?.is_none() {
                self.skipped += gap;
                return Ok(None);
            }
        }
        Ok(Some(offset))
    }

    fn compare(&mut self, number: u64, frame: &Region) -> Result<Option<usize>, Error> {
        for offset in (0..frame.len()).step_by(CHUNK) {
            let found = &mut self.chunk[..CHUNK.min(frame.len() - offset)];
            frame.read_bytes(offset, found)?;
            let error = match &mut self.reference {
                Some(file) => file.compare(number, frame.len(), offset, found)?,
                None => compare_with_counter(counter_at(number, frame.len(), offset), found),
            };
            if let Some(at) = error {
                return Ok(Some(offset + at));
            }
        }
        Ok(None)
    }
}

/// The counter's value at byte `offset` of frame `number`.
fn counter_at(number: u64, length: usize, offset: usize) -> u32 {
    let before = number.wrapping_mul(length.div_ceil(4) as u64);
    (before.wrapping_add(offset as u64 / 4) & 0xffff_ffff) as u32
}

/// How many frames after `due` this one's first word belongs, if it starts a later frame at all.
fn counter_gap(due: u64, frame: &Region) -> Result<Option<u64>, Error> {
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

fn compare_with_counter(first: u32, found: &[u8]) -> Option<usize> {
    // The usual case is one pass with no branch in it.
    let (words, tail) = found.as_chunks::<4>();
    let (next, wrong_bits) = words.iter().fold((first, 0), |(due, wrong_bits), word| {
        (
            due.wrapping_add(1),
            wrong_bits | (u32::from_le_bytes(*word) ^ due),
        )
    });
    if wrong_bits == 0 && next.to_le_bytes().starts_with(tail) {
        return None;
    }
    let due = (0..).flat_map(|index| first.wrapping_add(index).to_le_bytes());
    found.iter().zip(due).position(|(&found, due)| found != due)
}

impl Reference {
    pub fn open(path: &Path, frame_size: Size) -> Result<Self, Error> {
        let bad = |why| Error::BadFile {
            path: path.to_owned(),
            role: "reference",
            why,
        };
        let metadata = path.metadata().map_err(|error| bad(error.to_string()))?;
        if !metadata.is_file() {
            return Err(bad("it is not a regular file".to_owned()));
        }
        let size = Size(metadata.len());
        if size.0 == 0 || !size.0.is_multiple_of(frame_size.0) {
            return Err(bad(format!(
                "it holds {size}, which is not one or more whole frames of {frame_size}; \
                 check the file and the frame size"
            )));
        }
        let file = File::open(path).map_err(|error| bad(error.to_string()))?;
        Ok(Self {
            path: path.into(),
            file,
            frames: size.0 / frame_size.0,
            chunk: vec![0; CHUNK],
        })
    }

    /// One of its frames.
    pub fn read(&self, number: u64, frame: &mut [u8]) -> Result<(), Error> {
        read(&self.file, &self.path, frame, number * frame.len() as u64)
    }

    fn compare(
        &mut self,
        number: u64,
        length: usize,
        offset: usize,
        found: &[u8],
    ) -> Result<Option<usize>, Error> {
        let due = &mut self.chunk[..found.len()];
        let at = number % self.frames * length as u64 + offset as u64;
        read(&self.file, &self.path, due, at)?;
        if due == found {
            return Ok(None);
        }
        Ok(found.iter().zip(due).position(|(found, due)| found != due))
    }
}

fn read(file: &File, path: &Path, into: &mut [u8], at: u64) -> Result<(), Error> {
    file.read_exact_at(into, at).map_err(|cause| Error::File {
        action: "read",
        path: path.to_owned(),
        cause,
    })
}

#[cfg(test)]
mod tests;
