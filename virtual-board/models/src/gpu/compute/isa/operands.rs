//! Where each encoding keeps its operands.

use super::{
    Access, Action, Atomic, EXEC, FIRST_VECTOR, Family, Form, Instruction, LANE, LITERAL, Operand,
    Operation, Part, SCC, Space, Transfer, Type, VCC, vector,
};
use crate::{bit, bits};

/// In place of a first source, these announce a second word.
pub const SDWA: u32 = 0xf9;
pub const DPP: u32 = 0xfa;
const WORD: Type = Type::Words(1);
const PAIR: Type = Type::Words(2);

fn vector_register(number: u32) -> u32 {
    u32::from(FIRST_VECTOR) + number
}

impl Instruction {
    pub(super) fn check_operands(&self) -> Result<(), &'static str> {
        for operand in self.operands().filter(|operand| !operand.implied) {
            let is_float = operand.kind.sign_bit().is_some();
            match operand.code {
                _ if (operand.negate || operand.absolute) && !is_float => {
                    return Err("a modifier on an integer");
                }
                240..=248 if operand.kind == Type::Short => {
                    return Err("a half-precision constant");
                }
                LITERAL
                    if self.form == Form::Long || self.len == 4 && self.family != Family::Sopk =>
                {
                    return Err("a missing literal");
                }
                // A prologue may set FLAT_SCRATCH, but no flat address leads to scratch memory here.
                0..104 | VCC | 107 | 124 | EXEC | 127..=208 | 240..=248 | LITERAL.. => {}
                _ => return Err("a special register"),
            }
        }
        Ok(())
    }

    /// Gives each of the operation's sources the next field, or what stands in for one.
    fn assign(&mut self, operation: Operation, fields: &[Operand], flag: Operand) {
        let mut fields = fields.iter().copied();
        let (old_result, is_vector) = (self.result.map(Operand::implied), self.is_vector());
        for (source, &kind) in self.sources.iter_mut().zip(operation.sources) {
            let operand = match kind {
                Type::Lane => Some(Operand::new(LANE.into(), kind).implied()),
                Type::Flag => fields.next().filter(|_| is_vector).or(Some(flag)),
                _ => fields.next().or(old_result),
            };
            *source = operand.map(|operand| Operand { kind, ..operand });
        }
    }

    pub(super) fn scalar(&mut self, word: u32) {
        let field = |low, kind| Operand::new(bits(word, low + 7, low), kind);
        let target = |kind| Operand::new(bits(word, 22, 16), kind);
        let scc = Operand::new(SCC.into(), Type::Flag).implied();
        let (operation, result, has_flag) = match self.action {
            Action::Compute(operation)
            | Action::Indexed { operation, .. }
            | Action::SaveExec(operation) => (operation, operation.result, operation.has_flag),
            Action::Compare(operation, _) => (operation, None, true),
            Action::GetPc => return self.result = Some(target(PAIR)),
            Action::SetPc => {
                self.result = (self.name == "s_swappc_b64").then(|| target(PAIR));
                return self.sources[0] = Some(field(0, PAIR));
            }
            _ => return,
        };
        self.result = result.map(target);
        self.flag = has_flag.then_some(scc);
        let constant = Operand::new(LITERAL.into(), WORD);
        let fields: &[Operand] = match self.family {
            Family::Sopk if operation.sources.len() == 1 => &[constant],
            Family::Sopk => &[
                Operand {
                    implied: result.is_some(),
                    ..target(WORD)
                },
                constant,
            ],
            _ if matches!(self.action, Action::SaveExec(_)) => {
                &[field(0, PAIR), Operand::new(EXEC.into(), PAIR).implied()]
            }
            Family::Sop1 => &[field(0, WORD)],
            _ => &[field(0, WORD), field(8, WORD)],
        };
        self.assign(operation, fields, scc);
        if self.family == Family::Sopk {
            let extended = i32::from(self.immediate.cast_signed()).cast_unsigned();
            self.literal = if self.name.ends_with("u32") {
                self.immediate.into()
            } else {
                extended
            };
        }
    }

    /// The fields of the encoding, as the result's number and the sources.
    fn vector_fields(
        &mut self,
        opcode: u32,
        first: u32,
        second: u32,
    ) -> Result<(u32, Vec<Operand>), &'static str> {
        if bit(first, 31) {
            if bits(second, 28, 27) != 0 {
                return Err("an output modifier");
            }
            (self.form, self.clamp) = (Form::Long, bit(first, 15));
            let source = |n: u32| Operand {
                negate: bit(second, 29 + n),
                absolute: bit(first, 8 + n),
                ..Operand::new(bits(second, 9 * n + 8, 9 * n), WORD)
            };
            return Ok((
                bits(first, 7, 0),
                (0..if self.name == "v_mac_f32" { 2 } else { 3 })
                    .map(source)
                    .collect(),
            ));
        }
        let mut fields = [bits(first, 8, 0), vector_register(bits(first, 16, 9))]
            .map(|code| Operand::new(code, WORD))
            .to_vec();
        match (opcode, bits(first, 8, 0)) {
            (_, DPP) => return Err("DPP"),
            (_, SDWA) => {
                (self.form, self.clamp, self.unused) =
                    (Form::Sdwa, bit(second, 13), bits(second, 12, 11) as u8);
                fields[0].code = vector_register(bits(second, 7, 0)) as u16;
                for (field, low) in fields.iter_mut().zip([16, 24]) {
                    field.part = Part(bits(second, low + 2, low) as u8);
                    [field.sign_extend, field.negate, field.absolute] =
                        [3, 4, 5].map(|n| bit(second, low + n));
                }
            }
            (0x117, _) => fields.insert(1, Operand::new(LITERAL.into(), WORD)),
            (0x118, _) => fields.push(Operand::new(LITERAL.into(), WORD)),
            _ => self.form = Form::Short,
        }
        Ok((bits(first, 24, 17), fields))
    }

    pub(super) fn vector(
        &mut self,
        opcode: u32,
        first: u32,
        second: u32,
    ) -> Result<(), &'static str> {
        let (target, mut fields) = self.vector_fields(opcode, first, second)?;
        let is_long = self.form == Form::Long;
        if opcode >= 0x1c0 || matches!(self.action, Action::ReadLane) {
            self.form = Form::Only;
        }
        let (operation, result, has_flag) = match self.action {
            Action::Compute(operation)
                if self.clamp && operation.result.and_then(Type::sign_bit).is_none() =>
            {
                self.action = Action::Compute(vector::saturating(self.name).ok_or("clamp")?);
                (operation, operation.result, operation.has_flag)
            }
            Action::Compute(operation) | Action::Indexed { operation, .. } => {
                (operation, operation.result, operation.has_flag)
            }
            Action::Compare(operation, _) => (operation, None, true),
            action => {
                let code = if matches!(action, Action::ReadLane) {
                    target
                } else {
                    vector_register(target)
                };
                self.result = Some(Operand::new(code, WORD));
                self.sources[..2].copy_from_slice(&[Some(fields[0]), is_long.then_some(fields[1])]);
                return Ok(());
            }
        };
        let part = if self.form == Form::Sdwa {
            Part(bits(second, 10, 8) as u8)
        } else {
            Part::WHOLE
        };
        self.result = result.map(|kind| Operand {
            part,
            ..Operand::new(vector_register(target), kind)
        });
        let flag = match (is_long, result) {
            (false, _) => VCC.into(),
            (true, None) => target,
            (true, Some(_)) => bits(first, 14, 8),
        };
        self.flag = has_flag.then_some(Operand::new(flag, Type::Flag));
        if is_long && has_flag && result.is_some() {
            // The flag's field takes the place of these bits.
            fields.iter_mut().for_each(|field| field.absolute = false);
        }
        self.assign(
            operation,
            &fields,
            Operand {
                implied: is_long,
                ..Operand::new(VCC.into(), Type::Flag)
            },
        );
        Ok(())
    }

    pub(super) fn memory(
        &mut self,
        access: Access,
        first: u32,
        second: u32,
    ) -> Result<(), &'static str> {
        let words = access.bytes.div_ceil(4) as u16;
        let register = |low, words| {
            Operand::new(
                vector_register(bits(second, low + 7, low)),
                Type::Words(words),
            )
        };
        let is_pair = access.pair_stride.is_some();
        let compares = access.transfer == Transfer::Atomic(Atomic::CompareSwap);
        let has_data = !matches!(access.transfer, Transfer::Load { .. });
        self.coherent = bit(first, 16);
        match access.space {
            Space::Scalar => {
                self.result = Some(Operand::new(bits(first, 12, 6), Type::Words(words)));
                self.literal = bits(second, 19, 0);
                let offset = if bit(first, 17) {
                    LITERAL.into()
                } else {
                    bits(second, 7, 0)
                };
                self.sources[0] = Some(Operand::new(2 * bits(first, 5, 0), PAIR));
                self.sources[1] = Some(Operand::new(offset, WORD));
            }
            Space::Flat => {
                let returns = !has_data || access.transfer != Transfer::Store && self.coherent;
                self.result = returns.then(|| register(24, words));
                self.sources[0] = Some(register(0, 2));
                self.sources[1] = has_data.then(|| register(8, words << u16::from(compares)));
            }
            Space::Scratch if bit(first, 13) || bit(first, 16) || bit(second, 23) => {
                return Err("an index, LDS or TFE");
            }
            Space::Scratch => {
                (self.immediate, self.coherent) = (bits(first, 11, 0) as u16, bit(first, 14));
                self.result = (!has_data).then(|| register(8, words));
                self.sources = [
                    has_data.then(|| register(8, words)),
                    bit(first, 12).then(|| register(0, 1)),
                    Some(Operand::new(4 * bits(second, 20, 16), Type::Words(4))),
                    Some(Operand::new(bits(second, 31, 24), WORD)),
                ];
            }
            Space::Local if self.coherent => return Err("GDS"),
            Space::Local => {
                let returns = !has_data || self.name.contains("_rtn");
                self.result = returns.then(|| register(24, words << u16::from(is_pair)));
                self.sources[0] = Some(register(0, 1));
                self.sources[1] = has_data.then(|| register(8, words));
                self.sources[2] = (has_data && is_pair || compares).then(|| register(16, words));
            }
        }
        Ok(())
    }
}
