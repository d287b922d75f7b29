//! A slot's flag and header in memory. Ordering them against the frame is the caller's business.

use pcie::{Le32, Le64, Mapping, OutOfRange};

use crate::layout::{LENGTH, RECORD, SEQUENCE};

/// What a full slot says of its frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Counts from 0. A gap means that frames were lost.
    pub sequence: u64,
    /// In bytes.
    pub length: u32,
}

/// The records, and the number of one.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a Mapping, pub usize);

impl Record<'_> {
    /// The flag is the word at 0.
    #[inline]
    pub fn word(self, offset: usize) -> Result<u32, OutOfRange> {
        self.0.load(RECORD * self.1 + offset).map(Le32::get)
    }

    #[inline]
    pub fn set_flag(self, flag: u32) -> Result<(), OutOfRange> {
        self.0.store(RECORD * self.1, Le32::new(flag))
    }

    #[inline]
    pub fn header(self) -> Result<Header, OutOfRange> {
        Ok(Header {
            length: self.word(LENGTH)?,
            sequence: self.0.load::<Le64>(RECORD * self.1 + SEQUENCE)?.get(),
        })
    }

    #[inline]
    pub fn set_header(self, Header { sequence, length }: Header) -> Result<(), OutOfRange> {
        self.0.store(RECORD * self.1 + LENGTH, Le32::new(length))?;
        self.0
            .store(RECORD * self.1 + SEQUENCE, Le64::new(sequence))
    }
}
