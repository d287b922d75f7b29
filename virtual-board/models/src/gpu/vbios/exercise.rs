//! A command table that uses every operation of the interpreter, with every kind of operand on
//! either side and every alignment. Each result is written to a register, so it is in the trace.
//!
//! Left out is what amdgpu does not implement: the PCI and system ports, repeat, and saving registers.

use super::assembler::Op::{self, Add, Compare, Move};
use super::assembler::Place::{
    self, Data, MemoryController, Parameter, Pll, Register, Scratch, Value, Work,
};
use super::assembler::{
    ATTRIBUTES, Code, DATA_POINTER, OTHER_BITS, Operand, Part, QUOTIENT, REGISTER_BASE, REMAINDER,
    SCRATCH_WINDOW, SHIFT, SHIFTED_BIT, Simple, When,
};
use crate::gpu::reg;

const RESULT: Place = Register(reg::BIOS_SCRATCH_13);
const LEFT: u32 = 0x9c4e_27b5;
/// Each byte is less than 32, since C leaves longer shifts to the CPU.
const RIGHT: u32 = 0x0b05_1303;

const DESTINATIONS: [Place; 6] = [
    Register(reg::BIOS_SCRATCH_14),
    Parameter(0),
    Work(0),
    Scratch(0),
    Pll(0),
    MemoryController(0),
];

/// `None` is the mask instruction, which has a third operand.
const OPERATIONS: [Option<Op>; 13] = [
    Some(Move),
    Some(Op::And),
    Some(Op::Or),
    Some(Op::Xor),
    Some(Add),
    Some(Op::Subtract),
    Some(Op::Multiply),
    Some(Op::Divide),
    Some(Op::ShiftLeft),
    Some(Op::ShiftRight),
    Some(Compare),
    Some(Op::Test),
    None,
];

fn sources(embedded: u16) -> [Place; 8] {
    [
        Register(reg::BIOS_SCRATCH_15),
        Parameter(1),
        Work(1),
        Scratch(1),
        Pll(1),
        MemoryController(1),
        Data(embedded),
        Value(RIGHT),
    ]
}

/// Every pair of parts that are equally wide.
fn alignments() -> Vec<(Part, Part)> {
    let words = (0..9).map(|n| (Part::Word(n / 3), Part::Word(n % 3)));
    let bytes = (0..16).map(|n| (Part::Byte(n / 4), Part::Byte(n % 4)));
    let whole = [(Part::Whole, Part::Whole)];
    whole.into_iter().chain(words).chain(bytes).collect()
}

/// Each operation with each pair of places. The alignments take turns, and drift against the places.
fn cases(embedded: u16) -> Vec<(Option<Op>, Operand, Operand)> {
    let (mut cases, alignments) = (Vec::new(), alignments());
    for (round, operation) in OPERATIONS.into_iter().enumerate() {
        for left in DESTINATIONS {
            for right in sources(embedded) {
                let parts = alignments[(cases.len() + round) % alignments.len()];
                cases.push((operation, Operand(left, parts.0), Operand(right, parts.1)));
            }
        }
    }
    cases
}

fn report(code: &mut Code, place: Place) {
    code.op(Move, RESULT, place);
}

/// One bit for each jump that is not taken.
fn report_flags(code: &mut Code, jumps: &[When]) {
    code.clear(Work(2).into());
    for (bit, &jump) in jumps.iter().enumerate() {
        code.unless(jump, |code| code.with(Op::Or, Work(2).byte(0), 1 << bit));
    }
    report(code, Work(2));
}

fn two_operands(code: &mut Code) {
    // At an odd address.
    let embedded = code.embed(le![0_u8, 0_u8, RIGHT]) + 2;
    code.simple(Simple::UseData, 255);
    for &source in &sources(embedded)[..6] {
        code.with(Move, source, RIGHT);
    }
    for (operation, left, right) in cases(embedded) {
        code.with(Move, left.0, LEFT);
        match operation {
            Some(operation) => code.op(operation, left, right),
            None => code.mask(left, 0x5a0f_c3e1, right),
        }
        match operation {
            Some(Compare | Op::Test) => report_flags(code, &[When::Equal, When::Above]),
            Some(Op::Multiply | Op::Divide) => report(code, QUOTIENT),
            _ => report(code, left.0),
        }
    }
    for left in [Parameter(0), Work(0)] {
        for operation in [Op::WideMultiply, Op::WideDivide] {
            code.op(operation, left, Data(embedded));
            report(code, QUOTIENT);
            report(code, REMAINDER);
        }
    }
}

