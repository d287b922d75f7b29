//! The devices' writes to the pool, and what tells the CPU of them.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Barriers, CORES, Moment, REMEMBERED, is_flag, overlap};
use crate::fabric::Node;
use crate::rule::{Checked, broken};

const PAGE: u64 = 4096;

struct Write {
    bytes: Range<u64>,
    node: Node,
    who: &'static str,
    serial: u64,
}

/// Writes that a core has learnt of from a flag or a register.
struct News {
    node: Node,
    serials: Range<u64>,
    flag: Option<u64>,
    barriers: Barriers,
}

impl News {
    fn is_fenced(&self, now: Barriers) -> bool {
        let then = self.barriers;
        now.full > then.full
            || now.instruction > then.instruction
            || now.light > then.light && self.flag.is_some()
    }
}

#[derive(Default)]
struct Core {
    news: Option<News>,
    /// Loads from here would change nothing, which spares a frame's copy the search.
    settled: Range<u64>,
}

pub struct Loads {
    serial: u64,
    writes: VecDeque<Write>,
    /// For each function, its first write that no core can have known of.
    unknown: Vec<u64>,
    cores: [Core; CORES],
}

impl Loads {
    pub fn new(functions: usize) -> Self {
        Self {
            serial: 0,
            writes: VecDeque::new(),
            unknown: vec![0; functions],
            cores: Default::default(),
        }
    }

    pub fn device_writes(&mut self, node: Node, who: &'static str, mut bytes: Range<u64>) {
        self.serial += 1;
        self.cores.iter_mut().for_each(|core| core.settled = 0..0);
        let goes_on = |last: &mut Write| {
            (last.node, last.bytes.end) == (node, bytes.start)
                && last.serial >= self.unknown[node]
                && !is_flag(&last.bytes)
                && !is_flag(&bytes)
        };
        if let Some(last) = self.writes.pop_back_if(goes_on) {
            bytes.start = last.bytes.start;
        } else if self.writes.len() == REMEMBERED {
            self.writes.pop_front();
        }
        self.writes.push_back(Write {
            bytes,
            node,
            who,
            serial: self.serial,
        });
    }

    /// The CPU may learn of all its writes so far in a way that is not watched, as by an interrupt.
    pub fn announce(&mut self, node: Node) {
        self.unknown[node] = self.serial + 1;
    }

    pub fn register(&mut self, now: Moment, node: Node) {
        self.learn(now, node, self.serial, None);
    }

    fn learn(&mut self, now: Moment, node: Node, serial: u64, flag: Option<u64>) {
        let core = &mut self.cores[now.core];
        let earlier = core.news.take();
        let earlier = earlier.filter(|it| it.node == node && !it.is_fenced(now.barriers));
        let first = earlier.map_or(self.unknown[node], |it| it.serials.start);
        self.unknown[node] = serial + 1;
        core.settled = 0..0;
        core.news = Some(News {
            node,
            serials: first..serial + 1,
            flag,
            barriers: now.barriers,
        });
    }

    pub fn load(&mut self, now: Moment, bytes: Range<u64>) -> Checked {
        let core = &mut self.cores[now.core];
        if core.settled.contains(&bytes.start) {
            return Ok(());
        }
        let mut alike = 0..u64::MAX;
        let newest = self.writes.iter().rev().find(|write| {
            let Range { start, end } = write.bytes;
            let is_read = overlap(&write.bytes, &bytes);
            alike = match is_read {
                true => alike.start.max(start)..alike.end.min(end),
                false if end <= bytes.start => alike.start.max(end)..alike.end,
                false => alike.start..alike.end.min(start),
            };
            is_read
        });
        core.settled = alike;
        let Some(write) = newest else {
            return Ok(());
        };
        let (node, serial, is_flag) = (write.node, write.serial, is_flag(&write.bytes));
        // A page of counters is read in any order.
        let is_early = |news: &&News| {
            news.node == node
                && news.serials.contains(&serial)
                && !news.is_fenced(now.barriers)
                && news.flag.is_none_or(|it| it / PAGE != bytes.start / PAGE)
        };
        if let Some(news) = core.news.as_ref().filter(|_| !is_flag).filter(is_early) {
            let source = news.flag.map_or("its register".into(), |flag| {
                format!("its flag at {flag:#x}")
            });
            return Err(broken!(
                "data before flag",
                "the CPU loads {:#x}, which {} wrote, with no barrier after reading {source}",
                bytes.start,
                write.who
            ));
        }
        if serial >= self.unknown[node] {
            match is_flag {
                true => self.learn(now, node, serial, Some(bytes.start)),
                false => self.unknown[node] = serial + 1,
            }
        }
        Ok(())
    }
}
