//! The scheduler between fake devices, for faults that report success.

use std::fs;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use pcie::{Mapping, Size};
use ring::{FrameSink, FrameSource, Header, Layout, Losses, Queue};

use super::*;
use crate::files::{Output, Target};
use crate::options::Expected;
use crate::sink::Writer;

const FRAME: &[u8; 8] = b"the same";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    SourceWritesNothing(u64),
    GpuWritesNothing(u64),
    GpuFails(u64),
}

struct Camera(VecDeque<Slot>, u64, Fault);
struct Copier(VecDeque<Job>, Fault);
struct Sink(VecDeque<Slot>, Arc<Mutex<Vec<u64>>>);

impl FrameSource for Camera {
    type Error = Error;

    fn offer(&mut self, slot: Slot) -> Result<(), Error> {
        self.0.push_back(slot);
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<(Slot, Header)>, Error> {
        let Self(slots, sequence, fault) = self;
        let Some(slot) = slots.pop_front() else {
            return Ok(None);
        };
        if *fault != Fault::SourceWritesNothing(*sequence) {
            slot.room()?.write_bytes(0, FRAME)?;
        }
        let header = Header {
            sequence: *sequence,
            length: 8,
        };
        *sequence += 1;
        Ok(Some((slot, header)))
    }

    fn drops_when_starved(&self) -> bool {
        false
    }

    fn losses(&self) -> Losses {
        Losses::default()
    }
}

impl Queue for Copier {
    fn flush(&mut self) -> Result<(), GpuError> {
        Ok(())
    }

    fn set_parameters(&mut self, _: Vec<u8>) -> Result<(), GpuError> {
        Ok(())
    }

    fn submit(&mut self, job: Job) -> Result<(), GpuError> {
        self.0.push_back(job);
        Ok(())
    }

    fn poll(&mut self) -> Result<Option<Job>, GpuError> {
        let Some(mut job) = self.0.pop_front() else {
            return Ok(None);
        };
        let (header, output) = (job.input.header()?, job.output.as_mut().unwrap());
        if self.1 == Fault::GpuFails(header.sequence) {
            return Err(GpuError::Hung(Duration::ZERO));
        }
        if self.1 != Fault::GpuWritesNothing(header.sequence) {
            let mut frame = [0; 8];
            job.input.room()?.read_bytes(0, &mut frame)?;
            output.room()?.write_bytes(0, &frame)?;
        }
        output.publish(header)?;
        job.input.consume()?;
        Ok(Some(job))
    }

    fn finish(&mut self, _: bool) -> Result<(), GpuError> {
        Ok(())
    }
}

impl FrameSink for Sink {
    type Error = Error;

    fn submit(&mut self, slot: Slot) -> Result<(), Error> {
        self.0.push_back(slot);
        Ok(())
    }

    fn poll(&mut self, _: &mut dyn Queue) -> Result<Option<Slot>, Error> {
        let Some(slot) = self.0.pop_front() else {
            return Ok(None);
        };
        self.1.lock().unwrap().push(slot.header()?.sequence);
        Ok(Some(slot))
    }

    fn is_drained(&self) -> bool {
        self.0.is_empty()
    }

    fn rejected(&self) -> u64 {
        0
    }
}

struct Ending {
    counts: Counts,
    failed: bool,
    delivered: Vec<u64>,
    saved: Vec<u8>,
}

/// Six identical frames through two slots, verified and saved over an older file.
fn run(fault: Fault, mut watch: impl FnMut(Counts) -> ControlFlow<()>) -> Ending {
    let folder = tempfile::tempdir().unwrap();
    let (reference, output) = (
        folder.path().join("reference"),
        folder.path().join("output"),
    );
    fs::write(&reference, FRAME).unwrap();
    fs::write(&output, b"older".repeat(20)).unwrap();
    let verifier = Verifier::open(&Expected::File(reference), Size(8)).unwrap();
    let target = Target::new(&output, "--output", &[]).unwrap();
    let file = Writer::new(Output::open(target).unwrap(), Duration::MAX).unwrap();
    let layout = Layout::new(2, Size(8)).unwrap();
    let ring = || Ring::new(&Mapping::anonymous(3 * 4096).unwrap(), layout).unwrap();
    let delivered = Arc::default();
    let stages = Stages {
        marks: None,
        source: Box::new(Camera(VecDeque::new(), 0, fault)),
        sinks: vec![
            Box::new(file),
            Box::new(Sink(VecDeque::new(), Arc::clone(&delivered))),
        ],
        gpu: Box::new(Copier(VecDeque::new(), fault)),
    };
    let rings = Rings {
        inbound: ring(),
        outbound: Some(ring()),
        outbound_memory: None,
        is_in_place: false,
    };
    let mut scheduler = Scheduler::new(stages, rings, Some(verifier), Some(6));
    let mut result = scheduler.start().map(|()| Activity::Moved);
    while matches!(result, Ok(Activity::Moved | Activity::Idle)) {
        if watch(scheduler.counts()).is_break() {
            scheduler.stop();
        }
        result = scheduler.poll();
    }
    Ending {
        failed: scheduler.finish(result.map(drop)).is_err(),
        counts: scheduler.counts(),
        delivered: delivered.lock().unwrap().clone(),
        saved: fs::read(output).unwrap(),
    }
}

fn go_on(_: Counts) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

#[test]
fn an_identical_older_frame_does_not_pass_for_one_that_never_came() {
    for fault in [Fault::SourceWritesNothing(4), Fault::GpuWritesNothing(4)] {
        let ending = run(fault, go_on);
        assert_eq!(
            ending.counts,
            Counts {
                frames: 6,
                lost: 0,
                corrupt: 1
            }
        );
        assert_eq!(ending.delivered, [0, 1, 2, 3, 5]);
        assert_eq!(ending.saved, FRAME.repeat(5));
    }
}

#[test]
fn a_frame_that_the_gpu_failed_on_is_not_counted_and_replaces_no_file() {
    let ending = run(Fault::GpuFails(0), go_on);
    assert!(ending.failed && ending.delivered.is_empty());
    assert_eq!(
        (ending.counts, ending.saved),
        (Counts::default(), b"older".repeat(20))
    );
}

#[test]
fn stopping_early_sees_through_the_frames_that_have_arrived() {
    let mut polls = 0..1;
    let ending = run(Fault::None, |counts| {
        polls
            .next()
            .map_or(ControlFlow::Break(()), |_| go_on(counts))
    });
    assert_eq!(
        (ending.failed, ending.counts.frames, ending.delivered),
        (false, 2, vec![0, 1])
    );
    assert_eq!(ending.saved, FRAME.repeat(2));
}
