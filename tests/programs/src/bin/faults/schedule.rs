//! Which fault each trial has, and on which path. That depends on its number and the names alone.

use crate::fault::{Blow, FAULTS, Fault};
use crate::program::{PATHS, Path};

/// Pairs have so many turns in a round.
const PAIRS: usize = 4;

pub struct Schedule {
    ordinary: Vec<&'static Fault>,
    /// Those that end a boot.
    last: Vec<&'static Fault>,
    paths: Vec<Path>,
    per_boot: usize,
}

fn refuse(why: &str) -> ! {
    eprintln!("{why}; docs/faults.md lists the faults and paths");
    std::process::exit(2)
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
        let paths = Vec::from_iter(paths);
        let (last, ordinary): (Vec<_>, Vec<_>) = faults
            .filter(|fault| paths.iter().any(|&path| fault.can_strike(path)))
            .flat_map(|fault| vec![fault; if fault.blow == Blow::Pair { PAIRS } else { 1 }])
            .partition(|fault| fault.ends_the_boot());
        if last.is_empty() && ordinary.is_empty() {
            refuse("none of these faults can strike these paths");
        }
        Self {
            per_boot: if ordinary.is_empty() { 1 } else { per_boot },
            ordinary,
            last,
            paths,
        }
    }

    /// A round has each fault on one path.
    fn nth(&self, faults: &[&'static Fault], index: usize) -> (&'static Fault, Path) {
        let round = |round| {
            let (path, lap) = (
                self.paths[round % self.paths.len()],
                round / self.paths.len(),
            );
            let takes_part = move |it: &&&Fault| it.can_strike(path) && it.takes_part_in(lap);
            faults.iter().filter(takes_part).map(move |&it| (it, path))
        };
        (0..).flat_map(round).nth(index).unwrap()
    }

    /// They count from 1.
    pub fn trial(&self, number: usize) -> (&'static Fault, Path) {
        let boots = number / self.per_boot;
        match self.last.is_empty() {
            true => self.nth(&self.ordinary, number - 1),
            false if number.is_multiple_of(self.per_boot) => self.nth(&self.last, boots - 1),
            false => self.nth(&self.ordinary, number - 1 - boots),
        }
    }
}
