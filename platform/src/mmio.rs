//! A device's registers and memory. Unlike RAM, a device notices each access, so they are volatile.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsFd;

use pcie::{Mapping, OutOfRange, Word, barrier};

/// A mapped BAR or page of SoC registers. It stays mapped while a clone or a part of it lives.
#[derive(Clone, Debug)]
pub struct Mmio(Mapping);

impl Mmio {
    /// Maps `len` bytes of `file` from `offset`.
    pub fn of_file(file: impl AsFd, offset: u64, len: usize) -> io::Result<Self> {
        Mapping::of_file(file, offset, len).map(Self)
    }

    /// `len` zeroed bytes that stand in for a device in a test.
    pub fn anonymous(len: usize) -> io::Result<Self> {
        Mapping::anonymous(len).map(Self)
    }

    /// The length in bytes.
    #[expect(clippy::len_without_is_empty, reason = "no BAR is empty")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// A mapping of its own of `len` bytes from `offset`.
    pub fn part(&self, offset: usize, len: usize) -> Result<Self, OutOfRange> {
        self.0.part(offset, len).map(Self)
    }

    /// Reads a register, after all earlier accesses and before all later ones.
    #[inline]
    pub fn read<W: Word>(&self, offset: usize) -> Result<W, OutOfRange> {
        let register = self.0.pointer::<W::Raw>(offset, size_of::<W::Raw>())?;
        barrier();
        // SAFETY: it is mapped and aligned, lies in no Rust allocation, and any bytes are a `Raw`.
        let value = unsafe { register.read_volatile() };
        barrier();
        Ok(W::from_raw(value))
    }

    /// Writes a register, after all earlier accesses: descriptors land before their doorbell.
    #[inline]
    pub fn write<W: Word>(&self, offset: usize, value: W) -> Result<(), OutOfRange> {
        let register = self.0.pointer::<W::Raw>(offset, size_of::<W::Raw>())?;
        barrier();
        // SAFETY: it is mapped, writable and aligned, and lies in no Rust allocation.
        unsafe { register.write_volatile(value.into_raw()) };
        Ok(())
    }

    /// Copies bytes out of a card's memory, in aligned accesses. Not for registers.
    pub fn read_bytes(&self, offset: usize, into: &mut [u8]) -> Result<(), OutOfRange> {
        self.0.read_bytes(offset, into)
    }

    /// Copies bytes into it, likewise.
    pub fn write_bytes(&self, offset: usize, from: &[u8]) -> Result<(), OutOfRange> {
        self.0.write_bytes(offset, from)
    }
}
