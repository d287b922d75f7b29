//! What the controller and each function have latched. Nothing is cleared, so only a change tells.

use board_t1040::errors::Errors;
use pcie::{ErrorBit, PciAddress};

use super::record::{Checked, Halt, Notes};
use super::survey::hex;
use board_t1040::setup::Board;

pub struct LatchedErrors {
    controller: Errors,
    functions: Vec<(PciAddress, ErrorBit)>,
}

impl LatchedErrors {
    pub fn read(board: &Board) -> Checked<Self> {
        let fabric = board.state()?.fabric;
        let functions = fabric.below.iter().chain([&fabric.root]).flat_map(|it| {
            let bits = it.recorded_errors().into_iter();
            bits.map(|bit| (it.address, bit))
        });
        Ok(Self {
            controller: Errors::read(board.hardware(), board.plan().pex).map_err(Halt::of)?,
            functions: functions.collect(),
        })
    }

    fn raw(&self) -> String {
        let errors = &self.controller;
        format!(
            "{}, captured {:08x?}",
            hex(errors.detected),
            errors.captured
        )
    }

    pub fn note_first(&self, notes: &mut Notes) {
        let is_clean = !self.controller.are_notable();
        notes.settle("ERR_DR at the start", "at most ICCA", self.raw(), is_clean);
    }

    /// Warns of each error that `before` did not have, and counts them.
    pub fn note_new(&self, before: &Self, notes: &mut Notes) -> usize {
        notes.saw("ERR_DR at the end", self.raw());
        let earlier = notes.findings.len();
        let names = self.controller.names.iter();
        for name in names.filter(|name| !before.controller.names.contains(name)) {
            notes.warn(
                format!("during the test the controller latched {name}"),
                "send us the report: the meaning of these bits is not confirmed for the T1040",
            );
        }
        let bits = self.functions.iter();
        for (address, bit) in bits.filter(|it| !before.functions.contains(it)) {
            let (meaning, name) = (bit.meaning, bit.name);
            notes.warn(
                format!("during the test {address} recorded {meaning} ({name})"),
                format!("check {}", bit.suspect),
            );
        }
        notes.findings.len() - earlier
    }

    /// Fails on a new error that lost or spoiled a packet, unless a probe that failed accounts for it.
    pub fn judge(&self, before: &Self, has_probe_failed: bool, notes: &mut Notes) -> Checked {
        let count = self.note_new(before, notes);
        let mut new = self
            .functions
            .iter()
            .filter(|it| !before.functions.contains(it));
        match new.find(|(_, bit)| bit.is_uncorrectable() && !has_probe_failed) {
            Some((address, bit)) => Err(Halt::failed(
                format!("{address} had an uncorrectable error, so frames may have been wrong"),
                format!("check {}; reboot to clear it", bit.suspect),
            )),
            None => Ok(format!("{count} new")),
        }
    }
}

#[cfg(test)]
mod tests {
    use pcie::Function;

    use super::*;

    #[test]
    fn only_what_is_new_is_a_finding_and_only_what_is_uncorrectable_fails() {
        let with = |names: &[&'static str], uncorrectable| {
            let function = Function {
                uncorrectable,
                correctable: u32::from(names.len() > 1),
                ..Function::default()
            };
            let bits = function.recorded_errors().into_iter();
            LatchedErrors {
                controller: Errors {
                    detected: 0,
                    names: names.to_vec(),
                    captured: [0; 5],
                },
                functions: bits.map(|bit| (function.address, bit)).collect(),
            }
        };
        let (before, now) = (
            with(&["ICCA"], 1 << 5),
            with(&["PCT", "ICCA"], 1 << 5 | 1 << 14),
        );
        let mut notes = Notes::default();
        assert_eq!(now.note_new(&now, &mut notes), 0);
        assert_eq!(now.note_new(&before, &mut notes), 3);
        assert!(notes.findings[0].message.ends_with("PCT"));
        assert!(notes.findings[1].message.ends_with("(CmpltTO)"));

        assert!(now.judge(&before, false, &mut notes).is_err());
        assert!(now.judge(&before, true, &mut notes).is_ok());
        let mild = with(&["PCT", "ICCA"], 1 << 5);
        assert_eq!(mild.judge(&before, false, &mut notes).unwrap(), "2 new");
    }
}
