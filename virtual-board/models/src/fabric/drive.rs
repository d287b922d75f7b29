//! What a machine behind an output would have lived through, each time that it was enabled.

use std::cell::{Cell, RefCell};

use serde_json::{Value, json};

use crate::sim::{Counter, Nanos};
use crate::words;

/// A soak starts thousands.
const MOST_RUNS: usize = 256;

#[derive(Default)]
struct Run {
    frames: u64,
    /// When its last frame but one came, and its last.
    times: [Nanos; 2],
    /// The one word that fills its last frame, if one does.
    last_fill: Option<u32>,
    /// When a test last wrote the design's scratch register.
    marked: Option<Nanos>,
    stopped: Option<Nanos>,
    source_stopped: Option<Nanos>,
}

#[derive(Default)]
pub struct Drive(RefCell<Vec<Run>>);

impl Drive {
    fn change(&self, change: impl FnOnce(&mut Run)) {
        self.0.borrow_mut().last_mut().map(change);
    }

    pub fn enable(&self, is_on: bool, now: Nanos) {
        self.change(|run| _ = run.stopped.get_or_insert(now));
        let mut runs = self.0.borrow_mut();
        if is_on {
            let surplus = runs.len().saturating_sub(MOST_RUNS - 1);
            runs.drain(..surplus);
            runs.push(Run::default());
        }
    }

    pub fn enable_source(&self, is_on: bool, now: Nanos) {
        self.change(|run| run.source_stopped = (!is_on).then(|| run.source_stopped.unwrap_or(now)));
    }

    pub fn mark(&self, now: Nanos) {
        self.change(|run| run.marked = Some(now));
    }

    pub fn take(&self, frame: &[u8], now: Nanos) {
        let first = &frame[..4];
        let is_filled = frame.chunks(4).all(|word| first.starts_with(word));
        self.change(|run| {
            run.frames += 1;
            run.times = [run.times[1], now];
            run.last_fill = is_filled.then(|| words(first)[0]);
        });
    }

    pub fn report(&self) -> Value {
        let describe = |run: &Run| {
            json!({
                "frames": run.frames, "last_fill": run.last_fill, "before_last_ns": run.times[0],
                "last_ns": run.times[1], "marked_ns": run.marked,
                "stopped_ns": run.stopped, "source_stopped_ns": run.source_stopped,
            })
        };
        self.0.borrow().iter().map(describe).collect()
    }
}

/// An output's count of good and bad frames.
#[derive(Default)]
pub struct Verdicts {
    pub good: Counter,
    pub bad: Counter,
    /// A frame of zeroes is not bad if the output is stopped next.
    is_blank: Cell<bool>,
}

impl Verdicts {
    pub fn add(&self, frame: &[u8], is_steady: bool, is_good: bool) {
        let is_blank = is_steady && !is_good && frame.iter().all(|&byte| byte == 0);
        self.bad.add(self.is_blank.replace(is_blank).into());
        self.good.add(is_good.into());
        self.bad.add((!is_good && !is_blank).into());
    }

    /// The good, and the bad.
    pub fn counts(&self) -> [u64; 2] {
        [self.good.get(), self.bad.get()]
    }

    pub fn stop(&self) {
        self.is_blank.set(false);
    }

    pub fn report(&self) -> Value {
        let bad = self.bad.get() + u64::from(self.is_blank.get());
        json!({ "good": self.good, "bad": bad })
    }
}
