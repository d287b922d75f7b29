//! After how many frames a design's counter and buffers are as at the start.

use crate::error::Fault;

/// A GPU's program has to hold them all.
const MOST_PHASES: u64 = 1024;

/// The low bits of a design's counter, as many as tell apart the states of its buffers.
#[derive(Clone, Copy)]
pub struct LowBits {
    pub mask: u32,
    /// After so many frames, both they and the buffers are as at the start.
    pub period: u64,
}

impl LowBits {
    pub fn for_buffers(table: &'static str, buffers: u64) -> Result<Self, Fault> {
        let values = (buffers + 1).next_power_of_two();
        let period = values * (buffers >> buffers.trailing_zeros());
        match u32::try_from(values - 1) {
            Ok(mask) if period <= MOST_PHASES => Ok(Self { mask, period }),
            _ => Err(Fault::Buffers { table, buffers }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_brings_both_the_counter_and_the_buffers_round() {
        for buffers in (1..=32).chain([64, 96, 512]) {
            let LowBits { mask, period } = LowBits::for_buffers("source", buffers).unwrap();
            assert!(u64::from(mask) >= buffers);
            assert_eq!((period % buffers, period & u64::from(mask)), (0, 0));
        }
        assert!(LowBits::for_buffers("source", 33).is_err());
    }
}
