//! The CPU's stores to the pool, and what tells a device of them.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Barriers, Moment, REMEMBERED, is_flag, overlap};
use crate::fabric::Node;
use crate::rule::{Checked, broken};

#[derive(Clone, Copy)]
struct Event {
    serial: u64,
    at: Moment,
}

impl Event {
    /// Whether one of the barriers that `count` counts lies between `earlier` and this, if this is
    /// later. Work that passes to another core passes through Linux's barriers or a lock's.
    fn is_fenced_from(self, earlier: Self, count: fn(Barriers) -> u64) -> Option<bool> {
        let (from, to) = (earlier.at, self.at);
        (self.serial > earlier.serial)
            .then(|| to.core != from.core || count(to.barriers) > count(from.barriers))
    }
}

/// Stores to adjacent bytes, with no barrier between them.
#[derive(Clone)]
struct Run {
    bytes: Range<u64>,
    last: Event,
}

/// The latest that a device has had from the CPU.
#[derive(Clone, Default)]
struct Known {
    doorbell: Option<Event>,
    read: Option<Run>,
}

pub struct Stores {
    serial: u64,
    runs: VecDeque<Run>,
    known: Vec<Known>,
}

impl Stores {
    pub fn new(functions: usize) -> Self {
        Self {
            serial: 0,
            runs: VecDeque::new(),
            known: vec![Known::default(); functions],
        }
    }

    fn event(&mut self, at: Moment) -> Event {
        self.serial += 1;
        let serial = self.serial;
        Event { serial, at }
    }

    pub fn store(&mut self, at: Moment, bytes: Range<u64>) {
        let last = self.event(at);
        match self.runs.back_mut() {
            Some(run) if run.bytes.end == bytes.start && run.last.at == at => {
                (run.bytes.end, run.last) = (bytes.end, last);
            }
            _ => {
                if self.runs.len() == REMEMBERED {
                    self.runs.pop_front();
                }
                self.runs.push_back(Run { bytes, last });
            }
        }
    }

    pub fn doorbell(&mut self, at: Moment, node: Node) {
        self.known[node].doorbell = Some(self.event(at));
    }

    pub fn device_reads(&mut self, node: Node, who: &str, bytes: &Range<u64>) -> Checked {
        let known = &mut self.known[node];
        let is_read = |run: &&Run| overlap(&run.bytes, bytes);
        for run in self.runs.iter().rev().filter(is_read) {
            let by_doorbell = known
                .doorbell
                .and_then(|it| it.is_fenced_from(run.last, |it| it.full));
            let by_memory = known.read.as_ref().and_then(|it| {
                let count = |it: Barriers| it.full + it.light + it.between_stores;
                it.last.is_fenced_from(run.last, count)
            });
            let data = run.bytes.start.max(bytes.start);
            match (by_doorbell, by_memory, &known.read) {
                (Some(true), ..) | (_, Some(true), _) => {}
                (Some(false), ..) => {
                    return Err(broken!(
                        "doorbell before data",
                        "{who} reads {data:#x}, and the CPU ran no sync between storing that and writing its register"
                    ));
                }
                (_, Some(false), Some(flag)) if is_flag(&flag.bytes) && !is_flag(&run.bytes) => {
                    return Err(broken!(
                        "flag before data",
                        "{who} reads {data:#x}, and the CPU ran no barrier between storing that and the flag at {:#x}",
                        flag.bytes.start
                    ));
                }
                _ => {}
            }
            if by_memory.is_none() {
                known.read = Some(run.clone());
            }
        }
        Ok(())
    }
}
