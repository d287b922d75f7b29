//! A stream that its program turns, frame by frame.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pcie::PciAddress;

use super::peer::Taken;
use super::pump::Turn;
use super::registers::Bars;
use super::running::Running;
use super::shelf::Shelf;
use super::{Counts, Error, Frame, Memory, Misuse, Parameters, Peer, Registers, Report, Stream};
use crate::config::Route;

/// While results are waiting, the devices are served this often, so that they get batches.
const SERVICE_INTERVAL: Duration = Duration::from_micros(100);

/// A stream that holds the devices. [`Board`](crate::Board) starts one.
///
/// It has no thread: slots pass from device to device inside [`next`](Self::next), and between two
/// calls the devices finish what they have. Dropping it stops them at once.
pub struct LiveStream {
    // Dropped in this order: the peers stop reading before anything else changes.
    peers: Vec<Arc<Taken>>,
    /// Absent if results are skipped.
    shelf: Option<Shelf>,
    bars: Bars,
    /// Until the last frame or a failure, after which `report` is final.
    running: Option<Running>,
    report: Report,
    parameters: Option<Parameters>,
    /// Absent until the source has been started.
    last_turn: Option<Instant>,
}

impl LiveStream {
    pub(crate) fn arm(mut stream: Stream, lends: bool) -> Result<Self, Error> {
        if lends {
            stream.inspector.lend_frames();
        }
        let (config, parameters) = (stream.config.clone(), stream.parameters());
        let running = Running::open(stream)?;
        let device = running.cards.device();
        let results = running.results.as_ref();
        Ok(Self {
            peers: Vec::new(),
            shelf: results.map(|it| Shelf::new(device, it)).transpose()?,
            bars: Bars::map(device, Some(&config))?,
            report: Report {
                route: running.route,
                slots: running.slots,
                counts: Counts::default(),
                elapsed: Duration::ZERO,
                failure: None,
            },
            running: Some(running),
            parameters,
            last_turn: None,
        })
    }

    /// Starts the source of a stream that was only [armed](crate::Board::arm).
    pub fn start(&mut self) -> Result<(), Error> {
        if self.last_turn.is_some() {
            return Ok(());
        }
        self.last_turn = Some(Instant::now());
        self.step(|running, _| running.pump.start()).map(drop)
    }

