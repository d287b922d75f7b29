//! Strikes streams and loops with faults on the virtual board, for `scripts/upkeep/soak`.
//!
//! Usage: `faults SEED FIRST LAST PER_BOOT FRAMES [NAME...]` runs the trials with these numbers. After
//! each, the next run must move FRAMES frames. It ends at a fault that needs a reboot, and fails at
//! one that ends otherwise than `docs/faults.md` says.
//!
//! For each trial that has passed, stdout has its fault's row, name and limit in ms, 1 for a
//! recovery, the ms that it took, the frames that moved meanwhile, and the GPU's resets.
#![allow(clippy::unwrap_used, clippy::panic)]

mod dice;
mod fault;
mod panel;
mod program;
mod schedule;
mod trial;

use dice::Dice;
use fault::{Blow, FAULTS, Fault};
use panel::{Counter, Panel};
use program::Path;
use schedule::Schedule;
use trial::Bench;

fn pair(path: Path, dice: &mut Dice) -> Vec<&'static Fault> {
    let fits = |it: &&Fault| it.comes_in_pairs() && it.can_strike(path);
    let mut choices = Vec::from_iter(FAULTS.iter().filter(fits));
    let first = dice.pick(&choices);
    choices.retain(|it| !it.clashes_with(first));
    vec![first, dice.pick(&choices)]
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let mut next = || arguments.next().unwrap().parse::<usize>().unwrap();
    let [seed, first, last, per_boot, frames] = [(); 5].map(|()| next());
    let schedule = Schedule::new(&Vec::from_iter(arguments), per_boot);
    let bench = Bench::new(Panel::open(), frames.try_into().unwrap());
    for number in first..=last {
        let (fault, path) = schedule.trial(number);
        let mut dice = Dice(((seed as u64) << 32) ^ number as u64);
        let faults = match fault.blow {
            Blow::Pair => pair(path, &mut dice),
            _ => vec![fault],
        };
        let names = Vec::from_iter(faults.iter().map(|it| it.name)).join(" and ");
        eprint!("{number}: {names} on {path}: ");
        let resets = bench.panel.count(Counter::Resets);
        let outcome = bench.try_out(&faults, path, &mut dice);
        if number == last {
            bench.finish();
        }
        let (time, error) = (outcome.time, outcome.error.as_deref());
        eprintln!("{time:.1?}, {}", error.unwrap_or("recovered"));
        // It is a pair only if both have struck.
        let counted = match outcome.struck[..] {
            [one] => one,
            _ => fault,
        };
        println!(
            "{} {} {} {} {} {} {}",
            FAULTS
                .iter()
                .position(|it| it.name == counted.name)
                .unwrap(),
            counted.name,
            counted.limit.as_millis(),
            u8::from(error.is_none()),
            time.as_micros().div_ceil(1000),
            outcome.frames,
            bench.panel.count(Counter::Resets) - resets,
        );
        if fault.ends_the_boot() {
            break;
        }
    }
}
