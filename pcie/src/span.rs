//! A run of addresses in one space.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::{Address, Size};

/// `size` bytes from `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[display("{size} at {start}")]
pub struct Span<A> {
    /// The first address.
    pub start: A,
    /// The length.
    pub size: Size,
}

impl<A: Address> Span<A> {
    /// `size` bytes from the address with the number `start`.
    pub fn at(start: u64, size: Size) -> Self {
        Self {
            start: A::from_raw(start),
            size,
        }
    }

    /// From `start` up to `end`; empty if they are the wrong way round.
    pub fn between(start: u64, end: u64) -> Self {
        Self::at(start, Size(end.saturating_sub(start)))
    }

    /// The number of the first address past it. It saturates.
    pub fn end(self) -> u64 {
        self.start.raw().saturating_add(self.size.0)
    }

    /// Whether they share an address.
    pub fn overlaps(self, other: Self) -> bool {
        self.intersection(other).is_some()
    }

    /// Whether all of `other` lies in this.
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end() <= self.end()
    }

    /// The addresses they share.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let shared = Self::between(
            self.start.max(other.start).raw(),
            self.end().min(other.end()),
        );
        (shared.size.0 > 0).then_some(shared)
    }

    /// Whether it is a power of two in size and aligned to that, as hardware windows are.
    pub fn is_naturally_aligned(self) -> bool {
        self.size.0.is_power_of_two() && self.start.raw().is_multiple_of(self.size.0)
    }

    /// What is left of it without `taken`, in rising order.
    pub fn without(self, taken: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut taken: Vec<_> = taken
            .into_iter()
            .filter_map(|t| self.intersection(t))
            .collect();
        taken.sort();
        let mut free = Vec::new();
        let mut next = self.start.raw();
        for span in taken {
            free.push(Self::between(next, span.start.raw()));
            next = next.max(span.end());
        }
        free.push(Self::between(next, self.end()));
        free.retain(|span| span.size.0 > 0);
        free
    }

    /// The place for `size` bytes in it, at a multiple of `alignment`, that is nearest to
    /// `wanted`. Of two as near, the higher.
    pub fn place_near(self, wanted: u64, size: Size, alignment: Size) -> Option<Self> {
        let first = self.start.raw().checked_next_multiple_of(alignment.0)?;
        let last = self.end().checked_sub(size.0)? / alignment.0 * alignment.0;
        let rounded = wanted.saturating_add(alignment.0 / 2) / alignment.0 * alignment.0;
        (first <= last).then(|| Self::at(rounded.clamp(first, last), size))
    }
}
