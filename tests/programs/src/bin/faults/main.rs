//! Strikes streams and loops with faults on the virtual board, for `scripts/upkeep/soak`.
//!
//! Usage: `faults SEED COUNT FRAMES [NAME...]`. After each fault, a fresh stream must move FRAMES
//! frames. The first fault that ends otherwise than `docs/faults.md` says ends the run.
#![allow(clippy::unwrap_used, clippy::panic)]

mod dice;
mod fault;
mod panel;
mod program;
mod trial;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Duration;

use dice::Dice;
use fault::{FAULTS, Fault};
use panel::{Counter, Panel};
use program::{PATHS, Path};
use trial::{Bench, Outcome};

/// One line of the table.
#[derive(Default)]
struct Tally {
    recovered: u64,
    failed_clearly: u64,
    worst: Duration,
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let [seed, count, frames] = [(); 3].map(|()| arguments.next().unwrap().parse().unwrap());
    let mut dice = Dice(seed);
    let cases = chosen(&Vec::from_iter(arguments));
    let mut bench = Bench::new(Panel::open(), frames);
    let mut tallies = BTreeMap::<_, Tally>::new();
    let rounds = (0..).flat_map(|round| {
        let cases = cases.iter().enumerate();
        cases.filter_map(move |(n, (fault, paths))| {
            Some((*fault, paths[(n + fault.turn_in(round)?) % paths.len()]))
        })
    });
    let mut passed = 0;
    for (number, (fault, path)) in (1..=count).zip(rounds) {
        eprint!("{number}: {} on {path}: ", fault.name);
        let trial = AssertUnwindSafe(|| bench.try_out(fault, path, &mut dice));
        let Ok(Outcome { error, time }) = catch_unwind(trial) else {
            break;
        };
        passed = number;
        eprintln!("{time:.1?}, {}", error.as_deref().unwrap_or("recovered"));
        let row = FAULTS.iter().position(|other| other.name == fault.name);
        let tally = tallies.entry((row, fault.name, fault.limit)).or_default();
        tally.recovered += u64::from(error.is_none());
        tally.failed_clearly += u64::from(error.is_some());
        tally.worst = tally.worst.max(time);
    }

    println!("| Fault | Count | Recovered | Clear error | Worst, ms | Limit, ms |");
    println!("|---|--:|--:|--:|--:|--:|");
    for ((_, name, limit), tally) in tallies {
        println!(
            "| `{name}` | {} | {} | {} | {} | {} |",
            tally.recovered + tally.failed_clearly,
            tally.recovered,
            tally.failed_clearly,
            tally.worst.as_micros().div_ceil(1000),
            limit.as_millis()
        );
    }
    let counted = |counter| bench.panel.count(counter);
    println!(
        "\n{passed} of {count} faults passed; {} good frames, {} GPU resets, {} owners of the pool",
        counted(Counter::Good),
        counted(Counter::Resets),
        counted(Counter::Handovers)
    );
    ExitCode::from(u8::from(passed < count))
}

/// Each fault, with the paths that it can strike. Names pick faults, paths or both.
fn chosen(names: &[String]) -> Vec<(&'static Fault, Vec<Path>)> {
    let refuse = |why: &str| {
        eprintln!("{why}; docs/faults.md lists the faults and paths");
        std::process::exit(2)
    };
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
    let cases = faults.map(|fault| {
        let struck = paths.clone().filter(|&path| fault.can_strike(path));
        (fault, Vec::from_iter(struck))
    });
    let cases = Vec::from_iter(cases.filter(|(_, paths)| !paths.is_empty()));
    if cases.is_empty() {
        refuse("none of these faults can strike these paths");
    }
    cases
}
