//! How a running stream or loop is doing, for other processes and for systemd.
//!
//! Every run publishes its counters by itself. Any process can read them:
//!
//! ```no_run,standalone_crate
//! if let Some(run) = peerlane::health::running()? {
//!     println!("{} frames, {}", run.frames, run.state);
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

mod latch;
mod parameters;
mod record;
mod state;
mod systemd;

use std::path::Path;
use std::time::{Duration, Instant};

use compute::ParameterBlock;
use config::Route;
use pcie::Size;

pub(crate) use self::latch::latched;
pub use self::latch::{has_tripped, is_service, trip};
pub use self::parameters::parameters;
use self::record::Record;
pub use self::record::running;
use self::state::{GRACE, milliseconds};
pub use self::state::{Run, State};
use self::systemd::Systemd;
pub use self::systemd::feed_watchdog;
pub use crate::report::Kind;
use crate::report::{Checks, Counts};

/// How often a run publishes its counters.
const TICK: Duration = Duration::from_millis(100);

/// Tells the states apart.
#[derive(Debug)]
struct Judge {
    counts: Counts,
    last_good: Option<Instant>,
    last_spoiled: Option<Instant>,
    /// When a good frame last came through, or there was nothing to do.
    last_well: Instant,
}

impl Judge {
    fn new(now: Instant) -> Self {
        Self {
            counts: Counts::default(),
            last_good: None,
            last_spoiled: None,
            last_well: now,
        }
    }

    /// `was_idle` says that at some moment since the last look, no frame was in hand.
    fn look(&mut self, counts: Counts, was_idle: bool, now: Instant) -> State {
        let before = std::mem::replace(&mut self.counts, counts);
        let good = |counts: Counts| counts.frames.saturating_sub(counts.corrupt);
        let is_recent = |then: Option<Instant>| then.is_some_and(|then| now - then < GRACE);
        if (counts.lost, counts.corrupt) != (before.lost, before.corrupt) {
            self.last_spoiled = Some(now);
        }
        if good(counts) > good(before) {
            (self.last_good, self.last_well) = (Some(now), now);
        } else if was_idle && !is_recent(self.last_spoiled) {
            self.last_well = now;
        }
        match (is_recent(self.last_good), is_recent(Some(self.last_well))) {
            (true, _) => State::Flowing,
            (false, true) => State::Waiting,
            (false, false) => State::Stalled,
        }
    }
}

/// Publishes one run. Only the pool's owner may have one.
pub(crate) struct Publisher {
    run: Run,
    began: Instant,
    next_tick: Instant,
    was_idle: bool,
    judge: Judge,
    record: Option<Record>,
    systemd: Option<Systemd>,
}

impl Publisher {
    /// A run that cannot be published still runs.
    pub fn start(kind: Kind, route: Route, frame_size: Size, checks: Checks) -> Self {
        let now = Instant::now();
        let run = Run {
            pid: std::process::id(),
            kind,
            route,
            frame_size,
            state: State::Waiting,
            frames: 0,
            lost: 0,
            corrupt: 0,
            counts_lost: checks.counts_lost,
            counts_corrupt: checks.counts_corrupt,
            milliseconds: 0,
            age_milliseconds: 0,
        };
        let record = Record::create(Path::new(record::PATH), &run).inspect_err(|cause| {
            let path = record::PATH;
            log::warn!("`peerlane status` will not show this run: cannot write {path}: {cause}");
        });
        Self {
            run,
            began: now,
            next_tick: now + TICK,
            was_idle: false,
            judge: Judge::new(now),
            record: record.ok(),
            systemd: Systemd::connect(),
        }
    }

    /// Shows the parameters of its kernel, if it has one.
    pub fn show(&self, block: Option<&ParameterBlock>) {
        let shown = (self.record.iter()).try_for_each(|_| parameters::publish(self.run.pid, block));
        if let Err(cause) = shown {
            log::warn!("`peerlane status` may show old parameters: {cause}");
        }
    }

    /// Whether it is time to [`publish`](Self::publish). `busy` says that a frame is in hand.
    #[inline]
    pub fn is_due(&mut self, busy: bool, now: Instant) -> bool {
        self.was_idle |= !busy;
        now >= self.next_tick
    }

    /// Says whether any frame has come through since the last time.
    pub fn publish(&mut self, counts: Counts, now: Instant) -> bool {
        let has_moved = counts.frames != self.run.frames;
        self.next_tick = now + TICK;
        let was_idle = std::mem::take(&mut self.was_idle);
        self.run = Run {
            state: self.judge.look(counts, was_idle, now),
            frames: counts.frames,
            lost: counts.lost,
            corrupt: counts.corrupt,
            milliseconds: milliseconds(now - self.began),
            ..self.run
        };
        if let Some(Err(cause)) = self.record.as_ref().map(|it| it.write(&self.run)) {
            log::warn!("`peerlane status` no longer shows this run: {cause}");
            self.record = None;
        }
        if let Some(systemd) = &mut self.systemd {
            systemd.tell(&self.run, now);
        }
        has_moved
    }
}

#[cfg(test)]
mod tests;
