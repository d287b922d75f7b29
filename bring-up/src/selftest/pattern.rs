//! Bytes of our own for the engines to copy, since a design's frames could hold anything.

use pcie::{Mapping, OutOfRange};
use peerlane::device::Mmio;

/// The bytes after a copy's end that must stay as they were: a cache line.
pub const GUARD: usize = 64;

/// New each time, so that what an earlier copy left cannot pass.
pub struct Pattern {
    bytes: Vec<u8>,
    len: usize,
}

/// How a copy went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("nothing arrived")]
    Missing,
    #[error("every byte came back as {0:#04x}")]
    Blank(u8),
    #[error("the data came back wrong, first at byte {0}")]
    Wrong(usize),
    #[error("it wrote past its end")]
    Overrun,
}

impl Pattern {
    pub fn new(len: usize) -> Self {
        let mut bytes = vec![0; len + GUARD];
        fastrand::fill(&mut bytes);
        Self { bytes, len }
    }

    /// Writes it at `from`, and at `to` what differs from it in every bit. That leaves both in
    /// the CPU's cache, so only a coherent copy can pass.
    pub fn lay_out(&self, memory: &Mapping, from: usize, to: usize) -> Result<(), OutOfRange> {
        memory.write_bytes(to, &Vec::from_iter(self.bytes.iter().map(|byte| !byte)))?;
        memory.write_bytes(from, &self.bytes)
    }

    /// Whether `memory` starts with it at `offset`.
    pub fn is_in(&self, memory: &Mmio, offset: usize) -> Result<bool, OutOfRange> {
        let mut found = vec![0; self.len];
        memory.read_bytes(offset, &mut found)?;
        Ok(found == self.bytes[..self.len])
    }

    /// What is wrong with its copy at the `to` of [`lay_out`](Self::lay_out).
    pub fn damage(&self, memory: &Mapping, to: usize) -> Result<Option<Damage>, OutOfRange> {
        let mut found = vec![0; self.bytes.len()];
        memory.read_bytes(to, &mut found)?;
        let (copy, guard) = found.split_at(self.len);
        let (sent, beyond) = self.bytes.split_at(self.len);
        let is_untouched = |now: &[u8], of: &[u8]| now.iter().zip(of).all(|(a, b)| *a == !b);
        let wrong = copy.iter().zip(sent).position(|(a, b)| a != b);
        Ok(match wrong {
            None if is_untouched(guard, beyond) => None,
            None => Some(Damage::Overrun),
            Some(_) if is_untouched(copy, sent) => Some(Damage::Missing),
            Some(_) if copy.iter().all(|&byte| byte == copy[0]) => Some(Damage::Blank(copy[0])),
            Some(byte) => Some(Damage::Wrong(byte)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_damage_is_told_from_the_others() {
        let (memory, pattern) = (Mapping::anonymous(1024).unwrap(), Pattern::new(100));
        let after = |copied: &[u8]| {
            pattern.lay_out(&memory, 0, 512).unwrap();
            memory.write_bytes(512, copied).unwrap();
            pattern.damage(&memory, 512).unwrap()
        };
        assert_eq!(after(&pattern.bytes[..100]), None);
        assert_eq!(after(&[]), Some(Damage::Missing));
        assert_eq!(after(&pattern.bytes[..99]), Some(Damage::Wrong(99)));
        assert_eq!(after(&pattern.bytes[..101]), Some(Damage::Overrun));
        assert_eq!(after(&[0xff; 100]), Some(Damage::Blank(0xff)));
        assert_ne!(pattern.bytes, Pattern::new(100).bytes);
    }
}
