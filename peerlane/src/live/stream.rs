//! A stream that its program polls, frame by frame.

use std::sync::Arc;
use std::time::{Duration, Instant};

use config::Route;
use pcie::PciAddress;

use super::frame::Frame;
use super::guard::FrameGuard;
use super::peer::{Memory, Peer, Taken};
use super::registers::{Bars, Registers};
use crate::error::{Error, Misuse};
use crate::report::{Counts, Report};
use crate::run::{Activity, Parameters, Pipeline, Running};
use crate::sink::{Program, Results};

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
    results: Option<(FrameGuard, Results)>,
    program: Program,
    bars: Bars,
    /// Until the last frame or a failure, after which `report` is final.
    running: Option<Running>,
    report: Report,
    parameters: Option<Parameters>,
    last_poll: Instant,
}

impl LiveStream {
    pub(super) fn arm(mut pipeline: Pipeline, lends: bool) -> Result<Self, Error> {
        let (program, spec) = (Program::new(), pipeline.spec().clone());
        if lends {
            pipeline.lend_to(program.clone());
        }
        let running = pipeline.arm()?;
        let device = running.owner.fpga().ok_or(Error::NoSource)?.device();
        let results = program.lock().results.take();
        Ok(Self {
            peers: Vec::new(),
            results: results
                .map(|it| FrameGuard::new(device, &it).map(|guard| (guard, it)))
                .transpose()?,
            program,
            bars: Bars::map(device, Some(&spec))?,
            report: Report {
                route: running.route,
                ..Report::default()
            },
            parameters: running.parameters.clone(),
            running: Some(running),
            last_poll: Instant::now(),
        })
    }

    /// Starts the source of a stream that was only [armed](crate::Board::arm).
    pub fn start(&mut self) -> Result<(), Error> {
        self.running.iter_mut().for_each(Running::start);
        self.outcome()
    }

    /// Releases the frame in hand, and waits for the next. `None` follows the last one.
    ///
    /// After [`Error::Timeout`] the stream goes on, so a `timeout` of zero polls. Any other error
    /// has ended it. A stream that was only armed is started first.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Frame<'_>>, Error> {
        self.start()?;
        let began = Instant::now();
        self.give_back();
        if began - self.last_poll <= SERVICE_INTERVAL && self.take_frame()? {
            return Ok(self.frame());
        }
        loop {
            let activity = self.poll()?;
            if activity == Activity::Done || self.take_frame()? {
                return Ok(self.frame());
            }
            let left = timeout.saturating_sub(began.elapsed());
            if left.is_zero() {
                return Err(Error::Timeout(timeout));
            }
            if let Some(running) = self.running.as_ref().filter(|_| activity == Activity::Idle) {
                running.rest(left);
            }
        }
    }

    /// The frame in hand: the one that [`next`](Self::next) gave last, unless it is released.
    pub fn frame(&self) -> Option<Frame<'_>> {
        Some(Frame {
            held: self.results.as_ref()?.0.held()?,
            device: self.running.as_ref()?.owner.fpga()?.device(),
        })
    }

    /// Sends the frame in hand on to the sink now, rather than in the next call.
    pub fn release(&mut self) -> Result<(), Error> {
        if self.frame().is_some() {
            self.give_back();
            self.poll()?;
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
        running.map_or(self.report.counts, Running::counts)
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
        let fpga = self
            .running
            .as_ref()
            .and_then(|it| it.owner.fpga())
            .ok_or(Misuse::Stopped)?;
        let (_, results) = self.results.as_ref().ok_or(Misuse::NoResults)?;
        let ours = [fpga.device().address(), fpga.machine.gpu];
        if ours.contains(&address) || self.peers.iter().any(|it| it.address() == address) {
            return Err(Misuse::NotAPeer(address).into());
        }
        let taken = Arc::new(Taken::open(fpga, results, (address, address_bits), memory)?);
        self.peers.push(Arc::clone(&taken));
        Ok(taken.handle())
    }

    /// Takes no more frames, sees those that have arrived through to the sink, and frees the devices.
    pub fn stop(mut self) -> Report {
        self.peers.clear();
        self.close();
        self.report
    }

    fn poll(&mut self) -> Result<Activity, Error> {
        let activity = self.running.as_mut().map_or(Activity::Done, Running::poll);
        // Not before, or a long poll would make the next one due at once.
        self.last_poll = Instant::now();
        self.outcome().map(|()| activity)
    }

    /// Takes the oldest result in hand, if there is one.
    fn take_frame(&mut self) -> Result<bool, Error> {
        let slot = self
            .running
            .as_ref()
            .and_then(|_| self.program.lock().waiting.pop_front());
        match self.results.as_mut().zip(slot) {
            Some(((guard, _), slot)) => guard.put(slot).map(|()| true),
            None => Ok(false),
        }
    }

    fn give_back(&mut self) {
        if let Some(slot) = self.results.as_mut().and_then(|(guard, _)| guard.take()) {
            self.program.lock().returned.push_back(slot);
        }
    }

    fn close(&mut self) {
        self.give_back();
        self.program.lock().is_closed = true;
        match self.running.take().map(Running::stop) {
            Some(Ok(report)) => self.report = report,
            Some(Err(error)) => self.report.failure = Some(error),
            None => {}
        }
    }

    /// Frees the devices once the stream has ended, and says how it did.
    fn outcome(&mut self) -> Result<(), Error> {
        if self.running.as_ref().is_some_and(|it| !it.has_ended()) {
            return Ok(());
        }
        self.close();
        // The first caller gets the cause itself. Later ones, and the report, get its words.
        let failure = self.report.failure.take();
        self.report.failure = failure.as_ref().map(|it| Error::Ended(it.to_string()));
        failure.map_or(Ok(()), Err)
    }
}
