//! What would hang, corrupt or machine-check a board ends the run instead.

use std::fmt;

/// A rule of the hardware that software broke.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Broken {
    /// The rule's name.
    pub rule: &'static str,
    /// Who did what, at which address.
    pub detail: String,
}

/// The result of anything that software can get wrong.
pub type Checked<T = ()> = Result<T, Broken>;

const BAD_INPUT: &str = "bad input";

impl Broken {
    /// The run cannot go on, for a fault in its options that shows only now.
    pub(crate) fn input(detail: String) -> Self {
        let rule = BAD_INPUT;
        Self { rule, detail }
    }

    pub(crate) fn is_input(&self) -> bool {
        self.rule == BAD_INPUT
    }
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule broken: {}: {}", self.rule, self.detail)
    }
}

macro_rules! broken {
    ($rule:literal, $($detail:tt)*) => {
        $crate::rule::Broken { rule: $rule, detail: format!($($detail)*) }
    };
}

macro_rules! require {
    ($holds:expr, $($broken:tt)*) => {
        if !$holds {
            return Err($crate::rule::broken!($($broken)*));
        }
    };
}

pub(crate) use {broken, require};
