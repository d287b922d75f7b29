//! Instructions that stay within a wave.

use super::isa::{
    Action, Condition, EXEC, Half, Inputs, Instruction, LANES, Lanes, Operation, SCC, Type, VCC,
    Value,
};
use super::wave::Wave;
use crate::rule::Checked;

/// Room for an instruction's operands.
pub struct Alu {
    inputs: Inputs,
    results: Lanes,
}

impl Alu {
    pub fn new() -> Self {
        Self {
            inputs: [[0; LANES]; _],
            results: [0; LANES],
        }
    }

    /// Runs an instruction that needs neither memory nor other waves. The wave's `pc` is past it.
    pub fn execute(&mut self, wave: &mut Wave, instruction: &Instruction) -> Checked {
        let Instruction {
            result,
            sources: [first, second, ..],
            literal,
            ..
        } = *instruction;
        match (instruction.action, result, first) {
            (Action::Compute(operation), ..) => {
                let flags = self.run(wave, instruction, operation);
                self.finish(wave, instruction, flags);
            }
            (Action::Compare(operation, passing), ..) => {
                self.run(wave, instruction, operation);
                let passes = self
                    .results
                    .iter()
                    .map(|relation| u64::from(relation & passing != 0));
                let flags = passes.rev().fold(0, |flags, passes| flags << 1 | passes);
                self.finish(wave, instruction, flags);
            }
            (Action::Indexed { operation, source }, ..) => {
                let mut moved = *instruction;
                moved.action = Action::Compute(operation);
                if let Some(operand) = if source {
                    &mut moved.sources[0]
                } else {
                    &mut moved.result
                } {
                    operand.code = wave.indexed(*operand);
                }
                wave.check(&moved, false)?;
                self.execute(wave, &moved)?;
            }
            (Action::SaveExec(operation), Some(result), _) => {
                wave.scc = self.run(wave, instruction, operation) != 0;
                wave.set_scalar(result.code, 2, wave.exec());
                wave.set_scalar(EXEC, 2, self.results[0]);
            }
            (Action::ReadLane, Some(result), Some(source)) => {
                let lane = second.map_or(wave.exec().trailing_zeros().into(), |lane| {
                    wave.uniform(lane, literal)
                });
                wave.read(source, literal, &mut self.results);
                wave.set_scalar(result.code, 1, self.results[lane as usize % LANES]);
            }
            (Action::WriteLane, Some(result), Some(source)) => {
                let lane = second.map_or(0, |lane| wave.uniform(lane, literal));
                wave.registers(result)[0][lane as usize % LANES] =
                    wave.uniform(source, literal) as u32;
            }
            (Action::GetPc, Some(result), _) => wave.set_scalar(result.code, 2, wave.pc),
            (Action::SetPc, _, Some(source)) => {
                let target = wave.uniform(source, literal);
                if let Some(result) = result {
                    wave.set_scalar(result.code, 2, wave.pc);
                }
                wave.pc = target;
            }
            (Action::Branch(condition), ..) => {
                let is_taken = match condition {
                    Condition::Always => true,
                    Condition::Scc(set) => wave.scc == set,
                    Condition::AnyVcc(any) => (wave.pair(VCC) != 0) == any,
                    Condition::AnyExec(any) => (wave.exec() != 0) == any,
                };
                let words = if is_taken {
                    instruction.immediate.cast_signed()
                } else {
                    0
                };
                wave.pc = wave.pc.wrapping_add_signed(4 * i64::from(words));
            }
            (Action::Wait, ..) => wave.wait(instruction.immediate),
            _ => {}
        }
        Ok(())
    }

    /// Leaves the results in `self`, and gives the flags.
    fn run(&mut self, wave: &Wave, instruction: &Instruction, operation: Operation) -> u64 {
        let lanes = if instruction.is_vector() {
            LANES - wave.exec().leading_zeros() as usize
        } else {
            1
        };
        for (&source, input) in instruction.sources.iter().flatten().zip(&mut self.inputs) {
            wave.read(source, instruction.literal, &mut input[..lanes]);
        }
        (operation.run)(&self.inputs, &mut self.results[..lanes])
    }

    fn finish(&mut self, wave: &mut Wave, instruction: &Instruction, flags: u64) {
        match instruction.result {
            Some(result) if instruction.is_vector() => {
                if instruction.clamp {
                    self.results
                        .iter_mut()
                        .for_each(|lane| *lane = clamped(*lane, result.kind));
                }
                wave.write(result, instruction.unused, &self.results);
            }
            Some(result) => wave.set_scalar(result.code, result.kind.words(), self.results[0]),
            None => {}
        }
        match instruction.flag {
            Some(flag) if flag.code == SCC => wave.scc = flags & 1 != 0,
            Some(flag) => wave.set_scalar(flag.code, 2, flags & wave.exec()),
            None => {}
        }
    }
}

/// Into 0 to 1, with 0 for a NaN. Integers have operations of their own.
fn clamped(bits: u64, kind: Type) -> u64 {
    let clamp = |value: f64| if value > 0.0 { value.min(1.0) } else { 0.0 };
    match kind {
        Type::Half => Half(clamp(Half::from_lane(bits).0)).to_lane(),
        Type::Float => (clamp(f32::from_bits(bits as u32).into()) as f32)
            .to_bits()
            .into(),
        Type::Double => clamp(f64::from_bits(bits)).to_bits(),
        _ => bits,
    }
}
