//! One wave: its registers, and the loads that have yet to reach them.

use std::collections::VecDeque;
use std::ops::Range;

use super::isa::{
    EXEC, FIRST_VECTOR, FLOAT_CONSTANTS, Half, Instruction, LANE, LANES, LITERAL, Lanes, M0,
    Operand, Part, SCC, Space, Type, Value,
};
use super::scratch::Share;
use crate::join;
use crate::rule::{Checked, require};

/// What registers, local memory and scratch memory hold before the shader writes them.
pub const GARBAGE: u32 = 0xdead_beef;
/// More than a counter can hold, so the oldest has ended.
const MOST_IN_FLIGHT: usize = 16;

pub struct Wave {
    pub pc: u64,
    pub scc: bool,
    /// By operand code.
    pub scalars: [u32; 128],
    pub vectors: Vec<[u32; LANES]>,
    pub scratch: Option<Share>,
    /// How many the dispatch allocated, VCC included.
    scalar_count: u16,
    /// The registers of each unfinished access, oldest first, by [`Space`].
    in_flight: [VecDeque<Range<u16>>; 3],
    /// By operand code, how many loads are on their way to each register.
    awaited: [u8; 512],
}

impl Wave {
    pub fn new(pc: u64, scalar_count: u16, vector_count: usize) -> Self {
        Self {
            pc,
            scc: false,
            scalars: [GARBAGE; _],
            vectors: vec![[GARBAGE; LANES]; vector_count],
            scratch: None,
            scalar_count,
            in_flight: Default::default(),
            awaited: [0; _],
        }
    }

    pub fn pair(&self, code: u16) -> u64 {
        join(
            self.scalars[usize::from(code)],
            self.scalars[usize::from(code + 1) % 128],
        )
    }

    pub fn set_scalar(&mut self, code: u16, words: u16, value: u64) {
        for word in 0..words {
            self.scalars[usize::from(code + word)] = (value >> (32 * word)) as u32;
        }
    }

