//! From words to an [`Instruction`].

use std::sync::LazyLock;

use super::action::{self, Action};
use super::names::{self, Family};
use super::operands::{DPP, SDWA};
use super::{Form, Instruction, LITERAL};
use crate::bits;

/// Every opcode is less.
const OPCODES: usize = 1024;

type Entry = Option<(String, Option<Action>)>;

static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut table = vec![None; (Family::Mubuf as usize + 1) * OPCODES];
    for (family, opcode, name) in names::all() {
        let action = action::of(family, &name);
        table[family as usize * OPCODES + opcode as usize] = Some((name, action));
    }
    table
});

fn opcode(word: u32) -> Result<(Family, u32), &'static str> {
    Ok(match word >> 23 {
        0x000..0x0f8 => (Family::Vector, 0x100 + bits(word, 30, 25)),
        0x0f8..0x0fc => (Family::Vector, bits(word, 24, 17)),
        0x0fc..0x100 => (Family::Vector, 0x140 + bits(word, 16, 9)),
        0x100..0x160 => (Family::Sop2, bits(word, 29, 23)),
        0x160..0x17d => (Family::Sopk, bits(word, 27, 23)),
        0x17d => (Family::Sop1, bits(word, 15, 8)),
        0x17e => (Family::Sopc, bits(word, 22, 16)),
        0x17f => (Family::Sopp, bits(word, 22, 16)),
        _ => match word >> 26 {
            0x30 => (Family::Smem, bits(word, 25, 18)),
            0x34 => (Family::Vector, bits(word, 25, 16)),
            0x36 => (Family::Ds, bits(word, 24, 17)),
            0x37 => (Family::Flat, bits(word, 24, 18)),
            0x38 => (Family::Mubuf, bits(word, 24, 18)),
            0x31 => return Err("exp"),
            0x35 => return Err("v_interp_*"),
            0x3a => return Err("tbuffer_*"),
            0x3c => return Err("image_*"),
            _ => return Err("an illegal instruction"),
        },
    })
}

/// In bytes, of the instruction that starts with `word`.
pub fn length(word: u32) -> u64 {
    let is_literal = |low| bits(word, low + 7, low) == u32::from(LITERAL);
    let is_long = match opcode(word) {
        _ if word >> 30 == 3 => true,
        Ok((Family::Vector, opcode)) => {
            matches!(opcode, 0x117 | 0x118 | 0x124 | 0x125)
                || matches!(bits(word, 8, 0), SDWA | DPP | 255)
        }
        Ok((Family::Sop2 | Family::Sopc, _)) => is_literal(0) || is_literal(8),
        Ok((Family::Sop1, _)) => is_literal(0),
        Ok((Family::Sopk, opcode)) => opcode == 0x14,
        _ => false,
    };
    if is_long { 8 } else { 4 }
}

/// Fails with the name of what the model cannot run.
pub fn decode([first, second]: [u32; 2]) -> Result<Instruction, String> {
    let (family, opcode) = opcode(first)?;
    let (name, action) = TABLE[family as usize * OPCODES + opcode as usize]
        .as_ref()
        .ok_or("an illegal instruction")?;
    let mut instruction = Instruction {
        name,
        family,
        form: Form::Only,
        len: length(first),
        action: action.ok_or(name)?,
        result: None,
        flag: None,
        sources: [None; 4],
        literal: second,
        immediate: first as u16,
        clamp: false,
        unused: 0,
        coherent: false,
    };
    let outcome = match (instruction.action, family) {
        (Action::Memory(access), _) => instruction.memory(access, first, second),
        (_, Family::Vector) => instruction.vector(opcode, first, second),
        _ => {
            instruction.scalar(first);
            Ok(())
        }
    };
    outcome
        .and_then(|()| instruction.check_operands())
        .map_err(|feature| format!("{name} with {feature}"))?;
    Ok(instruction)
}
