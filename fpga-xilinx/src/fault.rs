//! The error registers, in words.

use std::fmt;

/// What the error registers held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    found: Vec<String>,
    remedy: Option<&'static str>,
    /// That of a queue which stands still.
    state: Option<Box<str>>,
}

impl Faults {
    /// Whether they held nothing.
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub(crate) fn new(found: Vec<String>, remedy: Option<&'static str>) -> Self {
        Self {
            found,
            remedy,
            state: None,
        }
    }

    /// They read as all ones.
    pub(crate) fn unanswered() -> Self {
        let found = vec!["the FPGA no longer answers".to_owned()];
        Self::new(found, Some("check its link"))
    }

    pub(crate) fn remedy(&self) -> &'static str {
        self.remedy.unwrap_or("check the design and its addresses")
    }

    pub(crate) fn with_state(self, state: Option<String>) -> Self {
        let state = state.map(Into::into);
        Self { state, ..self }
    }

    /// Adds packets that the QDMA has dropped, which it does not take for an error.
    pub(crate) fn with_dropped(mut self, packets: u32) -> Self {
        if packets > 0 {
            self.found
                .push(format!("packets dropped for want of a buffer: {packets}"));
            self.remedy.get_or_insert(
                "have the design wait for descriptor credits (tm_dsc_sts), or raise stream.slots",
            );
        }
        self
    }
}

/// A register's name and value, with the meaning of each of its `bits` that is set.
pub fn describe(name: impl fmt::Display, value: u32, bits: &[(u32, &str)]) -> String {
    let set = bits.iter().filter(|(bit, _)| value >> bit & 1 != 0);
    set.fold(format!("{name} {value:#x}"), |text, (_, what)| {
        format!("{text}, {what}")
    })
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            f.write_str("the error registers are clear")?;
        }
        f.write_str(&self.found.join("; "))?;
        self.state.iter().try_for_each(|it| write!(f, "; {it}"))
    }
}
