//! Runs on the virtual board, for `tests/tests/board.rs`.
//!
//! Times one busy thread and then four, and counts how often one finds another inside a section of
//! a few instructions that no lock protects.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use nix::sched::{CpuSet, sched_setaffinity};
use nix::unistd::Pid;

static INSIDE: AtomicU64 = AtomicU64::new(0);
static COLLISIONS: AtomicU64 = AtomicU64::new(0);

fn race(core: u8) -> nix::Result<()> {
    let mut only = CpuSet::new();
    only.set(core.into())?;
    sched_setaffinity(Pid::from_raw(0), &only)?;
    for _ in 0..2_000_000 {
        INSIDE.store(core.into(), Relaxed);
        if INSIDE.load(Relaxed) != core.into() {
            COLLISIONS.fetch_add(1, Relaxed);
        }
    }
    Ok(())
}

fn time(cores: u8) -> u128 {
    let began = Instant::now();
    thread::scope(|scope| {
        for core in 1..cores {
            scope.spawn(move || assert_eq!(race(core), Ok(())));
        }
        // They start on this core, and must get to leave it.
        thread::sleep(Duration::from_micros(200));
        assert_eq!(race(0), Ok(()));
    });
    began.elapsed().as_nanos()
}

fn main() {
    let (one, four) = (time(1), time(4));
    let collisions = COLLISIONS.load(Relaxed);
    println!(r#"{{"one_ns": {one}, "four_ns": {four}, "collisions": {collisions}}}"#);
}
