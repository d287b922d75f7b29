//! What the command processor does for one frame, at either end.
//!
//! Its packets hold only constants, so an end is a list of turns, one for each state that its
//! slots, buffers and descriptor rings can be in. The steward says whose turn it is.

use fpga_xilinx::{Condition as Sign, CyclicRing as Circuit};
use gpu_e9171::{Buffer, Place, Step};
use pcie::Size;
use ring::Layout;

use super::books::{RingSettings, pointer};
use super::registers::Registers;
use super::script::{Condition, write};
use super::{Error, Fault};
use crate::stream::loaded::length;

/// A program has to hold them all.
const MOST_TURNS: u64 = 1024;

/// Something to wait for.
#[derive(Clone)]
pub struct Watch {
    /// Fetches the word from a register, each time.
    pub fetch: Option<Step>,
    pub until: Condition,
}

/// Moving a frame between VRAM and a card.
#[derive(Clone, Default)]
pub struct Transfer {
    pub start: Vec<Step>,
    /// For a DMA engine: what shows its end, and what holds unless it has failed.
    pub done_and_sound: Option<(Condition, Condition)>,
    /// For the GPU's own copy: what holds after it, unless it did not reach the card.
    pub witness: Option<Condition>,
}

#[derive(Clone)]
pub struct SourceTurn {
    pub ready: Watch,
    pub fetch: Transfer,
    /// Hands the slot back.
    pub release: Vec<Step>,
}

#[derive(Clone, Default)]
pub struct SinkTurn {
    pub room: Option<Watch>,
    pub send: Transfer,
    /// What the GPU itself copies for other cards, ahead of the words that announce it.
    pub copies: Vec<Step>,
    pub publish: Vec<Step>,
}

/// A ring in VRAM.
#[derive(Clone, Copy)]
pub struct VramRing {
    pub buffer: Buffer,
    pub layout: Layout,
    pub frame_size: Size,
}

impl VramRing {
    pub fn flag(self, slot: usize) -> Place {
        self.buffer.at(self.layout.record_offset(slot))
    }

    pub fn first_frame(self) -> Place {
        self.buffer.at(self.layout.first_frame())
    }

    /// Only a card uses the records.
    pub fn settings(self, turns: usize, has_records: bool) -> RingSettings {
        RingSettings {
            frames: pointer(self.first_frame()),
            records: if has_records {
                pointer(self.flag(0))
            } else {
                0.into()
            },
            slots: count(self.layout.slots()).into(),
            words: (length(self.frame_size) / 4).into(),
            stride_words: (length(self.layout.stride()) / 4).into(),
            turns: count(turns).into(),
        }
    }
}

/// Of slots or turns, which are few.
pub fn count(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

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
            Ok(mask) if period <= MOST_TURNS => Ok(Self { mask, period }),
            _ => Err(Fault::Buffers { table, buffers }),
        }
    }
}

/// A QDMA circuit as the GPU drives it.
pub struct Driven {
    pub circuit: Circuit,
    /// Its rings, in VRAM.
    pub rings: Buffer,
}

impl Driven {
    fn condition(
        &self,
        Sign {
            offset,
            mask,
            value,
        }: Sign,
    ) -> Condition {
        Condition::bits(self.rings.at(offset), mask, value)
    }

    /// For each turn: the steps that ring its doorbells, and what shows that it is done.
    pub fn turns(&self, qdma: &Registers) -> Result<Vec<(Vec<Step>, Condition)>, Error> {
        let ring = |&(offset, value): &(usize, u32)| Ok(write(qdma.word(offset)?, value));
        let turn = |turn: &fpga_xilinx::Phase| {
            let doorbells = turn
                .doorbells
                .iter()
                .map(ring)
                .collect::<Result<_, Error>>()?;
            Ok((doorbells, self.condition(turn.done)))
        };
        self.circuit.phases.iter().map(turn).collect()
    }

    /// The same, for a queue whose doorbells start each transfer.
    pub fn transfers(&self, qdma: &Registers) -> Result<Vec<Transfer>, Error> {
        let sound = self.circuit.sound.map(|sign| self.condition(sign));
        let transfer = |(start, done)| Transfer {
            start,
            done_and_sound: Some(done).zip(sound),
            witness: None,
        };
        Ok(self.turns(qdma)?.into_iter().map(transfer).collect())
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
