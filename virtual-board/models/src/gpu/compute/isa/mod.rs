//! gfx803's instructions, by AMD's GCN3 manual: their encodings and their arithmetic.

mod action;
mod decode;
mod float;
mod half;
mod names;
mod operands;
mod operation;
mod print;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;

pub use self::action::{Access, Action, Atomic, Condition, Space, Transfer};
pub use self::decode::{decode, length};
pub use self::half::Half;
use self::names::Family;
pub use self::operation::{Inputs, LANES, Lanes, Operation, Type, Value};

/// Operand codes. Those below 102 are scalar registers.
const FLAT_SCRATCH: u16 = 102;
pub const VCC: u16 = 106;
pub const M0: u16 = 124;
pub const EXEC: u16 = 126;
pub const SCC: u16 = 253;
/// No instruction encodes this one: it gives each lane its number.
pub const LANE: u16 = 254;
pub const LITERAL: u16 = 255;
pub const FIRST_VECTOR: u16 = 256;
/// Codes 240 to 248.
pub const FLOAT_CONSTANTS: [f64; 9] = [
    0.5,
    -0.5,
    1.0,
    -1.0,
    2.0,
    -2.0,
    4.0,
    -4.0,
    f64::from_bits(0x3fc4_5f30_6dc9_c882),
];

/// SDWA's choice within a register: bytes 0 to 3, words 0 and 1, or all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part(pub u8);

impl Part {
    pub const WHOLE: Self = Self(6);

    /// Its lowest bit, and its width.
    pub fn bits(self) -> (u32, u32) {
        match u32::from(self.0) {
            byte @ 0..4 => (8 * byte, 8),
            word @ 4..6 => (16 * (word - 4), 16),
            _ => (0, 32),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub code: u16,
    pub kind: Type,
    pub negate: bool,
    pub absolute: bool,
    pub part: Part,
    pub sign_extend: bool,
    /// Assembly language does not mention it.
    pub implied: bool,
}

impl Operand {
    fn new(code: u32, kind: Type) -> Self {
        Self {
            code: code as u16,
            kind,
            negate: false,
            absolute: false,
            part: Part::WHOLE,
            sign_extend: false,
            implied: false,
        }
    }

    fn implied(self) -> Self {
        Self {
            implied: true,
            ..self
        }
    }

    /// The codes of its registers; none for a constant.
    pub fn registers(self) -> std::ops::Range<u16> {
        let is_register = !(128..FIRST_VECTOR).contains(&self.code);
        self.code..self.code + if is_register { self.kind.words() } else { 0 }
    }

    /// The value of codes 128 to 208.
    pub fn small_integer(self) -> Option<i64> {
        match i64::from(self.code) {
            code @ 128..=192 => Some(code - 128),
            code @ 193..=208 => Some(192 - code),
            _ => None,
        }
    }
}

/// Which encoding of a vector instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Only,
    Short,
    Long,
    Sdwa,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub name: &'static str,
    family: Family,
    form: Form,
    /// In bytes.
    pub len: u64,
    pub action: Action,
    pub result: Option<Operand>,
    /// Receives a carry or the outcome of a comparison.
    pub flag: Option<Operand>,
    /// For memory: the address, then data or an offset. For scratch memory: data, the lane's
    /// offset, the descriptor and the wave's offset.
    pub sources: [Option<Operand>; 4],
    pub literal: u32,
    /// A branch's distance, a wait's counts, or offsets in local or scratch memory.
    pub immediate: u16,
    pub clamp: bool,
    /// What SDWA does to the rest of the result: 0 clears, 1 extends the sign, 2 keeps.
    pub unused: u8,
    /// A load passes the first-level cache by; an atomic returns the old value.
    pub coherent: bool,
}

impl Instruction {
    pub fn is_vector(&self) -> bool {
        self.family == Family::Vector
    }

    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        [self.result, self.flag]
            .into_iter()
            .chain(self.sources)
            .flatten()
    }
}
