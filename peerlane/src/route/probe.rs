//! The pattern that has to come back through a direct route before the route counts.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::AsFd;
use std::sync::LazyLock;

use config::design::SCRATCH_SIZE;
use pcie::{Le32, OutOfRange, Size};
use platform::PoolBuffer;
use ring::{Import, Location};

use crate::devices::Setup;
use crate::error::{Error, Obstacle};

/// The pattern's length, which is also as long as a PCIe packet can be.
pub const LEN: u64 = SCRATCH_SIZE.0;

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
    imported: Location,
    /// The route is to carry the first [`LEN`] bytes to the card, and from there to the rest.
    pub vram: Location,
}

impl Probe {
    pub fn new(setup: &mut Setup) -> Result<Self, Error> {
        let seed = RandomState::new();
        let words = (0..LEN / 8).map(|index| seed.hash_one(index));
        let mut pattern = Vec::from_iter(words.flat_map(u64::to_le_bytes));
        pattern[..4].copy_from_slice(&FIRST_WORD.to_bytes());
        let pool = setup.take(Size(2 * LEN))?;
        pool.mapping().write_bytes(0, &pattern)?;
        Ok(Self {
            pattern,
            imported: setup.gpu.import(Import::DmaBuf(pool.as_fd()))?,
            vram: setup.gpu.allocate(pool.size())?,
            pool,
        })
    }

    /// Puts the pattern in VRAM.
    pub fn load(&self, setup: &mut Setup) -> Result<(), Error> {
        Ok(setup.gpu.copy(&[[self.imported, self.vram]], LEN)?)
    }

    /// Whether it has returned to VRAM.
    pub fn judge(&self, setup: &mut Setup) -> Result<(), Obstacle> {
        setup
            .gpu
            .copy(&[[self.vram.plus(LEN), self.imported.plus(LEN)]], LEN)?;
        self.compare(|found| self.pool.mapping().read_bytes(self.pattern.len(), found))
    }

    /// Whether it is what `read` gives.
    pub fn compare(
        &self,
        read: impl FnOnce(&mut [u8]) -> Result<(), OutOfRange>,
    ) -> Result<(), Obstacle> {
        let mut found = vec![0; self.pattern.len()];
        read(&mut found)?;
        let wrong = found.iter().zip(&self.pattern).position(|(a, b)| a != b);
        wrong.map_or(Ok(()), |byte| Err(Obstacle::PatternLost(byte)))
    }
}
