//! A stream that holds the devices.

use std::ops::ControlFlow;
use std::time::Duration;

use super::cards::Cards;
use super::pace::Pace;
use super::pump::{Pump, Turn};
use super::rig::{Results, Rig};
use super::{Counts, Error, Report, Stream, choice};
use crate::config::Route;

/// Dropped in this order: the design and the queues, and then the cards.
pub(crate) struct Running {
    pub pump: Pump,
    pub(super) results: Option<Results>,
    pub(super) cards: Cards,
    pub(super) route: Route,
    pub(super) slots: usize,
    kernel_timeout: Duration,
}

impl Running {
    /// Builds the route. The source has yet to be started.
    pub fn open(stream: Stream) -> Result<Self, Error> {
        let config = &stream.config;
        let (route, rig) = choice::open(config, &stream.inspector, stream.task.as_ref())?;
        let Rig {
            movers,
            rings,
            slots,
            cards,
            ceiling,
            results,
        } = rig;
        let frame_time = ceiling.map(|it| it.frame_time(config.stream.frame_size));
        let pace = Pace::of(frame_time.unwrap_or_default());
        Ok(Self {
            pump: Pump::new(movers, rings, stream.inspector, stream.frames, pace),
            results,
            cards,
            route,
            slots,
            kernel_timeout: config.stream.kernel_timeout,
        })
    }

    /// Turns the pump once.
    pub fn turn(&mut self) -> Result<Turn, Error> {
        self.cards
            .watch(self.pump.counts(), self.pump.holds_frames())?;
        self.pump.turn()
    }

    /// Turns the pump, which has been started, until the last frame has left. Frames that are to
    /// be lent are passed on unseen.
    pub fn see_through(
        &mut self,
        mut watch: impl FnMut(Counts) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.pump.turn_until_done(|pump| {
            while let Some(slot) = pump.borrow() {
                pump.give_back(slot)?;
            }
            let counts = pump.counts();
            self.cards.watch(counts, pump.holds_frames())?;
            Ok(watch(counts))
        })
    }

    /// Takes the route down, after turns that had this `result`.
    pub fn close(mut self, result: Result<(), Error>) -> Report {
        let (elapsed, result) = self.pump.finish(result);
        let counts = self.pump.counts();
        let result = self.cards.judge(result, self.kernel_timeout);
        drop((self.pump, self.results));
        Report {
            route: self.route,
            slots: self.slots,
            counts,
            elapsed,
            failure: self.cards.close(result).err(),
        }
    }
}
