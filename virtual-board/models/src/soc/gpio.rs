//! The first GPIO block. Its pins are pulled up, and it raises no interrupt.

const DIRECTION: usize = 0;
const DATA: usize = 2;

#[derive(Default)]
pub struct Gpio([u32; 8]);

impl Gpio {
    fn pins(&self) -> u32 {
        self.0[DATA] | !self.0[DIRECTION]
    }

    /// Line 0 is the most significant bit.
    pub fn is_high(&self, line: u32) -> bool {
        crate::bit(self.pins(), 31 - line)
    }

    pub fn read(&self, offset: u64) -> u32 {
        match offset as usize / 4 {
            DATA => self.pins(),
            register => self.0[register],
        }
    }

    pub fn write(&mut self, offset: u64, value: u32) {
        self.0[offset as usize / 4] = value;
    }
}
