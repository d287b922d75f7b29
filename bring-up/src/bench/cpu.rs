//! How long the CPUs have been busy, with interrupts and Linux's workers.
//!
//! `/proc/stat` counts in steps of 10 ms, and a process's own clock leaves out all but its threads.

use std::fs;
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// Summed over all CPUs that we may run on. `None` unless Linux stops its tick when idle.
pub fn busy() -> Option<Duration> {
    let this = Pid::from_raw(0);
    let allowed = sched_getaffinity(this).ok()?;
    let cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
    // A CPU's idle time is brought up to date when it wakes, so each is asked about itself.
    let each = cpus.map(|cpu| {
        let mut only = CpuSet::new();
        only.set(cpu).ok()?;
        sched_setaffinity(this, &only).ok()?;
        busy_in(&fs::read_to_string("/proc/timer_list").ok()?, cpu)
    });
    let sum = each.sum();
    sched_setaffinity(this, &allowed).ok()?;
    sum
}

/// That of all our threads.
pub fn of_process() -> Option<Duration> {
    nix::time::ClockId::CLOCK_PROCESS_CPUTIME_ID
        .now()
        .ok()
        .map(Duration::from)
}

fn busy_in(timer_list: &str, cpu: usize) -> Option<Duration> {
    let number_after = |text: &str, name| {
        let mut words = text.split_once(name)?.1.split_whitespace();
        words.find(|&word| word != ":")?.parse::<u64>().ok()
    };
    let own = timer_list.split_once(&format!("cpu: {cpu}\n"))?.1;
    let idle = number_after(own, ".idle_sleeptime").filter(|&idle| idle > 0)?;
    let busy = number_after(timer_list, "now at")?
        .checked_sub(idle)?
        .checked_sub(number_after(own, ".iowait_sleeptime")?)?;
    Some(Duration::from_nanos(busy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_is_busy_for_as_long_as_it_is_not_known_to_sleep() {
        let list = "now at 1000 nsecs\n
cpu: 0\n  .idle_sleeptime : 0 nsecs\n  .iowait_sleeptime: 0 nsecs\n
cpu: 1\n  .idle_sleeptime : 700 nsecs\n  .iowait_sleeptime: 20 nsecs\n";
        let busy = [0, 1, 2].map(|cpu| busy_in(list, cpu));
        assert_eq!(busy, [None, Some(Duration::from_nanos(280)), None]);
    }
}
