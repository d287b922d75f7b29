//! A loop that is under way. The GPU needs nothing from here to go on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use gpu_e9171::Job;
use ring::control::{Abort, Ending, Status, Waiting};
use ring::{Latency, Limits, Supervisor, Trouble};

use super::rig::Rig;
use super::{Counts, Error, Fault, Report};
use crate::stream::loaded::check_parameters;
use crate::stream::sdma::JOB_LIMIT;
use crate::stream::watch::Watch;

/// Between two looks at the control block, while the GPU is about to answer and otherwise.
const GLANCE: Duration = Duration::from_micros(50);
const NAP: Duration = Duration::from_millis(10);

/// A loop that is under way. Dropping it ends the loop at once.
pub struct Running {
    watch: Watch,
    rig: Rig,
    /// Until it has ended.
    job: Option<Job>,
    supervisor: Supervisor,
    limits: Limits,
    kernel_timeout: Duration,
    parameter_bytes: usize,
    began: Instant,
    /// At the last look.
    heartbeat: u64,
    /// Once it is over: when that was seen, and what went wrong.
    outcome: Option<(Instant, Result<(), Error>)>,
}

impl Running {
    pub(super) fn start(
        (rig, watch): (Rig, Watch),
        limits: Limits,
        kernel_timeout: Duration,
        parameter_bytes: usize,
    ) -> Result<Self, Error> {
        let mut running = Self {
            watch,
            rig,
            job: None,
            supervisor: Supervisor::new(limits),
            limits,
            kernel_timeout,
            parameter_bytes,
            began: Instant::now(),
            heartbeat: 0,
            outcome: None,
        };
        match running.launch() {
            Ok(()) => Ok(running),
            Err(error) => Err(running.watch.links.cause_of(error)),
        }
    }

    fn launch(&mut self) -> Result<(), Error> {
        self.job = Some(self.rig.sdma.gpu().run(self.rig.program, None)?);
        while self.check_gpu()?.heartbeat == 0 {
            if self.began.elapsed() > JOB_LIMIT {
                return Err(Fault::NotStarted(JOB_LIMIT).into());
            }
            sleep((self.began.elapsed() / 8).clamp(GLANCE, NAP));
        }
        if let Some(timeout) = self.rig.device.job_timeout()? {
            return Err(Fault::JobTimeout(timeout).into());
        }
        self.began = Instant::now();
        self.rig.start_devices()?;
        Ok(self.rig.control.go()?)
    }

    /// Sleeps for up to `limit`, and says whether the loop has ended or failed.
    pub fn wait(&mut self, limit: Duration) -> bool {
        let (start, mut nap) = (Instant::now(), GLANCE);
        while !self.is_over() {
            let Some(left) = limit.checked_sub(start.elapsed()) else {
                return false;
            };
            sleep(nap.min(left));
            nap = NAP.min(2 * nap);
        }
        true
    }

    /// What the GPU has counted so far.
    pub fn counts(&self) -> Counts {
        let tally = self.status().map(|it| it.tally).unwrap_or_default();
        Counts {
            frames: tally.frames,
            lost: tally.lost,
            corrupt: tally.corrupt,
        }
    }

    /// The times so far from seeing a frame to having published its output, by the GPU's clock.
    pub fn latency(&self) -> Result<Latency, Error> {
        Ok(self.rig.control.latency(self.rig.hertz)?)
    }

    /// Gives the kernel other parameters: the bytes of its structure, little-endian.
    ///
    /// The GPU takes them whole, between two frames, and this returns once it has.
    pub fn set_parameters(&mut self, bytes: &[u8]) -> Result<(), Error> {
        check_parameters(bytes, self.parameter_bytes)?;
        if !self.is_over() {
            self.rig.staged.write_bytes(0, bytes)?;
            self.rig.control.offer_parameters()?;
        }
        // The deadlines are the supervisor's.
        while !self.is_over() {
            if !self.rig.control.has_parameters_pending()? {
                return Ok(());
            }
            sleep(GLANCE);
        }
        Err(Fault::Ended.into())
    }