fn one_operand(code: &mut Code) {
    let words = (0..3).map(Part::Word);
    for part in words.chain((0..4).map(Part::Byte)).chain([Part::Whole]) {
        for place in DESTINATIONS {
            code.with(Move, place, LEFT);
            code.shift(Operand(place, part), 3);
            code.shift(Operand(place, part), -2);
            report(code, place);
            code.clear(Operand(place, part));
            report(code, place);
        }
    }
}

fn branches(code: &mut Code) {
    use When::{Above, AboveOrEqual, Always, Below, BelowOrEqual, Equal, NotEqual};
    let jumps = [
        Always,
        Equal,
        Below,
        Above,
        BelowOrEqual,
        AboveOrEqual,
        NotEqual,
    ];
    // Reversed, the first would be the greater and the last the less.
    for value in [0x01ff, 0x0280, 0x0301] {
        code.with(Move, Work(0), value);
        code.with(Compare, Work(0), 0x0280);
        report_flags(code, &jumps);
    }
    let selectors = [
        (Parameter(1).into(), RIGHT),
        (Parameter(1).word(1), RIGHT >> 8 & 0xffff),
        (Parameter(1).byte(3), RIGHT >> 24),
    ];
    for (selector, value) in selectors {
        for values in [[value + 1, value], [value + 1, value + 2]] {
            code.switch(selector, &values, |code, case| report(code, Value(case)));
        }
    }
}

fn interpreter_state(code: &mut Code) {
    code.with(Move, SHIFT, 9);
    code.scratch_window(Value(0x0104).word(0));
    code.with(Add, SCRATCH_WINDOW, 8);
    code.with(Move, Scratch(0), LEFT);
    code.with(Move, ATTRIBUTES, 0x1234);
    code.with(Move, REMAINDER, RIGHT);
    for place in [
        SHIFT,
        SHIFTED_BIT,
        OTHER_BITS,
        SCRATCH_WINDOW,
        ATTRIBUTES,
        REMAINDER,
    ] {
        report(code, place);
    }
    code.scratch_window(Value(0x0100).into());
    report(code, Scratch(3));
    code.register_base(reg::BIOS_SCRATCH_13);
    code.op(Move, Register(0), REGISTER_BASE);
    code.register_base(0);
    report(code, DATA_POINTER);
    code.simple(Simple::UseData, 0);
    report(code, Data(0));
}

pub fn table() -> Vec<u8> {
    let mut code = Code::default();
    two_operands(&mut code);
    one_operand(&mut code);
    branches(&mut code);
    interpreter_state(&mut code);
    code.nothing();
    code.simple(Simple::WaitMicroseconds, 1);
    code.simple(Simple::WaitMilliseconds, 1);
    code.simple(Simple::PostCode, 1);
    code.simple(Simple::Debug, 1);
    code.finish([1, 1], 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_and_every_operation_meets_every_alignment() {
        let cases = cases(0);
        for (left_part, right_part) in alignments() {
            for place in DESTINATIONS {
                let found = cases
                    .iter()
                    .any(|(_, left, _)| (left.0, left.1) == (place, left_part));
                assert!(found, "{place:?} {left_part:?}");
            }
            for place in sources(0) {
                let found = cases
                    .iter()
                    .any(|(_, _, right)| (right.0, right.1) == (place, right_part));
                assert!(found, "{place:?} {right_part:?}");
            }
            for operation in OPERATIONS {
                let wanted = (operation, left_part, right_part);
                assert!(
                    cases
                        .iter()
                        .any(|&(op, left, right)| (op, left.1, right.1) == wanted)
                );
            }
        }
    }
}
