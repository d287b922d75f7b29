//! A design's single registers and counters.

use std::thread::sleep;
use std::time::{Duration, Instant};

use config::DesignError;
use config::design::Register;
use pcie::{Le32, Size};
use platform::Mmio;

use crate::error::Error;

/// How long a design may take to clear its counters.
pub const CLEARING: Duration = Duration::from_millis(1);
const WAIT_POLL: Duration = Duration::from_micros(50);

/// One register of a mapped BAR.
#[derive(Clone)]
pub struct Word {
    table: &'static str,
    pub(super) register: Register,
    memory: Mmio,
}

impl Word {
    pub(super) fn new(
        table: &'static str,
        bar: Option<&Mmio>,
        register: Register,
    ) -> Result<Self, DesignError> {
        let memory = bar.and_then(|bar| bar.part(register.offset(), 4).ok());
        memory
            .map(|memory| Self {
                table,
                register,
                memory,
            })
            .ok_or_else(|| {
                let size = Size(bar.map_or(0, Mmio::len) as u64);
                let why = format!(
                    "register {register} lies outside its BAR of {size}; check it and register_bar"
                );
                DesignError { table, why }
            })
    }

    pub fn read(&self) -> Result<u32, Error> {
        let value = self.memory.read::<Le32>(0)?.get();
        log::trace!("design register {} reads {value:#x}", self.register);
        Ok(value)
    }

    pub(super) fn falls_below(&self, count: u32) -> Result<bool, Error> {
        let began = Instant::now();
        loop {
            let is_last = began.elapsed() > CLEARING;
            let is_below = self.read()? < count;
            if is_below || is_last {
                return Ok(is_below);
            }
        }
    }

    /// Until the bits of `mask` hold `value`.
    pub(super) fn wait(&self, mask: u32, value: u32, timeout: Duration) -> Result<(), Error> {
        let began = Instant::now();
        loop {
            let (is_last, found) = (began.elapsed() > timeout, self.read()?);
            // A card that has gone reads all ones.
            if found & mask == value && (found != u32::MAX || mask == u32::MAX) {
                return Ok(());
            } else if is_last {
                return Err(Error::NotReached {
                    table: self.table,
                    register: self.register,
                    bits: [found, mask, value],
                    waited: timeout,
                });
            }
            sleep(WAIT_POLL);
        }
    }

    pub(super) fn write(&self, value: u32) -> Result<(), Error> {
        log::trace!("design register {} gets {value:#x}", self.register);
        Ok(self.memory.write(0, Le32::new(value))?)
    }
}

/// A 32-bit counter, followed across its wrap.
pub struct Counter {
    pub word: Word,
    pub last: u32,
    total: u64,
}

impl Counter {
    pub(super) fn new(word: Word) -> Self {
        Self {
            word,
            last: 0,
            total: 0,
        }
    }

    pub(super) fn read(&mut self) -> Result<u64, Error> {
        let (from, to) = (self.last, self.word.read()?);
        let step = u64::try_from(to.wrapping_sub(from).cast_signed());
        let register = self.word.register;
        self.total += step.map_err(|_| Error::NotACounter { register, from, to })?;
        self.last = to;
        Ok(self.total)
    }
}
