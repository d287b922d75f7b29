//! Holding what a sink has taken against what a kernel wrote.

use pcie::Le32;
use ring::Slot;

use crate::devices::Word;
use crate::error::Error;

/// The sum of all little-endian words, with a frame's last one filled up with zeroes.
pub struct Checksum {
    register: Word,
    due: u32,
    /// Each stands for at least one frame.
    pub mismatches: u64,
}

impl Checksum {
    /// For a sink that has started, and has been given nothing.
    pub fn new(register: Word) -> Result<Self, Error> {
        Ok(Self {
            due: register.read()?,
            register,
            mismatches: 0,
        })
    }

    pub fn add(&mut self, slot: &Slot) -> Result<(), Error> {
        let (room, len) = (slot.room()?, slot.header()?.length as usize);
        let mut chunk = [[0; 4]; 1024];
        for offset in (0..len).step_by(size_of_val(&chunk)) {
            let bytes = size_of_val(&chunk).min(len - offset);
            let words = &mut chunk[..bytes.div_ceil(4)];
            words[(bytes - 1) / 4] = [0; 4];
            room.read_bytes(offset, &mut words.as_flattened_mut()[..bytes])?;
            let words = words.iter().map(|&word| Le32::from_bytes(word).get());
            self.due = words.fold(self.due, u32::wrapping_add);
        }
        Ok(())
    }

    /// Only while the sink has taken every frame that was added.
    pub fn compare(&mut self) -> Result<(), Error> {
        let found = self.register.read()?;
        self.mismatches += u64::from(std::mem::replace(&mut self.due, found) != found);
        Ok(())
    }
}