    /// Sees the frame in hand through to the sink, and ends the loop unless it has ended.
    pub fn stop(mut self) -> Result<Report, Error> {
        self.rig.control.abort(Abort::Finish)?;
        // The deadlines are the supervisor's.
        self.wait(Duration::MAX);
        let (ended, result) = self.outcome.take().unwrap_or((Instant::now(), Ok(())));
        let result = result.and(self.end_job());
        let tally = self.status()?.tally;
        if let Some(byte) = tally.first_wrong_byte.checked_sub(1) {
            let frame = tally.first_wrong_frame;
            log::warn!("frame {frame} is the first corrupt one, from the word at byte {byte}");
        }
        let result = result.and_then(|()| self.check_qdma());
        let stopped = self.rig.close();
        Ok(Report {
            route: self.rig.route,
            counts: self.counts(),
            latency: self.latency()?,
            elapsed: ended - self.began,
            failure: self.watch.links.outcome(result, stopped).err(),
        })
    }

    fn status(&self) -> Result<Status, Error> {
        Ok(self.rig.control.status()?)
    }

    fn check_qdma(&self) -> Result<(), Error> {
        Ok(self.rig.qdma().map_or(Ok(()), |qdma| qdma.check())?)
    }

    /// Also waits for the report of a page fault that is still on its way.
    fn end_job(&mut self) -> Result<(), Error> {
        let Some(job) = self.job.take() else {
            return Ok(());
        };
        self.rig.control.abort(Abort::Now)?;
        let (mut gpu, limit) = (self.rig.sdma.gpu(), self.limits.heartbeat + JOB_LIMIT);
        gpu.wait(job, limit)?;
        Ok(gpu.finish(JOB_LIMIT)?)
    }

    fn is_over(&mut self) -> bool {
        if self.outcome.is_none() {
            let now = Instant::now();
            let result = self.look(now).map(|has_ended| has_ended.then_some(()));
            self.outcome = result.transpose().map(|result| (now, result));
            if self.outcome.is_some() {
                // After a failure, no further frame is to come out.
                let _ = self.rig.control.abort(Abort::Now);
            }
        }
        self.outcome.is_some()
    }

    /// Gives a status that was read after the GPU was found sound.
    fn check_gpu(&self) -> Result<Status, Error> {
        let health = self.rig.sdma.gpu().check();
        let status = self.status()?;
        if status.abort == Some(Abort::Hung) {
            return Err(Error::KernelHung(self.kernel_timeout));
        }
        health?;
        Ok(status)
    }

    /// Whether the loop has ended well.
    fn look(&mut self, now: Instant) -> Result<bool, Error> {
        let status = self.check_gpu()?;
        if let Some(ending) = status.ending {
            return self.explain(ending, &status).map(|()| true);
        }
        let Limits {
            heartbeat,
            source,
            sink,
        } = self.limits;
        match self.supervisor.look(&status, now) {
            Some(Trouble::Hung) => return Err(Error::GpuHung(heartbeat)),
            Some(Trouble::SourceStuck) => return Err(Fault::SourceStuck(source).into()),
            Some(Trouble::SinkStuck) => return Err(Error::SinkStuck(sink)),
            Some(Trouble::AllLost) => return Err(Error::Overrun(source)),
            None => {}
        }
        let beats = std::mem::replace(&mut self.heartbeat, status.heartbeat) != status.heartbeat;
        let busy = !beats || status.waiting != Waiting::Input;
        self.watch.turn(self.counts(), busy, self.rig.qdma())?;
        Ok(false)
    }

    fn explain(&mut self, ending: Ending, status: &Status) -> Result<(), Error> {
        let (code, sequence) = (status.error, status.tally.sequence);
        Err(match ending {
            Ending::Finished => return Ok(()),
            Ending::KernelFault => Error::KernelFault { code, sequence },
            Ending::Aborted => Fault::Aborted.into(),
            Ending::Overrun => Fault::Overrun.into(),
            Ending::BadInput => Fault::BadInput(sequence).into(),
            Ending::PageFault => {
                self.end_job()?;
                Fault::ForeignPageFault.into()
            }
            Ending::DmaError if self.rig.qdma().is_none() => Error::CardOutOfReach,
            Ending::DmaError => self.check_qdma().err().unwrap_or(Fault::Dma.into()),
        })
    }
}

/// The GPU has to let go of the doorbells before their queues go.
impl Drop for Running {
    fn drop(&mut self) {
        if let Err(error) = self.end_job() {
            log::debug!("ending the loop: {error}");
        }
    }
}