    pub fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.exec();
        (0..LANES).filter(move |lane| exec >> lane & 1 != 0)
    }

    /// The registers of a vector operand.
    pub fn registers(&mut self, operand: Operand) -> &mut [[u32; LANES]] {
        &mut self.vectors[usize::from(operand.code - FIRST_VECTOR)..][..operand.kind.words().into()]
    }

    /// The code of the register that lies M0 further on. Beyond the last, the hardware reads the
    /// first, which a compiler may count on for a value that it then discards.
    pub fn indexed(&self, operand: Operand) -> u16 {
        let code = u64::from(operand.code) + u64::from(self.scalars[usize::from(M0)]);
        let file = self.file_of(operand.code);
        if code + u64::from(operand.kind.words()) <= file.end.into() {
            code as u16
        } else {
            file.start
        }
    }

    /// The codes of the registers that the wave has of one kind.
    fn file_of(&self, code: u16) -> Range<u16> {
        match code {
            0..102 => 0..self.scalar_count.min(102),
            FIRST_VECTOR.. => FIRST_VECTOR..FIRST_VECTOR + self.vectors.len() as u16,
            _ => 102..128,
        }
    }

    /// Every register must have been allocated, and no load may be on its way there. A load may
    /// follow another to the same place.
    pub fn check(&self, instruction: &Instruction, is_access: bool) -> Checked {
        for (index, operand) in instruction.operands().enumerate() {
            let registers = operand.registers();
            require!(
                registers.is_empty() || registers.end <= self.file_of(operand.code).end,
                "GPU shader register",
                "`{instruction}` uses more than the {} scalar and {} vector registers that the dispatch allocated",
                self.scalar_count,
                self.vectors.len()
            );
            let is_loaded = is_access && index == 0 && instruction.result.is_some();
            require!(
                is_loaded
                    || registers
                        .into_iter()
                        .all(|code| self.awaited[usize::from(code)] == 0),
                "GPU shader wait",
                "`{instruction}` uses the result of a load before an s_waitcnt for it"
            );
        }
        Ok(())
    }

    pub fn start_access(&mut self, space: Space, result: Option<Operand>) {
        // One counter serves both.
        let space = if space == Space::Scratch {
            Space::Flat
        } else {
            space
        };
        self.finish_accesses(space, MOST_IN_FLIGHT);
        let registers = result.map_or(0..0, Operand::registers);
        registers
            .clone()
            .for_each(|code| self.awaited[usize::from(code)] += 1);
        self.in_flight[space as usize].push_back(registers);
    }

    fn finish_accesses(&mut self, space: Space, all_but: usize) {
        let in_flight = &mut self.in_flight[space as usize];
        for code in in_flight
            .drain(..in_flight.len().saturating_sub(all_but))
            .flatten()
        {
            self.awaited[usize::from(code)] -= 1;
        }
    }

    /// `s_waitcnt`. Scalar loads return in any order, so only a count of 0 says anything of them.
    pub fn wait(&mut self, counts: u16) {
        let [vector, local] = [0, 8].map(|low| usize::from(counts >> low & 15));
        self.finish_accesses(Space::Flat, vector);
        self.finish_accesses(Space::Local, local);
        if local == 0 {
            self.finish_accesses(Space::Scalar, 0);
        }
    }

    /// An operand that is the same in every lane.
    pub fn uniform(&self, operand: Operand, literal: u32) -> u64 {
        let is_wide = operand.kind.words() > 1;
        let value = match (operand.code, operand.small_integer()) {
            (_, Some(integer)) => integer.cast_unsigned(),
            (code @ 0..128, _) => self.pair(code),
            (code @ 240..=248, _) => {
                let constant = FLOAT_CONSTANTS[usize::from(code - 240)];
                if is_wide {
                    constant.to_bits()
                } else if operand.kind == Type::Half {
                    Half(constant).to_lane()
                } else {
                    (constant as f32).to_bits().into()
                }
            }
            (SCC, _) => self.scc.into(),
            (LITERAL, _) if operand.kind == Type::Double => join(0, literal),
            (LITERAL, _) if operand.kind == Type::Long => {
                i64::from(literal.cast_signed()).cast_unsigned()
            }
            _ => literal.into(),
        };
        if is_wide { value } else { value & 0xffff_ffff }
    }

    /// Fills `lanes` with an operand, after its modifiers.
    pub fn read(&self, operand: Operand, literal: u32, lanes: &mut [u64]) {
        if let Some(number) = operand.code.checked_sub(FIRST_VECTOR).map(usize::from) {
            lanes
                .iter_mut()
                .zip(&self.vectors[number])
                .for_each(|(lane, &low)| *lane = low.into());
            if operand.kind.words() > 1 {
                lanes
                    .iter_mut()
                    .zip(&self.vectors[number + 1])
                    .for_each(|(lane, &high)| *lane |= join(0, high));
            }
        } else if operand.code == LANE {
            lanes
                .iter_mut()
                .zip(0..)
                .for_each(|(lane, number)| *lane = number);
        } else if operand.kind == Type::Flag {
            let mask = self.uniform(operand, literal);
            lanes
                .iter_mut()
                .enumerate()
                .for_each(|(number, lane)| *lane = mask >> number & 1);
        } else {
            lanes.fill(self.uniform(operand, literal));
        }

        if operand.part != Part::WHOLE {
            let (low, width) = operand.part.bits();
            let sign = u64::from(operand.sign_extend) << (width - 1);
            let select = |value: u64| {
                ((value >> low & !(!0 << width)) ^ sign).wrapping_sub(sign) & 0xffff_ffff
            };
            lanes.iter_mut().for_each(|lane| *lane = select(*lane));
        }
        if operand.absolute || operand.negate {
            let sign = |wanted| u64::from(wanted) * operand.kind.sign_bit().unwrap_or(0);
            lanes
                .iter_mut()
                .for_each(|lane| *lane = *lane & !sign(operand.absolute) ^ sign(operand.negate));
        }
    }

    /// Writes the active lanes of a vector register.
    pub fn write(&mut self, operand: Operand, unused: u8, lanes: &Lanes) {
        let exec = self.exec();
        let (low, width) = operand.part.bits();
        let mask = u32::MAX >> (32 - width);
        let sign = u32::from(unused == 1) << (width - 1);
        let kept = if unused == 2 { !(mask << low) } else { 0 };
        for (word, register) in self.registers(operand).iter_mut().enumerate() {
            for (number, (old, value)) in register.iter_mut().zip(lanes).enumerate() {
                let new = (((value >> (32 * word)) as u32 & mask) ^ sign).wrapping_sub(sign) << low
                    | *old & kept;
                *old = if exec >> number & 1 != 0 { new } else { *old };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::isa::decode;
    use super::*;

    const LOAD_V1: [u32; 2] = [0xdc50_0000, 0x0100_0002];
    const LOAD_S4: [u32; 2] = [0xc002_0100, 0];
    const MOVE_V1_TO_V0: [u32; 2] = [0x7e00_0301, 0];
    const MOVE_S4_TO_V0: [u32; 2] = [0x7e00_0204, 0];
    const MOVE_V4_TO_V0: [u32; 2] = [0x7e00_0304, 0];
    const MOVE_S8_TO_V0: [u32; 2] = [0x7e00_0208, 0];

    fn rule(wave: &Wave, words: [u32; 2]) -> Option<&'static str> {
        wave.check(&decode(words).unwrap(), false)
            .err()
            .map(|broken| broken.rule)
    }

    #[test]
    fn a_wave_has_only_the_registers_that_it_was_given() {
        for words in [MOVE_V4_TO_V0, MOVE_S8_TO_V0] {
            assert_eq!(
                rule(&Wave::new(0, 8, 4), words),
                Some("GPU shader register")
            );
            assert_eq!(rule(&Wave::new(0, 16, 8), words), None);
        }
    }

    #[test]
    fn a_result_can_be_used_only_after_a_wait_that_covers_its_load() {
        let mut wave = Wave::new(0, 8, 4);
        let usable =
            |wave: &Wave| [MOVE_V1_TO_V0, MOVE_S4_TO_V0].map(|words| rule(wave, words).is_none());
        for (space, words) in [(Space::Flat, LOAD_V1), (Space::Scalar, LOAD_S4)] {
            wave.start_access(space, decode(words).unwrap().result);
            wave.start_access(space, None);
        }
        wave.wait(0x202);
        assert_eq!(usable(&wave), [false, false]);
        wave.wait(0x101);
        assert_eq!(usable(&wave), [true, false]);
        wave.wait(0x001);
        assert_eq!(usable(&wave), [true, true]);
    }
}
