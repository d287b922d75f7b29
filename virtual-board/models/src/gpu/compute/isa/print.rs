//! Instructions as LLVM writes them.

use std::fmt::{self, Display, Formatter};

use super::{
    Action, EXEC, FIRST_VECTOR, FLAT_SCRATCH, FLOAT_CONSTANTS, Family, Form, Instruction, LITERAL,
    M0, Operand, Part, Space, Type, VCC,
};

impl Display for Part {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            byte @ 0..4 => write!(f, "BYTE_{byte}"),
            word @ 4..6 => write!(f, "WORD_{}", word - 4),
            _ => write!(f, "DWORD"),
        }
    }
}

impl Instruction {
    fn operand(&self, operand: Operand) -> String {
        let (code, words) = (operand.code, operand.kind.words());
        let registers = |letter, first: u16| match words {
            1 => format!("{letter}{first}"),
            _ => format!("{letter}[{first}:{}]", first + words - 1),
        };
        let special = |name| match (words, code % 2) {
            (1, 0) => format!("{name}_lo"),
            (1, _) => format!("{name}_hi"),
            _ => String::from(name),
        };
        let is_constant = operand.registers().is_empty();
        let mut text = match (code, operand.small_integer()) {
            (_, Some(integer)) => integer.to_string(),
            (FIRST_VECTOR.., _) => registers('v', code - FIRST_VECTOR),
            (LITERAL, _) if self.family == Family::Sopk => format!("{:#x}", self.immediate),
            (LITERAL, _)
                if self.family != Family::Smem
                    && (-16..=64).contains(&self.literal.cast_signed()) =>
            {
                format!("lit({:#x})", self.literal)
            }
            (LITERAL, _) => format!("{:#x}", self.literal),
            (248, _) if operand.kind.words() == 1 => "0.15915494".to_owned(),
            (240..=248, _) => format!("{:?}", FLOAT_CONSTANTS[usize::from(code - 240)]),
            (M0, _) => "m0".to_owned(),
            _ if code & !1 == FLAT_SCRATCH => special("flat_scratch"),
            _ if code & !1 == VCC => special("vcc"),
            _ if code & !1 == EXEC => special("exec"),
            _ => registers('s', code),
        };
        if operand.sign_extend && !matches!(operand.kind, Type::Float) {
            text = format!("sext({text})");
        }
        match (operand.negate, operand.absolute) {
            (true, false) if is_constant => format!("neg({text})"),
            (true, false) => format!("-{text}"),
            (true, true) => format!("-|{text}|"),
            (false, true) => format!("|{text}|"),
            (false, false) => text,
        }
    }

    fn is_scratch(&self) -> bool {
        matches!(self.action, Action::Memory(access) if access.space == Space::Scratch)
    }

    /// What follows the operands.
    fn modifiers(&self) -> Vec<String> {
        let mut words = Vec::new();
        words.extend((self.is_scratch() && self.sources[1].is_some()).then(|| "offen".to_owned()));
        let mut unless = |nothing, value: u16, name: &str, end: &str| {
            words.extend((value != nothing).then(|| format!("{name}{value}{end}")));
        };
        let immediate = self.immediate;
        match self.action {
            Action::Wait => {
                unless(15, immediate & 15, "vmcnt(", ")");
                unless(7, immediate >> 4 & 7, "expcnt(", ")");
                unless(15, immediate >> 8 & 15, "lgkmcnt(", ")");
            }
            Action::Branch(_) | Action::Nothing => words.push(immediate.to_string()),
            Action::Memory(access) if access.pair_stride.is_some() => {
                unless(0, immediate & 255, "offset0:", "");
                unless(0, immediate >> 8, "offset1:", "");
            }
            Action::Memory(access) if matches!(access.space, Space::Local | Space::Scratch) => {
                unless(0, immediate, "offset:", "")
            }
            _ => {}
        }
        words.extend(self.coherent.then(|| "glc".to_owned()));
        words.extend(self.clamp.then(|| "clamp".to_owned()));
        if self.form == Form::Sdwa {
            if let Some(result) = self.result {
                let unused = ["PAD", "SEXT", "PRESERVE", "RESERVED"][usize::from(self.unused)];
                words.push(format!(
                    "dst_sel:{} dst_unused:UNUSED_{unused}",
                    result.part
                ));
            }
            let sources = self.sources.iter().take(2).flatten().enumerate();
            words.extend(sources.map(|(n, source)| format!("src{n}_sel:{}", source.part)));
        }
        words
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let suffix = match self.form {
            Form::Short => "_e32",
            Form::Long => "_e64",
            Form::Sdwa if self.result.is_some() => "_sdwa",
            Form::Sdwa | Form::Only => "",
        };
        write!(f, "{}{suffix}", self.name)?;
        let named = self.operands().filter(|operand| !operand.implied);
        let mut operands: Vec<_> = named.map(|operand| self.operand(operand)).collect();
        if self.is_scratch() && self.sources[1].is_none() {
            operands.insert(1, "off".into());
        }
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        self.modifiers()
            .iter()
            .try_for_each(|word| write!(f, " {word}"))
    }
}
