//! Writes AtomBIOS byte code.

use super::table;

/// Where an operand is. The last two can only be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(u32),
    Parameter(u8),
    Work(u8),
    /// Memory that stands in for the frame buffer.
    Scratch(u8),
    Pll(u8),
    MemoryController(u8),
    /// In the ROM, from the data pointer.
    Data(u16),
    Value(u32),
}

// The interpreter's own state, in the work space.
pub const QUOTIENT: Place = Place::Work(0x40);
pub const REMAINDER: Place = Place::Work(0x41);
pub const DATA_POINTER: Place = Place::Work(0x42);
pub const SHIFT: Place = Place::Work(0x43);
/// One shifted left by [`SHIFT`], and its complement.
pub const SHIFTED_BIT: Place = Place::Work(0x44);
pub const OTHER_BITS: Place = Place::Work(0x45);
pub const SCRATCH_WINDOW: Place = Place::Work(0x46);
pub const ATTRIBUTES: Place = Place::Work(0x47);
pub const REGISTER_BASE: Place = Place::Work(0x48);

/// The bytes of a dword that an operand means. Both operands of an instruction are equally wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// From byte 0, 1 or 2.
    Word(u8),
    Byte(u8),
}

impl Part {
    fn code(self) -> u8 {
        match self {
            Self::Whole => 0,
            Self::Word(at) => 1 + at,
            Self::Byte(at) => 4 + at,
        }
    }

    fn position(self) -> u8 {
        match self {
            Self::Whole => 0,
            Self::Word(at) | Self::Byte(at) => at,
        }
    }

    fn cut(self, value: u32) -> Vec<u8> {
        match self {
            Self::Whole => le![value],
            Self::Word(_) => le![value as u16],
            Self::Byte(_) => le![value as u8],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Operand(pub Place, pub Part);

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self(place, Part::Whole)
    }
}

impl Place {
    pub fn word(self, at: u8) -> Operand {
        Operand(self, Part::Word(at))
    }

    pub fn byte(self, at: u8) -> Operand {
        Operand(self, Part::Byte(at))
    }
}

impl Operand {
    /// As a source: its kind and part.
    fn attribute(self) -> u8 {
        let kind = match self.0 {
            Place::Register(_) => 0,
            Place::Parameter(_) => 1,
            Place::Work(_) => 2,
            Place::Scratch(_) => 3,
            Place::Data(_) => 4,
            Place::Value(_) => 5,
            Place::Pll(_) => 6,
            Place::MemoryController(_) => 7,
        };
        kind | self.1.code() << 3
    }

    /// As a destination: what it adds to the opcode.
    fn variant(self) -> u8 {
        let kind = self.attribute() & 7;
        if kind < 6 { kind } else { kind - 2 }
    }

    fn address(self) -> Vec<u8> {
        match self.0 {
            Place::Register(register) => le![register as u16],
            Place::Data(offset) => le![offset],
            Place::Value(value) => self.1.cut(value),
            Place::Parameter(index)
            | Place::Work(index)
            | Place::Scratch(index)
            | Place::Pll(index)
            | Place::MemoryController(index) => le![index],
        }
    }
}

/// Operations on two operands. Products and quotients go to [`QUOTIENT`] and [`REMAINDER`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Move = 1,
    And = 7,
    Or = 13,
    Multiply = 31,
    Divide = 37,
    Add = 43,
    Subtract = 49,
    Compare = 60,
    Test = 74,
    Xor = 103,
    ShiftLeft = 109,
    ShiftRight = 115,
    /// These two are 64 bits wide, and take only a parameter or work space on the left.
    WideMultiply = 122,
    WideDivide = 124,
}

/// After [`Op::Compare`]. After [`Op::Test`], equal means that no bit is in common.
#[derive(Clone, Copy)]
pub enum When {
    Always = 67,
    Equal,
    Below,
    Above,
    BelowOrEqual,
    AboveOrEqual,
    NotEqual,
}

/// Instructions with one byte for an argument.
#[derive(Clone, Copy)]
pub enum Simple {
    WaitMilliseconds = 80,
    WaitMicroseconds = 81,
    Call = 82,
    PostCode = 98,
    /// Points at a data table; 255 is the running table.
    UseData = 102,
    Debug = 121,
}

const HEADER: usize = 6;

#[derive(Default)]
pub struct Code(Vec<u8>);

impl Code {
    /// From the start of the table.
    fn here(&self) -> u16 {
        (HEADER + self.0.len()) as u16
    }