    /// Releases the frame in hand, and waits for the next. `None` follows the last one.
    ///
    /// After [`Error::Timeout`] the stream goes on, so a `timeout` of zero polls. Any other error
    /// has ended it. A stream that was only armed is started first.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Frame<'_>>, Error> {
        self.start()?;
        let began = Instant::now();
        let is_due = self
            .last_turn
            .is_none_or(|it| began - it > SERVICE_INTERVAL);
        self.step(give_back)?;
        if !is_due && self.take_frame()? {
            return Ok(self.frame());
        }
        loop {
            let turn = self.turn()?;
            if turn == Turn::Done || self.take_frame()? {
                return Ok(self.frame());
            }
            let left = timeout.saturating_sub(began.elapsed());
            if left.is_zero() {
                return Err(Error::Timeout(timeout));
            }
            if let Some(running) = self.running.as_ref().filter(|_| turn == Turn::Idle) {
                running.pump.rest(left);
            }
        }
    }

    /// The frame in hand: the one that [`next`](Self::next) gave last, unless it is released.
    pub fn frame(&self) -> Option<Frame<'_>> {
        Some(Frame {
            loan: self.shelf.as_ref()?.loan()?,
            device: self.running.as_ref()?.cards.device(),
        })
    }

    /// Sends the frame in hand on to the sink now, rather than in the next call.
    pub fn release(&mut self) -> Result<(), Error> {
        if self.frame().is_some() {
            self.step(give_back)?;
            self.turn()?;
        }
        Ok(())
    }

    /// The route that was taken.
    pub fn route(&self) -> Route {
        self.report.route
    }

    /// The counts so far. `frames` includes those that wait to be taken.
    pub fn counts(&self) -> Counts {
        let running = self.running.as_ref();
        running.map_or(self.report.counts, |running| running.pump.counts())
    }

    /// Sets the kernel's parameters. Those set before the first `next` apply to the first frame.
    pub fn parameters(&self) -> Result<Parameters, Error> {
        Ok(self.parameters.clone().ok_or(Misuse::NoKernel)?)
    }

    /// The design's registers in one BAR of the FPGA. The QDMA's own BAR is refused.
    pub fn registers(&self, bar: u8) -> Result<Registers, Error> {
        self.bars.registers(bar)
    }

    /// Takes a third card, which has no driver, so that it can read the results in `memory`.
    ///
    /// Its DMA drives so many `address_bits`, and is off until [`Peer::enable_dma`]. This takes
    /// milliseconds, so it is best done while the stream is only [armed](crate::Board::arm).
    pub fn open_peer(
        &mut self,
        address: PciAddress,
        address_bits: u8,
        memory: Memory,
    ) -> Result<Peer, Error> {
        let running = self.running.as_ref().ok_or(Misuse::Stopped)?;
        let results = running.results.as_ref().ok_or(Misuse::NoResults)?;
        let ours = [results.board.fpga, results.board.gpu];
        if ours.contains(&address) || self.peers.iter().any(|it| it.address() == address) {
            return Err(Misuse::NotAPeer(address).into());
        }
        let fpga = running.cards.device();
        let taken = Arc::new(Taken::open(fpga, results, (address, address_bits), memory)?);
        self.peers.push(Arc::clone(&taken));
        Ok(taken.handle())
    }

    /// Takes no more frames, sees those that have arrived through to the sink, and frees the devices.
    pub fn stop(mut self) -> Report {
        self.peers.clear();
        if let Some(mut running) = self.running.take() {
            running.pump.stop();
            let result = match self.last_turn {
                Some(_) => give_back(&mut running, &mut self.shelf)
                    .and_then(|()| running.see_through(|_| ControlFlow::Continue(()))),
                None => Ok(()),
            };
            self.report = running.close(result);
        }
        self.report
    }

    fn turn(&mut self) -> Result<Turn, Error> {
        let turn = self.step(|running, _| running.turn())?;
        // Not before, or a long turn would make the next one due at once.
        self.last_turn = Some(Instant::now());
        match turn {
            Some(Turn::Done) | None => self.end(Ok(())).map(|()| Turn::Done),
            Some(turn) => Ok(turn),
        }
    }

    /// Puts the oldest result on the shelf, if there is one.
    fn take_frame(&mut self) -> Result<bool, Error> {
        self.step(|running, shelf| {
            let waiting = shelf.as_mut().zip(running.pump.borrow());
            waiting.map_or(Ok(()), |(shelf, slot)| shelf.put(slot))
        })?;
        Ok(self.frame().is_some())
    }

    /// Does `work` unless the stream has ended, and ends it if that fails.
    fn step<T>(
        &mut self,
        work: impl FnOnce(&mut Running, &mut Option<Shelf>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let result = self.running.as_mut().map(|it| work(it, &mut self.shelf));
        match result.transpose() {
            Ok(Some(value)) => Ok(Some(value)),
            other => self.end(other.map(drop)).map(|()| None),
        }
    }

    /// Takes the route down, if it is still up, and says how the stream ended.
    fn end(&mut self, result: Result<(), Error>) -> Result<(), Error> {
        if let Some(running) = self.running.take() {
            self.report = running.close(result);
        }
        // The first caller gets the cause itself. Later ones, and the report, get its words.
        let failure = self.report.failure.take();
        self.report.failure = failure.as_ref().map(|it| Error::Ended(it.to_string()));
        failure.map_or(Ok(()), Err)
    }
}

fn give_back(running: &mut Running, shelf: &mut Option<Shelf>) -> Result<(), Error> {
    let slot = shelf.as_mut().and_then(Shelf::take);
    slot.map_or(Ok(()), |slot| running.pump.give_back(slot))
}
