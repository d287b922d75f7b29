//! The resident kernel between two host threads, under the board's supervisor.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use gpu_cuda::{Resident, Settings};
use pcie::Size;
use ring::control::{Abort, Ending, Tally};
use ring::{Limits, Supervisor, Trouble};

use super::card::Cursor;
use super::pool::Pool;
use super::sink::{Consumer, Taken};
use super::source::Producer;
use super::{FRAME_LIMIT, GpuError, Run};
use crate::config::{Route, read_bytes};
use crate::looping::{Fault, Report};
use crate::stream::output::Output;
use crate::stream::verify::Reference;
use crate::stream::{Counts, Error, Expected, Parameters};

pub const SLOTS: u32 = 8;
const LARGEST_REFERENCE: Size = Size::mib(1024);
const NAP: Duration = Duration::from_millis(1);
const NANOSECONDS: u64 = 1_000_000_000;
/// Our own sink is late only when `--output` is, and a pipe may be for any time.
const LIMITS: Limits = Limits {
    heartbeat: FRAME_LIMIT,
    source: FRAME_LIMIT,
    sink: Duration::MAX,
};

impl Run {
    /// Has the GPU keep the loop, until the last frame, a failure, or until `watch` breaks.
    /// An `Err` means that it did not start.
    pub fn keep_loop(
        self,
        mut watch: impl FnMut(Counts) -> ControlFlow<()>,
    ) -> Result<Report, Error> {
        let Self {
            options,
            frame_size,
            frames,
            gpu,
            kernel,
        } = self;
        let (kernel, parameters) = kernel.ok_or(GpuError::NoKernel)?;
        let sizes = [frame_size, Size(kernel.shape.output_bytes.into())];
        if let Some(&size) = sizes.iter().find(|size| !size.0.is_multiple_of(4)) {
            return Err(Fault::OddFrames(size).into());
        }
        let reference = match &options.verify {
            Some(Expected::File(path)) => Some(path.as_path()),
            _ => None,
        };
        let expected = reference.map_or(Ok(Vec::new()), |path| {
            Reference::open(path, frame_size)?;
            Ok::<_, Error>(read_bytes(path, LARGEST_REFERENCE)?)
        })?;
        let output = options
            .output
            .map(|path| Output::open(&path, reference))
            .transpose()?;

        let pool = Pool::new(&gpu, options.pool, sizes[0].max(sizes[1]), SLOTS, true)?;
        let (rings, verifies) = (pool.both(), options.verify.is_some());
        let [inputs, outputs] = rings.map(|ring| Cursor::new(ring.memory(), pool.layout));
        let first = parameters.replace(None);
        let settings = Settings {
            layout: pool.layout,
            rings,
            frames: options.frames,
            overrun: options.overrun as u8,
            reference: &expected,
            parameters: first.as_ref().unwrap_or(&kernel.default_parameters),
        };
        let resident = Resident::launch(&gpu, &kernel, &settings)?;
        let (control, began) = (&resident.control, Instant::now());
        let consumer = Consumer::new(outputs?, kernel.shape.output_bytes, verifies, output);
        let (taken, mut sink) = (consumer.taken.clone(), consumer.start()?);
        let producer = Producer::new(inputs?, frames, kernel.shape.input_bytes);
        let mut source = producer.start(options.frame_rate, Some(control.clone()))?;
        control.go()?;

        let result = supervise(&resident, &parameters, |tally| {
            source.check().and_then(|()| sink.check())?;
            Ok(watch(counts(tally, &taken)))
        });
        let elapsed = began.elapsed();
        control.abort(Abort::Now)?;
        let result = result.and(source.stop()).and(sink.stop());
        let tally = control.status()?.tally;
        if let Some(byte) = tally.first_wrong_byte.checked_sub(1) {
            log::warn!(
                "frame {} is the first corrupt input, at byte {byte}",
                tally.first_wrong_frame
            );
        }
        let mut counts = counts(tally, &taken);
        if result.is_ok() {
            let published = tally.frames - tally.corrupt;
            counts.lost += published.abs_diff(taken.frames.load(Ordering::Relaxed));
        }
        Ok(Report {
            route: Route::Bounce,
            counts,
            latency: control.latency(NANOSECONDS)?,
            elapsed,
            failure: result.err(),
        })
    }
}

fn counts(tally: Tally, taken: &Taken) -> Counts {
    Counts {
        frames: tally.frames,
        lost: tally.lost,
        corrupt: tally.corrupt + taken.bad.load(Ordering::Relaxed),
    }
}

fn supervise(
    resident: &Resident,
    parameters: &Parameters,
    mut watch: impl FnMut(Tally) -> Result<ControlFlow<()>, Error>,
) -> Result<(), Error> {
    let (control, mut supervisor) = (&resident.control, Supervisor::new(LIMITS));
    loop {
        resident.check()?;
        let now = Instant::now();
        let status = control.status()?;
        let (code, sequence) = (status.error, status.tally.sequence);
        match (status.ending, supervisor.look(&status, now)) {
            (Some(Ending::Finished), _) => return Ok(()),
            (Some(Ending::KernelFault), _) => return Err(Error::KernelFault { code, sequence }),
            (Some(Ending::Overrun), _) => return Err(Fault::Overrun.into()),
            (Some(Ending::BadInput), _) => return Err(Fault::BadInput(sequence).into()),
            (Some(_), _) => return Err(GpuError::Aborted.into()),
            (None, Some(Trouble::Hung)) => return Err(GpuError::Hung(FRAME_LIMIT).into()),
            // Our source waits for a free slot or drops a frame, and neither is the GPU's fault.
            (None, _) => {}
        }
        if watch(status.tally)?.is_break() {
            control.abort(Abort::Finish)?;
        }
        if !control.has_parameters_pending()?
            && let Some(bytes) = parameters.replace(None)
        {
            resident.staged.memory().write_bytes(0, &bytes)?;
            control.offer_parameters()?;
        }
        sleep(NAP);
    }
}
