//! The pattern that has to come back through a direct route before the route counts.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use gpu_e9171::{Buffer, Command, Place};
use pcie::{Le32, Size};

use super::lane::Pool;
use super::sdma::Sdma;
use super::{Error, Obstacle};
use crate::design::SCRATCH_SIZE;
use crate::device::PoolBuffer;

/// The pattern's length, which is also as long as a PCIe packet can be.
pub const LEN: u64 = SCRATCH_SIZE.0;
/// The pattern as it leaves, and behind it as it returns.
pub const PROBE_MEMORY: Size = Size(2 * LEN);

/// How every pattern of this process starts. A read that fails gives all ones, zeroes, or what a
/// redirected write of an earlier process left in RAM.
pub static FIRST_WORD: LazyLock<Le32> = LazyLock::new(|| {
    let [a, b, c, ..] = RandomState::new().hash_one(()).to_le_bytes();
    Le32::from_bytes([a, b, c, 0x5a])
});

/// A pattern that is new each time, so that one left by an earlier run cannot pass.
pub struct Probe {
    pattern: Vec<u8>,
    pool: PoolBuffer,
    imported: Buffer,
    /// The route is to carry the first [`LEN`] bytes to the card, and from there to the rest.
    pub vram: Buffer,
}

impl Probe {
    pub fn new(pool: &mut Pool, sdma: &Sdma) -> Result<Self, Error> {
        let seed = RandomState::new();
        let words = (0..LEN / 8).map(|index| seed.hash_one(index));
        let mut pattern = Vec::from_iter(words.flat_map(u64::to_le_bytes));
        pattern[..4].copy_from_slice(&FIRST_WORD.to_bytes());
        let pool = pool.take(PROBE_MEMORY)?;
        pool.mapping().write_bytes(0, &pattern)?;
        let imported = sdma.gpu().import(&pool)?;
        Ok(Self {
            pattern,
            pool,
            imported,
            vram: sdma.gpu().allocate_vram(PROBE_MEMORY)?,
        })
    }

    /// Puts the pattern in VRAM.
    pub fn load(&self, sdma: &Sdma) -> Result<(), Error> {
        sdma.run(&[copy(self.imported.at(0), self.vram.at(0))])
    }

    /// Whether it has returned to VRAM.
    pub fn judge(&self, sdma: &Sdma) -> Result<(), Obstacle> {
        sdma.run(&[copy(self.vram.at(LEN), self.imported.at(LEN))])?;
        self.compare(|found| self.pool.mapping().read_bytes(self.pattern.len(), found))
    }

    /// Whether `memory` holds it at `offset`.
    pub fn compare(
        &self,
        read: impl FnOnce(&mut [u8]) -> Result<(), pcie::OutOfRange>,
    ) -> Result<(), Obstacle> {
        let mut found = vec![0; self.pattern.len()];
        read(&mut found)?;
        let wrong = found.iter().zip(&self.pattern).position(|(a, b)| a != b);
        wrong.map_or(Ok(()), |byte| Err(Obstacle::PatternLost(byte)))
    }
}

/// Copies as much as the pattern is long.
pub fn copy(from: Place, to: Place) -> Command {
    Command::Copy { from, to, len: LEN }
}
