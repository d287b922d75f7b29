//! What every long job needs of the command processor, and no document promises.

use crate::{Label, Place, Step, Test};

/// Each trial overwrites two `words`, and ends by going on or by a jump to `failed`.
pub struct Trials {
    pub words: [Place; 2],
    pub failed: Label,
}

impl Trials {
    fn set(&self, value: u32) -> [Step; 2] {
        self.words.map(|at| Step::Write { at, value })
    }

    fn jump_if(&self, test: Test, to: Label) -> Step {
        let at = self.words[0];
        Step::JumpIf { at, test, to }
    }

    /// That a jump reads its word afresh.
    pub fn refresh(&self) -> Vec<Step> {
        let require = |value| self.jump_if(Test::NotEqual(value), self.failed);
        let steps = |value| self.set(value).into_iter().chain([require(value)]);
        [2, 1].into_iter().flat_map(steps).collect()
    }

    /// That it fetches its packets afresh. It must follow the other, and takes two labels.
    pub fn refetch(&self, [again, over]: [Label; 2]) -> Vec<Step> {
        let ([at, other], to) = (self.words, self.failed);
        let mut steps = vec![
            Step::Label(again),
            Step::JumpIfOther { at, other, to },
            self.jump_if(Test::Equal(2), over),
        ];
        steps.extend(self.set(2));
        steps.extend([Step::Jump(again), Step::Label(over)]);
        steps
    }
}
