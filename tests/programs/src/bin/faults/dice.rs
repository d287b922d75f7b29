//! Numbers that a seed repeats.

use std::ops::Range;
use std::time::Duration;

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self, range: Range<u32>) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + (mixed >> 32) as u32 % (range.end - range.start)
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.roll(0..odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(0..choices.len().try_into().unwrap()) as usize]
    }

    pub fn time(&mut self, longest: Duration) -> Duration {
        Duration::from_nanos(self.roll(0..longest.as_nanos().try_into().unwrap()).into())
    }
}