    /// Makes the address that ends at `end` point here.
    fn land(&mut self, end: usize) {
        let here = le![self.here()];
        self.0[end - 2..end].copy_from_slice(&here);
    }

    fn pair(&mut self, opcode: u8, left: Operand, between: Vec<u8>, right: Operand) {
        let attribute = right.attribute() | left.1.position() << 6;
        self.0.extend([opcode + left.variant(), attribute]);
        self.0.extend(le![left.address(), between, right.address()]);
    }

    pub fn op(&mut self, op: Op, left: impl Into<Operand>, right: impl Into<Operand>) {
        self.pair(op as u8, left.into(), Vec::new(), right.into());
    }

    /// With a constant as wide as `left`.
    pub fn with(&mut self, op: Op, left: impl Into<Operand>, value: u32) {
        let left = left.into();
        self.op(op, left, Operand(Place::Value(value), left.1));
    }

    /// Moves `from` to the low end of `to`, and clears the rest.
    pub fn widen(&mut self, to: Place, from: Operand) {
        self.clear(to.into());
        match from.1 {
            Part::Byte(_) => self.op(Op::Move, to.byte(0), from),
            _ => self.op(Op::Move, to.word(0), from),
        }
    }

    /// `left = left & keep | right`
    pub fn mask(&mut self, left: Operand, keep: u32, right: Operand) {
        self.pair(92, left, right.1.cut(keep), right);
    }

    fn single(&mut self, opcode: u8, operand: Operand) {
        self.0
            .extend([opcode + operand.variant(), operand.1.code() << 3]);
        self.0.extend(operand.address());
    }

    pub fn clear(&mut self, operand: Operand) {
        self.single(84, operand);
    }

    /// Left by a constant, or right if it is negative.
    pub fn shift(&mut self, operand: impl Into<Operand>, by: i8) {
        self.single(if by < 0 { 25 } else { 19 }, operand.into());
        self.0.push(by.unsigned_abs());
    }

    pub fn simple(&mut self, instruction: Simple, argument: u8) {
        self.0.extend([instruction as u8, argument]);
    }

    pub fn nothing(&mut self) {
        self.0.push(90);
    }

    /// Sends register accesses through a method of the indirect I/O table; 0 is none.
    pub fn port(&mut self, method: u8) {
        self.0.extend([55, method, 0]);
    }

    pub fn register_base(&mut self, base: u32) {
        self.0.extend(le![58_u8, base as u16]);
    }

    pub fn scratch_window(&mut self, from: Operand) {
        self.0.extend(le![59_u8, from.attribute(), from.address()]);
    }

    /// Bytes that execution steps over. Gives their offset in the table.
    pub fn embed(&mut self, data: Vec<u8>) -> u16 {
        self.0.extend(le![122_u8, data.len() as u16]);
        let at = self.here();
        self.0.extend(data);
        at
    }

    pub fn unless(&mut self, skip: When, body: impl FnOnce(&mut Self)) {
        self.0.extend([skip as u8, 0, 0]);
        let jump = self.0.len();
        body(self);
        self.land(jump);
    }

    /// Runs `body`, and does so `again` for as long as its last comparison says.
    pub fn repeat(&mut self, again: When, body: impl FnOnce(&mut Self)) {
        let start = self.here();
        body(self);
        self.0.extend(le![again as u8, start]);
    }

    /// Runs `case` for the one of `values` that `selector` has, if any.
    pub fn switch(&mut self, selector: Operand, values: &[u32], case: impl Fn(&mut Self, u32)) {
        self.0
            .extend(le![66_u8, selector.attribute(), selector.address()]);
        let mut entries = Vec::new();
        for &value in values {
            self.0.extend(le![0x63_u8, selector.1.cut(value), 0_u16]);
            entries.push(self.0.len());
        }
        self.0.extend([0x5a, 0x5a]);
        let mut exits = Vec::new();
        for (&value, entry) in values.iter().zip(entries) {
            self.0.extend([When::Always as u8, 0, 0]);
            exits.push(self.0.len());
            self.land(entry);
            case(self, value);
        }
        exits.into_iter().for_each(|exit| self.land(exit));
    }

    /// A table with four dwords of work space. Those that it calls find their parameters after
    /// its own `parameters` dwords.
    pub fn finish(self, revision: [u8; 2], parameters: u8) -> Vec<u8> {
        let end = 91_u8;
        table(revision, le![[16, 4 * parameters], self.0, end])
    }
}
