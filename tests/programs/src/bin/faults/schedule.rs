//! Which fault each trial has, and on which path. That depends on its number and the names alone.

use crate::fault::{Blow, FAULTS, Fault};
use crate::program::{PATHS, Path};

/// Pairs have so many turns in a round.
const PAIRS: usize = 4;

/// A fault, with the paths that it can strike.
type Case = (&'static Fault, Vec<Path>);

pub struct Schedule {
    ordinary: Vec<Case>,
    /// Those that end a boot.
    last: Vec<Case>,
    per_boot: usize,
}

fn refuse(why: &str) -> ! {
    eprintln!("{why}; docs/faults.md lists the faults and paths");
    std::process::exit(2)
}

fn nth(cases: &[Case], index: usize) -> (&'static Fault, Path) {
    let round = |round| {
        let cases = cases.iter().enumerate();
        cases.filter_map(move |(n, (fault, paths))| {
            Some((*fault, paths[(n + fault.turn_in(round)?) % paths.len()]))
        })
    };
    (0..).flat_map(round).nth(index).unwrap()
}

impl Schedule {
    /// Names pick faults, paths or both.
    pub fn new(names: &[String], per_boot: usize) -> Self {
        let is_fault = |name: &&String| FAULTS.iter().any(|fault| fault.name == *name);
        let (faults, paths): (Vec<_>, Vec<_>) = names.iter().partition(is_fault);
        let is_path = |name: &str, path: &Path| path.to_string().starts_with(name);
        let is_known = |name: &str| PATHS.iter().any(|path| is_path(name, path));
        if let Some(unknown) = paths.iter().find(|name| !is_known(name)) {
            refuse(&format!("nothing is called {unknown}"));
        }
        let paths = PATHS
            .into_iter()
            .filter(|path| paths.is_empty() || paths.iter().any(|name| is_path(name, path)));
        let faults = FAULTS.iter().filter(|fault| match faults.is_empty() {
            true => !fault.tests_the_judge(),
            false => faults.iter().any(|name| fault.name == *name),
        });
        let cases = faults.flat_map(|fault| {
            let struck = Vec::from_iter(paths.clone().filter(|&path| fault.can_strike(path)));
            vec![(fault, struck); if fault.blow == Blow::Pair { PAIRS } else { 1 }]
        });
        let (last, ordinary): (Vec<_>, Vec<_>) = cases
            .filter(|(_, paths)| !paths.is_empty())
            .partition(|(fault, _)| fault.ends_the_boot());
        if last.is_empty() && ordinary.is_empty() {
            refuse("none of these faults can strike these paths");
        }
        Self {
            per_boot: if ordinary.is_empty() { 1 } else { per_boot },
            ordinary,
            last,
        }
    }

    /// They count from 1.
    pub fn trial(&self, number: usize) -> (&'static Fault, Path) {
        let boots = number / self.per_boot;
        match self.last.is_empty() {
            true => nth(&self.ordinary, number - 1),
            false if number.is_multiple_of(self.per_boot) => nth(&self.last, boots - 1),
            false => nth(&self.ordinary, number - 1 - boots),
        }
    }
}
