//! A card's side of a ring, as docs/ring.md specifies it, for a thread that takes a card's place.

use std::sync::atomic::{Ordering, fence};

use pcie::{Mapping, OutOfRange, View};

use crate::layout::{DIGEST, EMPTY, FULL, Layout};
use crate::record::{Header, Record};

/// One party's place in a ring.
#[derive(Clone)]
pub struct Cursor {
    records: Mapping,
    frames: Mapping,
    layout: Layout,
    slot: usize,
}

impl Cursor {
    /// At the first slot of the ring in `frames`. Its `records` are the same memory, or other.
    pub fn new(records: &Mapping, frames: &Mapping, layout: Layout) -> Self {
        let (records, frames) = (records.clone(), frames.clone());
        Self {
            records,
            frames,
            layout,
            slot: 0,
        }
    }

    #[inline]
    fn record(&self) -> Record<'_> {
        Record(&self.records, self.slot)
    }

    /// Whether the slot has this flag. Nothing that follows is read before it.
    #[inline]
    pub fn has(&self, flag: u32) -> Result<bool, OutOfRange> {
        let found = self.record().word(0)?;
        fence(Ordering::Acquire);
        Ok(found == flag)
    }

    /// Whether the consumer has taken all that this producer has handed over.
    pub fn is_drained(&self) -> Result<bool, OutOfRange> {
        let last = self.slot.checked_sub(1).unwrap_or(self.layout.slots() - 1);
        Ok(Record(&self.records, last).word(0)? == EMPTY)
    }

    /// That of a full slot.
    #[inline]
    pub fn header(&self) -> Result<Header, OutOfRange> {
        self.record().header()
    }

    /// The [`digest`] that the GPU has left in a full slot.
    pub fn digest(&self) -> Result<u32, OutOfRange> {
        self.record().word(DIGEST)
    }

    /// The first `len` bytes of the slot's frame.
    #[inline]
    pub fn frame(&self, len: usize) -> Result<View<'_>, OutOfRange> {
        self.frames.view(self.layout.frame(self.slot).0, len)
    }

    /// The same of this slot and of those after it, round and round.
    pub fn frames(&self, len: usize) -> impl Iterator<Item = Result<View<'_>, OutOfRange>> {
        let slots = (self.slot..).map(|it| it % self.layout.slots());
        slots.map(move |it| self.frames.view(self.layout.frame(it).0, len))
    }

    /// Hands the slot over as full, once its frame is there.
    #[inline]
    pub fn publish(&mut self, header: Header) -> Result<(), OutOfRange> {
        self.record().set_header(header)?;
        self.hand_over(FULL)
    }

    /// Sets the flag after all that came before, and goes to the next slot.
    #[inline]
    pub fn hand_over(&mut self, flag: u32) -> Result<(), OutOfRange> {
        fence(Ordering::Release);
        self.record().set_flag(flag)?;
        self.advance();
        Ok(())
    }

    /// Goes to the next slot.
    #[inline]
    pub fn advance(&mut self) {
        let next = self.slot + 1;
        self.slot = if next == self.layout.slots() { 0 } else { next };
    }
}

/// A sum over an output's words that any change of a word, of its place or of its frame upsets.
/// These `bytes` start at its byte `offset`, a multiple of 4, and the digests of its parts add up.
pub fn digest(bytes: &[u8], offset: usize, sequence: u64) -> u32 {
    let seed = ((sequence & 0xffff_ffff) as u32).wrapping_mul(0x7f4a_7c15);
    let first = u32::try_from(offset / 4).unwrap_or(0);
    let words = bytes.as_chunks().0.iter().zip(0u32..);
    let mixed = words.map(|(&word, index)| {
        let salt = first
            .wrapping_add(index)
            .wrapping_mul(0x9e37_79b9)
            .wrapping_add(seed);
        let bits = u32::from_le_bytes(word)
            .wrapping_add(salt)
            .wrapping_mul(0x85eb_ca6b);
        let bits = (bits ^ bits >> 15).wrapping_mul(0xc2b2_ae35);
        bits ^ bits >> 13
    });
    mixed.fold(0, u32::wrapping_add)
}
