//! Writing down steps: fresh labels, conditions, and a jump by a word's value.

use gpu_e9171::{Label, Place, Step, Test};

/// Something that some bits of a word show.
#[derive(Clone, Copy)]
pub struct Condition {
    at: Place,
    mask: u32,
    value: u32,
    is_equal: bool,
}

impl Condition {
    pub fn bits(at: Place, mask: u32, value: u32) -> Self {
        let (value, is_equal) = (value & mask, true);
        Self {
            at,
            mask,
            value,
            is_equal,
        }
    }

    pub fn is(at: Place, value: u32) -> Self {
        Self::bits(at, u32::MAX, value)
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            is_equal: !self.is_equal,
            ..self
        }
    }
}

pub fn write(at: Place, value: u32) -> Step {
    Step::Write { at, value }
}

/// Either end may be a register.
pub fn copy_word(from: Place, to: Place) -> Step {
    Step::Copy { from, to, len: 4 }
}

#[derive(Default)]
pub struct Script {
    pub steps: Vec<Step>,
    labels: u32,
}

impl Script {
    pub fn add(&mut self, steps: &[Step]) {
        self.steps.extend(steps);
    }

    /// A label that is yet to be placed.
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn place(&mut self, label: Label) -> Label {
        self.steps.push(Step::Label(label));
        label
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label)
    }

    pub fn jump(&mut self, to: Label) {
        self.steps.push(Step::Jump(to));
    }

    pub fn jump_if(&mut self, condition: Condition, to: Label) {
        let Condition {
            at,
            mask,
            value,
            is_equal,
        } = condition;
        let test = match is_equal {
            true => Test::Masked { mask, value },
            false => Test::NotMasked { mask, value },
        };
        self.steps.push(Step::JumpIf { at, test, to });
    }

    /// Runs the one of `cases` whose index is in `word`, which it finds by halving.
    pub fn switch<T>(&mut self, word: Place, cases: &[T], mut body: impl FnMut(&mut Self, &T)) {
        let end = self.label();
        let mut pending = vec![(None, 0, cases)];
        while let Some((label, first, mut cases)) = pending.pop() {
            self.steps.extend(label.map(Step::Label));
            while cases.len() > 1 {
                let (lower, upper) = cases.split_at(cases.len() / 2);
                let (to, middle) = (self.label(), first + lower.len());
                let test = Test::AtLeast(u32::try_from(middle).unwrap_or(u32::MAX));
                self.steps.push(Step::JumpIf { at: word, test, to });
                pending.push((Some(to), middle, upper));
                cases = lower;
            }
            cases.iter().for_each(|case| body(self, case));
            if !pending.is_empty() {
                self.jump(end);
            }
        }
        self.place(end);
    }
}
